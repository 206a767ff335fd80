"""Adding memory to a request as it leaves.

The framework records in its history, or sums up when it compacts, what earlier hooks do to a request.
"""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelSettings, RunContext
from pydantic_ai.messages import InstructionPart, ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from bethink.adapters.prompts import Prompt
from bethink.adapters.pydantic_ai.messages import Piece, assembled, pieces, translate
from bethink.adapters.turn import Turn


class WithMemory(WrapperModel):
    def __init__(self, wrapped: Model, turn: Turn, prompt: Prompt[Piece]) -> None:
        super().__init__(wrapped)
        self._turn, self._prompt = turn, prompt

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        return await super().request(*await self._dressed(messages, model_settings, model_request_parameters))

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        dressed = await self._dressed(messages, model_settings, model_request_parameters)
        async with super().request_stream(*dressed, run_context) as stream:
            yield stream

    async def _dressed(
        self, messages: list[ModelMessage], settings: ModelSettings | None, asked: ModelRequestParameters
    ) -> tuple[list[ModelMessage], ModelSettings | None, ModelRequestParameters]:
        # The framework begins a chain of responses anew by itself, when a history lacks what it was sent with.
        is_held = "openai_conversation_id" in {**(self.settings or {}), **(settings or {})}
        found = pieces(messages)
        dressed = await (self._prompt.continued if is_held else self._prompt.whole)(found, translate(found))
        self._turn.define(
            {"name": tool.name, "parameters": tool.parameters_json_schema} for tool in asked.function_tools
        )
        if suggestion := await self._turn.suggestion():
            asked = replace(
                asked, instruction_parts=[*(asked.instruction_parts or ()), InstructionPart(suggestion, dynamic=True)]
            )
        return assembled(dressed), settings, asked
