"""Erasing by age, and keeping up with other processes' erasures. The worker does both between its jobs."""

import time
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection, func, select, update

from bethink import ledger
from bethink.indexing.cache import Cache
from bethink.paging import batches
from bethink.privacy import erasure, selection
from bethink.storage.database import Database
from bethink.storage.dialects import insert_new
from bethink.storage.schema import now
from bethink.turns.tables import projects

_MICROSECOND = timedelta(microseconds=1)
_LONGEST_WAIT = timedelta(hours=1)
_SUBJECTS_AT_ONCE = 200  # so that the project's writers get a turn during a first sweep of a large store
_LOOK_EVERY = 1.0  # seconds

_LAST_ERASURE = select(func.max(projects.c.erased_at))
_LIMITED = select(*projects.c["project", "retention", "swept_at"]).where(projects.c.retention.is_not(None))


def age_of(connection: Connection, project: str) -> timedelta | None:
    held: int | None = connection.scalar(select(projects.c.retention).filter_by(project=project))
    return None if held is None else held * _MICROSECOND


def limit(connection: Connection, project: str, age: timedelta | None) -> None:
    connection.execute(insert_new(connection, projects), {"project": project, "turns": 0})
    setting = update(projects).filter_by(project=project)
    connection.execute(setting.values(retention=age and age // _MICROSECOND, swept_at=now()))
    ledger.record(connection, project, "retention.set", seconds=int(age.total_seconds()) if age else 0)


def sweep(database: Database, cache: Cache, project: str, age: timedelta) -> list[erasure.Erasure]:
    before = now() - age
    with database.read() as connection:
        owners = selection.overdue(connection, project, before)
    choose = partial(selection.expired, project=project, before=before)
    return [
        erasure.erase(database, cache, project, partial(choose, owners=batch), "expire")
        for batch in batches(owners, _SUBJECTS_AT_ONCE)
    ]


class Janitor:
    def __init__(self, database: Database, cache: Cache) -> None:
        self._database, self._cache = database, cache
        self._last_erasure: datetime | None = None
        self._next_look = 0.0

    def __call__(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_EVERY
        with self._database.read() as connection:
            last_erasure, limited = connection.scalar(_LAST_ERASURE), connection.execute(_LIMITED).all()
        if last_erasure != self._last_erasure:
            erasure.drop_stale(self._database, self._cache)
            self._last_erasure = last_erasure
        for project, retention, swept_at in limited:
            age = retention * _MICROSECOND
            if now() - swept_at >= min(age / 10, _LONGEST_WAIT) and self._take_on(project, swept_at):
                sweep(self._database, self._cache, project, age)

    def _take_on(self, project: str, swept_at: datetime) -> bool:
        """Of the processes that find a sweep due, one does it."""
        with self._database.write(project) as connection:
            taking = update(projects).filter_by(project=project, swept_at=swept_at).values(swept_at=now())
            return bool(connection.execute(taking).rowcount)
