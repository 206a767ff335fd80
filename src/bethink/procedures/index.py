"""One scope in memory, kept level with the store. It grows with distinct requests, and not with runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, bindparam, select

from bethink.indexing import words
from bethink.indexing.cache import Cache, Index
from bethink.indexing.postings import Postings
from bethink.indexing.vectors import Vectors, with_room
from bethink.models.embedding import Space
from bethink.procedures import graph
from bethink.procedures.book import in_scope
from bethink.procedures.results import Status
from bethink.procedures.tables import COUNTS, lessons, procedures, requests, scopes, tallies
from bethink.storage.database import Database
from bethink.storage.schema import AnyRow

_AGENT = 0.5  # what an agent's own verdict counts for, beside a judge's or a person's
_PRIOR_RUNS = 5


def _changes(table: Table) -> Any:
    return select(table).where(*in_scope(table), table.c.revision > bindparam("after")).order_by(*table.primary_key)


_STATE = select(scopes.c.epoch, scopes.c.revision).where(*in_scope(scopes))
_TALLIES, _REQUESTS, _PROCEDURES, _LESSONS = map(_changes, (tallies, requests, procedures, lessons))


@dataclass(slots=True)
class Record:
    """How a procedure has done, on one request or on all."""

    runs: int = 0
    successes: int = 0
    judged: int = 0
    judged_successes: int = 0
    passed_over: int = 0
    """Times that it was suggested, and the run succeeded another way."""
    last_success_at: datetime | None = None

    @property
    def good(self) -> float:
        return self.judged_successes + _AGENT * (self.successes - self.judged_successes)

    @property
    def bad(self) -> float:
        return self.judged + _AGENT * (self.runs - self.judged + self.passed_over / 2) - self.good

    def add(self, other: "Record", times: int = 1) -> None:
        for name in COUNTS:
            setattr(self, name, getattr(self, name) + times * getattr(other, name))
        self.last_success_at = max(filter(None, (self.last_success_at, other.last_success_at)), default=None)

    def odds(self, prior: float = 0.5) -> tuple[float, float]:
        """The parameters of a beta distribution for its chance of success."""
        return _PRIOR_RUNS * prior + self.good, _PRIOR_RUNS * (1 - prior) + self.bad

    def rate(self, prior: float = 0.5) -> float:
        good, bad = self.odds(prior)
        return good / (good + bad)


@dataclass(eq=False, slots=True)
class Known:
    """A procedure."""

    id: str
    steps: tuple[graph.Step, ...] = ()
    tools: tuple[str, ...] = ()
    version: int = 0
    parent: str | None = None
    lineage: str = ""
    status: Status = "pending_review"
    streak: int = 0
    record: Record = field(default_factory=Record)


class ScopeIndex(Index):
    """Requests are numbered as they arrive."""

    def __init__(self, epoch: str) -> None:
        super().__init__(epoch)
        self.revision = 0
        self.postings = Postings()
        self.vectors = Vectors()
        self.terms: list[words.Terms] = []
        self.lengths = np.zeros(0, np.int32)
        self.served = np.zeros(0, bool)  # whether a procedure that may be suggested has succeeded on it
        self.ballots: list[dict[Known, Record]] = []
        self.procedures: dict[str, Known] = {}
        self.failures: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        self._numbers: dict[str, int] = {}
        self._tallies = 0

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def size(self) -> int:
        objects = 500 * len(self) + 200 * self._tallies + 2_000 * len(self.procedures)
        return 4_000 + objects + self.postings.size + self.vectors.size

    def catch_up(self, connection: Connection, scope: dict[str, Any], revision: int, space: Space | None) -> None:
        since = scope | {"after": self.revision}
        counted = connection.execute(_TALLIES, since).all()  # first, so that all that they name is read after them
        self._add_requests(connection.execute(_REQUESTS, since).all(), space)
        approved = False
        for row in connection.execute(_PROCEDURES, since):
            known = self.procedures.setdefault(
                row.id, Known(row.id, parent=row.parent, lineage=row.lineage, version=row.version)
            )
            approved |= known.record.runs > 0 and known.status != row.status
            known.steps, known.status, known.streak = graph.from_json(row.steps), row.status, row.streak
            known.tools = tuple(tool for tool, _ in groupby(step.tool for step in known.steps))
        for row in connection.execute(_LESSONS, since):
            self.failures[row.tool].add(frozenset(row.after))
        for row in counted:
            if row.procedure in self.procedures and row.request in self._numbers:  # else deleted meanwhile
                self._count(self.procedures[row.procedure], self._numbers[row.request], row)
        for request in range(len(self) if approved else 0):
            self._note_served(request)
        self.revision = revision

    def _add_requests(self, rows: Sequence[AnyRow], space: Space | None) -> None:
        first = len(self)
        for row in rows:
            if self._numbers.setdefault(row.id, len(self)) == len(self):
                self.terms.append(np.unique(np.frombuffer(row.terms, words.TERM)))
                self.ballots.append({})
        self.postings.add(first, [terms.tobytes() for terms in self.terms[first:]])
        self.lengths, self.served = with_room(self.lengths, len(self)), with_room(self.served, len(self))
        self.lengths[first : len(self)] = [len(terms) for terms in self.terms[first:]]
        embedded = [row for row in rows if space and row.embedder == space.id]
        self.vectors.put([self._numbers[row.id] for row in embedded], [row.vector for row in embedded])

    def _note_served(self, request: int) -> None:
        self.served[request] = any(
            record.successes and known.status == "active" for known, record in self.ballots[request].items()
        )

    def _count(self, known: Known, request: int, row: AnyRow) -> None:
        ballot = self.ballots[request]
        old, new = ballot.get(known), Record(*(getattr(row, name) for name in Record.__slots__))
        known.record.add(old or Record(), -1)
        known.record.add(new)
        ballot[known] = new
        self._note_served(request)
        self._tallies += old is None


def current_index(database: Database, cache: Cache, space: Space | None, project: str, scope: str) -> ScopeIndex | None:
    """The scope's index, holding all that was committed before the call. None for a scope with no runs."""
    place, key = {"of_project": project, "of_scope": scope}, (project, scope, space)
    with database.read() as connection:
        state = connection.execute(_STATE, place).first()
        if state is None:
            return None
        index = cache.get(ScopeIndex, key, state.epoch)
        with index.lock:
            if index.revision < state.revision:
                index.catch_up(connection, place, state.revision, space)
                cache.weigh(index, key, index.size)
    return index
