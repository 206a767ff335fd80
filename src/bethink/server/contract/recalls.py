"""`POST /v1/recalls`: Bethink's recall, packed by the contract's way of counting and told in its terms."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from bethink import limits, telemetry
from bethink.arguments import bounded, clip
from bethink.facts.results import Fact, Report
from bethink.recall import reading
from bethink.recall.packing import Item, Packer
from bethink.recall.ranking import Ask
from bethink.recall.results import SURFACES, Passage, Surface
from bethink.server.callers import Caller
from bethink.server.contract import shapes
from bethink.server.contract.requests import BUDGET, Budget, Choice, PoolName, Request, SubjectId, Time, route, words
from bethink.server.contract.telling import Telling, ref_of
from bethink.storage.schema import now
from bethink.turns.messages import Role

T = TypeVar("T")

_ROWS = 200
_PASSAGES = 16  # each brings ids and times that are not counted, and that the clients pass on to the model
_SURFACES: dict[type, Surface] = {Fact: "facts", Report: "reports", Passage: "passages"}


def _distinct(values: list[T]) -> list[T]:
    if not values or len(set(values)) < len(values):
        raise ValueError("must not be empty, or repeat a value")
    return values


class RecallQuery(Request):
    question: Annotated[str, words(8_192)]
    data_subject_id: SubjectId | None = None
    max_characters: Budget = BUDGET
    source_roles: Annotated[list[Choice[Role]], AfterValidator(_distinct), bounded(100)] = Field(default=["user"])
    surfaces: Annotated[list[Choice[Surface]], AfterValidator(_distinct), bounded(100)] = Field(default=list(SURFACES))
    hops: StrictInt = 1
    themes: StrictBool = False
    as_of: Time | None = None
    as_known_at: Time | None = None
    explain: StrictBool = False
    pool: PoolName | None = None


@route("recalls", "recall", "read_only", {"question": "invalid_question", "": "invalid_recall_controls"})
@telemetry.operation("recall")
def recall(caller: Caller, request: RecallQuery) -> shapes.Bundle:
    """The facts, reports and passages that bear on a question."""
    ask = Ask(
        clip(request.question, limits.QUESTION_READ),
        caller.reading(request.data_subject_id, request.pool),
        now(),
        source_roles=request.source_roles,
        as_of=request.as_of,
        as_known_at=request.as_known_at,
        surfaces=request.surfaces,
        hops=min(2, max(1, request.hops)),
        themes=request.themes,
    )
    written = reading.summaries_for(caller.runtime, caller.project, ask)
    with reading.read(caller.runtime, caller.project, ask) as (found, degraded):
        telling = Telling(found, ask)
        packer = Packer(request.max_characters, telling.charged)
        if found:
            reading.pack(packer, found, ask, caller.runtime.vocabulary, written, _PASSAGES)
        kept = packer.items
        reports = [telling.report(item) for item in kept if isinstance(item, Report)]
    facts = [item for item in kept if isinstance(item, Fact)]
    dropped = [("budget", item) for reason, item in packer.passed if reason == "budget" and item not in kept]
    dropped += [("rows", fact) for fact in facts[_ROWS:]]
    kept = [item for item in kept if item not in facts[_ROWS:]]
    told = telling.facts(caller, facts[:_ROWS])
    per_anchor = Counter(fact["anchored_on"] for fact in told)
    anchors = [anchor for id, anchor in telling.anchors.items() if id in per_anchor]
    passages = sorted((item for item in kept if isinstance(item, Passage)), key=lambda passage: -passage.score)
    bundle: shapes.Bundle = {
        "controls": {
            "max_characters": request.max_characters,
            "max_rows": _ROWS,
            "source_roles": list(request.source_roles),
            "hops": ask.hops,
            "surfaces": list(request.surfaces),
            "themes": request.themes,
            "explain": request.explain,
        },
        "anchors": anchors,
        "facts": told,
        "reports": reports,
        "passages": list(map(telling.passage, passages)),
        "truncated": bool(dropped),
        "characters": sum(len(telling.charged(item)) for item in kept),
        "degraded": ["semantic_anchors", "passages"] if "embedder" in degraded else [],
        "reach": {
            "terms": len(found.ranking.query.terms) if found else 0,
            "anchored": len(anchors),
            "named_nothing_known": not anchors,
            "facts_per_anchor": dict(per_anchor),
            "neighbourhood_capped": False,
        },
    }
    if request.explain:
        stages = [_stage(surface, ask, telling, kept, dropped) for surface in SURFACES]
        bundle["explain"] = {"anchors": [_explained(anchor, per_anchor) for anchor in anchors], "stages": stages}
    return bundle


def _explained(anchor: shapes.Anchor, per_anchor: Counter[str]) -> dict[str, Any]:
    kind, _, score = anchor["matched"].partition(":")
    arm = {"arm": "meaning", "score": float(score)} if kind == "semantic" and score else {"arm": "name", "score": 1.0}
    named = {name: value for name, value in anchor.items() if name != "type"}
    return named | arm | {"kept": True, "facts": per_anchor[anchor["entity_id"]]}


def _stage(
    surface: Surface, ask: Ask, telling: Telling, kept: Sequence[Item], dropped: Sequence[tuple[str, Item]]
) -> dict[str, Any]:
    cuts = [
        {
            "ref": ref_of(item),
            "cut": cut,
            "characters": len(telling.charged(item)),
            "score": getattr(item, "score", 0.0),
        }
        for cut, item in dropped
        if _SURFACES[type(item)] == surface
    ]
    count = sum(_SURFACES[type(item)] == surface for item in kept)
    return {
        "surface": surface,
        "ran": surface in ask.surfaces,
        "offered": count + len(cuts),
        "kept": count,
        "dropped": cuts,
    }
