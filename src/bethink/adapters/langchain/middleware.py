"""The hooks of a LangChain agent, plain and async."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired, Self, TypedDict, Unpack

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from langgraph.types import Command

from bethink.adapters.blocking import blocking
from bethink.adapters.langchain.run import Run, invoked, resumes
from bethink.adapters.lifecycle import Lifecycle, Receipt
from bethink.adapters.options import Options, Resolver
from bethink.adapters.tools import use, wanted
from bethink.adapters.transcripts import as_text
from bethink.adapters.turn import tool_running
from bethink.aio import AsyncProject
from bethink.memory import Project
from bethink.subjects import Subject

ToolResult = ToolMessage | Command[Any]


class _Handle(str):
    """Carries a run from step to step. A stream or a trace of the state sees only an empty string."""

    run: Run

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[()]]:
        return str, ()


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Gives an agent both memories. One instance serves all people and threads at once.

    At each model call it adds what is remembered of the person, as one untrusted user message, and the best
    procedure, to the system message. Neither is checkpointed. After a run it saves the turn and captures the
    procedure. A failure to recall or to capture goes to `on_error`. A failure to save raises `SaveError`.

    Args:
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose memory this is: a person's id, `SHARED`, a callable that takes the runtime and gives one of
            those, or None to keep procedures only.
        source_id: Names this middleware and its keys in the state, which tells two on one agent apart.
        options: See `Options`. `scope` defaults to the agent's name, and `conversation` to the thread's id.
    """

    def __init__(
        self,
        memory: Project | AsyncProject,
        *,
        subject: Subject | Resolver | None,
        source_id: str = "bethink",
        **options: Unpack[Options],
    ) -> None:
        self._lifecycle = Lifecycle(memory, subject, options)
        self._receipt, self._notes, self._handle = source_id, f"{source_id}_notes", f"{source_id}_run"
        keys = {
            self._receipt: NotRequired[Annotated[dict[str, str], OmitFromInput]],
            self._notes: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]],
            self._handle: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]],
        }
        self.state_schema = TypedDict("MemoryState", keys)  # type: ignore[misc]

    @property
    def name(self) -> str:
        return self._receipt

    def receipt(self, result: Mapping[str, Any]) -> Receipt:
        """The ids of the turn and of the captured run that a run with this result, or final state, left in memory."""
        return Receipt(**getattr(result, "value", result).get(self._receipt, {}))

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return {self._notes: invoked(state.get(self._notes, {}), state["messages"])}

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        run, request = blocking(self._prepare(request))
        return self._noted(run, handler(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        run, request = await self._prepare(request)
        return self._noted(run, await handler(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        if self._may_be_ours(request) and (result := blocking(self._use(request))):
            return result
        with tool_running():
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        if self._may_be_ours(request) and (result := await self._use(request)):
            return result
        with tool_running():
            return await handler(request)

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return blocking(self.aafter_agent(state, runtime))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        receipt: dict[str, str] = {}
        if not (isinstance(state.get(self._handle), _Handle) or resumes(state.get(self._notes, {}), state["messages"])):
            return {self._receipt: receipt}  # a guard ended the run before the model was called
        run = await self._run(state, runtime)
        result = {key: value for key, value in state.items() if key not in (self._notes, self._handle)}
        removals = await run.end(state, result | {self._receipt: receipt}, receipt)
        update = {self._receipt: receipt, self._notes: run.turn.state, self._handle: ""}
        return update | ({"messages": removals} if removals else {})

    async def _run(self, state: Any, runtime: object) -> Run:
        if isinstance(handle := state.get(self._handle), _Handle):
            return handle.run
        return await Run.begin(self._lifecycle, state.get(self._notes, {}), state["messages"], runtime)

    async def _prepare(self, request: ModelRequest[Any]) -> tuple[Run, ModelRequest[Any]]:
        """A turn begins here and not in `before_agent`, so it has the words that guards and redactors let through."""
        run = await self._run(request.state, request.runtime)
        return run, request if run.turn.is_idle else await run.prepare(request)

    def _noted(self, run: Run, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        handle = _Handle()
        handle.run = run
        update = {self._handle: handle, self._notes: run.replied(response.result), self._receipt: {}}
        return ExtendedModelResponse(response, Command(update=update))

    def _may_be_ours(self, request: ToolCallRequest) -> bool:
        return request.tool is None and request.tool_call["name"] in wanted(self._lifecycle.settings)

    async def _use(self, request: ToolCallRequest) -> ToolMessage | None:
        call, run = request.tool_call, await self._run(request.state, request.runtime)
        if tool := run.turn.tools.get(call["name"]):
            return ToolMessage(await use(tool, as_text(call["args"])), name=call["name"], tool_call_id=call["id"])
        return None
