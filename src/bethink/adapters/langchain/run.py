"""One run of a LangChain agent, from its first model call, or from where it resumes, to its end."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.config import get_config

from bethink.adapters.langchain.messages import (
    after,
    definitions,
    instructed,
    is_made_up,
    is_setback,
    memory_message,
    translate,
    unchained,
)
from bethink.adapters.lifecycle import Claims, Lifecycle
from bethink.adapters.prompts import Prompt, is_outgrown
from bethink.adapters.tools import definition
from bethink.adapters.transcripts import as_text
from bethink.adapters.turn import Turn

_LAST = "last"  # the id of the newest message that was there when a turn began, or ended
_GIVEN, _EARLIER = "given", "earlier"  # the same, when the agent was last invoked and the time before
_CALLING = "calling"  # whether the model's latest reply called a tool


class Run:
    """Any step may be interrupted, so the state always holds the turn as paused. Its replies stay in the thread."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._prompt = Prompt(turn, memory_message)
        self._replies: dict[str | None, AnyMessage] = {}

    @classmethod
    async def begin(
        cls, lifecycle: Lifecycle, noted: dict[str, Any], thread: Sequence[AnyMessage], runtime: Any
    ) -> Self:
        state, info = deepcopy(noted), runtime.execution_info
        resumed = resumes(state, thread)
        new = () if resumed else after(state.get(_EARLIER), after(state.get(_LAST), thread))
        given = [translate(message) for message in new if not is_made_up(message)]
        name = get_config().get("metadata", {}).get("lc_agent_name")
        begun = await lifecycle.begin(given, runtime, agent=name, conversation=info.thread_id)
        turn = Turn(begun, state, answered=[state[_LAST]] if resumed else (), claims=Claims.of(info.task_id))
        if turn.is_resumed:
            turn.follow([translate(message) for message in thread if not is_made_up(message)])
        else:
            state[_LAST] = thread[-1].id if thread else ""
        return cls(turn)

    async def prepare(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        self._collect(request.state["messages"])
        theirs = definitions(request.tools)
        self.turn.leave({tool.get("name") for tool in theirs})
        self.turn.define(theirs)
        ours = [{"type": "function", "function": definition(name)} for name in self.turn.tools]
        request = request.override(messages=await self._messages(request), tools=[*request.tools, *ours])
        if suggestion := await self.turn.suggestion():
            request = request.override(system_message=instructed(request.system_message, suggestion))
        return request

    def replied(self, result: Sequence[BaseMessage]) -> dict[str, Any]:
        """The state to checkpoint."""
        if not self.turn.is_idle:
            self.turn.state[_CALLING] = any(isinstance(one, AIMessage) and one.tool_calls for one in result)
            self.turn.pause([self.turn.state[_LAST]])
        return deepcopy(self.turn.state)

    async def end(self, state: Mapping[str, Any], response: object, receipt: dict[str, str]) -> list[RemoveMessage]:
        """Saves the turn, and gives what to remove from the thread."""
        thread = state["messages"]
        self._collect(thread)
        replies = list(self._replies.values())
        # A middleware that stops the agent at a limit writes a reply of its own.
        stopped = self.turn.state.pop(_CALLING, False) and bool(replies) and _is_answer(replies[-1])
        direct = replies[-1].text if replies and isinstance(replies[-1], ToolMessage) else ""
        await self.turn.end(
            [translate(message) for message in (replies[:-1] if stopped else replies)],
            response,
            receipt,
            failed=stopped or any(map(is_setback, replies)),
            output="" if stopped else as_text(state.get("structured_response") or str(direct)),
        )
        self.turn.state[_LAST] = thread[-1].id
        trimmed = await self._prompt.trimmed(list(map(translate, thread))) if self.turn.compactor else ()
        return [RemoveMessage(thread[place].id) for place in trimmed]

    async def _messages(self, request: ModelRequest[Any]) -> list[AnyMessage]:
        items, read = request.messages, list(map(translate, request.messages))
        if not getattr(request.model, "use_previous_response_id", False):
            return await self._prompt.whole(items, read)
        goes_on = any(isinstance(item, AIMessage) for item in items)
        if self._replies or (goes_on and not is_outgrown(self.turn.settings, self.turn.state, read)):
            return await self._prompt.continued(items, read)
        return await self._prompt.whole(list(map(unchained, items)), read, kept=True)

    def _collect(self, thread: Sequence[AnyMessage]) -> None:
        """At every step, since a middleware may replace a reply, or sum it up and remove it."""
        new = after(self.turn.state[_LAST], thread)
        self._replies |= {message.id: message for message in new if isinstance(message, AIMessage | ToolMessage)}


def invoked(noted: Mapping[str, Any], thread: Sequence[AnyMessage]) -> dict[str, Any]:
    """A run that fails at its first model call leaves its words in the thread. They may be another person's."""
    newest = thread[-1].id if thread else ""
    return {**noted} if newest == noted.get(_GIVEN) else {**noted, _EARLIER: noted.get(_GIVEN), _GIVEN: newest}


def resumes(noted: Mapping[str, Any], thread: Sequence[AnyMessage]) -> bool:
    """Whether a turn is under way, and the person has not spoken since it began."""
    new = after(noted.get(_LAST), thread)
    return _CALLING in noted and not any(isinstance(one, HumanMessage) and not is_made_up(one) for one in new)


def _is_answer(message: AnyMessage) -> bool:
    return isinstance(message, AIMessage) and not message.tool_calls
