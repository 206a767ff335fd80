"""Reading and writing claims."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Executable, bindparam, case, insert, literal_column, select, true, update

from bethink.facts.claims import Claim
from bethink.facts.tables import claims
from bethink.storage.schema import AnyRow, Time, now
from bethink.turns.tables import subjects

_OWNER = subjects.c.project == bindparam("of_project"), subjects.c.subject == bindparam("of_subject")
_NOW = bindparam("now", type_=Time)
_STAMP = (
    update(subjects)
    .where(*_OWNER)
    .values(facts_at=case((subjects.c.facts_at >= _NOW, subjects.c.facts_at + literal_column("1")), else_=_NOW))
    .returning(subjects.c.facts_at)
)
_OF_SUBJECT = claims.c.project == bindparam("of_project"), claims.c.subject == bindparam("of_subject")
_CLAIMS = select(claims.c.claim).where(*_OF_SUBJECT)
_OF_TURNS = _CLAIMS.where(claims.c.turn.in_(bindparam("turns", expanding=True)))
_CHANGED = _CLAIMS.where(claims.c.changed_at > bindparam("after")).order_by(claims.c.changed_at, claims.c.id)
_EDITED = _CLAIMS.where(claims.c.edited == true())
_INSERT = insert(claims)
_UPDATE = update(claims).where(*_OF_SUBJECT, claims.c.turn == bindparam("of_turn"), claims.c.id == bindparam("of_id"))


@dataclass(frozen=True, slots=True)
class Dossier:
    """One subject's claims, through one connection."""

    connection: Connection
    project: str
    subject: str

    def stamp(self) -> datetime | None:
        """Locks the subject's claims until the commit, and gives the time of this change: later than any before.

        None if the store holds nothing of the subject.
        """
        stamp: datetime | None = self.connection.scalar(_STAMP, self.owner | {"now": now()})
        return stamp

    def of_turns(self, turns: Sequence[int]) -> list[Claim]:
        return self._read(_OF_TURNS, turns=turns)

    def changed(self, after: datetime) -> list[Claim]:
        return self._read(_CHANGED, after=after)

    def edited(self) -> list[Claim]:
        return self._read(_EDITED)

    def state(self) -> AnyRow:
        """The subject's `epoch` and `last_turn`."""
        return self.connection.execute(select(*subjects.c["epoch", "last_turn"]).where(*_OWNER), self.owner).one()

    def add(self, new: Sequence[Claim], stamp: datetime) -> None:
        self.insert([replace(claim, known_from=stamp) for claim in new], stamp)

    def insert(self, held: Sequence[Claim], stamp: datetime) -> None:
        if rows := [self.place | {"turn": one.turn, "id": one.id} | row for one, row in _rows(held, stamp)]:
            self.connection.execute(_INSERT, rows)

    def rewrite(self, changed: Sequence[Claim], stamp: datetime) -> None:
        if rows := [self.owner | {"of_turn": one.turn, "of_id": one.id} | row for one, row in _rows(changed, stamp)]:
            self.connection.execute(_UPDATE, rows)

    @property
    def place(self) -> dict[str, Any]:
        """The columns that say whose a row is."""
        return {"project": self.project, "subject": self.subject}

    @property
    def owner(self) -> dict[str, Any]:
        """The same, as the parameters of a statement that is built once."""
        return {"of_project": self.project, "of_subject": self.subject}

    def _read(self, query: Executable, **values: object) -> list[Claim]:
        return _adapter().validate_python(self.connection.scalars(query, self.owner | values).all())


def _rows(held: Sequence[Claim], stamp: datetime) -> Iterator[tuple[Claim, dict[str, Any]]]:
    """Each claim, with the columns that change when it does."""
    for claim, plain in zip(held, _adapter().dump_python(list(held), mode="json", exclude_defaults=True), strict=True):
        yield claim, {"claim": plain, "edited": bool(claim.barred), "changed_at": stamp}


@functools.cache
def _adapter() -> TypeAdapter[list[Claim]]:
    return TypeAdapter(list[Claim])
