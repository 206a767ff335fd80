"""One run's part in a turn, as every adapter drives it.

What must outlast the run goes into `state`, which is JSON and holds nothing recalled. Each adapter keeps that
wherever its framework keeps the conversation.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from bethink.adapters import open_tasks, pauses
from bethink.adapters.compaction import Compaction
from bethink.adapters.compactor import Compactor
from bethink.adapters.lifecycle import RECENT, Claims, Exchange
from bethink.adapters.tools import Tools, forgotten_in
from bethink.adapters.transcripts import spoken, substantial
from bethink.recall.results import Recall
from bethink.turns.messages import Message

_FORGOTTEN = "forgotten"

in_tool = ContextVar("in_tool", default=False)
"""Whether a model, and not a person, wrote the input of any run that begins here."""


@contextmanager
def tool_running(is_running: bool = True) -> Iterator[None]:
    token = in_tool.set(is_running)
    try:
        yield
    finally:
        in_tool.reset(token)


class Found(NamedTuple):
    """What memory has for a turn. None is not yet asked."""

    suggestion: str | None = None
    recalled: Recall | None = None


class Turn:
    """Joins a run to the turn that it resumes or to the task that it carries on, and ends it.

    Args:
        begun: The turn that the run's input would begin.
        given: That input.
        answered: The ids of the calls for which it brings a result or a decision.
        claims: What other hooks on the same run have taken on.
    """

    def __init__(
        self,
        begun: Exchange,
        state: dict[str, Any],
        given: Sequence[Message] = (),
        answered: Collection[str] = (),
        claims: Claims | None = None,
    ) -> None:
        self.state, self.settings = state, begun.lifecycle.settings
        self._claims = Claims() if claims is None else claims
        begun.lifecycle.stand_down(begun, self._claims)
        self.is_idle = begun.is_idle
        begun.saving = not in_tool.get()
        begun.forgotten = list(state.get(_FORGOTTEN, ()))
        begun.forgotten_earlier = len(begun.forgotten)
        open_tasks.rejoin(state, begun)
        self.exchange = begun if self.is_idle else pauses.resume(state, begun, given, answered)
        self.is_resumed = self.exchange is not begun
        self._talked_past = pauses.unsaved(state) if begun.question and not self.is_resumed else []
        # Whoever approves a call may not be the person who asked, and must not be shown that person's memory.
        self._may_recall = not self.is_idle and pauses.same_person(self.exchange, begun)
        self.tools = Tools(self.exchange).offered(self._may_recall)
        self.found = Found(recalled=None if self._may_recall else Recall())
        self.compactor: Compactor | None = None
        self._follows_history = False
        self.compact_by(None)

    def compact_by(self, strategy: object) -> None:
        """The adapter's own option goes before a framework's strategy."""
        policy = self.settings.compaction or strategy
        if self.compactor is None and self._may_recall and isinstance(policy, Compaction):
            self.compactor = Compactor(policy, self.exchange, self.state)

    def follow(self, history: Sequence[Message]) -> None:
        """Learns from the conversation before this turn what a state that was lost, or never kept, would have said."""
        exchange = self.exchange
        if not (self._follows_history or self.is_resumed):
            open_tasks.rejoin(self.state, exchange, history)
            if "forget" in self.tools:
                exchange.forgotten[:0] = earlier = [
                    one for one in forgotten_in(history) if one not in exchange.forgotten
                ]
                exchange.forgotten_earlier += len(earlier)
        exchange.seen = exchange.seen or spoken(history[-RECENT:])
        self._follows_history = True

    def leave(self, taken: Collection[object]) -> None:
        """Gives up each tool whose name the run already has."""
        self.tools = {name: tool for name, tool in self.tools.items() if name not in taken}

    async def suggestion(self) -> str:
        if self.found.suggestion is None:
            self.found = self.found._replace(suggestion=await self.exchange.suggest())
        return self.found.suggestion or ""

    async def recall(self, seen: Sequence[Message]) -> Recall:
        """Asks once, however many model calls the run makes."""
        if self.found.recalled is None:
            found = await self.exchange.recall([*(self.compactor.shown if self.compactor else ()), *seen])
            self.found = self.found._replace(recalled=found)
        return self.found.recalled or Recall()

    def define(self, tools: Iterable[Mapping[str, Any]]) -> None:
        """Notes the application's tools, in either of OpenAI's formats. No other call is a step of a procedure."""
        functions = (tool.get("function", tool) for tool in (*(self.exchange.tools or ()), *tools))
        named = {
            function["name"]: function for function in functions if isinstance(function, Mapping) and "name" in function
        }
        self.exchange.tools = [dict(function) for name, function in named.items() if name not in self.tools]

    def pause(self, calls: Sequence[str]) -> None:
        """Notes the turn in the state, for the run that answers one of these calls."""
        pauses.pause(self.state, self.exchange, calls)

    async def end(
        self,
        replies: Sequence[Message],
        response: object,
        receipt: dict[str, str],
        *,
        waiting_on: Sequence[str] = (),
        failed: bool = False,
        output: str = "",
    ) -> None:
        """Pauses the turn if it is `waiting_on` calls, and else saves and captures it, filling in the `receipt`.

        `output` is the answer of a run that ended in a tool's result or in structured data.

        Raises:
            SaveError: It carries `response`.
        """
        if self.is_idle:
            return
        exchange = self.exchange
        exchange.transcript += substantial(replies)
        exchange.failed |= failed
        if "forget" in self.tools:  # another process may have run the call
            asked = forgotten_in(exchange.transcript)
            exchange.forgotten += [one for one in asked if one not in exchange.forgotten[exchange.forgotten_earlier :]]
            exchange.capturing &= not asked
        if exchange.forgotten:
            self.state[_FORGOTTEN] = exchange.forgotten
        await pauses.release(self.state, exchange, self._talked_past)
        if waiting_on:
            self.pause(waiting_on)
            return
        if output and exchange.transcript and exchange.transcript[-1].role == "tool":
            exchange.transcript.append(Message("assistant", output))
        open_tasks.keep(self.state, exchange, with_words=not self._follows_history)
        exchange.receipt = receipt
        await exchange.finish(response)
