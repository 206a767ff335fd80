"""Erasure: one transaction for the rows, and then the bytes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, delete, func, select, update

from bethink import ledger, tokens  # noqa: F401  # the table of tokens is erased too
from bethink.facts import borrowing, forming, reports
from bethink.facts.dossier import Dossier
from bethink.history import summaries
from bethink.indexing.cache import Cache
from bethink.paging import batches
from bethink.procedures import withdrawal
from bethink.procedures.tables import runs, scopes
from bethink.storage.database import Database
from bethink.storage.dialects import insert_new
from bethink.storage.holdings import Doomed, doomed_rows
from bethink.storage.schema import now
from bethink.turns import queue, removal
from bethink.turns.tables import projects, subjects, turns

_READ_OTHER_TURNS = (forming.FORM, reports.WRITE, summaries.WRITE)


@dataclass(frozen=True, slots=True)
class Erasure:
    """The receipt of an erasure."""

    deleted: Mapping[str, int] = field(hash=False)
    """Rows, by kind."""
    residual: Mapping[str, int] = field(hash=False)
    """The same kinds, counted again afterwards. `files` is 1 if deleted bytes may still be in SQLite's files."""
    number: int
    """Of its entry in the ledger."""
    at: datetime

    @property
    def clean(self) -> bool:
        return not any(self.residual.values())


def erase(
    database: Database, cache: Cache, project: str, choose: Callable[[Connection], Iterable[Doomed]], operation: str
) -> Erasure:
    """No other writer of the project runs meanwhile, and a job that is in flight finds its row gone."""
    deleted = Counter(dict.fromkeys((kind for kind, _, _ in doomed_rows(Doomed(project))), 0))
    residual = deleted.copy()
    with database.write(project, alone=True) as connection:
        steps = list(choose(connection))
        for doomed in steps:
            deleted.update(_delete(connection, doomed))
        for subject in sorted({doomed.subject or "" for doomed in steps if doomed.part and doomed.part.turns}):
            deleted["subjects"] += (gone := removal.recount(connection, project, subject))
            if deleted["reports"] and not gone:  # they may have told of the erased turns
                reports.queue_after(connection, queue.Job(reports.WRITE, project, subject))
            queue.restart(connection, project, subject, _READ_OTHER_TURNS)
        for doomed in steps:
            for kind, table, rows in doomed_rows(doomed):
                residual[kind] += connection.scalar(select(func.count()).select_from(table).where(rows)) or 0
        connection.execute(insert_new(connection, projects), {"project": project, "turns": 0})
        connection.execute(update(projects).filter_by(project=project).values(erased_at=now()))
        entry = ledger.record(connection, project, operation, **+deleted)
    drop_stale(database, cache)
    return Erasure(dict(deleted), {**residual, "files": int(not database.scrub())}, entry.number, entry.at)


def drop_stale(database: Database, cache: Cache) -> None:
    """Lets go of the indexes that hold erased rows. No read would use them, but they are still in memory."""
    stale = cache.epochs()
    with database.read() as connection:
        for batch in batches(list(stale)):
            for epoch in (subjects.c.epoch, scopes.c.epoch):
                stale.difference_update(connection.scalars(select(epoch).where(epoch.in_(batch))))
    cache.drop(stale)


def _delete(connection: Connection, doomed: Doomed) -> Counter[str]:
    deleted: Counter[str] = Counter()
    if doomed.part and doomed.part.turns:
        deleted += borrowing.delete_borrowed(
            Dossier(connection, doomed.project, doomed.subject or ""), doomed.part.turns
        )
    for kind, table, rows in doomed_rows(doomed):
        if table is turns:
            removal.bury_keys(connection, rows)
        if table is runs and doomed.subject is not None:
            deleted += withdrawal.withdraw(connection, doomed.project, rows)
        else:
            deleted[kind] += connection.execute(delete(table).where(rows)).rowcount
    return deleted
