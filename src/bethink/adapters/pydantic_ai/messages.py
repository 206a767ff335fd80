"""Pydantic AI's messages, as ours."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from pydantic_ai import messages as pai

from bethink.adapters.transcripts import as_text
from bethink.turns.messages import Message, ToolCall


class Piece(NamedTuple):
    """A response, or one part of a request, which can hold instructions, results and the person's words at once."""

    message: pai.ModelMessage
    part: pai.ModelRequestPart | None = None


def pieces(messages: Iterable[pai.ModelMessage]) -> list[Piece]:
    return [
        Piece(message, part)
        for message in messages
        for part in (message.parts if isinstance(message, pai.ModelRequest) and message.parts else [None])
    ]


def assembled(found: Iterable[Piece]) -> list[pai.ModelMessage]:
    """The inverse of `pieces`. A message that has lost no part is the same object."""
    messages = []
    for _, group in groupby(found, lambda piece: id(piece.message)):
        together = list(group)
        message, parts = together[0].message, [piece.part for piece in together if piece.part]
        is_cut = isinstance(message, pai.ModelRequest) and len(parts) < len(message.parts)
        messages.append(replace(message, parts=parts) if is_cut else message)  # type: ignore[arg-type]
    return messages


def memory_piece(text: str) -> Piece:
    part = pai.UserPromptPart(text)
    return Piece(pai.ModelRequest([part]), part)


def translate(found: Iterable[Piece]) -> list[Message]:
    return [_reply(message) if isinstance(message, pai.ModelResponse) else _asked(part) for message, part in found]


def said(content: str | Sequence[pai.UserContent]) -> Message:
    parts = [content] if isinstance(content, str) else content
    texts = (part.content if isinstance(part, pai.TextContent) else part for part in parts)
    return Message("user", as_text("\n".join(text for text in texts if isinstance(text, str))))


def is_a_tools_content(piece: Piece) -> bool:
    """A tool can add to its result, and that is sent in the person's role."""
    beside_result = any(isinstance(part, pai.ToolReturnPart) for part in piece.message.parts)
    return beside_result and isinstance(piece.part, pai.UserPromptPart)


def is_setback(piece: Piece) -> bool:
    """Whether it is a reply that was cut off, or the result of a call that was denied."""
    if isinstance(piece.message, pai.ModelResponse):
        return piece.message.finish_reason in ("length", "content_filter", "error")
    return isinstance(piece.part, pai.ToolReturnPart) and piece.part.outcome == "denied"


def _reply(response: pai.ModelResponse) -> Message:
    calls = (ToolCall(call.tool_call_id, call.tool_name, as_text(call.args)) for call in response.tool_calls)
    return Message("assistant", as_text(response.text), tool_calls=tuple(calls))


def _asked(part: pai.ModelRequestPart | None) -> Message:
    if isinstance(part, pai.UserPromptPart):
        return said(part.content)
    if isinstance(part, pai.ToolReturnPart):
        return Message(
            "tool", as_text(part.content), tool_call_id=part.tool_call_id, is_error=part.outcome != "success"
        )
    if isinstance(part, pai.RetryFeedbackPart):  # it belongs to its turn, unlike the rest
        return Message("tool", is_error=True)
    return Message("system")
