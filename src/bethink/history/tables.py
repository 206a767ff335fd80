"""A model's summaries, and saved sessions."""

import hashlib

from sqlalchemy import JSON, BigInteger, Column, Index, LargeBinary, Table, Text, false

from bethink.storage.holdings import Condition, Part, holds
from bethink.storage.schema import Id, Time, metadata


def key_of(id: str) -> str:
    return hashlib.sha256(id.encode()).hexdigest()[:32]


def _spanning(table: Table, part: Part) -> Condition:
    return (table.c.first <= part.turns[-1]) & (table.c.last >= part.turns[0]) if part.turns else false()


summaries = Table(
    "bethink_summaries",
    metadata,
    Column("project", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("id", Id, primary_key=True),  # of the stretch of turns
    Column("first", BigInteger, nullable=False),  # the lowest and highest of their offsets
    Column("last", BigInteger, nullable=False),
    Column("summary", Text, nullable=False),
    info=holds("summaries", section="summaries", in_part=_spanning),
)

sessions = Table(
    "bethink_sessions",
    metadata,
    Column("project", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("key", Id, primary_key=True),  # a digest of the id, which may be long or hold NUL
    Column("id", JSON, nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text),
    Column("conversations", JSON(none_as_null=True)),
    Column("version", Text, nullable=False),
    Column("previous", Text),  # the version that the last save replaced
    Column("actor", Text),
    Column("created_at", Time, nullable=False),
    Column("updated_at", Time, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("bethink_sessions_by_key", "project", "key"),
    info=holds("sessions", section="sessions", in_part=lambda table, part: table.c.key.in_(part.sessions)),
)
