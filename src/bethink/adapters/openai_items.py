"""OpenAI's two formats, Chat Completions' messages and Responses' items, as our messages."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from bethink import limits
from bethink.adapters.transcripts import as_text
from bethink.turns.messages import Message, ToolCall

Item = Mapping[str, Any]


def user_item(text: str) -> Any:
    return {"role": "user", "content": text}


def listed(given: str | Iterable[Any] | None) -> list[Any]:
    return [user_item(given)] if isinstance(given, str) else list(given or ())


def plain(item: object) -> Item:
    """What is no message is left for the client to refuse."""
    if isinstance(item, BaseModel):
        return item.model_dump(exclude_none=True, warnings=False)
    return item if isinstance(item, Mapping) else {}


def translate(items: Iterable[object]) -> list[Message]:
    """One message for each item. Of a reply that calls tools, the first stands for all, and the rest are empty."""
    read = []
    for role, group in groupby(map(_message, map(plain, items)), lambda message: message.role):
        together = list(group)
        if role == "assistant" and (calls := tuple(call for message in together for call in message.tool_calls)):
            text = "\n".join(message.content for message in together if message.content)
            together = [Message(role, text, tool_calls=calls), *[Message(role)] * (len(together) - 1)]
        read += together
    return read


def is_refusal(items: Iterable[Item]) -> bool:
    return any(part.get("refusal") for item in items for part in (item, *_parts(item.get("content"))))


def _message(item: Item) -> Message:
    kind, role = str(item.get("type") or "message"), item.get("role")
    if kind == "mcp_approval_request":
        return Message("assistant", tool_calls=(ToolCall(as_text(item.get("id")), "", ""),))
    if kind == "mcp_approval_response":
        return Message("tool", tool_call_id=item.get("approval_request_id"), is_error=not item.get("approve"))
    if kind.endswith("_output"):
        return Message("tool", _text(item.get("output")), tool_call_id=item.get("call_id") or item.get("id"))
    if kind != "message":
        return Message("assistant", tool_calls=(_call(item.get("call_id"), item),) if item.get("call_id") else ())
    text = _text(item.get("content"))
    if role == "assistant":
        made = [(one.get("id"), one.get("function") or one.get("custom")) for one in _parts(item.get("tool_calls"))]
        if older := plain(item.get("function_call")):
            made.append((older.get("name"), older))
        return Message("assistant", text, tool_calls=tuple(_call(id, plain(call)) for id, call in made))
    if role in ("tool", "function"):
        return Message("tool", text, tool_call_id=item.get("tool_call_id") or item.get("name"))
    return (
        Message("user", text, as_text(item.get("name"))[: limits.NAME] or None) if role == "user" else Message("system")
    )


def _call(id: object, call: Item) -> ToolCall:
    return ToolCall(as_text(id), as_text(call.get("name")), as_text(call.get("arguments")))


def _text(content: object) -> str:
    if isinstance(content, str):
        return as_text(content)
    return "\n".join(as_text(part["text"]) for part in _parts(content) if part.get("text"))


def _parts(content: object) -> list[Item]:
    """A generator is not read, since the client has yet to."""
    return list(map(plain, content)) if isinstance(content, Sequence) and not isinstance(content, str) else []
