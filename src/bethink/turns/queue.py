"""The durable job queue.

A job is done when its row is deleted, in the transaction that writes its results. So it takes effect once,
however many workers ran it, and a job that was removed meanwhile writes nothing. A lease only saves effort.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from bethink.storage.schema import now
from bethink.turns.tables import jobs, projects

ATTEMPTS = 5
FIRST_BACK_OFF = timedelta(seconds=0.5)


@dataclass(frozen=True, slots=True)
class Job:
    kind: str
    project: str
    subject: str | None = None
    turn: int | None = None
    part: int | None = None
    payload: Any = None
    scope: str | None = None
    id: int | None = None
    """Set by the database. A job that carries on from another takes over its id, and so its place."""
    attempts: int = 0


@dataclass(frozen=True, slots=True)
class Freshness:
    """How far background work has come in one project."""

    stored: int | None
    """The offset of the newest turn, or None before the first."""
    formed: int | None
    """The highest offset with no work waiting at or below it, or None if there is no such turn."""
    pending: int
    """Jobs that wait or run, for turns and for procedures."""
    parked: int
    """Jobs that failed every attempt. They count as passed; their turns are still found by words."""


@dataclass(frozen=True, slots=True)
class Backlog:
    """Jobs of one kind that are in the same state."""

    project: str
    kind: str
    error: str | None
    """Of their last attempt."""
    pending: int
    parked: int


_INSERT = insert(jobs)
_FIELDS = [jobs.c[name] for name in Job.__slots__]
_NEXT_DUE = select(func.min(jobs.c.due_at)).where(jobs.c.kind == bindparam("kind"), jobs.c.due_at.is_not(None))
_ANY_DUE = select(jobs.c.due_at).filter_by(kind=bindparam("kind")).where(jobs.c.due_at <= bindparam("now")).limit(1)
_DUE = (
    select(jobs.c.id)
    .where(jobs.c.kind == bindparam("of_kind"), jobs.c.due_at <= bindparam("now"))
    .where(jobs.c.project > bindparam("after"))
    .order_by(jobs.c.project, jobs.c.due_at, jobs.c.id)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True)
    .cte("due")
    .prefix_with("MATERIALIZED")  # else PostgreSQL may run it more than once, and claim more than the limit
)
_CLAIM = update(jobs).where(jobs.c.id.in_(select(_DUE.c.id))).values(due_at=bindparam("until")).returning(*_FIELDS)
_THESE = jobs.c.id.in_(bindparam("ids", expanding=True))
_FINISH = delete(jobs).where(_THESE).returning(*_FIELDS)


def add(connection: Connection, new: Sequence[Job]) -> None:
    if new:
        names = [name for name in Job.__slots__ if name != "id" or new[0].id is not None]
        due = {"due_at": now()}
        connection.execute(_INSERT, [{name: getattr(job, name) for name in names} | due for job in new])


def next_due(connection: Connection, kind: str) -> datetime | None:
    due: datetime | None = connection.scalar(_ANY_DUE, {"kind": kind, "now": now()}) or connection.scalar(
        _NEXT_DUE, {"kind": kind}
    )
    return due


def more_are_due(connection: Connection, kind: str, than: int) -> bool:
    return connection.scalar(_ANY_DUE.offset(than), {"kind": kind, "now": now()}) is not None


def claim(connection: Connection, kind: str, limit: int, lease: timedelta, after: str) -> tuple[list[Job], str]:
    """Leases jobs from the projects in turn, starting `after` one, so that no backlog holds up another project.

    Also gives the project at which it stopped.
    """
    claimed: list[Job] = []
    for start in dict.fromkeys([after, ""]):
        if len(claimed) < limit:
            terms = {
                "of_kind": kind,
                "after": start,
                "now": now(),
                "until": now() + lease,
                "limit": limit - len(claimed),
            }
            claimed += (more := _in_order(connection.execute(_CLAIM, terms)))
            after = max((job.project for job in more), default=after)
    return claimed, after


def finish(connection: Connection, claimed: Sequence[Job]) -> list[Job]:
    """Deletes the jobs. Gives, as they now stand, those that were still there and whose results may be written."""
    return _in_order(connection.execute(_FINISH, {"ids": [job.id for job in claimed]}))


def nothing(connection: Connection, live: Sequence[Job]) -> None:
    """The results of a job that turned out to have nothing to do."""


def release(connection: Connection, claimed: Sequence[Job]) -> None:
    """Gives jobs back without using up an attempt."""
    connection.execute(update(jobs).where(_THESE).values(due_at=now()), {"ids": [job.id for job in claimed]})


def fail(connection: Connection, job: Job, error: str) -> None:
    """Uses up an attempt. The job waits twice as long as the last time, or is parked."""
    due_at = now() + FIRST_BACK_OFF * 2**job.attempts if job.attempts + 1 < ATTEMPTS else None
    connection.execute(
        update(jobs).where(jobs.c.id == job.id).values(attempts=job.attempts + 1, due_at=due_at, error=error)
    )


def restart(connection: Connection, project: str, subject: str, kinds: Sequence[str]) -> None:
    """Queues these jobs under new ids, so that what a worker is making of what it has already read is dropped."""
    waiting = delete(jobs).filter_by(project=project, subject=subject).where(jobs.c.kind.in_(kinds))
    add(connection, [replace(job, id=None) for job in _in_order(connection.execute(waiting.returning(*_FIELDS)))])


def unpark(connection: Connection, project: str) -> int:
    parked = update(jobs).filter_by(project=project, due_at=None)
    return connection.execute(parked.values(attempts=0, due_at=now(), error=None)).rowcount


def newest(connection: Connection) -> int:
    return connection.scalar(select(func.max(jobs.c.id))) or 0


def waiting(connection: Connection, project: str, through: int) -> set[str]:
    """The kinds of the project's last few jobs, with ids up to `through`, that have yet to finish or be parked."""
    unfinished = select(jobs.c.kind).where(jobs.c.project == project, jobs.c.id <= through, jobs.c.due_at.is_not(None))
    return set(connection.scalars(unfinished.order_by(jobs.c.id.desc()).limit(16)))


def freshness(connection: Connection, project: str) -> Freshness:
    count, oldest, pending, total = connection.execute(
        select(
            select(projects.c.turns).where(projects.c.project == project).scalar_subquery(),
            func.min(jobs.c.turn).filter(jobs.c.due_at.is_not(None)),
            func.count(jobs.c.due_at),
            func.count(jobs.c.id),
        ).where(jobs.c.project == project)
    ).one()
    formed = count if oldest is None else oldest
    return Freshness(count - 1 if count else None, formed - 1 if formed else None, pending, total - pending)


def backlog(connection: Connection, project: str | None = None) -> list[Backlog]:
    """The jobs that wait, by project, kind and last error."""
    grouped = jobs.c.project, jobs.c.kind, jobs.c.error
    query = select(*grouped, func.count(jobs.c.due_at), func.count() - func.count(jobs.c.due_at))
    query = query if project is None else query.filter_by(project=project)
    return [Backlog(*row) for row in connection.execute(query.group_by(*grouped).order_by(*grouped[:2]))]


def _in_order(rows: Iterable[Sequence[Any]]) -> list[Job]:
    return sorted((Job(*row) for row in rows), key=lambda job: job.id or 0)
