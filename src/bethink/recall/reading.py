"""`search` and `recall`, from the question to the result."""

from collections.abc import Sequence
from copy import deepcopy

from bethink import telemetry
from bethink.errors import ModelUnavailableError
from bethink.models.embedding import Embedding
from bethink.recall import frame, relevance
from bethink.recall.index import SubjectIndex
from bethink.recall.loading import current_indexes
from bethink.recall.packing import pack, render
from bethink.recall.ranking import Ask, Ranking, rank
from bethink.recall.results import Degradation, Explanation, Passage, Recall
from bethink.runtime import Runtime
from bethink.subjects import from_column

_SHORT_HISTORY = 200
_CATCH_UP = 16
_EXPLAINED = 10


def search(runtime: Runtime, project: str, ask: Ask, limit: int, explain: bool) -> list[Passage]:
    ranking, _ = ranked(runtime, project, ask)
    return [_passage(ranking, place, explain) for place in ranking.best(limit)] if ranking else []


def recall(runtime: Runtime, project: str, ask: Ask, budget: int, explain: bool) -> Recall:
    ranking, degraded = ranked(runtime, project, ask)
    if ranking is None:
        return Recall(degraded=degraded)
    places = relevance.relevant(ranking, limit=500 + budget // 20)
    passages, passed = pack((_passage(ranking, place, explain, framed=True) for place in places), budget)
    explanation = None
    if explain:
        far = [_passage(ranking, place, explain) for place in ranking.best(_EXPLAINED) if place not in places]
        left_out = passed[:_EXPLAINED] + [("irrelevant", passage) for passage in far]
        explanation = Explanation(float(relevance.closeness(ranking).max()), relevance.needed(ranking), tuple(left_out))
    return Recall(render(passages), tuple(passages), degraded, explanation)


def ranked(runtime: Runtime, project: str, ask: Ask) -> tuple[Ranking | None, tuple[Degradation, ...]]:
    """The ranking, or None where nothing is held, and what it had to do without."""
    space, vector = runtime.embedding.question(ask.question)
    found = current_indexes(runtime.database, runtime.cache, space, project, ask.subject, ask.include_shared)
    indexes = [index for index in found if len(index)]
    degraded: tuple[Degradation, ...] = ()
    if vector is None:
        degraded = ("embedder",)
    elif not _caught_up(runtime.embedding, indexes):
        degraded = ("backlog",)
    return rank(ask, indexes, space, vector) if indexes else None, degraded


def _caught_up(embedding: Embedding, indexes: Sequence[SubjectIndex]) -> bool:
    """Whether every passage has a vector.

    A read does not wait for the worker. But it embeds the newest few passages itself where the gap would show:
    in a short history, and in the first read after opening, when the last process may have left work undone.
    """
    allowance, complete = _CATCH_UP, True
    for index in indexes:
        waiting = index.vectors.missing(len(index)).tolist()
        if waiting and allowance and (index.cold or len(index) <= _SHORT_HISTORY):
            waiting, newest = waiting[:-allowance], waiting[-allowance:]
            allowance -= len(newest)
            try:
                vectors = embedding.texts([index.entries[place].text for place in newest])
            except ModelUnavailableError as error:
                telemetry.report("embedder", error)
                return False
            with index.lock:
                index.vectors.put(newest, vectors)
        index.cold = False
        complete &= not waiting
    return complete


def _passage(ranking: Ranking, place: int, explain: bool, framed: bool = False) -> Passage:
    source, ordinal, start, role, name, text = ranking.entry(place)
    return Passage(
        text=frame.disarm(text) if framed else text,
        role=role,
        name=name,
        occurred_at=source.occurred_at,
        score=float(ranking.scores[place]),
        subject=from_column(source.subject),
        turn_id=source.id,
        ordinal=ordinal,
        start=start,
        offset=source.turn,
        conversation=source.conversation,
        metadata={
            key: deepcopy(value) if isinstance(value, dict | list) else value for key, value in source.metadata.items()
        },
        signals=ranking.reasons(place) if explain else None,
    )
