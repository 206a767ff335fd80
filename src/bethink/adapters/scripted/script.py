"""The replies that a scripted model gives, and the record of what it was asked."""

import json
import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import uuid4

from bethink.turns.messages import Message, ToolCall

RequestT = TypeVar("RequestT")
Reply = str | ToolCall | Sequence[str | ToolCall] | Exception


class CutOff(str):
    """A reply that ran into the model's limit on length."""


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """A reply that calls a tool."""
    return ToolCall(f"call_{uuid4().hex[:12]}", tool, json.dumps(arguments))


@dataclass(frozen=True, slots=True)
class Request:
    """What the model was given at one call."""

    instructions: str
    messages: tuple[Message, ...]
    tools: tuple[str, ...]

    @property
    def text(self) -> str:
        """The text of all the messages."""
        return "\n".join(message.content for message in self.messages if message.content)


class Line(NamedTuple):
    """One reply, ready to be given."""

    text: str
    calls: list[ToolCall]
    is_cut_off: bool

    @property
    def words(self) -> list[str]:
        """The text as it is streamed."""
        return re.split(r"(?<= )", self.text) if self.text else []


class Scripted(Generic[RequestT]):
    """Gives these replies in order, plain or streamed, and then "OK.".

    A reply is text, a `call`, a list of those for one message, an exception to raise, or a function that makes
    one of these from the request.

    Attributes:
        requests: What it was given, call by call.
        script: The replies still to come.
    """

    def __init__(self, *replies: Reply | Callable[[RequestT], Reply]) -> None:
        super().__init__()
        self.script = deque(replies)
        self.requests: list[RequestT] = []

    def answer(self, request: RequestT) -> Line:
        self.requests.append(request)
        entry = self.script.popleft() if self.script else "OK."
        reply = entry(request) if callable(entry) else entry
        if isinstance(reply, Exception):
            raise reply
        parts = [reply] if isinstance(reply, str | ToolCall) else reply
        text = "".join(part for part in parts if isinstance(part, str))
        return Line(text, [part for part in parts if isinstance(part, ToolCall)], isinstance(reply, CutOff))
