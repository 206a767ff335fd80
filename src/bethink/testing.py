"""A chat model that follows a script, for trying an agent without a key. Needs the `agent-framework` extra."""

from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bethink.adapters.scripted.script import Line, Scripted, call
from bethink.errors import MissingExtraError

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
    tools: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The text of all the messages."""
        return "\n".join(message.text for message in self.messages if message.text)


class ScriptedModel(
    Scripted[Request], af.FunctionInvocationLayer[Any], af.ChatMiddlewareLayer[Any], af.BaseChatClient[Any]
):
    """An Agent Framework chat client. See `Scripted`."""

    def _inner_get_response(
        self, *, messages: Sequence[af.Message], stream: bool, options: Mapping[str, Any], **kwargs: Any
    ) -> Awaitable[af.ChatResponse] | af.ResponseStream[af.ChatResponseUpdate, af.ChatResponse]:
        tools = tuple(tool.name for tool in options.get("tools") or () if isinstance(tool, af.FunctionTool))
        request = Request(options.get("instructions") or "", tuple(messages), tools)

        async def whole() -> af.ChatResponse:
            line = self.answer(request)
            message = af.Message("assistant", _contents(line, [line.text] if line.text else []))
            return af.ChatResponse(messages=message, finish_reason="length" if line.is_cut_off else None)

        async def pieces() -> AsyncIterator[af.ChatResponseUpdate]:
            line = self.answer(request)
            for content in _contents(line, line.words):
                yield af.ChatResponseUpdate(
                    role="assistant", contents=[content], finish_reason="length" if line.is_cut_off else None
                )

        return self._build_response_stream(pieces()) if stream else whole()


def _contents(line: Line, texts: Sequence[str]) -> list[af.Content]:
    calls = (af.Content.from_function_call(call.id, call.name, arguments=call.arguments) for call in line.calls)
    return [*map(af.Content.from_text, texts), *calls]
