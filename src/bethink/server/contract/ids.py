"""The contract names things by UUIDs alone, without their subject, and names some that have no id of their own.

A message's id is its turn's with the ordinal in the last digits. An entity's is that of the first claim to name it,
with the end in the last digit. So each leads back to a row without being stored.
"""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from sqlalchemy import Table, select

from bethink.editing import indexes
from bethink.errors import NotFoundError
from bethink.facts.claims import Claim, key
from bethink.facts.index import FactIndex
from bethink.facts.tables import claims
from bethink.server.callers import Caller
from bethink.storage.schema import AnyRow
from bethink.subjects import from_column

NOBODY = "00000000-0000-0000-0000-000000000000"
"""Stands for the token, where something was done without one."""

_BATCH = 200


def derived(*parts: object) -> str:
    return str(uuid5(NAMESPACE_OID, " ".join(map(str, parts))))


def of_message(turn_id: str, ordinal: int) -> str:
    return f"{turn_id[:-3]}{ordinal:03x}"


def first_naming(index: FactIndex, name: str) -> Claim:
    if (number := index.first_naming(name)) is None:
        raise missing()
    return index.claims[number]


def of_entity(index: FactIndex, name: str) -> str:
    claim = first_naming(index, name)
    return f"{claim.id[:-1]}{int(key(claim.about) != key(name))}"


def find(caller: Caller, table: Table, id: str, *columns: str, digits: int = 0) -> AnyRow:
    """The subject, id and `columns` of the row whose id is this one, but for its last `digits`."""
    start = id[: len(id) - digits]
    query = _among(caller, table, caller.finding(), columns).where(
        table.c.id >= start + "0" * digits, table.c.id <= start + "f" * digits
    )
    with caller.runtime.database.read() as connection:
        if row := connection.execute(query.limit(1)).first():
            return row
    raise missing()


def index_of(caller: Caller, subject: str) -> FactIndex:
    for index in indexes(caller.runtime, caller.project, from_column(subject)):
        return index
    raise missing()


def claim(caller: Caller, id: str, digits: int = 0) -> tuple[FactIndex, int]:
    row = find(caller, claims, id, digits=digits)
    index = index_of(caller, row.subject)
    if row.id not in index.numbers:
        raise missing()
    return index, index.numbers[row.id]


def claims_from(caller: Caller, subjects: Sequence[str] | None, first: str) -> Iterator[tuple[FactIndex, int]]:
    """In order of id, reading no further than is asked for."""
    query, held = _among(caller, claims, subjects, ()).order_by(claims.c.id).limit(_BATCH), dict[str, list[FactIndex]]()
    while True:
        with caller.runtime.database.read() as connection:
            rows = connection.execute(query.where(claims.c.id >= first)).all()
        for subject, id in rows:
            if subject not in held:
                held[subject] = indexes(caller.runtime, caller.project, from_column(subject))
            yield from ((index, index.numbers[id]) for index in held[subject] if id in index.numbers)
        if len(rows) < _BATCH:
            return
        first = f"{rows[-1].id} "


def missing() -> NotFoundError:
    return NotFoundError("Nothing has this id.")


def _among(caller: Caller, table: Table, subjects: Sequence[str] | None, columns: Sequence[str]) -> Any:
    query = select(*table.c["subject", "id", *columns]).filter_by(project=caller.project)
    return query if subjects is None else query.where(table.c.subject.in_(subjects))
