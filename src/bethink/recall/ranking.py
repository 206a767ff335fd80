"""Ordering the passages of one or more subjects for a question."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Ints
from bethink.indexing.vectors import Floats
from bethink.models.embedding import Space
from bethink.recall.corpus import Corpus
from bethink.recall.index import Entry, Field, SubjectIndex
from bethink.recall.query import Query, read_question
from bethink.recall.results import SURFACES, Surface
from bethink.recall.shortlist import shortlist
from bethink.recall.signals import Signals, measure, second_step
from bethink.storage.schema import microseconds
from bethink.subjects import SHARED_COLUMN, Pool
from bethink.turns.messages import ROLES, Message, Role

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
"""Written by `benchmarks/recall.py`. A score is a log-odds: a point more is e times as likely to hold the answer."""

WEIGHTS = FITTED | {"exact_code": 8.0, "who_is_meant": 1.5}  # the data has neither; these beat a near miss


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
    """A passage has a place in the corpus. One on the shortlist also has a row."""

    corpus: Corpus
    query: Query
    similarity: Floats
    """By place, as are the next two. In a large corpus it is an estimate, but for the likely passages."""
    in_view: NDArray[np.bool_]
    """The passages that match `where`, and that the model does not see already."""
    eligible: NDArray[np.bool_]
    """Those of them that may be shown."""
    shortlist: Ints
    """The place of each row, newest first. All are eligible."""
    signals: Signals
    """By row, as are the next two."""
    coverage: Floats
    """The share of the question's terms that a passage holds, rare ones counting more."""
    scores: Floats

    def best(self, limit: int, among: NDArray[np.bool_] | None = None) -> list[int]:
        """Rows, best first. Of equals the newer leads."""
        rows = np.argsort(-self.scores, kind="stable")
        return list((rows if among is None else rows[among[rows]])[:limit].tolist())

    def entry(self, row: int) -> Entry:
        return self.corpus.entry(self.shortlist.item(row))

    def reasons(self, row: int) -> dict[str, float]:
        """What each signal adds to a passage's score, the largest first."""
        parts = {name: WEIGHTS[name] * float(values[row]) for name, values in self.signals.items()}
        return {name: part for name, part in sorted(parts.items(), key=lambda item: -abs(item[1])) if part}


def rank(ask: Ask, indexes: Sequence[SubjectIndex], space: Space | None, vector: bytes | None, depth: int) -> Ranking:
    """Scores at least `depth` passages, if there are so many.

    `indexes` are not empty, and are in order of subject so that two reads cannot lock each other out.
    """
    with ExitStack() as locks:
        for index in indexes:
            locks.enter_context(index.lock)
        corpus = Corpus(indexes, ask.as_known_at)
        query = read_question(ask.question, ask.recent, ask.asked_at, [index.speakers for index in indexes])
        in_view = corpus.joined(lambda index, count: _in_view(index, ask)[:count])
        eligible = in_view & corpus.joined(lambda index, count: _allowed(index, ask)[:count])
        surveyed, places = shortlist(query, corpus, space, vector, eligible, depth)
        signals, coverage = measure(surveyed, places)
        scores = _weighed(signals)
        if space:
            signals |= (further := second_step(corpus, places, scores, space))
            scores += _weighed(further)
    return Ranking(corpus, query, surveyed.signals["meaning"], in_view, eligible, places, signals, coverage, scores)


def _weighed(signals: Signals) -> Floats:
    weights = np.array([[WEIGHTS[name]] for name in signals])
    return np.asarray((np.array(list(signals.values())) * weights).sum(axis=0))


def _allowed(index: SubjectIndex, ask: Ask) -> NDArray[np.bool_]:
    roles = ask.source_roles or (ROLES if index.subject == SHARED_COLUMN else ("user", "assistant"))
    allowed: NDArray[np.bool_] = (
        index.fields[Field.FORGOTTEN] == 0 if index.has_forgotten else np.ones(len(index), bool)
    )
    for role in index.roles.difference(roles):
        allowed &= index.fields[Field.ROLE] != ROLES.index(role)
    if ask.as_of:
        allowed &= index.fields[Field.SAID_AT] <= microseconds(ask.as_of)
    return allowed


def _in_view(index: SubjectIndex, ask: Ask) -> NDArray[np.bool_]:
    in_view = index.matching(ask.where or {})
    if ask.recent:
        in_view[index.saying(message.content for message in ask.recent)] = False
    return in_view
