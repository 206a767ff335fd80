"""The format of an export. docs/privacy.md describes it."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from bethink import limits
from bethink.arguments import Bytes, Metadata, Moment, Name, Offset, Owner, Text, check, refusal
from bethink.errors import InvalidArgumentError, InvalidExportError, LimitError
from bethink.facts.claims import Claim
from bethink.facts.results import Refusal
from bethink.history.sessions import Kind
from bethink.procedures.submission import Submission
from bethink.subjects import Subject, from_json

FORMAT, VERSION = "bethink-export", 1

T = TypeVar("T")
Rows = Annotated[list[T], Field(fail_fast=True)]
Note = Annotated[Text, Field(max_length=10 * limits.STATEMENT)]


class TurnRow(TypedDict):
    turn: Offset
    id: Name
    key: Annotated[Bytes, Field(min_length=16, max_length=16)] | None
    conversation: Name | None
    occurred_at: Moment
    recorded_at: Moment
    metadata: Metadata
    messages: Rows[dict[str, Any]]


class ForgottenRow(TypedDict):
    turn: Offset
    number: Annotated[int, Field(ge=0, lt=2**31)]


class RefusalsRow(TypedDict):
    turn: Offset
    refused: Rows[Refusal]


class FeedbackRow(TypedDict):
    turn: Offset
    id: Name
    fact: Name
    note: Note
    proposed_object: Note | None
    recorded_at: Moment
    promoted_at: Moment | None
    recorded_by: Name | None
    promoted_by: Name | None
    replacement: Name | None


class ReportRow(TypedDict):
    theme: Name
    digest: Name
    summary: Note


class SummaryRow(TypedDict):
    id: Name
    first: Offset
    last: Offset
    summary: Note


class SessionRow(TypedDict):
    id: Annotated[str, Field(max_length=limits.SESSION_ID)]
    kind: Kind
    name: Name | None
    conversations: Rows[Name | None] | None
    version: Name
    previous: Name | None
    actor: Name | None
    created_at: Moment
    updated_at: Moment
    data: Bytes


class JobRow(TypedDict):
    """A turn that has yet to be read for facts."""

    turn: Offset


@with_config(ConfigDict(hide_input_in_errors=True, defer_build=True))
class Sections(TypedDict):
    turns: Rows[TurnRow]
    forgotten: Rows[ForgottenRow]
    facts: Rows[dict[str, Any]]  # for people to read; an import works them out from the claims
    claims: Rows[Claim]
    refusals: Rows[RefusalsRow]
    feedback: Rows[FeedbackRow]
    reports: Rows[ReportRow]
    summaries: Rows[SummaryRow]
    sessions: Rows[SessionRow]
    runs: Rows[Submission]
    jobs: Rows[JobRow]


_SECTIONS = TypeAdapter(Sections)


def written(sections: Sections, **about: Any) -> dict[str, Any]:
    plain = _SECTIONS.dump_python(sections, mode="json")
    rows = {name: len(held) for name, held in plain.items()}
    return {"format": FORMAT, "version": VERSION, **about, "rows": rows, "digest": _digest(plain), "sections": plain}


def read(export: Mapping[str, Any]) -> Sections:
    """Checks each row by itself. Raises `InvalidExportError` or `LimitError`."""
    _require_ours(export)
    sections, rows = export.get("sections"), export.get("rows")
    if not isinstance(sections, Mapping) or not isinstance(rows, Mapping):
        raise InvalidExportError("export: its sections, or their counts, are missing.")
    for name in Sections.__annotations__:
        if not isinstance(held := sections.get(name), list):
            raise InvalidExportError(f"export.sections.{name}: missing.")
        if len(held) > limits.IMPORT_ROWS:
            raise LimitError(f"export.sections.{name}: {len(held):,} rows is above the limit of {limits.IMPORT_ROWS:,}")
        if rows.get(name) != len(held):
            raise InvalidExportError(f"export.sections.{name}: has another number of rows than was exported.")
    try:
        text = _text(sections)
        found = _SECTIONS.validate_json(text)
    except ValidationError as error:
        problem = refusal(error, [])
    except (TypeError, RecursionError, ValueError) as error:
        if isinstance(error, LimitError):
            raise
        raise InvalidExportError("export.sections: holds something that is not JSON, or is nested too deep.") from None
    else:
        if export.get("digest") != _digest(sections):
            raise InvalidExportError("export.digest: does not match, so something in it was changed or damaged.")
        return found
    raise (LimitError if isinstance(problem, LimitError) else InvalidExportError)(f"export.sections.{problem}")


def subject_of(export: Mapping[str, Any]) -> Subject:
    _require_ours(export)
    try:
        return check("subject", Owner, from_json(export["subject"]))  # type: ignore[no-any-return]
    except (KeyError, InvalidArgumentError):
        raise InvalidExportError("export.subject: missing, or not a person's id.") from None


def _require_ours(export: object) -> None:
    if not isinstance(export, Mapping) or export.get("format") != FORMAT:
        raise InvalidExportError("export: not an export of Bethink's. Pass the dict that export() gave.")
    if export.get("version") != VERSION:
        raise InvalidExportError("export.version: not one that this release can read. Upgrade Bethink.")


def _text(sections: Mapping[str, Any]) -> bytearray:
    """Row by row, so that too much is refused before it is all copied. As UTF-8, since one emoji quadruples a str."""
    text, size = bytearray(b"{"), 0
    for name in Sections.__annotations__:
        text += f'{"," * (len(text) > 1)}"{name}":['.encode()
        for place, row in enumerate(sections[name]):
            dumped = json.dumps(row, ensure_ascii=False, allow_nan=False)
            if (size := size + len(dumped)) > limits.IMPORT_CHARACTERS:
                raise LimitError(f"export: larger than the limit of {limits.IMPORT_CHARACTERS:,} characters of JSON")
            text += b"," * bool(place) + dumped.encode()
        text += b"]"
    text += b"}"
    return text


def _digest(sections: Mapping[str, Any]) -> str:
    """The same after any JSON tool has sorted the keys, or dropped the ".0" of a number."""
    running = hashlib.sha256()
    numbers = json.JSONDecoder(parse_int=float)
    for name in Sections.__annotations__:
        for row in sections[name]:
            running.update(json.dumps([name, numbers.decode(json.dumps(row))], sort_keys=True).encode())
    return running.hexdigest()
