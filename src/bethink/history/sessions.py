"""Versioned bytes that belong to a subject: agents' sessions, and files."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection, delete, func, select, update

from bethink import ledger
from bethink.arguments import Bytes
from bethink.errors import ConflictError
from bethink.history.tables import key_of, sessions
from bethink.paging import Page, page
from bethink.storage.dialects import insert_new
from bethink.storage.schema import AnyRow, now
from bethink.subjects import Subject, from_column

Kind = Literal["state", "file"]


@dataclass(frozen=True, slots=True)
class SavedSession:
    """What is known of a session or file without reading it."""

    id: str
    version: str
    """Pass it to the next save, as `expected_version`."""
    subject: Subject
    kind: Kind
    name: str | None
    conversations: tuple[str | None, ...]
    size: int
    """In bytes."""
    created_at: datetime
    updated_at: datetime
    previous_version: str | None = field(repr=False)
    saved_by: str | None = field(repr=False)
    """The id of the token, on a server."""


@dataclass(frozen=True, slots=True)
class LoadedSession(SavedSession):
    data: Bytes = field(repr=False)


_ABOUT = (
    *sessions.c["id", "version", "subject", "kind", "name", "conversations"],
    func.length(sessions.c.data),
    *sessions.c["created_at", "updated_at", "previous", "actor"],
)


def save(
    connection: Connection, project: str, subject: str, id: str, expected_version: str | None, **columns: Any
) -> SavedSession:
    """The database picks the winner of a race: each statement changes a row only as it was expected to be."""
    place = {"project": project, "subject": subject, "key": key_of(id)}
    changes = {name: value for name, value in columns.items() if value is not None}
    changes |= {"version": str(uuid4()), "updated_at": now(), "previous": expected_version, "actor": ledger.actor.get()}
    if expected_version is None:
        new = {"id": id, "kind": "state", "created_at": changes["updated_at"]}
        row = connection.execute(insert_new(connection, sessions).returning(*_ABOUT), place | new | changes).first()
        if row is None:
            raise ConflictError("This session exists. Load it, and pass its version as expected_version.")
    else:
        saving = update(sessions).filter_by(**place, version=expected_version).values(changes)
        if (row := connection.execute(saving.returning(*_ABOUT)).first()) is None:
            raise _stale()
    return SavedSession(*_fields(row))


def load(connection: Connection, project: str, subject: str | None, id: str) -> LoadedSession | None:
    """No subject means anyone's."""
    query = select(*_ABOUT, sessions.c.data).filter_by(project=project, key=key_of(id), **_whose(subject))
    rows = connection.execute(query.limit(2)).all()
    if len(rows) > 1:
        raise ConflictError("subject: several have a session with this id. Say whose.")
    return LoadedSession(*_fields(rows[0])) if rows else None


def remove(connection: Connection, project: str, subject: str, id: str, expected_version: str | None) -> bool:
    removing = delete(sessions).filter_by(project=project, subject=subject, key=key_of(id))
    version = connection.scalar(removing.returning(sessions.c.version))
    if version and expected_version not in (None, version):
        raise _stale()  # which rolls the removal back
    return version is not None


def listed(
    connection: Connection, project: str, subject: str | None, kind: Kind | None, prefix: str, after: str, limit: int
) -> Page[SavedSession, str]:
    place = sessions.c.key + sessions.c.subject
    query = select(*_ABOUT, place).filter_by(project=project, **_whose(subject), **({"kind": kind} if kind else {}))
    if prefix:
        query = query.where(func.substr(sessions.c.name, 1, len(prefix)) == prefix)
    query = query.where(sessions.c.key >= after[:32], place > after).order_by(sessions.c.key, sessions.c.subject)
    found = page(connection.execute(query.limit(limit + 1)).all(), limit, lambda row: str(row[-1]))
    return Page(tuple(SavedSession(*_fields(row)[:-1]) for row in found), found.next)


def _whose(subject: str | None) -> dict[str, str]:
    return {} if subject is None else {"subject": subject}


def _fields(row: AnyRow) -> list[Any]:
    return [row.id, row.version, from_column(row.subject), row.kind, row.name, tuple(row.conversations or ()), *row[6:]]


def _stale() -> ConflictError:
    return ConflictError("expected_version: the session was saved or deleted since. Load it again.")
