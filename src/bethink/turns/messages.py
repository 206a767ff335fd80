"""Chat messages, read from OpenAI's format."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field

from bethink import limits
from bethink.arguments import bounded, well_formed
from bethink.errors import InvalidArgumentError, LimitError

Role = Literal["user", "assistant", "system", "tool"]
ROLES: tuple[Role, ...] = get_args(Role)
Roles = Annotated[Sequence[Role], Field(min_length=1), bounded(100)]

_OTHER_NAMES = {"developer": "system", "function": "tool"}


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it, so possibly broken."""


@dataclass(frozen=True, slots=True)
class Message:
    """One message. `content` is its text alone, without images or other parts."""

    role: Role
    content: str = ""
    name: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False
    """For a tool's result: whether the call failed."""

    @property
    def size(self) -> int:
        calls = sum(len(call.id) + len(call.name) + len(call.arguments) for call in self.tool_calls)
        return len(self.content) + len(self.tool_call_id or "") + calls

    def to_dict(self) -> dict[str, Any]:
        """The message in OpenAI's format."""
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        extras = {"name": self.name, "tool_calls": calls, "tool_call_id": self.tool_call_id, "is_error": self.is_error}
        return {"role": self.role, "content": self.content} | {key: value for key, value in extras.items() if value}

    def rewritten(self, rewrite: Callable[[str], str]) -> "Message":
        """The message with `rewrite` applied to each text that a person may have had a hand in."""
        return replace(
            self,
            content=self.content and rewrite(self.content),
            name=self.name and rewrite(self.name),
            tool_calls=tuple(replace(call, arguments=rewrite(call.arguments)) for call in self.tool_calls),
        )


MessageLike = Mapping[str, Any] | Message | BaseModel


def read_messages(given: Iterable[MessageLike], limit: int, argument: str = "messages") -> tuple[Message, ...]:
    """Raises `InvalidArgumentError`, naming the message at fault."""
    if isinstance(given, str | bytes | Mapping | BaseModel) or not isinstance(given, Iterable):
        raise InvalidArgumentError(f'{argument}: must be a list, such as [{{"role": "user", "content": "Hello"}}]')
    items = list(islice(given, limit + 1))
    if len(items) > limit:
        raise LimitError(f"{argument}: there are more than the limit of {limit:,} messages")
    messages = []
    for position, item in enumerate(items):
        try:
            messages.append(read_message(item))
        except InvalidArgumentError as error:
            raise type(error)(f"{argument}[{position}]: {error}") from None
    return tuple(messages)


def read_message(item: MessageLike) -> Message:
    if isinstance(item, Message):
        item = item.to_dict()
    fields = _fields(item, "a message")
    role = str(fields.get("role")).lower()
    role = _OTHER_NAMES.get(role, role)
    if role not in ROLES:
        raise InvalidArgumentError(f"role must be one of {', '.join(ROLES)}")
    name, calls = _string(fields, "name"), fields.get("tool_calls") or ()
    if len(name) > limits.NAME:
        raise LimitError(f"name is longer than the limit of {limits.NAME} characters")
    if not isinstance(calls, list | tuple):
        raise InvalidArgumentError("tool_calls must be a list")
    content = fields.get("content")
    return Message(
        role=role,
        content=_json(content) if role == "tool" and _is_data(content) else _text(content),
        name=name.strip() or None,
        tool_calls=tuple(map(_tool_call, calls)),
        tool_call_id=_string(fields, "tool_call_id") or None,
        is_error=fields.get("is_error") is True,
    )


def _is_data(content: object) -> bool:
    """Whether a tool's result was passed as it came, and not as text or parts."""
    if isinstance(content, list | tuple):
        return not all(isinstance(part, str) or (isinstance(part, Mapping) and "type" in part) for part in content)
    return not isinstance(content, str | None)


def _json(value: object) -> str:
    try:
        return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        raise InvalidArgumentError("a tool's arguments and result must be JSON") from None


def _text(content: object) -> str:
    if content is None or isinstance(content, str):
        return well_formed(content or "")
    if not isinstance(content, list | tuple):
        raise InvalidArgumentError("content must be a string, a list of parts, or None")
    parts = ({"text": part} if isinstance(part, str) else _fields(part, "each part of content") for part in content)
    return "\n".join(filter(None, (_string(part, "text") for part in parts)))


def _tool_call(item: object) -> ToolCall:
    call = _fields(item, "a tool call")
    function = _fields(call.get("function") or call, "a tool call's function")
    return ToolCall(_string(call, "id"), _string(function, "name"), _json(function.get("arguments") or ""))


def _fields(item: object, what: str) -> Mapping[str, Any]:
    if isinstance(item, BaseModel):  # such as the reply of the openai client
        return item.model_dump()
    if not isinstance(item, Mapping):
        raise InvalidArgumentError(f"{what} must be a dict, not {type(item).__name__}")
    return item


def _string(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    if not isinstance(value, str | None):
        raise InvalidArgumentError(f"{key} must be a string, not {type(value).__name__}")
    return well_formed(value or "")
