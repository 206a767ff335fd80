"""Ordering the passages of one or more subjects for a question."""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Hits
from bethink.indexing.vectors import Floats
from bethink.models.embedding import Space
from bethink.recall.index import Entry, Field, SubjectIndex
from bethink.recall.query import Query, read_question
from bethink.recall.results import SURFACES, Surface
from bethink.recall.signals import Measures, measure
from bethink.storage.schema import microseconds
from bethink.subjects import SHARED_COLUMN, Pool
from bethink.turns.messages import ROLES, Message, Role

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
"""Written by `benchmarks/recall.py`. A score is a log-odds: a point more is e times as likely to hold the answer."""

WEIGHTS = FITTED | {"exact_code": 8.0}  # the data has no questions about codes; this is enough to beat a near miss


@dataclass(frozen=True, slots=True)
class Ask:
    """A question, and what it may be answered from."""

    question: str
    subject: str | Pool
    asked_at: datetime
    recent: Sequence[Message] = ()
    where: Mapping[str, Any] | None = None
    source_roles: Sequence[Role] | None = None
    include_shared: bool = True
    as_of: datetime | None = None
    as_known_at: datetime | None = None
    surfaces: Sequence[Surface] = SURFACES
    hops: int = 2
    themes: bool = False


@dataclass(frozen=True, slots=True)
class Ranking:
    """Passages are numbered through `indexes`, laid end to end from `starts`."""

    indexes: Sequence[SubjectIndex]
    starts: Sequence[int]
    query: Query
    measures: Measures
    scores: Floats
    in_view: NDArray[np.bool_]
    """The passages that match `where`, and that the model does not see already."""
    eligible: NDArray[np.bool_]
    """Those of them that may be shown."""

    def best(self, limit: int, among: NDArray[np.bool_] | bool = True) -> list[int]:
        """Eligible passages, best first. Of equals the newer leads."""
        places = np.flatnonzero(self.eligible & among)[::-1]
        scores = -self.scores[places]
        if len(places) > limit:
            kept = scores <= np.partition(scores, limit - 1)[limit - 1]
            places, scores = places[kept], scores[kept]
        return list(places[scores.argsort(kind="stable")[:limit]].tolist())

    def entry(self, place: int) -> Entry:
        which = bisect_right(self.starts, place) - 1
        return self.indexes[which].entries[place - self.starts[which]]

    def reasons(self, place: int) -> dict[str, float]:
        """What each signal adds to a passage's score, the largest first."""
        parts = {name: WEIGHTS[name] * float(values[place]) for name, values in self.measures.signals.items()}
        return {name: part for name, part in sorted(parts.items(), key=lambda item: -abs(item[1])) if part}


def rank(ask: Ask, indexes: Sequence[SubjectIndex], space: Space | None, vector: bytes | None) -> Ranking:
    """`indexes` are not empty, and are in order of subject so that two reads cannot lock each other out."""
    counts = [index.known_by(ask.as_known_at) for index in indexes]  # what came later has no part even in the scores
    starts, sized = [0, *accumulate(counts)], list(zip(indexes, counts, strict=True))
    with ExitStack() as locks:
        for index in indexes:
            locks.enter_context(index.lock)
        query = read_question(ask.question, ask.recent, ask.asked_at, [index.speakers for index in indexes])
        fields = _joined([index.fields[:, :count] for index, count in sized])
        hits = _joined_hits([index.postings.find(query.terms).before(count) for index, count in sized], starts)
        cosines = _joined([index.vectors.cosines(vector, count) for index, count in sized])
        in_view = _joined([_in_view(index, ask)[:count] for index, count in sized])
        eligible = in_view & _joined([_allowed(index, ask)[:count] for index, count in sized])
    measures = measure(query, fields, hits, space.similarity(cosines) if space else cosines)
    scores = np.zeros(starts[-1])
    for name, values in measures.signals.items():
        scores += WEIGHTS[name] * values
    eligible &= ~np.isnan(cosines) | (measures.signals["words_nearby"] > 0)
    return Ranking(indexes, starts, query, measures, scores, in_view, eligible)


def _allowed(index: SubjectIndex, ask: Ask) -> NDArray[np.bool_]:
    shared = index.entries[0].source.subject == SHARED_COLUMN
    roles = ask.source_roles or (ROLES if shared else ("user", "assistant"))
    allowed: NDArray[np.bool_] = np.array([role in roles for role in ROLES])[index.fields[Field.ROLE]]
    if ask.as_of:
        allowed &= index.fields[Field.SAID_AT] <= microseconds(ask.as_of)
    allowed &= index.fields[Field.FORGOTTEN] == 0
    return allowed


def _in_view(index: SubjectIndex, ask: Ask) -> NDArray[np.bool_]:
    in_view = index.matching(ask.where or {})
    if ask.recent:
        in_view &= ~np.isin(index.fields[Field.MESSAGE], [hash(message.content) for message in ask.recent])
    return in_view


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=-1)


def _joined_hits(hits: Sequence[Hits], starts: Sequence[int]) -> Hits:
    if len(hits) == 1:
        return hits[0]
    term = np.concatenate([part.term for part in hits])
    document = np.concatenate([part.document + start for part, start in zip(hits, starts, strict=False)])
    order = term.argsort(kind="stable")
    return Hits(term[order], document[order], np.concatenate([part.count for part in hits])[order])
