"""Erasure and export, of a person or of some turns."""

from collections import defaultdict
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import select

from bethink.privacy import exporting
from bethink.privacy.archive import Sections
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.requests import Request, SubjectId, Uuid, route
from bethink.server.routes import Refusal
from bethink.turns.tables import subjects, turns

_ROWS = 50_000
_KINDS = {
    "turns": "observation",
    "passages": "chunk",
    "claims": "fact",
    "refusals": "rejected_claim",
    "reports": "community_report",
    "summaries": "segment",
    "sessions": "agent_artifact",
    "subjects": "data_subject",
}


class Selection(Request):
    data_subject_id: SubjectId | None = None
    source_observation_ids: Annotated[list[Uuid], Field(max_length=10_000, fail_fast=True)] = Field(default=[])


class ErasureRequest(Selection):
    reason: str = ""
    """It may say who asked, so it is not kept."""


@route("erasures", "erase", "read_write", "invalid_erasure", slow=True)
def erase(caller: Caller, request: ErasureRequest) -> shapes.ErasureReceipt:
    """Deletes a person or some turns for good, and counts what is left."""
    selected = _selected(caller, request, "invalid_erasure")
    which: dict[str, Any] = {
        "subject": request.data_subject_id or caller.token.subject,
        "turns": request.source_observation_ids,
    }
    receipt = caller.memory.erase(**{name: value for name, value in which.items() if value})
    deleted, residual = (
        {_KINDS.get(kind, kind): count for kind, count in counts.items()}
        for counts in (receipt.deleted, receipt.residual)
    )
    return {
        **selected,
        "request_id": ids.derived(caller.project, receipt.number),
        "completed_at": receipt.at,
        "deleted": deleted,
        "residual": residual,
        "clean": receipt.clean,
    }


@route("exports", "export", "read_only", "invalid_export", slow=True)
def export(caller: Caller, request: Selection) -> shapes.Exported:
    """All that is held of a person, or of some turns."""
    selected, subject = _selected(caller, request, "invalid_export"), request.data_subject_id
    too_large = Refusal(422, "export_too_large", f"It has over {_ROWS:,} rows. /v1/memory/export has no such limit.")
    wanted: dict[str, set[int] | None] = {subject: None} if subject else {}
    with caller.runtime.database.read() as connection:
        if (
            connection.scalar(select(subjects.c.turns).filter_by(project=caller.project, subject=subject)) or 0
        ) > _ROWS:
            raise too_large
        named = select(turns.c.subject, turns.c.turn).filter_by(project=caller.project)
        offsets = defaultdict(set)
        for owner, offset in connection.execute(named.where(turns.c.id.in_(request.source_observation_ids))):
            if caller.token.subject in (None, owner):
                offsets[owner].add(offset)
    sections: dict[str, list[dict[str, Any]]] = {name: [] for name in Sections.__annotations__}
    for owner, only in (wanted | offsets).items():
        for name, rows in exporting.export(caller.runtime, caller.project, owner, only)["sections"].items():
            sections[name] += rows
    if sum(map(len, sections.values())) > _ROWS:
        raise too_large
    return {**selected, "sections": sections, "rows": {name: len(rows) for name, rows in sections.items()}}


def _selected(caller: Caller, request: Selection, invalid: str) -> shapes.Selected:
    if request.data_subject_id and request.source_observation_ids:
        raise Refusal(400, invalid, "data_subject_id, source_observation_ids: pass only one of these")
    if request.source_observation_ids:
        return {
            "scope": caller.project,
            "data_subject_id": "",
            "source_observation_ids": request.source_observation_ids,
        }
    if not request.data_subject_id:
        raise Refusal(400, "no_subject", "Pass data_subject_id or source_observation_ids.")
    caller.permit(request.data_subject_id, writes=False)
    return {"scope": caller.project, "data_subject_id": request.data_subject_id}
