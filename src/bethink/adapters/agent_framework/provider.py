"""The context provider."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Unpack

import agent_framework as af

from bethink.adapters.agent_framework import compacting
from bethink.adapters.agent_framework.injection import Injection
from bethink.adapters.agent_framework.messages import (
    answered_calls,
    is_rejection,
    memory_message,
    open_calls,
    said,
    translate,
)
from bethink.adapters.agent_framework.session_store import CONVERSATION
from bethink.adapters.lifecycle import RECENT, Claims, Lifecycle, Receipt
from bethink.adapters.options import Options, Resolver
from bethink.adapters.turn import Turn, tool_running
from bethink.aio import AsyncProject
from bethink.errors import SaveError
from bethink.memory import Project
from bethink.subjects import Subject

_LOOP = "_agent_loop_iteration"  # the option under which the runs of one AgentLoopMiddleware turn share a token
_CLAIMS = "bethink.claims"
_OPEN_LOOPS = 256  # a loop that fails is never heard of again


@af.function_middleware
async def _mark_tool_call(context: af.FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
    with tool_running():
        await call_next()


def _own_tools(agent: af.SupportsAgentRun) -> list[object]:
    return list(getattr(agent, "default_options", {}).get("tools") or ())


@dataclass(eq=False)
class _Served:
    """A turn, and the runs that an agent loop made of it."""

    turn: Turn
    injection: Injection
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
        self._lifecycle = Lifecycle(memory, subject, options)
        self._key = f"bethink {id(self)}"
        self._loops: dict[object, _Served] = {}

    def receipt(self, response: af.AgentResponse[Any]) -> Receipt:
        """The ids of the turn and of the captured run that this response left in memory."""
        return Receipt(**response.additional_properties.get(self.source_id, {}))

    async def before_run(
        self, *, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> None:
        loop = context.options.get(_LOOP)
        served = self._loops.get(loop) or await self._begin(agent, session, context, state)
        if loop is None:
            context.metadata[self._key] = served  # per run, where `state` is shared by all of a session's
        else:
            self._loops[loop] = served
            if len(self._loops) > _OPEN_LOOPS:
                del self._loops[next(iter(self._loops))]
        served.runs.append(context)
        if served.turn.is_idle:
            return
        served.turn.state = state
        if suggestion := await served.turn.suggestion():
            context.extend_instructions(self.source_id, suggestion)
        if isinstance(getattr(agent, "client", None), af.ChatMiddlewareLayer):
            context.extend_middleware(self.source_id, [served.injection, _mark_tool_call])
            return
        await self._serve_without_middleware(agent, context, served)

    async def _serve_without_middleware(
        self, agent: af.SupportsAgentRun, context: af.SessionContext, served: _Served
    ) -> None:
        turn = served.turn
        turn.leave({getattr(tool, "name", None) for tool in (*context.tools, *_own_tools(agent))})
        context.extend_tools(self.source_id, [tool for tool in served.injection.offered if tool.name in turn.tools])
        turn.compact_by(getattr(agent, "compaction_strategy", None))
        if turn.compactor:
            await compacting.compact_context(turn.compactor, context)
        if answered_calls(context.input_messages):
            return
        if recalled := await turn.recall(said(context.get_messages()[-RECENT:])):
            context.extend_messages(self, [memory_message(recalled.text)])

    async def after_run(
        self, *, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> None:
        served = context.metadata.pop(self._key, None) or self._ended_loop(context)
        if served is None:
            served = await self._begin(agent, session, context, state)
            served.runs.append(context)
        served.turn.state = state
        try:
            await self._end(served, context.response or af.AgentResponse())
            if (compactor := served.turn.compactor) and compactor.policy.trim:
                compacting.trim(compactor, agent, session)
        except SaveError:
            await self._let_earlier_providers_finish(agent, session, context, served.runs[0] is not context)
            raise

    async def _begin(
        self, agent: af.SupportsAgentRun, session: af.AgentSession, context: af.SessionContext, state: dict[str, Any]
    ) -> _Served:
        given = translate(context.input_messages)
        begun = await self._lifecycle.begin(given, agent, session, agent=agent.name, conversation=session.session_id)
        claims = context.metadata.setdefault(_CLAIMS, Claims())
        turn = Turn(begun, state, given, answered_calls(context.input_messages), claims)
        noted = session.state.get(CONVERSATION, [])
        if begun.place.has_person and begun.place.conversation not in (session.session_id, *noted):
            session.state[CONVERSATION] = [*noted, begun.place.conversation]
        return _Served(turn, Injection(turn))

    async def _end(self, served: _Served, response: af.AgentResponse[Any]) -> None:
        replies = [message for run in served.runs if run.response for message in run.response.messages]
        rejected = any(is_rejection(content) for message in replies for content in message.contents)
        await served.turn.end(
            translate(replies),
            response,
            response.additional_properties.setdefault(self.source_id, {}),
            waiting_on=open_calls(response),
            failed=rejected or served.injection.cut_short or response.finish_reason in ("length", "content_filter"),
        )

    def _ended_loop(self, context: af.SessionContext) -> _Served | None:
        """A loop ends on a new context, which shares only the input messages with that of its first run."""
        inputs = set(map(id, context.input_messages))
        for token, served in list(self._loops.items()):
            first = served.runs[0]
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
