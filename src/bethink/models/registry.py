"""Which embedders a store has known, and which of them makes its vectors now."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlalchemy import Boolean, Column, Connection, Integer, LargeBinary, Table, Text, bindparam, insert, select, update

from bethink.errors import ModelUnavailableError
from bethink.models.embedding import unit
from bethink.storage.database import Database
from bethink.storage.holdings import impersonal
from bethink.storage.schema import metadata

embedders = Table(
    "bethink_embedders",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("probe", LargeBinary, nullable=False),  # its vector for a fixed sentence: names lie, and callables have none
    Column("current", Boolean, nullable=False),
    info=impersonal(),
)

_IS_CURRENT = select(embedders.c.current).where(embedders.c.id == bindparam("id")).with_for_update(read=True)
_SAME_MODEL = 0.2  # the distance between two probes that rounding on another processor can explain


class ReplacedError(ModelUnavailableError):
    """This process's embedder is no longer the store's."""


def register(
    database: Database, on_change: Sequence[Callable[[Connection, int], None]], name: str, probe: bytes
) -> int:
    """Makes this embedder the store's, and gives its id. If it replaces another, `on_change` queues the work."""
    with database.read() as connection:
        known, current, _ = _find(connection, name, probe)
    if known and current:
        return known
    with database.write() as connection:
        database.dialect.lock_store(connection)
        known, current, count = _find(connection, name, probe)
        if not known:
            known = count + 1
            connection.execute(insert(embedders).values(id=known, name=name, probe=probe, current=False))
        if not current:
            connection.execute(update(embedders).values(current=embedders.c.id == known))
            for queue_again in on_change:
                queue_again(connection, known)
    return known


def current_name(connection: Connection) -> str | None:
    name: str | None = connection.scalar(select(embedders.c.name).filter_by(current=True))
    return name


def is_current(connection: Connection, embedder: int | None) -> bool:
    return bool(connection.scalar(_IS_CURRENT, {"id": embedder}))


def require_current(connection: Connection, embedder: int) -> None:
    """Refuses an embedder that another process has replaced, and holds off a replacement until the commit."""
    if not is_current(connection, embedder):
        raise ReplacedError("Another process opened this store with another embedder. Open it again.")


def _find(connection: Connection, name: str, probe: bytes) -> tuple[int | None, bool, int]:
    rows = connection.execute(select(embedders).order_by(embedders.c.id)).all()
    for row in rows:
        comparable = row.name == name and len(row.probe) == len(probe)
        if comparable and np.linalg.norm(unit(row.probe) - unit(probe)) < _SAME_MODEL:
            return row.id, row.current, len(rows)
    return None, False, len(rows)
