"""A Pydantic AI model that follows a script."""

from collections.abc import AsyncIterator, Callable

from bethink.adapters.pydantic_ai.messages import pieces, translate  # first, to name a missing extra

# isort: split
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from bethink.adapters.scripted.script import Line, Reply, Request, Scripted


class ScriptedModel(FunctionModel):
    """See `Scripted`."""

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        super().__init__(self._whole, stream_function=self._streamed, model_name="scripted")
        self._scripted = Scripted(*replies)
        self.script, self.requests = self._scripted.script, self._scripted.requests

    async def _whole(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        line = self._line(messages, info)
        calls = [ToolCallPart(call.name, call.arguments, call.id) for call in line.calls]
        parts: list[TextPart | ToolCallPart] = [TextPart(line.text), *calls] if line.text else [*calls]
        return ModelResponse(parts, finish_reason="length" if line.is_cut_off else "stop")

    async def _streamed(self, messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
        line = self._line(messages, info)
        for word in line.words:
            yield word
        for place, call in enumerate(line.calls):
            yield {place: DeltaToolCall(call.name, call.arguments, tool_call_id=call.id)}

    def _line(self, messages: list[ModelMessage], info: AgentInfo) -> Line:
        read = tuple(message for message in translate(pieces(messages)) if message.role != "system")
        return self._scripted.answer(
            Request(info.instructions or "", read, tuple(tool.name for tool in info.function_tools))
        )
