"""Procedures, and the runs that support them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text

from bethink.storage.schema import Id, Time, metadata

scopes = Table(
    "bethink_scopes",
    metadata,
    Column("project", Id, primary_key=True),
    Column("scope", Id, primary_key=True),
    Column("epoch", Text, nullable=False),  # random; an index in memory is good only while this stands
    Column("revision", BigInteger, nullable=False),  # rises with each change to the scope's runs
)

procedures = Table(
    "bethink_procedures",
    metadata,
    Column("project", Id, primary_key=True),
    Column("scope", Id, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("identity", Id, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("parent", Id),
    Column("lineage", Id, nullable=False),  # the id of its first ancestor
    Column("version", Integer, nullable=False),  # from 0 in each lineage
    Column("created_at", Time, nullable=False),
    Index("bethink_procedures_by_identity", "project", "scope", "identity", unique=True),
)

runs = Table(
    "bethink_runs",
    metadata,
    Column("project", Id, primary_key=True),
    Column("scope", Id, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("procedure", Id, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("subject", Id),
    Column("success", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("duration", Float),
    Column("occurred_at", Time, nullable=False),
    Column("request", Text),  # masked, and kept only with a subject, by whom it can be erased
    Column("terms", LargeBinary, nullable=False),
    Column("embedder", Integer),
    Column("vector", LargeBinary),
    Column("revision", BigInteger, nullable=False),
    Index("bethink_runs_by_revision", "project", "scope", "revision"),
)
