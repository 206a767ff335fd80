"""Storing turns, and reading them back: as a context, by a search, or one message at a time."""

import hashlib
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, StrictInt, model_validator

from bethink.arguments import Name, Text, at_most
from bethink.recall import frame, shortlist
from bethink.recall.loading import current_indexes
from bethink.recall.results import Passage
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.requests import (
    BUDGET,
    Budget,
    Choice,
    PoolName,
    Request,
    SubjectId,
    Time,
    Uuid,
    route,
    words,
)
from bethink.server.routes import Refusal
from bethink.subjects import Pool, to_column
from bethink.turns import log
from bethink.turns.log import Turn
from bethink.turns.messages import ROLES, Role
from bethink.turns.tables import turns

PREVIEW = 512  # characters


class NewMessage(Request):
    role: Choice[Role]
    content: Annotated[str, words(65_536)]
    group_ordinal: StrictInt | None = None
    occurred_at: Time | None = None


class Observation(Request):
    messages: Annotated[list[NewMessage], Field(min_length=1, max_length=64, fail_fast=True)]
    idempotency_key: Uuid | None = None
    data_subject_id: SubjectId | None = None
    occurred_at: Time | None = None
    pool: PoolName | None = None
    conversation: Name | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        at_most(262_144, sum(len(message.content.encode()) for message in self.messages), "bytes")
        groups = [message.group_ordinal for message in self.messages if message.group_ordinal is not None]
        if groups or any(message.role == "tool" for message in self.messages):
            rising = all(later - earlier in (0, 1) for earlier, later in pairwise(groups))
            if len(groups) < len(self.messages) or groups[0] != 0 or not rising:
                raise ValueError("with a tool's message or any group_ordinal, each needs one: from 0, rising by 0 or 1")
        return self


@route("observations", "observe", "agent", "invalid_turn", status=201)
def observe(caller: Caller, request: Observation) -> shapes.Receipt:
    """Stores a turn, and answers once it is durable."""
    turn = caller.memory.observe(
        [{"role": message.role, "content": message.content} for message in request.messages],
        subject=caller.writing(request.data_subject_id, request.pool),
        occurred_at=request.messages[0].occurred_at or request.occurred_at,
        conversation=request.conversation,
        key=request.idempotency_key,
    )
    return {"id": turn.id, "scope": caller.project, "log_offset": turn.offset}


@route("freshness", "freshness", "read_only", "invalid_body", method="GET")
def freshness(caller: Caller) -> shapes.Watermark:
    """How far the forming of facts has come."""
    state = caller.memory.freshness()
    return {"scope": caller.project, "stored": state.stored, "formed": state.formed, "parked": state.parked}


class ContextQuery(Request):
    data_subject_id: SubjectId | None = None
    max_characters: Budget = BUDGET
    conversation: Name | None = None


@route("contexts", "context.assemble", "read_only", "invalid_context")
def assemble(caller: Caller, request: ContextQuery) -> shapes.AssembledContext:
    """Summaries of a person's older turns, and the newest word for word."""
    if isinstance(subject := caller.reading(request.data_subject_id), Pool):
        raise Refusal(400, "invalid_context", "data_subject_id: a context is one person's")
    budget = request.max_characters + frame.OVERHEAD + len("[2000-01-01 user] ")  # labels are free here
    context = caller.memory.context(subject=subject, conversation=request.conversation, max_characters=budget)
    texts = [summary.text for summary in context.summaries]
    texts += [message.content for turn in context.turns for message in turn.messages]
    return {
        "segments": [
            {
                "segment_id": ids.derived(caller.project, summary.first_offset, summary.last_offset),
                "level": max(1, summary.level),
                "from_offset": summary.first_offset,
                "to_offset": summary.last_offset,
                "covered": summary.turns,
                "summary": summary.text,
            }
            for summary in context.summaries
        ],
        "turns": [
            {
                "log_offset": turn.offset,
                "occurred_at": turn.occurred_at,
                "messages": [{"role": message.role, "content": message.content} for message in turn.messages],
            }
            for turn in context.turns
        ],
        "watermark": freshness(caller),
        "characters": sum(map(len, texts)),
        "truncated": context.truncated,
    }


class PassageQuery(Request):
    question: Annotated[Text, words(8_192)]
    limit: Annotated[StrictInt, Field(ge=1, le=32)] = 10
    candidates: Annotated[StrictInt, Field(ge=0, le=1_000)] = 0
    data_subject_id: SubjectId | None = None
    source_role: Choice[Role] | None = None
    pool: PoolName | None = None


