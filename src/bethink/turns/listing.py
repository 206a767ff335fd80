"""Pages of what a project holds."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from bethink.models import registry
from bethink.paging import Page, page
from bethink.subjects import ANONYMOUS_COLUMN, EVERYONE, SHARED_COLUMN, Pool, to_column
from bethink.turns import queue
from bethink.turns.log import Turn, from_row
from bethink.turns.tables import projects, subjects, turns


@dataclass(frozen=True, slots=True)
class Person:
    """A subject of whom turns are held."""

    subject: str
    turns: int
    first_at: datetime
    last_at: datetime


@dataclass(frozen=True, slots=True)
class Status:
    project: str
    people: int
    turns: int
    embedder: str | None
    """The name of the one that makes the store's vectors."""
    freshness: queue.Freshness
    jobs: tuple[queue.Backlog, ...]


def list_turns(
    connection: Connection, project: str, subject: str | Pool, conversation: str | None, after: int | None, limit: int
) -> Page[Turn, int]:
    query = select(turns).where(turns.c.project == project, turns.c.turn > (-1 if after is None else after))
    if subject is not EVERYONE:
        query = query.where(turns.c.subject == to_column(subject))
    if conversation is not None:
        query = query.where(turns.c.conversation == conversation)
    rows = connection.execute(query.order_by(turns.c.turn).limit(limit + 1))
    return page([from_row(row) for row in rows], limit, lambda turn: turn.offset)


def status(connection: Connection, project: str) -> Status:
    people = func.count().filter(subjects.c.subject.not_in([SHARED_COLUMN, ANONYMOUS_COLUMN]))
    count, total = connection.execute(
        select(people, func.sum(subjects.c.turns)).where(subjects.c.project == project)
    ).one()
    jobs = tuple(queue.backlog(connection, project))
    return Status(
        project, count, int(total or 0), registry.current_name(connection), queue.freshness(connection, project), jobs
    )


def list_projects(connection: Connection) -> list[str]:
    return list(connection.scalars(select(projects.c.project).order_by(projects.c.project)))


def list_people(connection: Connection, project: str, after: str | None, limit: int) -> Page[Person, str]:
    rows = connection.execute(
        select(subjects.c.subject, subjects.c.turns, subjects.c.first_at, subjects.c.last_at)
        .where(subjects.c.project == project, subjects.c.subject > (after or SHARED_COLUMN))
        .where(subjects.c.subject != ANONYMOUS_COLUMN)
        .order_by(subjects.c.subject)
        .limit(limit + 1)
    )
    return page([Person(*row) for row in rows], limit, lambda person: person.subject)
