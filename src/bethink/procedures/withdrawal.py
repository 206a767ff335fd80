"""A person's runs, taken out of the scopes that they taught, or written out for an export."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, delete, func, select

from bethink.procedures import filing, graph, upkeep
from bethink.procedures.book import Book
from bethink.procedures.submission import Submission
from bethink.procedures.tables import procedures, runs, tallies
from bethink.storage.holdings import Condition
from bethink.turns.tables import jobs


class Asked(NamedTuple):
    """Whence a run came."""

    subject: str
    id: str
    origin: str | None
    conversation: str | None
    at: datetime


def asked(connection: Connection, project: str, subject: str | None, before: datetime | None = None) -> list[Asked]:
    """The runs, filed or queued, of one subject or of any."""

    def theirs(table: Table, *columns: str) -> Select[*tuple[Any, ...]]:
        whose = table.c.subject.is_not(None) if subject is None else table.c.subject == subject
        return select(*table.c["subject", *columns]).where(table.c.project == project, whose)

    filed = theirs(runs, "id", "origin", "conversation", "occurred_at")
    found = [Asked(*row) for row in connection.execute(filed.where(runs.c.occurred_at < before) if before else filed)]
    for owner, payload in connection.execute(theirs(jobs, "payload").where(filing.IS_RUN)):
        at = datetime.fromisoformat(payload["occurred_at"])
        if before is None or at < before:
            found.append(Asked(owner, payload["id"], payload["origin"], payload["conversation"], at))
    return found


def jobs_of(connection: Connection, project: str, subject: str, ids: Container[str]) -> list[int]:
    """The jobs that hold these runs' requests."""
    waiting = select(jobs.c.id, jobs.c.payload).filter_by(project=project, subject=subject)
    return [id for id, payload in connection.execute(waiting.where(jobs.c.scope.is_not(None))) if payload["id"] in ids]


def withdraw(connection: Connection, project: str, doomed: Condition) -> Counter[str]:
    """Deletes runs with all that they counted for. A procedure or request stays while another's run supports it."""
    by_scope = defaultdict(list)
    for run in connection.execute(delete(runs).where(doomed).returning(runs)).mappings():
        by_scope[run["scope"]].append(run)
    deleted: Counter[str] = Counter()
    for scope, gone in sorted(by_scope.items()):
        book = Book.open(connection, project, scope)
        book.count(gone, -1)
        unsupported = delete(tallies).filter_by(**book.place, runs=0, passed_over=0)
        deleted["tallies"] += connection.execute(unsupported).rowcount
        followed = select(tallies.c.procedure).filter_by(**book.place).group_by(tallies.c.procedure)
        followed = followed.having(func.sum(tallies.c.runs) > 0)
        unfollowed = select(procedures.c.id).filter_by(**book.place).where(procedures.c.id.not_in(followed))
        deleted += upkeep.remove(book, connection.scalars(unfollowed).all()) + Counter(runs=len(gone))
    return deleted


def submissions(connection: Connection, project: str, subject: str) -> list[Submission]:
    """The subject's runs, filed or still queued, as another store can file them."""
    same = [procedures.c[name] == runs.c[name] for name in ("project", "scope")]
    filed = select(runs, *procedures.c["steps", "status"]).where(runs.c.project == project, runs.c.subject == subject)
    filed = filed.where(procedures.c.id == runs.c.procedure, *same).order_by(runs.c.occurred_at, runs.c.id)
    found = [
        Submission(
            **{name: row[name] for name in filing.COLUMNS},
            request=row["text"] or "",
            steps=graph.from_json(row["steps"]),
            review=row["status"] != "active",
        )
        for row in connection.execute(filed).mappings()
    ]
    waiting = select(jobs.c.payload).filter_by(project=project, subject=subject).where(filing.IS_RUN)
    return found + [Submission.of(payload) for payload in connection.scalars(waiting.order_by(jobs.c.id))]


def not_held(connection: Connection, project: str, given: Sequence[Submission]) -> list[Submission]:
    """Those that the project neither has nor has queued, without the suggestions that another store made."""
    held = set(map(tuple, connection.execute(select(runs.c.scope, runs.c.id).filter_by(project=project))))
    waiting = connection.scalars(select(jobs.c.payload).filter_by(project=project).where(filing.IS_RUN))
    held |= {(payload["scope"], payload["id"]) for payload in waiting}
    return [replace(run, suggested=None) for run in given if (run.scope, run.id) not in held]
