"""A chat model that follows a script, for trying an agent without a key. Needs the `agent-framework` extra."""

import json
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from bethink.errors import MissingExtraError
from bethink.turns.messages import ToolCall

try:
    import agent_framework as af
except ImportError:
    raise MissingExtraError.of("ScriptedModel", "agent-framework") from None

__all__ = ["Request", "ScriptedModel", "call"]


@dataclass(frozen=True, slots=True)
class Request:
    """What the model was given at one call."""

    instructions: str
    messages: tuple[af.Message, ...]

    @property
    def text(self) -> str:
        """The text of all the messages."""
        return "\n".join(message.text for message in self.messages if message.text)


Reply = str | ToolCall | Sequence[str | ToolCall] | Exception


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """A reply that calls a tool."""
    return ToolCall(f"call_{uuid4().hex[:12]}", tool, json.dumps(arguments))


class ScriptedModel(af.FunctionInvocationLayer[Any], af.ChatMiddlewareLayer[Any], af.BaseChatClient[Any]):
    """An Agent Framework chat client that gives these replies in order, plain or streamed, and then "OK.".

    A reply is text, a `call`, a list of those for one message, an exception to raise, or a function that makes
    one of these from the `Request`.

    Attributes:
        requests: What it was given, call by call.
        script: The replies still to come.
    """

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        super().__init__()
        self.script = deque(replies)
        self.requests: list[Request] = []

    def _inner_get_response(
        self, *, messages: Sequence[af.Message], stream: bool, options: Mapping[str, Any], **kwargs: Any
    ) -> Awaitable[af.ChatResponse] | af.ResponseStream[af.ChatResponseUpdate, af.ChatResponse]:
        request = Request(options.get("instructions") or "", tuple(messages))

        async def whole() -> af.ChatResponse:
            return af.ChatResponse(messages=af.Message("assistant", self._reply(request)))

        async def pieces() -> AsyncIterator[af.ChatResponseUpdate]:
            for content in self._reply(request):
                words = re.split(r"(?<= )", content.text) if content.text else []
                for piece in map(af.Content.from_text, words) if words else [content]:
                    yield af.ChatResponseUpdate(role="assistant", contents=[piece])

        return self._build_response_stream(pieces()) if stream else whole()

    def _reply(self, request: Request) -> list[af.Content]:
        self.requests.append(request)
        entry = self.script.popleft() if self.script else "OK."
        reply = entry(request) if callable(entry) else entry
        if isinstance(reply, Exception):
            raise reply
        return [
            af.Content.from_text(part)
            if isinstance(part, str)
            else af.Content.from_function_call(part.id, part.name, arguments=part.arguments)
            for part in ([reply] if isinstance(reply, str | ToolCall) else reply)
        ]