@route("passages/search", "embedding.search", "read_only", "invalid_passage_query")
def search(caller: Caller, request: PassageQuery) -> shapes.FoundPassages:
    """The messages that best match a question."""
    if 0 < request.candidates < request.limit:
        raise Refusal(400, "invalid_passage_query", "candidates: must be 0, or at least limit")
    subject, roles = (
        caller.reading(request.data_subject_id, request.pool),
        [request.source_role] if request.source_role else ROLES,
    )
    found = caller.memory.search(request.question, subject=subject, limit=8 * request.limit, source_roles=roles)
    by_message: dict[tuple[str, int], Passage] = {}
    for passage in found:
        by_message.setdefault((passage.turn_id, passage.ordinal), passage)
    best = list(by_message.values())[: request.limit]
    held: dict[int, Turn] = {}
    with caller.runtime.database.read() as connection:
        for owner in {passage.subject for passage in best}:
            held |= log.by_offset(connection, caller.project, to_column(owner), [passage.offset for passage in best])
    passages: list[shapes.FoundPassage] = []
    for passage in (passage for passage in best if passage.offset in held):
        whole, preview = held[passage.offset].messages[passage.ordinal].content, passage.text[:PREVIEW]
        passages.append(
            {
                **_whole_chunk(held[passage.offset], passage.ordinal),
                "preview": preview,
                "similarity": round(passage.similarity, 4),
                "preview_complete": preview == whole.strip(),
                "preview_byte_end": len(whole[: passage.start + len(preview)].encode()),
            }
        )
    stored = freshness(caller)["stored"]
    through = -1 if stored is None else stored
    searched = current_indexes(caller.runtime, None, caller.project, subject, include_shared=True)
    return {
        "generation_id": ids.derived(caller.project),
        "through_offset": through,
        "covered_through_offset": through,
        "build_state": "ready",
        "approximate": sum(len(index) for index, _ in searched) > shortlist.EXACT_UP_TO,
        "passages": passages,
    }


class WindowQuery(Request):
    chunk_id: Uuid
    byte_start: Annotated[StrictInt, Field(ge=0)] = 0
    byte_limit: Annotated[StrictInt, Field(ge=4, le=4_096)] = 4_096
    expected_digest: str | None = None


@route("messages/get", "message.get", "read_only", "invalid_message_window")
def window(caller: Caller, request: WindowQuery) -> shapes.MessageWindow:
    """Part of a stored message."""
    start, ordinal = request.byte_start, int(request.chunk_id[-3:], 16)
    if start and not request.expected_digest:
        raise Refusal(400, "invalid_message_window", "expected_digest: needed when byte_start is not 0")
    columns = ("turn", "conversation", "occurred_at", "messages", "metadata")
    turn = log.from_row(ids.find(caller, turns, request.chunk_id, *columns, digits=3))
    if ordinal >= len(turn.messages):
        raise ids.missing()
    chunk, whole = _whole_chunk(turn, ordinal), turn.messages[ordinal].content.encode()
    if request.expected_digest not in (None, chunk["content_digest"]):
        raise Refusal(409, "source_changed", "expected_digest: not that of this message")
    if start > len(whole) or b"\x80" <= whole[start : start + 1] < b"\xc0":
        raise Refusal(400, "invalid_message_window", "byte_start: must be where a character of the message begins")
    text = whole[start : start + request.byte_limit].decode(errors="ignore")  # less a character that was cut
    end = start + len(text.encode())
    part: shapes.MessageWindow = {
        **chunk,  # type: ignore[typeddict-item]
        "byte_start": start,
        "byte_end": end,
        "text": text,
        "complete": end - start == len(whole),
    }
    if end < len(whole):
        part["next_byte_start"] = end
    return part


def _whole_chunk(turn: Turn, ordinal: int) -> shapes.WholeChunk:
    whole = turn.messages[ordinal].content.encode()
    return {
        "chunk_id": ids.of_message(turn.id, ordinal),
        "source_id": turn.id,
        "ordinal": ordinal,
        "role": turn.messages[ordinal].role,
        "occurred_at": turn.occurred_at,
        "message_bytes": len(whole),
        "content_digest": hashlib.sha256(whole).hexdigest(),
    }
