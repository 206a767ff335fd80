"""Claims, and what is kept beside them. There is no table of facts: `timeline` derives them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Table, Text, literal

from bethink.storage.holdings import by_turn, holds
from bethink.storage.schema import Id, Time, metadata


def _owner() -> list[Column[str]]:
    return [Column("project", Id, primary_key=True), Column("subject", Id, primary_key=True)]


claims = Table(
    "bethink_claims",
    metadata,
    *_owner(),
    Column("turn", BigInteger, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("changed_at", Time, nullable=False),  # the subject's `facts_at` when this row was last written
    Column("edited", Boolean, nullable=False),  # whether it bars something
    Column("claim", JSON, nullable=False),
    Index("bethink_claims_by_change", "project", "subject", "changed_at"),
    Index("bethink_claims_by_id", "project", "id"),
    Index("bethink_claims_edited", "project", "subject", "edited"),
    info=holds("claims", section="claims", in_part=by_turn),
)

refusals = Table(
    "bethink_refusals",
    metadata,
    *_owner(),
    Column("turn", BigInteger, primary_key=True),
    Column("refused", JSON, nullable=False),
    info=holds("refusals", section="refusals", in_part=by_turn),
)

feedback = Table(
    "bethink_feedback",
    metadata,
    *_owner(),
    Column("id", Id, primary_key=True),
    Column("fact", Id, nullable=False),
    Column("turn", BigInteger, nullable=False),  # that of the fact's claim
    Column("note", Text, nullable=False),
    Column("proposed_object", Text),
    Column("recorded_at", Time, nullable=False),
    Column("promoted_at", Time),
    *(Column(name, Text) for name in ("recorded_by", "promoted_by", "replacement")),
    Index("bethink_feedback_by_id", "project", "id"),
    info=holds("feedback", section="feedback", in_part=by_turn),
)

reports = Table(
    "bethink_reports",
    metadata,
    *_owner(),
    Column("theme", Id, primary_key=True),
    Column("digest", Text, nullable=False),  # of the statements that a model summarised
    Column("summary", Text, nullable=False),
    info=holds("reports", section="reports", in_part=lambda table, part: literal(bool(part.turns))),
)
