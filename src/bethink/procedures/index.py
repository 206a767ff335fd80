"""One scope's past requests in memory, kept level with the store."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select

from bethink.indexing import words
from bethink.indexing.cache import Cache, Index
from bethink.indexing.postings import Postings
from bethink.indexing.vectors import Vectors, with_room
from bethink.models.embedding import Space
from bethink.procedures import graph
from bethink.procedures.tables import procedures, runs, scopes
from bethink.storage.database import Database
from bethink.storage.schema import AnyRow

_STATE = select(scopes.c.epoch, scopes.c.revision).filter_by(project=bindparam("project"), scope=bindparam("scope"))
_RUNS = (
    select(*runs.c["id", "procedure", "success", "terms", "embedder", "vector"])
    .filter_by(project=bindparam("project"), scope=bindparam("scope"))
    .where(runs.c.revision > bindparam("after"))
    .order_by(runs.c.occurred_at, runs.c.id)
)
_PROCEDURES = (
    select(*procedures.c["id", "steps", "version", "parent"])
    .filter_by(project=bindparam("project"), scope=bindparam("scope"))
    .where(procedures.c.id.in_(bindparam("ids", expanding=True)))
)


@dataclass(frozen=True, slots=True)
class Procedure:
    id: str
    steps: tuple[graph.Step, ...]
    version: int
    parent: str | None


class ScopeIndex(Index):
    """Run number `i` followed `followed[i]`, and succeeded if `succeeded[i]`."""

    def __init__(self, epoch: str) -> None:
        super().__init__(epoch)
        self.revision = 0
        self.postings = Postings()
        self.vectors = Vectors()
        self.followed: list[Procedure] = []
        self.succeeded: list[bool] = []
        self.lengths = np.zeros(0, np.int32)  # of each request, in terms
        self.runs: Counter[str] = Counter()  # by procedure
        self.successes: Counter[str] = Counter()
        self._procedures: dict[str, Procedure] = {}
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.followed)

    @property
    def size(self) -> int:
        return 4_000 + 200 * len(self) + 2_000 * len(self._procedures) + self.postings.size + self.vectors.size

    def catch_up(self, connection: Connection, scope: dict[str, Any], revision: int, space: Space | None) -> None:
        rows = connection.execute(_RUNS, scope | {"after": self.revision}).all()
        unknown = list({row.procedure for row in rows} - self._procedures.keys())
        for start in range(0, len(unknown), 500):
            for found in connection.execute(_PROCEDURES, scope | {"ids": unknown[start : start + 500]}):
                self._procedures[found.id] = Procedure(found.id, graph.from_json(found.steps), *found[2:])
        self._add([row for row in rows if row.id not in self._numbers])
        embedded = [row for row in rows if space and row.embedder == space.id]
        self.vectors.put([self._numbers[row.id] for row in embedded], [row.vector for row in embedded])
        self.revision = revision

    def _add(self, rows: list[AnyRow]) -> None:
        first = len(self)
        for row in rows:
            self._numbers[row.id] = len(self)
            self.followed.append(self._procedures[row.procedure])
            self.succeeded.append(row.success)
            self.runs[row.procedure] += 1
            self.successes[row.procedure] += row.success
        self.postings.add(first, [row.terms for row in rows])
        self.lengths = with_room(self.lengths, len(self))
        self.lengths[first : len(self)] = [len(row.terms) // words.TERM.itemsize for row in rows]


def current_index(database: Database, cache: Cache, space: Space | None, project: str, scope: str) -> ScopeIndex | None:
    """The scope's index, holding all that was committed before the call. None for a scope with no runs."""
    place, key = {"project": project, "scope": scope}, (project, scope, space)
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
