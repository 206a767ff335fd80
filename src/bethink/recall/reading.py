"""`search` and `recall`, from the question to the result."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass

from bethink import telemetry
from bethink.facts import reports
from bethink.facts.results import Fact, Report
from bethink.facts.vocabulary import Vocabulary, predicate_of
from bethink.indexing import words
from bethink.recall import facts, frame, relevance
from bethink.recall.facts import Source
from bethink.recall.loading import catch_up, current_indexes
from bethink.recall.packing import Packer, without_echoes
from bethink.recall.ranking import Ask, Ranking, rank
from bethink.recall.results import Degradation, Explanation, Passage, Recall
from bethink.runtime import Runtime
from bethink.subjects import from_column, to_column

_EXPLAINED = 10
_FACT, _FEW = 200, 20  # the characters of budget for each fact that is considered, beyond a few
_MOST_FACTS = 200
_SHORT = 40  # characters of a short passage, with its label
# Shares of the budget. Facts also get whatever the passages leave.
_STANDING, _FACTS, _OVERVIEW, _REPORTS = 0.1, 0.12, 0.7, 0.4


@dataclass(frozen=True, slots=True)
class Reading:
    ranking: Ranking
    sources: Mapping[str, Source]
    """By subject."""
    explain: bool

    def passage(self, row: int, framed: bool = False) -> Passage:
        source, number, ordinal, start, role, name, text, whole = self.ranking.entry(row)
        known = self.sources[source.subject]
        echo = role == "assistant" and known.echoes_the_past(text, source.occurred_at)
        return Passage(
            text=frame.disarm(text) if framed else text,
            role=role,
            name=name,
            occurred_at=source.occurred_at,
            score=self.ranking.scores.item(row),
            similarity=self.ranking.signals["meaning"].item(row),
            outdated="outdated"
            if echo
            else known.index.outdated(source.turn, number, known.ask.as_of, known.ask.as_known_at),
            subject=from_column(source.subject),
            turn_id=source.id,
            ordinal=ordinal,
            start=start,
            whole=whole,
            offset=source.turn,
            conversation=source.conversation,
            metadata={
                key: deepcopy(value) if isinstance(value, dict | list) else value
                for key, value in source.metadata.items()
            },
            signals=self.ranking.reasons(row) if self.explain else None,
        )


def search(runtime: Runtime, project: str, ask: Ask, limit: int, explain: bool) -> list[Passage]:
    with read(runtime, project, ask, explain, 2 * limit) as (reading, _):
        return [reading.passage(row) for row in reading.ranking.best(limit)] if reading else []


def recall(runtime: Runtime, project: str, ask: Ask, budget: int, explain: bool) -> Recall:
    written = summaries_for(runtime, project, ask)
    with read(runtime, project, ask, explain, budget // _SHORT) as (reading, degraded):
        if reading is None:
            return Recall(degraded=degraded)
        packer = Packer(budget)
        rows = pack(packer, reading, ask, runtime.vocabulary, written)
        items = packer.items
        telemetry.measure("recall.returned", len(items))
        return Recall(
            text=packer.text,
            facts=tuple(item for item in items if isinstance(item, Fact)),
            passages=tuple(sorted((item for item in items if isinstance(item, Passage)), key=lambda item: -item.score)),
            reports=tuple(item for item in items if isinstance(item, Report)),
            degraded=degraded,
            explanation=_explanation(reading, rows, packer) if explain else None,
        )


def summaries_for(runtime: Runtime, project: str, ask: Ask) -> dict[str, str] | None:
    """What a model has written of the subject's themes, or None if the question is not to have reports."""
    if "reports" not in ask.surfaces or ("facts" in ask.surfaces and not ask.themes):
        return None
    with runtime.database.read() as connection:
        return reports.stored(connection, project, ask.subject) if isinstance(ask.subject, str) else {}


def pack(
    packer: Packer,
    reading: Reading,
    ask: Ask,
    vocabulary: Vocabulary,
    written: Mapping[str, str] | None,
    most_passages: int | None = None,
) -> list[int]:
    """Fills the budget, and gives the rows of the passages that were relevant."""
    ranking, sources = reading.ranking, list(reading.sources.values())
    most_facts = min(_FEW + packer.budget // _FACT, _MOST_FACTS)
    found = facts.relevant(sources, ask, ranking, most_facts) if written is not None or "facts" in ask.surfaces else []
    shown = found if "facts" in ask.surfaces else []
    rows = relevance.relevant(ranking)[:most_passages] if "passages" in ask.surfaces else []
    if "facts" in ask.surfaces:
        packer.fill(facts.standing(sources, ask), _STANDING)
    if written is not None:
        packer.fill(_reports(sources, found, ranking, vocabulary, written), _REPORTS if shown or rows else 1)
    packer.fill(shown, _OVERVIEW if ranking.query.about_everything else _FACTS)
    packer.passed.clear()
    passages = (reading.passage(row, packer.framed) for row in rows)
    packer.fill(passages if ranking.query.asks_assistant else without_echoes(passages, found))
    packer.fill(shown)
    return rows


@contextmanager
def read(
    runtime: Runtime, project: str, ask: Ask, explain: bool = False, depth: int = 0
) -> Iterator[tuple[Reading | None, tuple[Degradation, ...]]]:
    """The ranking, or None where nothing is held, and what it had to do without. The facts stand still meanwhile."""
    space, vector = runtime.embedding.question(ask.question)
    found = current_indexes(runtime, space, project, ask.subject, ask.include_shared)
    held = [(passages, claims) for passages, claims in found if passages.known_by(ask.as_known_at)]
    indexes = [passages for passages, _ in held]
    degraded: tuple[Degradation, ...] = ()
    if vector is None:
        degraded = ("embedder",)
    elif not catch_up(runtime.embedding, indexes):
        degraded = ("backlog",)
    if not held:
        yield None, degraded
        return
    ranking = rank(ask, indexes, space, vector, depth)
    with ExitStack() as locks:
        sources = {}
        for which, (_, claims) in enumerate(held):
            locks.enter_context(claims.lock)
            sources[claims.subject] = Source.of(claims, ask, ranking, which)
        yield Reading(ranking, sources, explain), degraded


def _reports(
    sources: Sequence[Source],
    found: Sequence[Fact],
    ranking: Ranking,
    vocabulary: Vocabulary,
    written: Mapping[str, str],
) -> list[Report]:
    """Those on a theme that the question names, and then those on the themes of the relevant facts."""
    asked = set(ranking.query.terms.tolist())
    themes = {predicate.theme for predicate in vocabulary.values()}
    wanted = [
        (source.index.subject, theme) for source in sources for theme in sorted(themes) if asked & words.term_set(theme)
    ]
    wanted += [(to_column(fact.owner), predicate_of(vocabulary, fact.predicate).theme) for fact in found]
    held = {
        (source.index.subject, report.theme): report
        for source in sources
        for report in reports.by_theme(source.everything(), vocabulary, written)
    }
    return [held[place] for place in dict.fromkeys(wanted) if place in held]


def _explanation(reading: Reading, rows: Sequence[int], packer: Packer) -> Explanation:
    ranking = reading.ranking
    far = [reading.passage(row) for row in ranking.best(_EXPLAINED) if row not in rows]
    left_out = packer.passed[:_EXPLAINED] + [("irrelevant", passage) for passage in far]
    return Explanation(float(relevance.closeness(ranking).max(initial=0)), relevance.needed(ranking), tuple(left_out))
