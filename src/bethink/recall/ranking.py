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
from bethink.recall.signals import Signals, Survey, measure, second_step, survey
from bethink.storage.schema import microseconds
from bethink.subjects import SHARED_COLUMN, Pool
from bethink.turns.messages import ROLES, Message, Role

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
FITTED: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())
"""Written by `benchmarks/recall.py`. A score is a log-odds: a point more is e times as likely to hold the answer."""

_CHOSEN = {"exact_code": 8.0, "who_is_meant": 1.5}  # the data has no codes or follow-ups; these beat a near miss
WEIGHTS = FITTED | _CHOSEN

SHORTLIST = 160
"""The fewest passages that are scored in full."""
_PROMISE = {  # rough weights for the shortlist, in which words and meaning stand in for the signals that follow them
    "words": 5,
    "meaning": 9,
    "assistant": -4,
    "assistant_asked_about": 1,
    "speaker": 3,
    "period": 3,
} | _CHOSEN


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
    """By place, as are the next two."""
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
        cosines = corpus.joined(lambda index, count: index.cosines(vector, count))
        unembedded = np.isnan(cosines)
        surveyed = survey(query, corpus, space.similarity(cosines) if space else cosines)
        in_view = corpus.joined(lambda index, count: _in_view(index, ask)[:count])
        eligible = in_view & corpus.joined(lambda index, count: _allowed(index, ask)[:count])
        places = _shortlist(surveyed, eligible, unembedded, max(depth, SHORTLIST))
        signals, coverage = measure(surveyed, places)
        scores = _weighed(signals)
        if space:
            signals |= (further := second_step(corpus, places, scores, space))
            scores += _weighed(further)
    return Ranking(corpus, query, surveyed.signals["meaning"], in_view, eligible, places, signals, coverage, scores)


def _shortlist(surveyed: Survey, eligible: NDArray[np.bool_], unembedded: NDArray[np.bool_], size: int) -> Ints:
    """The most promising passages, and the replies to those that are most so."""
    corpus, signals = surveyed.corpus, surveyed.signals
    if unembedded.any():  # such a passage needs the question's words, in it or near it
        eligible = eligible & (~unembedded | _near(corpus, surveyed.hits.document))
    promise = signals["words"] * np.float32(_PROMISE["words"])
    for name in list(signals)[1:]:
        promise += signals[name] * np.float32(_PROMISE[name])
    np.putmask(promise, ~eligible, -np.inf)
    chosen = eligible
    if len(promise) > size:
        bar = np.partition(promise, -size)[-size]
        places = np.flatnonzero(promise >= bar if bar > -np.inf else eligible)[::-1]
        places = places[np.argsort(-promise[places], kind="stable")[:size]]
        chosen = np.zeros(len(corpus), bool)
        replies = corpus.neighbours(places[: size // 4], Field.AHEAD)
        chosen[places] = chosen[replies] = chosen[corpus.neighbours(replies, Field.AHEAD)] = True
        chosen &= eligible
    return np.flatnonzero(chosen)[::-1]


def _near(corpus: Corpus, places: Ints) -> NDArray[np.bool_]:
    near = np.zeros(len(corpus), bool)
    for step in (Field.BACK, Field.AHEAD):
        first = corpus.neighbours(places, step)
        near[places] = near[first] = near[corpus.neighbours(first, step)] = True
    return near


def _weighed(signals: Signals) -> Floats:
    weights = np.array([[WEIGHTS[name]] for name in signals])
    return np.asarray((np.array(list(signals.values())) * weights).sum(axis=0))


def _allowed(index: SubjectIndex, ask: Ask) -> NDArray[np.bool_]:
    roles = ask.source_roles or (ROLES if index.subject == SHARED_COLUMN else ("user", "assistant"))
    allowed: NDArray[np.bool_] = index.fields[Field.FORGOTTEN] == 0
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
