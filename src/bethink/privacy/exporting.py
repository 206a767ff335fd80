"""All that is held of one subject, as of one moment."""

from collections.abc import Container
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Table, select

from bethink import ledger
from bethink.facts.claims import NEVER
from bethink.facts.dossier import Dossier
from bethink.facts.forming import FORM
from bethink.facts.index import FactIndex
from bethink.facts.results import Refusal
from bethink.facts.tables import feedback, refusals, reports
from bethink.history.tables import sessions, summaries
from bethink.privacy import archive
from bethink.procedures import withdrawal
from bethink.recall.passages import passages
from bethink.runtime import Runtime
from bethink.storage.holdings import Condition
from bethink.storage.schema import now
from bethink.subjects import from_column, to_json
from bethink.turns.messages import ROLES
from bethink.turns.tables import jobs, turns


def export(runtime: Runtime, project: str, subject: str, only: Container[int] | None = None) -> dict[str, Any]:
    """With `only`, just the turns at these offsets and what is held by turn."""
    with runtime.database.snapshot() as connection:
        sections = _sections(connection, runtime, project, subject)
    if only is not None:
        sections = _of_turns(sections, only)
    written = archive.written(
        sections, project=project, subject=to_json(from_column(subject)), exported_at=now().isoformat()
    )
    with runtime.database.write(project) as connection:
        ledger.record(connection, project, "export", **{name: rows for name, rows in written["rows"].items() if rows})
    return written


def _of_turns(sections: Any, offsets: Container[int]) -> Any:
    return {
        name: [
            row for row in rows if (row.get("turn") if isinstance(row, dict) else getattr(row, "turn", None)) in offsets
        ]
        for name, rows in sections.items()
    }


def _sections(connection: Connection, runtime: Runtime, project: str, subject: str) -> archive.Sections:
    def rows(table: Table, kind: type, *where: Condition) -> Any:
        query = select(*table.c[tuple(kind.__annotations__)]).filter_by(project=project, subject=subject).where(*where)
        return [dict(row) for row in connection.execute(query.order_by(*table.primary_key)).mappings()]

    index = FactIndex("")
    index.absorb(Dossier(connection, project, subject).changed(NEVER), runtime.vocabulary)
    facts = sorted(index.facts(ROLES, include_ended=True), key=lambda fact: (fact.valid_from, fact.statement))
    return archive.Sections(
        turns=rows(turns, archive.TurnRow),
        forgotten=rows(passages, archive.ForgottenRow, passages.c.forgotten),
        facts=[{name: value for name, value in asdict(fact).items() if name != "owner"} for fact in facts],
        claims=index.claims,
        refusals=[
            row | {"refused": [Refusal(**refusal) for refusal in row["refused"]]}
            for row in rows(refusals, archive.RefusalsRow)
        ],
        feedback=rows(feedback, archive.FeedbackRow),
        reports=rows(reports, archive.ReportRow),
        summaries=rows(summaries, archive.SummaryRow),
        sessions=rows(sessions, archive.SessionRow),
        runs=withdrawal.submissions(connection, project, subject),
        jobs=rows(jobs, archive.JobRow, jobs.c.kind == FORM),
    )
