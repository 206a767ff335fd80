"""One request of a plain client. The caller owns the tool loop, so a reply that calls a tool pauses the turn."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from types import MappingProxyType
from typing import Any

from bethink.adapters import chains
from bethink.adapters.chains import Chain
from bethink.adapters.lifecycle import Exchange, Lifecycle
from bethink.adapters.openai.formats import Format, Reply
from bethink.adapters.openai_items import listed, plain, translate, user_item
from bethink.adapters.prompts import Prompt, is_outgrown
from bethink.adapters.shelf import Shelf
from bethink.adapters.tools import definition, use
from bethink.adapters.transcripts import substantial, unanswered
from bethink.adapters.turn import Found, Turn
from bethink.errors import NotFoundError
from bethink.turns.messages import Message

_found: Shelf[Found] = Shelf(60)  # spares a quick tool loop a recall for each request, and soon heeds an erasure


@dataclass(frozen=True)
class Outcome:
    """What the caller can ask of a response."""

    receipt: dict[str, str] = field(default_factory=dict)
    results: list[dict[str, Any]] = field(default_factory=list)


class Call:
    _turn: Turn
    _chain: Chain
    _begun: Exchange

    def __init__(self, lifecycle: Lifecycle, format: Format, request: dict[str, Any]) -> None:
        self.format, self.outcome = format, Outcome()
        self._lifecycle, self._request = lifecycle, dict(request)
        self._items = listed(request.get(format.history))
        self._read = translate(self._items)
        if self._items and not isinstance(request[format.history], str):
            self._request[format.history] = self._items  # it may have been a generator
        named = request.get("conversation") or None
        self._conversation = named if isinstance(named, str | None) else plain(named).get("id")
        self._tip = self._conversation or request.get("previous_response_id") or None
        self._is_kept = format.history == "input" and bool(self._tip or request.get("store") is not False)

    async def prepare(self) -> dict[str, Any]:
        """The request, with memory."""
        request, given = self._request, substantial(self._read)
        begun = await self._lifecycle.begin(given, MappingProxyType(request), conversation=self._conversation)
        self._begun = begun
        self._chain = Chain.at(self._key(self._tip)) if self._tip else Chain(Chain.at(self._loop(given)).state)
        self._turn = turn = Turn(begun, self._chain.state, given, _answered(given))
        if turn.is_resumed and turn.found == Found():
            turn.found = _found.get(turn.exchange.key) or turn.found
        elif self._tip and not (turn.is_resumed or turn.exchange.opening) and _answered(given):
            lost = "This process did not see the turn begin, so it saves only the answer."
            await self._lifecycle.report("resume", NotFoundError(lost))
        is_fresh = turn.found.suggestion is None

        theirs = list(request.get("tools") or ())
        known = [plain(tool.get("function", tool)) for tool in map(plain, [*theirs, *(request.get("functions") or ())])]
        turn.leave({tool.get("name") for tool in known})
        turn.define(known)
        if tools := [*theirs, *(self.format.tool(definition(name)) for name in turn.tools)]:
            request["tools"] = tools
        if (items := await self._with_memory()) != self._items:
            request[self.format.history] = items
        if suggestion := await turn.suggestion():
            request |= self.format.instructed(request, suggestion)
        if is_fresh and request.get("tools"):
            _found.put(turn.exchange.key, turn.found, self._lifecycle.settings.reading["max_characters"])
        return request

    async def end(self, reply: Reply, response: object) -> None:
        """Raises `SaveError`."""
        turn, replies = self._turn, substantial(translate(reply.items))
        for call in (call for message in replies for call in message.tool_calls if call.name in turn.tools):
            self.outcome.results.append(self.format.result(call.id, await use(turn.tools[call.name], call.arguments)))
        waiting_on = unanswered(replies)
        try:
            await turn.end(replies, response, self.outcome.receipt, waiting_on=waiting_on, failed=reply.failed)
        finally:
            if self._is_kept:
                self._chain.adding([*self._items, *reply.items]).keep(self._key(self._conversation or reply.id))
            if not waiting_on:
                _found.drop(turn.exchange.key)
            if not self._tip:
                chains.forget(self._loop(self._read))
                if turn.state:
                    Chain(turn.state).keep(self._loop([*self._read, *replies]))

    async def _with_memory(self) -> list[Any]:
        prompt, chain = Prompt(self._turn, user_item), self._chain
        if self._tip:
            may_restart = chain.is_whole and not (self._conversation or self._turn.is_resumed) and self._begun.question
            if not (may_restart and is_outgrown(self._lifecycle.settings, chain.state, [*chain.read, *self._read])):
                return await prompt.continued(self._items, self._read, chain.read)
            del self._request["previous_response_id"]
        return await prompt.whole([*chain.items, *self._items], [*chain.read, *self._read], kept=self._is_kept)

    def _key(self, id: Hashable) -> Hashable:
        return self._lifecycle.memory.location, id

    def _loop(self, history: Sequence[Message]) -> Hashable:
        """A history that the caller keeps is known by its last reply. Call ids alone repeat, on some servers."""
        place, history = self._begun.place, substantial(history)
        last = max((at for at, message in enumerate(history) if message.role == "assistant"), default=-1)
        marks = tuple(
            (one.content, *(call.id for call in one.tool_calls)) for one in history[: last + 1] if one.role != "tool"
        )
        return self._key((place.project, place.subject, place.scope, place.conversation, hash(marks)))


def _answered(given: Sequence[Message]) -> list[str]:
    """The calls whose results end the request. A person who speaks after those has talked past the turn."""
    return [message.tool_call_id or "" for message in takewhile(lambda one: one.role == "tool", reversed(given))]
