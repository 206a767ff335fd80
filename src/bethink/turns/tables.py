"""The log of turns, and the queue."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from bethink.storage.holdings import by_turn, holds, impersonal
from bethink.storage.schema import Id, Serial, Time, metadata

projects = Table(
    "bethink_projects",
    metadata,
    Column("project", Id, primary_key=True),
    Column("turns", BigInteger, nullable=False),  # how many were ever stored, so the next one's number
    Column("retention", BigInteger),  # in microseconds
    Column("swept_at", Time),  # when a process last took on the erasing of what has expired
    Column("erased_at", Time),  # a change tells every process to look over its indexes
    info=impersonal(),
)

subjects = Table(
    "bethink_subjects",
    metadata,
    Column("project", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("epoch", Text, nullable=False),  # random; an index in memory is good only while this stands
    Column("turns", BigInteger, nullable=False),
    Column("last_turn", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),  # rises with each batch of vectors
    Column("facts_at", Time),  # when its claims last changed; it only rises
    Column("first_at", Time, nullable=False),
    Column("last_at", Time, nullable=False),
    Column("held_since", Time, nullable=False),  # when its first turn was stored
    info=holds("subjects", section=None),
)

turns = Table(
    "bethink_turns",
    metadata,
    Column("project", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("turn", BigInteger, primary_key=True),  # counts from 0 in each project, in the order of commits
    Column("id", Id, nullable=False),
    Column("key", LargeBinary),  # a digest of the idempotency key
    Column("conversation", Id),
    Column("occurred_at", Time, nullable=False),
    Column("recorded_at", Time, nullable=False),
    Column("metadata", JSON, nullable=False),
    Column("messages", JSON, nullable=False),
    Index("bethink_turns_in_order", "project", "turn", unique=True),
    Index("bethink_turns_by_key", "project", "key", unique=True),  # of the rows that have one
    Index("bethink_turns_by_id", "project", "id", unique=True),
    Index("bethink_turns_by_conversation", "project", "conversation"),  # of the rows that have one
    info=holds("turns", section="turns", in_part=by_turn),
)

tombstones = Table(
    "bethink_tombstones",
    metadata,
    Column("project", Id, primary_key=True),
    Column("key", LargeBinary, primary_key=True),  # that of an erased turn, which a late retry must not store again
    info=impersonal(),
)


jobs = Table(
    "bethink_jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Id, nullable=False),
    Column("project", Id, nullable=False),
    Column("subject", Id),
    Column("turn", BigInteger),
    Column("part", Integer),  # a long turn makes several jobs
    Column("scope", Id),
    Column("payload", JSON(none_as_null=True)),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("due_at", Time),  # pushed on by a lease or a back-off; NULL once parked
    Column("error", Text),
    Index("bethink_jobs_due", "kind", "project", "due_at", "id"),
    Index("bethink_jobs_by_turn", "project", "turn"),
    sqlite_autoincrement=True,  # a late worker must never mistake a new job for the one that it ran
    info=holds("jobs", section="jobs", in_part=lambda table, part: by_turn(table, part) | table.c.id.in_(part.jobs)),
)
