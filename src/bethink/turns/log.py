"""Appending to the log of turns, the one authority from which all else is derived."""

import hashlib
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count, groupby
from operator import itemgetter
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, bindparam, insert, select, text

from bethink.errors import ErasedError, IdempotencyError
from bethink.paging import batches
from bethink.storage.schema import AnyRow, Time, now
from bethink.subjects import EVERYONE, SHARED_COLUMN, Pool, Subject, from_column, to_column
from bethink.turns.messages import Message, read_message
from bethink.turns.tables import subjects, tombstones, turns


@dataclass(frozen=True, slots=True)
class Turn:
    """Messages that were stored together, usually a person's words and the reply."""

    id: str
    offset: int
    """Its place in the project's log, from 0."""
    subject: Subject
    conversation: str | None
    occurred_at: datetime
    messages: tuple[Message, ...]
    metadata: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True, slots=True)
class Draft:
    """A turn that is ready to store."""

    subject: Subject
    messages: tuple[Message, ...]
    occurred_at: datetime
    conversation: str | None
    key: str | bytes | None
    """As it was given, or as another store kept it."""
    metadata: Mapping[str, Any]
    id: str | None = None
    """This and the next are given only for a turn that another store has held."""
    recorded_at: datetime | None = None


# Taking numbers locks the project's row until the commit, so they are dense and become visible in order.
_TAKE_NUMBERS = text("""
    INSERT INTO bethink_projects AS held (project, turns) VALUES (:project, :count)
    ON CONFLICT (project) DO UPDATE SET turns = held.turns + :count
    RETURNING turns
""")
_COUNT_IN = text("""
    INSERT INTO bethink_subjects AS held
        (project, subject, epoch, turns, last_turn, revision, first_at, last_at, held_since)
    VALUES (:project, :subject, :epoch, :turns, :last_turn, 0, :first_at, :last_at, :held_since)
    ON CONFLICT (project, subject) DO UPDATE SET
        turns = held.turns + excluded.turns,
        last_turn = excluded.last_turn,
        first_at = CASE WHEN excluded.first_at < held.first_at THEN excluded.first_at ELSE held.first_at END,
        last_at = CASE WHEN excluded.last_at > held.last_at THEN excluded.last_at ELSE held.last_at END
""").bindparams(*(bindparam(name, type_=Time) for name in ("first_at", "last_at", "held_since")))
_BY_KEY = select(turns).where(
    turns.c.project == bindparam("project"),
    turns.c.key.is_not(None),
    turns.c.key.in_(bindparam("keys", expanding=True)),
)
_ERASED = select(tombstones.c.key).where(
    tombstones.c.project == bindparam("project"), tombstones.c.key.in_(bindparam("keys", expanding=True))
)
_STATES = (
    select(*subjects.c["subject", "epoch", "last_turn", "revision", "facts_at"])
    .filter_by(project=bindparam("project"))
    .order_by(subjects.c.subject)
)
_TWO_STATES = _STATES.where(subjects.c.subject.in_([bindparam("subject"), bindparam("also")]))
_BY_OFFSET = (
    select(turns)
    .filter_by(project=bindparam("project"), subject=bindparam("subject"))
    .where(turns.c.turn.in_(bindparam("turns", expanding=True)))
)
_INSERT = insert(turns)


def append(connection: Connection, project: str, drafts: Sequence[Draft]) -> list[tuple[Turn, bool]]:
    """Gives each draft's turn, and whether it is new. A known key gives the turn that it was first stored as."""
    end = connection.execute(_TAKE_NUMBERS, {"project": project, "count": len(drafts)}).scalar_one()
    keys = [_digest(draft.key) for draft in drafts]
    known = _by_key(connection, project, list(filter(None, keys)))
    offsets, recorded_at = count(end - len(drafts)), now()
    results, rows = [], []
    for draft, key in zip(drafts, keys, strict=True):
        if key in known:
            results.append((_replay(known[key], draft), False))
            continue
        turn = Turn(
            draft.id or str(uuid4()),
            next(offsets),
            draft.subject,
            draft.conversation,
            draft.occurred_at,
            draft.messages,
            draft.metadata,
        )
        if key:
            known[key] = turn
        results.append((turn, True))
        rows.append(_to_row(turn) | {"project": project, "key": key, "recorded_at": draft.recorded_at or recorded_at})
    if len(rows) < len(drafts):
        connection.execute(_TAKE_NUMBERS, {"project": project, "count": len(rows) - len(drafts)})
    if rows:
        connection.execute(_INSERT, rows)
        _count_in(connection, project, rows)
    return results


def states(connection: Connection, project: str, subject: str | Pool, include_shared: bool) -> Sequence[AnyRow]:
    """The rows against which a read checks its indexes, in order of subject."""
    if subject is EVERYONE:
        rows = connection.execute(_STATES, {"project": project})
        return [row for row in rows if include_shared or row.subject != SHARED_COLUMN]
    own = to_column(subject)
    return connection.execute(
        _TWO_STATES, {"project": project, "subject": own, "also": SHARED_COLUMN if include_shared else own}
    ).all()


def by_offset(connection: Connection, project: str, subject: str, offsets: Collection[int]) -> dict[int, Turn]:
    return {
        row.turn: from_row(row)
        for batch in batches(list(offsets))
        for row in connection.execute(_BY_OFFSET, {"project": project, "subject": subject, "turns": batch})
    }


def from_row(row: AnyRow) -> Turn:
    messages = tuple(map(read_message, row.messages))
    return Turn(row.id, row.turn, from_column(row.subject), row.conversation, row.occurred_at, messages, row.metadata)


def _to_row(turn: Turn) -> dict[str, Any]:
    return {
        "subject": to_column(turn.subject),
        "turn": turn.offset,
        "id": turn.id,
        "conversation": turn.conversation,
        "occurred_at": turn.occurred_at,
        "metadata": turn.metadata,
        "messages": [message.to_dict() for message in turn.messages],
    }


def _digest(key: str | bytes | None) -> bytes | None:
    """What is stored of an idempotency key, which may itself name someone."""
    return hashlib.sha256(key.encode()).digest()[:16] if isinstance(key, str) else key


def _by_key(connection: Connection, project: str, keys: Sequence[bytes]) -> dict[bytes | None, Turn]:
    known: dict[bytes | None, Turn] = {}
    for batch in batches(keys):
        if connection.execute(_ERASED, {"project": project, "keys": batch}).first():
            raise ErasedError("key: its turn was erased, and is not stored again. Nothing was stored.")
        known |= {row.key: from_row(row) for row in connection.execute(_BY_KEY, {"project": project, "keys": batch})}
    return known


def _replay(first: Turn, again: Draft) -> Turn:
    """Times are not compared, since a retry is stamped anew."""
    if (first.subject, first.messages) != (again.subject, again.messages):
        raise IdempotencyError("key: already used for another subject or other messages. Give each turn its own key.")
    return first


def _count_in(connection: Connection, project: str, rows: list[dict[str, Any]]) -> None:
    counts = []
    # In order of subject, as every writer takes these rows, so that none waits on another in a circle.
    for subject, group in groupby(sorted(rows, key=lambda row: row["subject"]), lambda row: row["subject"]):
        numbers, times, stored = zip(*map(itemgetter("turn", "occurred_at", "recorded_at"), group), strict=True)
        counts.append(
            {"project": project, "subject": subject, "epoch": secrets.token_hex(8), "turns": len(numbers)}
            | {"last_turn": max(numbers), "first_at": min(times), "last_at": max(times), "held_since": stored[0]}
        )
    connection.execute(_COUNT_IN, counts)
