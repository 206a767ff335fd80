"""What people do with a scope: give verdicts, review, prune and look."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, Table, delete, exists, func, select, update

from bethink import ledger, telemetry
from bethink.errors import ConflictError, NotFoundError
from bethink.paging import batches
from bethink.procedures import filing, graph
from bethink.procedures.book import SET_PROCEDURE, Book, to_run
from bethink.procedures.results import Procedure, Pruned, Run, Status
from bethink.procedures.tables import lessons, procedures, requests, runs, scopes, tallies
from bethink.storage.database import Database
from bethink.storage.holdings import Condition
from bethink.storage.schema import AnyRow, now
from bethink.turns.tables import jobs

_BATCH = 1_000


def run(connection: Connection, project: str, scope: str, id: str, subject: str | None) -> Run | None:
    row = connection.execute(select(runs).filter_by(project=project, scope=scope, id=id)).first()
    return to_run(row) if row and subject in (None, row.subject) else None


def give_verdict(
    connection: Connection,
    project: str,
    scope: str,
    id: str,
    subject: str | None,
    worked: bool | None,
    ratings: Mapping[str, float],
) -> None:
    changes = {} if worked is None else {"human_verdict": worked}
    waiting = filing.queued(project, scope)
    ids = [job.id for job in connection.execute(waiting) if job.payload["id"] == id and subject in (None, job.subject)]
    queued = connection.execute(waiting.where(jobs.c.id.in_(ids)).with_for_update()).all()
    for job in queued:  # the worker reads the payload again as it files the run
        payload = job.payload | changes | {"ratings": job.payload["ratings"] | dict(ratings)}
        connection.execute(update(jobs).filter_by(id=job.id).values(payload=payload))
    book = Book.open(connection, project, scope)
    old = connection.execute(select(runs).filter_by(**book.place, id=id)).mappings().first()
    if old is None or subject not in (None, old["subject"]):
        if queued:
            return
        raise NotFoundError("id: this scope has no such run. It may have been refused or pruned.")
    changes |= {"ratings": old["ratings"] | dict(ratings)}
    connection.execute(update(runs).filter_by(**book.place, id=id).values(changes))
    book.count([old], -1)
    book.count([dict(old) | changes], 1)


def listed(
    connection: Connection, project: str, scope: str, status: Status | None, after: str, limit: int
) -> list[Procedure]:
    """The page's ids come first: given `id > after` in the join, SQLite reads every later tally for each procedure."""
    place, held = {"project": project, "scope": scope}, procedures.alias()
    has_run = select(tallies).filter_by(**place, procedure=held.c.id).where(tallies.c.runs > 0).exists()
    ids = select(held.c.id).filter_by(**place, **({"status": status} if status else {}))
    ids = ids.where(held.c.id > after, has_run).order_by(held.c.id).limit(limit)
    rows = connection.execute(_with_counts(project, scope).where(procedures.c.id.in_(ids)))
    return [_procedure(row) for row in rows]


def approve(book: Book, id: str) -> None:
    book.held(id)
    book.connection.execute(SET_PROCEDURE, book.key(id) | {"status": "active", "revision": book.revision})


def reject(book: Book, id: str) -> None:
    if book.held(id).status == "active":
        raise ConflictError("Only a procedure that is pending review can be rejected.")
    if book.connection.execute(select(procedures.c.id).filter_by(**book.place, parent=id)).first():
        raise ConflictError("This procedure has later versions. Reject those first.")
    remove(book, [id])


def scopes_of(connection: Connection, project: str) -> list[str]:
    return list(connection.scalars(select(scopes.c.scope).filter_by(project=project).order_by(scopes.c.scope)))


def prune(
    database: Database, project: str, scope: str | None, runs_older_than: timedelta | None, unused_for: timedelta | None
) -> Pruned:
    """In many short transactions, each with its own entry in the ledger."""
    moment, total = now(), Counter[str]()

    def step(name: str, pruning: Callable[[Book, datetime], dict[str, int]], age: timedelta) -> bool:
        with database.write(project) as connection:
            gone = pruning(Book.open(connection, project, name), moment - age)
            if any(gone.values()):
                ledger.record(connection, project, "procedures.prune", **gone)
        total.update(gone)
        return any(gone.values())

    with database.read() as connection:
        names = [name for name in scopes_of(connection, project) if scope in (None, name)]
    for name in names:
        if unused_for:
            step(name, _prune_procedures, unused_for)
        while runs_older_than and step(name, _prune_runs, runs_older_than):
            pass
    for kind in ("runs", "procedures"):
        telemetry.count("procedures.pruned", total[kind], kind=kind)
    return Pruned(total["runs"], total["procedures"])


