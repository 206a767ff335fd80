"""A LangChain chat model that follows a script."""

import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bethink.adapters.langchain.messages import definitions, translate  # first, to name a missing extra

# isort: split
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable

from bethink.adapters.scripted.script import Line, Reply, Request, Scripted


class ScriptedModel(BaseChatModel):
    """See `Scripted`."""

    _scripted: Scripted[Request]

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        super().__init__()
        self._scripted = Scripted(*replies)

    @property
    def script(self) -> deque[Reply | Callable[[Request], Reply]]:
        return self._scripted.script

    @property
    def requests(self) -> list[Request]:
        return self._scripted.requests

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=tuple(tool["name"] for tool in definitions(tools)))

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        line = self._line(messages, options)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(line.text, **_ending(line)))])

    def _stream(self, messages: list[BaseMessage], *_: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        line = self._line(messages, options)
        for chunk in (
            *(AIMessageChunk(content=word) for word in line.words),
            AIMessageChunk(content="", **_ending(line)),
        ):
            yield ChatGenerationChunk(message=chunk)

    def _line(self, messages: list[BaseMessage], options: dict[str, Any]) -> Line:
        instructions = "\n".join(message.text for message in messages if isinstance(message, SystemMessage))
        read = tuple(translate(message) for message in messages if not isinstance(message, SystemMessage))
        return self._scripted.answer(Request(instructions, read, options.get("tools", ())))


def _ending(line: Line) -> dict[str, Any]:
    calls = [{"id": call.id, "name": call.name, "args": json.loads(call.arguments)} for call in line.calls]
    return {"tool_calls": calls, "response_metadata": {"finish_reason": "length" if line.is_cut_off else "stop"}}
