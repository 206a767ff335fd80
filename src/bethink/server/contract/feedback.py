"""Notes that a record looks wrong."""

from typing import cast

from pydantic import StrictBool

from bethink.editing import Editor
from bethink.errors import ConflictError
from bethink.facts import feedback
from bethink.facts.results import Feedback
from bethink.facts.tables import feedback as table
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.held import Held
from bethink.server.contract.mutations import End, Withdrawal, Wording
from bethink.server.contract.requests import Limit, Request, Time, Uuid, paged, route
from bethink.server.routes import Refusal
from bethink.storage.holdings import Condition


class NewNote(Request):
    record_id: Uuid
    note: Wording
    proposed_object: End | None = None


@route("feedback/record", "feedback.record", "agent", "invalid_feedback")
def record(caller: Caller, request: NewNote) -> shapes.Note:
    """Records that a fact looks wrong. Nothing changes until the note is promoted."""
    editor = Editor(caller.runtime, caller.project, Held.find(caller, request.record_id).to_edit(caller))
    return _note(editor.note(request.record_id, request.note, request.proposed_object))


class NoteCursor(Request):
    recorded_at: Time
    id: Uuid


class NoteQuery(Request):
    record_id: Uuid | None = None
    open_only: StrictBool = False
    after: NoteCursor | None = None
    limit: Limit = 20


@route("feedback/list", "feedback.list", "read_only", "invalid_feedback")
def listed(caller: Caller, request: NoteQuery) -> shapes.NotePage:
    """Newest first."""
    subjects, after = caller.finding() if request.record_id else caller.listing(), request.after
    where: list[Condition] = [table.c.subject.in_(subjects)] if subjects else []
    where += [table.c.fact == request.record_id] if request.record_id else []
    if after:
        same_time = (table.c.recorded_at == after.recorded_at) & (table.c.id > after.id)
        where.append((table.c.recorded_at < after.recorded_at) | same_time)
    with caller.runtime.database.read() as connection:
        notes = feedback.listed(connection, caller.project, None, request.open_only, *where, limit=request.limit + 1)
    page, following = paged(notes, request.limit, lambda last: {"recorded_at": last.recorded_at, "id": last.id})
    return {"feedback": list(map(_note, page)), **following}


@route("feedback/promote", "feedback.promote", "agent", "invalid_feedback", "record_conflict")
def promote(caller: Caller, request: Withdrawal) -> shapes.Promotion:
    """Corrects the note's fact if it proposes an object, and retracts the fact if not."""
    note = ids.find(caller, table, request.id, "fact", "proposed_object", "promoted_at")
    editor = Editor(caller.runtime, caller.project, Held.find(caller, note.fact).to_edit(caller))
    try:
        fact = editor.apply(editor.promoting(request.id, request.expected_version))
    except ConflictError:
        if ids.find(caller, table, request.id, "promoted_at").promoted_at:
            raise Refusal(409, "feedback_already_promoted", str(feedback.already_promoted())) from None
        raise
    told: shapes.Promotion = {
        "id": request.id,
        "record_id": note.fact,
        "operation": "record.correct" if note.proposed_object else "record.retract",
        "version": Held.find(caller, fact.id).versioned["version"],
        "promoted_at": ids.find(caller, table, request.id, "promoted_at").promoted_at,
    }
    if note.proposed_object:
        told["replacement_record_id"] = fact.id
    return told


def _note(note: Feedback) -> shapes.Note:
    told = {
        "id": note.id,
        "record_id": note.fact_id,
        "note": note.note,
        "proposed_object": note.proposed_object,
        "recorded_by": note.recorded_by or ids.NOBODY,
        "recorded_at": note.recorded_at,
        "promoted_by": note.promoted_at and (note.promoted_by or ids.NOBODY),
        "promoted_at": note.promoted_at,
        "replacement_record_id": note.replacement_id,
    }
    return cast(shapes.Note, {name: value for name, value in told.items() if value})
