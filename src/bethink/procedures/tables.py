"""Procedures, the requests that they served, and the runs that say so."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text

from bethink.storage.holdings import holds
from bethink.storage.schema import Id, Time, metadata

COUNTS = ("runs", "successes", "judged", "judged_successes", "passed_over")


def _of_scope(name: str, *columns: Any, info: Any = None) -> Table:
    """Only runs name a subject. The other rows are worked out from them, and go when no run supports them."""
    key = Column("project", Id, primary_key=True), Column("scope", Id, primary_key=True)
    return Table(name, metadata, *key, *columns, info=info or holds(name.removeprefix("bethink_"), section=None))


def _indexed(name: str, *columns: Any) -> Table:
    """A table that a scope's index follows: each row has the scope's revision when it was last written."""
    revision = (
        Column("revision", BigInteger, nullable=False),
        Index(f"{name}_by_revision", "project", "scope", "revision"),
    )
    return _of_scope(name, *columns, *revision)


scopes = _of_scope(
    "bethink_scopes",
    Column("epoch", Text, nullable=False),  # random; an index in memory is good only while this stands
    Column("revision", BigInteger, nullable=False),
)

procedures = _indexed(
    "bethink_procedures",
    Column("id", Id, primary_key=True),
    Column("identity", Id, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("parent", Id),
    Column("lineage", Id, nullable=False),  # the id of its first ancestor
    Column("version", Integer, nullable=False),  # from 0 in each lineage
    Column("status", Text, nullable=False),
    Column("streak", Integer, nullable=False),  # how many of its latest runs failed
    Column("created_at", Time, nullable=False),
    Index("bethink_procedures_by_identity", "project", "scope", "identity", unique=True),
)

requests = _indexed(
    "bethink_requests",
    Column("id", Id, primary_key=True),  # a digest of the terms, so a request that repeats is held once
    Column("terms", LargeBinary, nullable=False),
    Column("embedder", Integer),
    Column("vector", LargeBinary),
)

tallies = _indexed(
    "bethink_tallies",  # how a procedure has done on a request; it outlasts the pruning of runs
    Column("procedure", Id, primary_key=True),
    Column("request", Id, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in COUNTS),
    Column("last_run_at", Time),
    Column("last_success_at", Time),
)

lessons = _indexed(
    "bethink_lessons",
    Column("id", Id, primary_key=True),
    Column("tool", Text, nullable=False),  # which failed
    Column("after", JSON, nullable=False),  # the tools that had been called by then
)

runs = _of_scope(
    "bethink_runs",
    Column("id", Id, primary_key=True),
    Column("procedure", Id, nullable=False),
    Column("request", Id, nullable=False),
    Column("text", Text),  # the request, masked; kept only with a subject, by whom it can be erased
    Column("origin", Id),  # with a subject, a digest of the message that asked, by which it goes with that turn
    Column("conversation", Id),  # with a subject
    Column("task", Id, nullable=False),  # a digest of its messages, by which a capture of more of them finds it
    Column("length", Integer, nullable=False),  # of the task, in messages
    Column("suggested", Id),  # the procedure that the run was given
    Column("outcome", Text, nullable=False),
    Column("subject", Id),
    Column("source", Text, nullable=False),
    Column("duration", Float),
    Column("occurred_at", Time, nullable=False),
    Column("agent_verdict", Boolean, nullable=False),
    Column("judge_score", Float),
    Column("human_verdict", Boolean),
    Column("ratings", JSON, nullable=False),
    Index("bethink_runs_by_procedure", "project", "scope", "procedure", "occurred_at"),
    Index("bethink_runs_by_task", "project", "scope", "task"),
    Index("bethink_runs_by_subject", "project", "subject"),  # of the rows that have one
    info=holds("runs", section="runs", in_part=lambda table, part: table.c.id.in_(part.runs)),
)
