"""A record of edits, exports and erasures that says nothing of whom or what they were about."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import JSON, Column, Connection, Index, Table, Text, insert, select

from bethink.paging import Page, page
from bethink.storage.holdings import impersonal
from bethink.storage.schema import Id, Serial, Time, metadata, now

ledger = Table(
    "bethink_ledger",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("project", Id, nullable=False),
    Column("at", Time, nullable=False),
    Column("operation", Text, nullable=False),
    Column("actor", Text),
    Column("counts", JSON, nullable=False),
    Index("bethink_ledger_by_project", "project", "number"),
    info=impersonal(),
)

actor: ContextVar[str | None] = ContextVar("actor", default=None)
"""The id of the token whose request is being served."""

_INSERT = insert(ledger).returning(ledger.c.number)


@dataclass(frozen=True, slots=True)
class LedgerEntry:
    number: int
    at: datetime
    operation: str
    actor: str | None
    """The id of the token that asked, on a server."""
    counts: Mapping[str, int] = field(hash=False)
    """How much it touched, by kind."""


def record(connection: Connection, project: str, operation: str, **counts: int) -> LedgerEntry:
    """Call it in the transaction that does the work, so that neither is committed without the other."""
    row = {"at": (at := now()), "operation": operation, "actor": actor.get(), "counts": counts}
    number = connection.execute(_INSERT, row | {"project": project}).scalar_one()
    return LedgerEntry(number, at, operation, actor.get(), counts)


def entries(connection: Connection, project: str, after: int | None, limit: int) -> Page[LedgerEntry, int]:
    query = select(*ledger.c[LedgerEntry.__slots__]).filter_by(project=project).where(ledger.c.number > (after or 0))
    rows = connection.execute(query.order_by(ledger.c.number).limit(limit + 1))
    return page([LedgerEntry(*row) for row in rows], limit, lambda entry: entry.number)
