"""The context provider."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Unpack

import agent_framework as af

from bethink import telemetry
from bethink.adapters import open_tasks, pauses
from bethink.adapters.agent_framework import compacting
from bethink.adapters.agent_framework.injection import Injection
from bethink.adapters.agent_framework.messages import (
    answered_calls,
    definitions,
    is_rejection,
    memory_message,
    open_calls,
    said,
    translate,
)
from bethink.adapters.agent_framework.session_store import CONVERSATION
from bethink.adapters.lifecycle import RECENT, Exchange, Lifecycle, Receipt
from bethink.adapters.options import Options, Resolver, Settings
from bethink.adapters.tools import Tools
from bethink.aio import AsyncProject
from bethink.errors import SaveError
from bethink.memory import Project
from bethink.subjects import Subject

_LOOP = "_agent_loop_iteration"  # the option under which the runs of one AgentLoopMiddleware turn share a token
_CLAIMS = "bethink.claims"
_FORGOTTEN = "forgotten"
_OPEN_LOOPS = 256  # a loop that fails is never heard of again
_in_tool = ContextVar("in_tool", default=False)


@af.function_middleware
async def _mark_tool_call(context: af.FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
    token = _in_tool.set(True)
    try:
        await call_next()
    finally:
        _in_tool.reset(token)


def _own_tools(agent: af.SupportsAgentRun) -> list[object]:
    return list(getattr(agent, "default_options", {}).get("tools") or ())


@dataclass(eq=False)
class _Turn:
    exchange: Exchange
    injection: Injection
    suggestion: str
    left_waiting: list[str]
    """The paused turns that this one talked past."""
    runs: list[af.SessionContext] = field(default_factory=list)


class MemoryProvider(af.ContextProvider):
    """Gives an agent both memories. One instance serves all people and sessions at once.

    Before a run it adds what is remembered of the person, as one untrusted user message, and the best procedure,
    as instructions. After a run it saves the turn and captures the procedure. A failure to recall or to capture
    goes to `on_error`. A failure to save raises `SaveError`.

    Args:
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose memory this is: a person's id, `SHARED`, a callable that takes the agent and the session
            and gives one of those, or None to keep procedures only.
        source_id: Tells two providers on one agent apart.
        options: See `Options`. `scope` defaults to the agent's name, and `conversation` to the session's id.
    """

    after_run_once_per_turn = True

    def __init__(
        self,
        memory: Project | AsyncProject,
        *,
        subject: Subject | Resolver | None,
        source_id: str = "bethink",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(source_id)
        defaults: dict[str, Any] = {
            "scope": lambda agent, _: agent.name,
            "conversation": lambda _, session: session.session_id,
        }
        self._lifecycle = Lifecycle(memory, Settings(subject=subject, **{**defaults, **options}))
        self._scope_is_name = "scope" not in options
        self._key = f"bethink {id(self)}"
        self._warned = False
        self._loops: dict[object, _Turn] = {}

    def receipt(self, response: af.AgentResponse[Any]) -> Receipt:
        """The ids of the turn and of the captured run that this response left in memory."""
        return Receipt(**response.additional_properties.get(self.source_id, {}))

    async def before_run(
        self, *, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> None:
        loop = context.options.get(_LOOP)
        turn = self._loops.get(loop) or await self._begin(agent, session, context, state)
        if loop is None:
            context.metadata[self._key] = turn  # per run, where `state` is shared by all of a session's
        else:
            self._loops[loop] = turn
            if len(self._loops) > _OPEN_LOOPS:
                del self._loops[next(iter(self._loops))]
        turn.runs.append(context)
        if turn.exchange.is_idle:
            return
        turn.injection.state = state
        if turn.suggestion:
            context.extend_instructions(self.source_id, turn.suggestion)
        if isinstance(getattr(agent, "client", None), af.ChatMiddlewareLayer):
            context.extend_middleware(self.source_id, [turn.injection, _mark_tool_call])
            return
        await self._serve_without_middleware(agent, context, turn)

    async def _serve_without_middleware(
        self, agent: af.SupportsAgentRun, context: af.SessionContext, turn: _Turn
    ) -> None:
        taken = {getattr(tool, "name", None) for tool in (*context.tools, *_own_tools(agent))}
        context.extend_tools(self.source_id, [tool for tool in turn.injection.offered if tool.name not in taken])
        turn.injection.compact_by(getattr(agent, "compaction_strategy", None))
        if compactor := turn.injection.compactor:
            await compacting.compact_context(compactor, context)
        if not answered_calls(context.input_messages):
            seen = [*(compactor.shown if compactor else ()), *said(context.get_messages()[-RECENT:])]
            if recalled := await turn.exchange.recall(seen):
                context.extend_messages(self, [memory_message(recalled.text)])

    async def after_run(
        self, *, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> None:
        turn = context.metadata.pop(self._key, None) or self._ended_loop(context)
        if turn is None:
            turn = await self._begin(agent, session, context, state)
            turn.runs.append(context)
        try:
            await self._end(turn, context, state)
            if (compactor := turn.injection.compactor) and compactor.policy.trim:
                compacting.trim(compactor, agent, session)
        except SaveError:
            await self._let_earlier_providers_finish(agent, session, context, turn.runs[0] is not context)
            raise

    async def _begin(
        self, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> _Turn:
        nameless = self._scope_is_name and not agent.name
        if nameless and not self._warned:
            self._warned = True
            telemetry.log.warning("an agent without a name keeps no procedures: name it, or pass scope=")
        given = translate(context.input_messages)
        current = await self._lifecycle.begin(given, agent, session, skip=["scope"] if nameless else [])
        self._lifecycle.stand_down(current, context.metadata.setdefault(_CLAIMS, set()))
        if current.is_idle:
            return _Turn(current, Injection(current, {}, False, []), "", [])
        if current.place.conversation not in (None, session.session_id):
            session.state[CONVERSATION] = [current.place.conversation]
        current.saving = not _in_tool.get()  # an agent that is another's tool is spoken to by a model
        current.forgotten = list(state.get(_FORGOTTEN, ()))
        current.forgotten_earlier = len(current.forgotten)
        open_tasks.rejoin(state, current)
        exchange = pauses.resume(state, current, given, answered_calls(context.input_messages))
        left_waiting = pauses.unsaved(state) if exchange is current and current.question else []
        # Whoever approves a call may not be the person who asked, and must not be shown that person's memory.
        same_person = pauses.same_person(exchange, current)
        offered = [af.tool(tool) for tool in Tools(exchange).offered(same_person)]
        return _Turn(exchange, Injection(exchange, state, same_person, offered), await exchange.suggest(), left_waiting)

    async def _end(self, turn: _Turn, context: af.SessionContext, state: dict[str, Any]) -> None:
        if turn.exchange.is_idle:
            return
        response = context.response or af.AgentResponse()
        replies = [message for run in turn.runs if run.response for message in run.response.messages]
        turn.exchange.transcript += translate(replies)
        if turn.injection.tools:
            turn.exchange.tools = definitions(
                tool for tool in turn.injection.tools.values() if tool not in turn.injection.offered
            )
        if turn.exchange.forgotten:
            state[_FORGOTTEN] = turn.exchange.forgotten
        await pauses.release(state, turn.exchange, turn.left_waiting)
        rejected = any(is_rejection(content) for message in replies for content in message.contents)
        turn.exchange.failed |= (
            rejected or turn.injection.cut_short or response.finish_reason in ("length", "content_filter")
        )
        if waiting_on := open_calls(response):
            pauses.pause(state, turn.exchange, waiting_on)
            return
        open_tasks.keep(state, turn.exchange)
        turn.exchange.receipt = response.additional_properties.setdefault(self.source_id, {})
        await turn.exchange.finish(response)

    def _ended_loop(self, context: af.SessionContext) -> _Turn | None:
        """A loop ends on a new context, which shares only the input messages with that of its first run."""
        inputs = set(map(id, context.input_messages))
        for token, turn in list(self._loops.items()):
            first = turn.runs[0]
            if context.session_id in (None, first.session_id) and inputs.intersection(map(id, first.input_messages)):
                return self._loops.pop(token)
        return None

    async def _let_earlier_providers_finish(
        self, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, ran_in_loop: bool
    ) -> None:
        """An error here makes the framework skip the providers listed before this one, and history is one."""
        providers = list(getattr(agent, "context_providers", [self]))
        saved_per_call = getattr(agent, "require_per_service_call_history_persistence", False)
        for provider in reversed(providers[: providers.index(self)]):
            done = saved_per_call and isinstance(provider, af.HistoryProvider)
            if not done and (provider.after_run_once_per_turn or not ran_in_loop):
                state = session.state.setdefault(provider.source_id, {})
                await provider.after_run(agent=agent, session=session, context=context, state=state)
