"""Asserting, correcting and retracting records, up to twenty in one transaction."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from bethink.arguments import Text
from bethink.editing import Editor, commit
from bethink.errors import IdempotencyError, NotFoundError
from bethink.facts.proposals import Proposal
from bethink.server.callers import Caller
from bethink.server.contract import shapes
from bethink.server.contract.held import Held
from bethink.server.contract.requests import PoolName, Request, SubjectId, Time, Uuid, route, words
from bethink.storage.schema import now


def _distinct(items: Sequence[Any]) -> Sequence[Any]:
    if len({getattr(item, "id", None) or item.idempotency_key for item in items}) < len(items):
        raise ValueError("must not name one record twice")
    return items


End = Annotated[Text, words(1_024), AfterValidator(lambda text: " ".join(text.split()))]
Wording = Annotated[Text, words(16_384)]
_BATCH = Field(min_length=1, max_length=20, fail_fast=True), AfterValidator(_distinct)


class Assertion(Request):
    idempotency_key: Uuid
    subject: End
    predicate: Annotated[Text, words(128)]
    object: End
    statement: Wording
    data_subject_id: SubjectId | None = None
    valid_from: Time | None = None
    pool: PoolName | None = None


class Assertions(Request):
    records: Annotated[list[Assertion], *_BATCH]


class Withdrawal(Request):
    id: Uuid
    expected_version: Uuid


class Withdrawals(Request):
    records: Annotated[list[Withdrawal], *_BATCH]


class Correction(Withdrawal):
    object: End
    statement: Wording
    valid_from: Time | None = None


class Corrections(Request):
    records: Annotated[list[Correction], *_BATCH]


@route("records/assert", "record.assert", "agent", "invalid_record_mutation", "record_conflict")
def state(caller: Caller, request: Assertions) -> shapes.Mutations:
    """States facts. Each is stored as a turn, which it cites."""
    changes = [
        Editor(caller.runtime, caller.project, caller.writing(new.data_subject_id, new.pool), among_others=True).adding(
            Proposal(0, new.subject, new.predicate, new.object, new.statement),
            None,
            new.valid_from,
            False,
            {},
            new.idempotency_key,
        )
        for new in request.records
    ]
    try:
        done = commit(caller.runtime, caller.project, changes)
    except NotFoundError as error:  # its fact was purged
        raise IdempotencyError(str(error)) from None
    return {"records": [{**_made(Held.find(caller, id)), "replayed": replayed} for id, replayed in done]}


@route("records/correct", "record.correct", "agent", "invalid_record_mutation", "record_conflict")
def correct(caller: Caller, request: Corrections) -> shapes.Mutations:
    """Puts new facts in the place of current ones."""
    changes = [
        _editor(caller, old.id, len(request.records)).correcting(
            old.id, old.object, old.expected_version, old.statement, old.valid_from or now()
        )
        for old in request.records
    ]
    done = zip(request.records, commit(caller.runtime, caller.project, changes), strict=True)
    return {"records": [{**_made(Held.find(caller, new.id)), "original_id": old.id} for old, new in done]}


@route("records/retract", "record.retract", "agent", "invalid_record_mutation", "record_conflict")
def retract(caller: Caller, request: Withdrawals) -> shapes.Mutations:
    """Withdraws facts that were never true."""
    changes = [
        _editor(caller, old.id, len(request.records)).retracting(old.id, old.expected_version)
        for old in request.records
    ]
    withdrawn = [Held.find(caller, changed.id) for changed in commit(caller.runtime, caller.project, changes)]
    told: list[Any] = [{**held.versioned, **(held.retraction or {})} for held in withdrawn]
    return {"records": told}


def _editor(caller: Caller, id: str, edits: int) -> Editor:
    return Editor(caller.runtime, caller.project, Held.find(caller, id).to_edit(caller), among_others=edits > 1)


def _made(held: Held) -> shapes.Mutated:
    return {**held.versioned, "source_observation_id": held.claim.turn_id}  # type: ignore[typeddict-item]