def export(connection: Connection, project: str, scope: str | None, subject: str | None) -> dict[str, Any]:
    """The runs, and the procedures that they followed."""
    filters = {name: value for name, value in (("scope", scope), ("subject", subject)) if value is not None}
    rows = connection.execute(
        select(runs).filter_by(project=project, **filters).order_by(runs.c.occurred_at, runs.c.id)
    ).all()
    followed = {row.procedure for row in rows}
    held = [
        asdict(_procedure(row)) | {"scope": name, "steps": row.steps}
        for name in ([scope] if scope else sorted({row.scope for row in rows}))
        for row in connection.execute(_with_counts(project, name))
        if row.id in followed or (subject is None and row.runs)
    ]
    # A request's words go only to the person who said them.
    extra = [
        {"scope": row.scope, "occurred_at": row.occurred_at.isoformat(), "request": subject and row.text}
        for row in rows
    ]
    return {"procedures": held, "runs": [asdict(to_run(row)) | more for row, more in zip(rows, extra, strict=True)]}


def remove(book: Book, ids: Sequence[str]) -> Counter[str]:
    """Deletes procedures with their runs, and the requests that nothing serves any more. Gives how much, by kind."""
    deleted: Counter[str] = Counter()

    def clear(table: Table, rows: Condition) -> None:
        clearing = delete(table).filter_by(**book.place).where(rows)
        deleted[table.info["holding"].kind] += book.connection.execute(clearing).rowcount

    for batch in batches(ids):
        for column in (runs.c.procedure, tallies.c.procedure, procedures.c.id):
            clear(column.table, column.in_(batch))
    served = select(tallies.c.request).filter_by(**book.place)
    clear(requests, requests.c.id.not_in(served))
    clear(lessons, ~exists(served))
    book.invalidate()
    return deleted


def _prune_runs(book: Book, before: datetime) -> dict[str, int]:
    """One batch. The tallies keep what the runs counted for."""
    old = select(runs.c.id).filter_by(**book.place).where(runs.c.occurred_at < before).limit(_BATCH)
    return {"runs": book.connection.execute(delete(runs).filter_by(**book.place).where(runs.c.id.in_(old))).rowcount}


def _prune_procedures(book: Book, before: datetime) -> dict[str, int]:
    """Deletes those that, with all their later versions, were neither made nor run since."""
    rows = {row.id: row for row in book.connection.execute(_with_counts(book.project, book.scope))}
    kept: set[str] = set()
    for row in rows.values():
        if max(row.created_at, row.last_run_at or row.created_at) >= before:
            kept.update(_ancestry(row, rows))
    unused = sorted(rows.keys() - kept)
    gone = remove(book, unused)["runs"] if unused else 0
    return {"runs": gone, "procedures": sum(rows[id].runs > 0 for id in unused)}


def _ancestry(row: AnyRow | None, rows: Mapping[str, AnyRow]) -> Iterator[str]:
    while row:
        yield row.id
        row = rows.get(row.parent)


def _with_counts(project: str, scope: str) -> Select[*tuple[Any, ...]]:
    same = (tallies.c.project == project) & (tallies.c.scope == scope) & (tallies.c.procedure == procedures.c.id)
    sums = [func.sum(tallies.c[name]).label(name) for name in ("runs", "successes", "judged")]
    return (
        select(procedures, *sums, func.max(tallies.c.last_run_at).label("last_run_at"))
        .join_from(procedures, tallies, same)
        .where(procedures.c.project == project, procedures.c.scope == scope)
        .group_by(*procedures.primary_key)
        .order_by(procedures.c.id)
    )


def _procedure(row: AnyRow) -> Procedure:
    counts = int(row.runs), int(row.judged), int(row.successes) / max(1, int(row.runs))
    return Procedure(
        row.id, graph.from_json(row.steps), f"1.{row.version}", row.parent, row.lineage, row.status, *counts
    )
