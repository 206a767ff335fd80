"""The hooks of a Pydantic AI agent."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any, Protocol, Unpack

from pydantic_ai import AbstractToolset, AgentRunResult, DeferredToolRequests, RunContext, UserPromptNode
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model

from bethink.adapters.blocking import retry_either_way
from bethink.adapters.lifecycle import Claims, Lifecycle, Receipt
from bethink.adapters.options import Options, Resolver
from bethink.adapters.prompts import Prompt
from bethink.adapters.pydantic_ai.messages import (
    Piece,
    assembled,
    is_a_tools_content,
    is_setback,
    memory_piece,
    pieces,
    said,
    translate,
)
from bethink.adapters.pydantic_ai.model import WithMemory
from bethink.adapters.pydantic_ai.toolset import WithMemoryTools
from bethink.adapters.tools import wanted
from bethink.adapters.transcripts import as_text, newest, unanswered
from bethink.adapters.turn import Turn, tool_running
from bethink.aio import AsyncProject
from bethink.errors import SaveError
from bethink.memory import Project
from bethink.subjects import Subject


class _Result(Protocol):
    def all_messages(self) -> list[ModelMessage]: ...


class MemoryCapability(AbstractCapability[Any]):
    """Gives an agent both memories. One instance serves all people and conversations at once.

    To each model request it adds what is remembered of the person, as one untrusted user message, and the best
    procedure, as instructions. Neither enters the message history. After a run it saves the turn and captures the
    procedure. A failure to recall or to capture goes to `on_error`. A failure to save raises `SaveError`.

    Args:
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose memory this is: a person's id, `SHARED`, a callable that takes the `RunContext` and gives one
            of those, or None to keep procedures only.
        source_id: The key of its notes in a message's metadata, which tells two on one agent apart.
        options: See `Options`. `scope` defaults to the agent's name, and `conversation` to the conversation's id.
    """

    def __init__(
        self,
        memory: Project | AsyncProject,
        *,
        subject: Subject | Resolver | None,
        source_id: str = "bethink",
        **options: Unpack[Options],
    ) -> None:
        self._lifecycle, self._source_id = Lifecycle(memory, subject, options), source_id

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open memory cannot be written in an agent's spec."""

    def receipt(self, result: _Result) -> Receipt:
        """The ids of the turn and of the captured run that a run with this result, plain or streamed, left."""
        return Receipt(**_notes(result.all_messages(), self._source_id).get("receipt", {}))

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        return _Run(self._lifecycle, self._source_id)


class _Run(AbstractCapability[Any]):
    """Keeps the turn's state in the metadata of one of the run's messages, which goes wherever the history does."""

    def __init__(self, lifecycle: Lifecycle, source_id: str) -> None:
        self._lifecycle, self._source_id = lifecycle, source_id
        self._serving: list[tuple[Turn, Prompt[Piece]]] = []  # shared with the copies that the framework makes
        self._notes: dict[str, Any] = {"receipt": {}}

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        if not wanted(self._lifecycle.settings):
            return None
        return WithMemoryTools(toolset, lambda: next((turn for turn, _ in self._serving), None))

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        """Only the first node says whether the run brings the results of deferred calls."""
        if isinstance(node, UserPromptNode):
            history = translate(piece for piece in pieces(ctx.messages) if not is_a_tools_content(piece))
            is_over = bool(history) and history[-1].role == "assistant" and not history[-1].tool_calls
            given = [] if is_over else newest(history)
            answered = unanswered(given) if node.deferred_tool_results or node.user_prompt is None else []
            if node.user_prompt is not None:
                given = [*(one for one in given if given[-1].role == "user"), said(node.user_prompt)]
            name = ctx.agent.name if ctx.agent else None
            begun = await self._lifecycle.begin(given, ctx, agent=name, conversation=ctx.conversation_id)
            state = self._notes["state"] = deepcopy(_notes(ctx.messages, self._source_id).get("state", {}))
            turn = Turn(begun, state, answered=answered, claims=Claims.of(ctx.run_id))
            if not turn.is_idle:
                # Memory must be the same message at each request, or the framework takes the history for edited.
                self._serving.append((turn, Prompt(turn, cache(memory_piece))))
        return node

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        for turn, prompt in self._serving:
            self._note(messages)  # early, since a streamed result has its own copy of the last response
            if turn.compactor and (trimmed := await prompt.trimmed(translate(found := pieces(messages)))):
                return assembled(piece for place, piece in enumerate(found) if place not in trimmed)
        return messages

    def get_wrapper_model(self, model: Model) -> Model | None:
        return next((WithMemory(model, turn, prompt) for turn, prompt in self._serving), None)

    async def wrap_tool_execute(self, ctx: RunContext[Any], *, args: Any, handler: Any, **_: Any) -> Any:
        with tool_running():
            return await handler(args)

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        for turn, _ in self._serving:
            if turn.is_resumed or any(isinstance(message, ModelResponse) for message in result.new_messages()):
                self._note(result.all_messages())
                await self._end(turn, result)
        return result

    async def _end(self, turn: Turn, result: AgentRunResult[Any]) -> None:
        new, output = pieces(result.new_messages()), result.output
        deferred = [*output.approvals, *output.calls] if isinstance(output, DeferredToolRequests) else []
        read = translate(new)
        # Tools and hooks also write user parts, and an answer that a validator sent back was not the answer.
        replies = [
            message
            for message, following in zip(read, [*read[1:], None], strict=True)
            if message.tool_calls
            or message.tool_call_id
            or (message.role == "assistant" and not (following and following.is_error))
        ]
        try:
            await turn.end(
                replies,
                result,
                self._notes["receipt"],
                waiting_on=[call.tool_call_id for call in deferred],
                failed=any(map(is_setback, new)),
                output=as_text(output),
            )
        except SaveError as error:
            retry_either_way(error)
            raise

    def _note(self, messages: Sequence[ModelMessage]) -> None:
        if _notes(messages, self._source_id) is not self._notes:
            messages[-1].metadata = (messages[-1].metadata or {}) | {self._source_id: self._notes}


def _notes(messages: Sequence[ModelMessage], source_id: str) -> dict[str, Any]:
    noted = ((message.metadata or {}).get(source_id) for message in reversed(messages))
    return next(filter(None, noted), {})
