"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _turns()
    _passages()
    _facts()
    _procedures()
    _history()
    _ledger()
    _tokens()


def _key(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, ID, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _index_where_set(name: str, table: str, columns: list[str], unique: bool = False) -> None:
    is_set = sa.text(f"{columns[-1]} IS NOT NULL")
    op.create_index(name, table, columns, unique=unique, sqlite_where=is_set, postgresql_where=is_set)


def _turns() -> None:
    op.create_table(
        "bethink_projects",
        *_key("project"),
        sa.Column("turns", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.BigInteger) for name in ("retention", "swept_at", "erased_at")),
    )
    op.create_table("bethink_tombstones", *_key("project"), sa.Column("key", sa.LargeBinary, primary_key=True))
    op.create_table(
        "bethink_subjects",
        *_key("project", "subject"),
        sa.Column("epoch", sa.Text, nullable=False),
        sa.Column("facts_at", sa.BigInteger),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("turns", "last_turn", "revision", "first_at", "last_at", "held_since")
        ),
    )
    op.create_table(
        "bethink_turns",
        *_key("project", "subject"),
        sa.Column("turn", sa.BigInteger, primary_key=True),
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.LargeBinary),
        sa.Column("conversation", ID),
        sa.Column("occurred_at", sa.BigInteger, nullable=False),
        sa.Column("recorded_at", sa.BigInteger, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("messages", sa.JSON, nullable=False),
    )
    op.create_index("bethink_turns_in_order", "bethink_turns", ["project", "turn"], unique=True)
    _index_where_set("bethink_turns_by_key", "bethink_turns", ["project", "key"], unique=True)
    op.create_index("bethink_turns_by_id", "bethink_turns", ["project", "id"], unique=True)
    _index_where_set("bethink_turns_by_conversation", "bethink_turns", ["project", "conversation"])
    op.create_table(
        "bethink_jobs",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("kind", ID, nullable=False),
        sa.Column("project", ID, nullable=False),
        sa.Column("subject", ID),
        sa.Column("turn", sa.BigInteger),
        sa.Column("part", sa.Integer),
        sa.Column("scope", ID),
        sa.Column("payload", sa.JSON),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("error", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("bethink_jobs_due", "bethink_jobs", ["kind", "project", "due_at", "id"])
    op.create_index("bethink_jobs_by_turn", "bethink_jobs", ["project", "turn"])


def _passages() -> None:
    op.create_table(
        "bethink_embedders",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("probe", sa.LargeBinary, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False),
    )
    op.create_table(
        "bethink_passages",
        *_key("project", "subject"),
        sa.Column("turn", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("ordinal", sa.SmallInteger, nullable=False),
        sa.Column("start", sa.Integer, nullable=False),
        sa.Column("stop", sa.Integer, nullable=False),
        sa.Column("traits", sa.SmallInteger, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
        sa.Column("forgotten", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("embedder", sa.Integer),
        sa.Column("revision", sa.BigInteger),
        sa.Column("vector", sa.LargeBinary),
        sa.Column("story", sa.LargeBinary),
    )
    _index_where_set("bethink_passages_by_revision", "bethink_passages", ["project", "subject", "revision"])


def _facts() -> None:
    op.create_table(
        "bethink_claims",
        *_key("project", "subject"),
        sa.Column("turn", sa.BigInteger, primary_key=True),
        *_key("id"),
        sa.Column("changed_at", sa.BigInteger, nullable=False),
        sa.Column("edited", sa.Boolean, nullable=False),
        sa.Column("claim", sa.JSON, nullable=False),
    )
    op.create_index("bethink_claims_edited", "bethink_claims", ["project", "subject", "edited"])
    op.create_index("bethink_claims_by_change", "bethink_claims", ["project", "subject", "changed_at"])
    op.create_table(
        "bethink_refusals",
        *_key("project", "subject"),
        sa.Column("turn", sa.BigInteger, primary_key=True),
        sa.Column("refused", sa.JSON, nullable=False),
    )
    op.create_table(
        "bethink_feedback",
        *_key("project", "subject", "id"),
        sa.Column("fact", ID, nullable=False),
        sa.Column("turn", sa.BigInteger, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("proposed_object", sa.Text),
        sa.Column("recorded_at", sa.BigInteger, nullable=False),
        sa.Column("promoted_at", sa.BigInteger),
        *(sa.Column(name, sa.Text) for name in ("recorded_by", "promoted_by", "replacement")),
    )
    for table in ("bethink_claims", "bethink_feedback"):
        op.create_index(f"{table}_by_id", table, ["project", "id"])
    op.create_table(
        "bethink_reports",
        *_key("project", "subject", "theme"),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
    )


def _procedures() -> None:
    def followed(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
        op.create_table(table, *_key("project", "scope", *key), *columns, *_required(sa.BigInteger, "revision"))
        op.create_index(f"{table}_by_revision", table, ["project", "scope", "revision"])

    op.create_table(
        "bethink_scopes", *_key("project", "scope"), *_required(sa.Text, "epoch"), *_required(sa.BigInteger, "revision")
    )
    followed(
        "bethink_procedures",
        ["id"],
        *_required(ID, "identity", "lineage"),
        *_required(sa.JSON, "steps"),
        sa.Column("parent", ID),
        *_required(sa.Integer, "version", "streak"),
        *_required(sa.Text, "status"),
        *_required(sa.BigInteger, "created_at"),
    )
    op.create_index(
        "bethink_procedures_by_identity", "bethink_procedures", ["project", "scope", "identity"], unique=True
    )
    followed(
        "bethink_requests",
        ["id"],
        *_required(sa.LargeBinary, "terms"),
        sa.Column("embedder", sa.Integer),
        sa.Column("vector", sa.LargeBinary),
    )
    followed(
        "bethink_tallies",
        ["procedure", "request"],
        *_required(sa.BigInteger, "runs", "successes", "judged", "judged_successes", "passed_over"),
        sa.Column("last_run_at", sa.BigInteger),
        sa.Column("last_success_at", sa.BigInteger),
    )
    followed("bethink_lessons", ["id"], *_required(sa.Text, "tool"), *_required(sa.JSON, "after"))
    op.create_table(
        "bethink_runs",
        *_key("project", "scope", "id"),
        *_required(ID, "procedure", "request", "task"),
        sa.Column("text", sa.Text),
        sa.Column("origin", ID),
        sa.Column("conversation", ID),
        sa.Column("suggested", ID),
        *_required(sa.Integer, "length"),
        *_required(sa.Text, "outcome", "source"),
        sa.Column("subject", ID),
        sa.Column("duration", sa.Float),
        *_required(sa.BigInteger, "occurred_at"),
        *_required(sa.Boolean, "agent_verdict"),
        sa.Column("judge_score", sa.Float),
        sa.Column("human_verdict", sa.Boolean),
        *_required(sa.JSON, "ratings"),
    )
    op.create_index("bethink_runs_by_procedure", "bethink_runs", ["project", "scope", "procedure", "occurred_at"])
    op.create_index("bethink_runs_by_task", "bethink_runs", ["project", "scope", "task"])
    _index_where_set("bethink_runs_by_subject", "bethink_runs", ["project", "subject"])


def _history() -> None:
    op.create_table(
        "bethink_summaries",
        *_key("project", "subject", "id"),
        *_required(sa.BigInteger, "first", "last"),
        *_required(sa.Text, "summary"),
    )
    op.create_table(
        "bethink_sessions",
        *_key("project", "subject", "key"),
        *_required(sa.JSON, "id"),
        *_required(sa.Text, "kind", "version"),
        sa.Column("name", sa.Text),
        sa.Column("conversations", sa.JSON),
        sa.Column("previous", sa.Text),
        sa.Column("actor", sa.Text),
        *_required(sa.BigInteger, "created_at", "updated_at"),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_index("bethink_sessions_by_key", "bethink_sessions", ["project", "key"])


def _ledger() -> None:
    op.create_table(
        "bethink_ledger",
        sa.Column("number", SERIAL, primary_key=True),
        *_required(ID, "project"),
        *_required(sa.BigInteger, "at"),
        *_required(sa.Text, "operation"),
        sa.Column("actor", sa.Text),
        *_required(sa.JSON, "counts"),
    )
    op.create_index("bethink_ledger_by_project", "bethink_ledger", ["project", "number"])


def _tokens() -> None:
    op.create_table(
        "bethink_tokens",
        *_key("id"),
        *_required(ID, "digest", "project"),
        *_required(sa.Text, "prefix", "name", "access"),
        sa.Column("subject", ID),
        *_required(sa.Boolean, "writes_shared", "reads_everyone", "reads_metrics"),
        *_required(sa.BigInteger, "created_at"),
        *(sa.Column(name, sa.BigInteger) for name in ("expires_at", "revoked_at")),
    )
    op.create_index("bethink_tokens_by_digest", "bethink_tokens", ["digest"], unique=True)
