"""How a table says what it holds of people, so that erasure and export can miss none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Table, and_

from bethink.storage.schema import metadata

Condition = ColumnElement[bool]


@dataclass(frozen=True, slots=True)
class Part:
    """Some of one subject's turns, and what else goes with them."""

    turns: Sequence[int] = ()
    """In order."""
    sessions: Sequence[str] = ()
    """By key, as the rest are by id."""
    runs: Sequence[str] = ()
    jobs: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Doomed:
    """What an erasure takes. Each field that is set narrows it."""

    project: str
    subject: str | None = None
    scope: str | None = None
    part: Part | None = None


@dataclass(frozen=True, slots=True)
class Holding:
    kind: str
    """Its name in a receipt."""
    section: str | None
    """The section of an export that has its content. None if an import works it out again."""
    in_part: Callable[[Table, Part], Condition] | None = None
    """Which of a subject's rows go with a part of their turns."""
    personal: Callable[[Table], Condition] | None = None
    """Which rows can be erased at all, if not every one."""

    def rows(self, table: Table, doomed: Doomed) -> Condition | None:
        given = {name: getattr(doomed, name) for name in ("project", "subject", "scope")}
        narrowed = {name: value for name, value in given.items() if value is not None}
        if any(name not in table.c for name in narrowed) or (doomed.part and not self.in_part):
            return None
        part = [self.in_part(table, doomed.part)] if doomed.part and self.in_part else []
        part += [self.personal(table)] if self.personal else []
        return and_(*(table.c[name] == value for name, value in narrowed.items()), *part)


def holds(kind: str, **declared: Any) -> Any:
    """The `info` of a table whose rows are erased with their project, and with their subject or scope if it has one."""
    return {"holding": Holding(kind, **declared)}


def impersonal() -> Any:
    """The `info` of a table that has no one's words or id, and outlasts every erasure."""
    return {"holding": None}


def by_turn(table: Table, part: Part) -> Condition:
    return table.c.turn.in_(part.turns)


def doomed_rows(doomed: Doomed) -> Iterator[tuple[str, Table, Condition]]:
    """Each kind of data that an erasure touches, with its table and rows."""
    for table in metadata.tables.values():
        holding = table.info["holding"]
        if holding and (rows := holding.rows(table, doomed)) is not None:
            yield holding.kind, table, rows
