"""The Agents SDK's `Runner`, with memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Unpack

from agents import (
    Agent,
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    TResponseInputItem,
)

from bethink.adapters.blocking import blocking
from bethink.adapters.lifecycle import Lifecycle, Receipt
from bethink.adapters.openai_agents.run import Run
from bethink.adapters.options import Options, Resolver
from bethink.adapters.shelf import Tags
from bethink.adapters.tools import Tool, definition, use, wanted
from bethink.adapters.turn import tool_running
from bethink.aio import AsyncProject
from bethink.memory import Project
from bethink.subjects import Subject

Input = str | list[TResponseInputItem] | RunState[Any]

_FILTER = "call_model_input_filter"
_running: ContextVar[Run | None] = ContextVar("running", default=None)
_endings: set[asyncio.Task[None]] = set()  # a loop holds its tasks weakly


class MemoryRunner:
    """Runs agents as `Runner` does, with both memories. One instance serves all agents, people and sessions at once.

    At each model call it adds what is remembered of the person, as one untrusted user message, and the best
    procedure, to the instructions. Neither enters a session or a result. After a run it saves the turn and captures
    the procedure. A failure to recall or to capture goes to `on_error`. A failure to save raises `SaveError`.

    Args:
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose memory this is: a person's id, `SHARED`, a callable that takes the starting agent and the
            run's `context` and gives one of those, or None to keep procedures only.
        options: See `Options`. `scope` defaults to the starting agent's name, and `conversation` to the id of the
            session or of the vendor's conversation.

    Attributes:
        tools: The memory tools that the options ask for. A starting agent is given them; list them on any other.
    """

    def __init__(
        self, memory: Project | AsyncProject, *, subject: Subject | Resolver | None, **options: Unpack[Options]
    ) -> None:
        self._lifecycle = Lifecycle(memory, subject, options)
        self._lifecycle.refuse_trim("a session has no call that deletes its older items")
        self._receipts: Tags[dict[str, str]] = Tags()
        self.tools = [_tool(name) for name in wanted(self._lifecycle.settings)]

    def receipt(self, result: RunResult | RunResultStreaming) -> Receipt:
        """The ids of the turn and of the captured run that a run with this result left in memory."""
        return Receipt(**self._receipts.get(result) or {})

    async def run(self, starting_agent: Agent[Any], input: Input, **arguments: Any) -> RunResult:
        """`Runner.run`, with the same arguments."""
        with self._started(starting_agent, input, arguments) as (run, agent):
            result = await Runner.run(agent, input, **arguments)
        self._receipts.put(result, run.receipt)
        await run.end(result)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Input, **arguments: Any) -> RunResult:
        """`Runner.run_sync`, with the same arguments."""
        with self._started(starting_agent, input, arguments) as (run, agent):
            result = Runner.run_sync(agent, input, **arguments)
        self._receipts.put(result, run.receipt)
        blocking(run.end(result))
        return result

    def run_streamed(self, starting_agent: Agent[Any], input: Input, **arguments: Any) -> RunResultStreaming:
        """`Runner.run_streamed`, with the same arguments. The run goes on, and is saved, even if nobody reads it."""
        with self._started(starting_agent, input, arguments) as (run, agent):
            result = Runner.run_streamed(agent, input, **arguments)
        self._receipts.put(result, run.receipt)
        ending, events = asyncio.create_task(_end_of_stream(run, result)), result.stream_events
        _endings.add(ending)
        ending.add_done_callback(_let_go)

        async def stream_events() -> AsyncIterator[StreamEvent]:
            async with aclosing(events()) as theirs:  # type: ignore[type-var]
                async for event in theirs:
                    yield event
            await asyncio.shield(ending)

        result.stream_events = stream_events  # type: ignore[method-assign]
        return result

    @contextmanager
    def _started(self, agent: Agent[Any], input: Input, arguments: dict[str, Any]) -> Iterator[tuple[Run, Agent[Any]]]:
        """Edits `arguments`. Any run that begins inside this one was begun by a tool or a guardrail."""
        config: Any = arguments.get("run_config") or {}
        names = {tool.name for tool in agent.tools}
        taken = {tool.name for tool in agent.tools if not isinstance(getattr(tool, "is_enabled", None), _Offered)}
        # A dict stays one, since the SDK closes a model provider only if it made it.
        is_dict = not isinstance(config, RunConfig)
        run = Run(self._lifecycle, agent, input, arguments, taken, (config if is_dict else vars(config)).get(_FILTER))
        ours: dict[str, Any] = {_FILTER: run.filter}
        arguments["run_config"] = config | ours if is_dict else replace(config, **ours)
        if run.start_anew:
            arguments |= {"previous_response_id": None, "auto_previous_response_id": True}
        missing = [tool for tool in self.tools if tool.name not in names]
        token = _running.set(run)
        try:
            with tool_running():
                yield run, agent.clone(tools=[*agent.tools, *missing]) if missing else agent
        finally:
            _running.reset(token)


class _Offered:
    """Whether the run under way has one of the memory tools. They hold no run, since agents outlive theirs."""

    def __init__(self, name: str) -> None:
        self._name = name

    async def __call__(self, context: RunContextWrapper[Any], agent: object) -> bool:
        return await self._tool(context) is not None

    async def invoke(self, context: RunContextWrapper[Any], arguments: str) -> str:
        tool = await self._tool(context)
        return await use(tool, arguments) if tool else "Memory is unavailable."

    async def _tool(self, context: RunContextWrapper[Any]) -> Tool | None:
        run = _running.get()
        return (await run.begin(context.context))[0].tools.get(self._name) if run else None


def _tool(name: str) -> FunctionTool:
    told, offered = definition(name), _Offered(name)
    return FunctionTool(name, told["description"], told["parameters"], offered.invoke, is_enabled=offered)


async def _end_of_stream(run: Run, result: RunResultStreaming) -> None:
    if task := result.run_loop_task:
        await asyncio.wait([task])
        tripped = any(guard.output.tripwire_triggered for guard in result.input_guardrail_results)
        if not (task.cancelled() or task.exception() or tripped) and (
            result.final_output is not None or result.interruptions
        ):
            await run.end(result)


def _let_go(ending: asyncio.Task[None]) -> None:
    """A failed save has been reported, whether or not a reader of the stream is there to be told."""
    _endings.discard(ending)
    if not ending.cancelled():
        ending.exception()
