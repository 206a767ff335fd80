"""Putting memory in front of the question at each model call, and leaving no trace of it in history."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import agent_framework as af

from bethink.adapters.agent_framework import compacting
from bethink.adapters.agent_framework.messages import definitions, memory_message, outlines, said, text_of
from bethink.adapters.agent_framework.vendor import CONTINUATION_OPTIONS, Conversation, is_vendor_held
from bethink.adapters.compactor import Compactor
from bethink.adapters.lifecycle import RECENT
from bethink.adapters.turn import Turn
from bethink.recall.results import Recall


class Injection(af.ChatMiddleware):
    """Serves one turn. Only here is it known what the model reads: after every provider, and at every call."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.offered = [af.tool(tool) for tool in turn.tools.values()]
        self.cut_short = False
        """Whether a limit made the last call go without tools. The response itself does not say."""

    @property
    def compactor(self) -> Compactor | None:
        return self.turn.compactor

    async def process(self, context: af.ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        self._offer_tools(context)
        settings, options, given = self.turn.settings, context.options or {}, context.messages
        self.cut_short = options.get("tool_choice") == "none"
        strategy = compacting.strategy_of(context.client, context.kwargs)
        self.turn.compact_by(strategy)
        tracked = (settings.recall or self.compactor) and "subject" in settings.per_run
        tracked = tracked and is_vendor_held(context.client, options)
        held = Conversation.at(self.turn.state, options)
        compacted = (held.tip is None or _question(given) is not None) and await self._compacts(held, given)
        recalled = await self._recall(held, given, RECENT if strategy is None or self.compactor else 2)
        text = held.lacking(recalled)
        if held.tip is None or compacted or (recalled and await self._outgrown(held, given, text)):
            kept = self._from_the_start(context, held, trimming=bool(tracked))
            sent = compacting.with_context(self.compactor, kept) if self.compactor else kept
            held, text = Conversation(), recalled.text
        else:
            kept = sent = list(given)
        at, theirs = _question(sent) or 0, set(map(id, given))
        context.messages = [*sent[:at], *[memory_message(text)] * bool(text), *sent[at:]]
        added = {id(message): message for message in context.messages if id(message) not in theirs}
        if tracked:
            held = held.sending(self.turn.state, kept, recalled, text)

        def tidy(response: af.ChatResponse[Any]) -> af.ChatResponse[Any]:
            # History that is saved at each call is taken from this list.
            context.messages = [message for message in context.messages if id(message) not in added]
            if tracked:
                held.record(self.turn.state, context.client, response)
            return response

        await call_next()
        if isinstance(context.result, af.ResponseStream):
            context.result = context.result.with_result_hook(tidy)
        elif context.result is not None:
            tidy(context.result)

    def _offer_tools(self, context: af.ChatContext) -> None:
        """Only here is the whole list known, so only here can a name that is taken be left to its owner."""
        options: Any = context.options or {}
        present = options.get("tools") or []
        self.turn.leave({getattr(tool, "name", None) for tool in present if tool not in self.offered})
        self.turn.define(definitions(present))
        if missing := [tool for tool in self.offered if tool.name in self.turn.tools and tool not in present]:
            options["tools"] = [*present, *missing]
            options.setdefault("tool_choice", "auto")

    async def _compacts(self, held: Conversation, given: Sequence[af.Message], anew: bool = False) -> bool:
        """A conversation that is sent from its start needs what was trimmed from it, however short it is."""
        if self.compactor is None or not held.whole or (held.tip and self.compactor.context is not None):
            return False
        needed = (anew or held.tip is None) and self.compactor.was_trimmed
        return await self.compactor.prepare(outlines([*held.messages, *given]), needed)

    async def _outgrown(self, held: Conversation, given: Sequence[af.Message], text: str) -> bool:
        """Whether memory has come to take too much of the vendor's chain, and that can be begun anew."""
        if not held.overflows(text, self.turn.settings.reading["max_characters"]):
            return False
        return not (self.compactor and self.compactor.was_trimmed) or await self._compacts(held, given, anew=True)

    def _from_the_start(self, context: af.ChatContext, held: Conversation, trimming: bool) -> list[af.Message]:
        """Leaves the vendor's chain, if there is one, and gives the whole conversation less what was compacted."""
        if held.tip:
            context.options = {
                name: value for name, value in (context.options or {}).items() if name not in CONTINUATION_OPTIONS
            }
            context.kwargs.pop("conversation_id", None)
        kept = self._kept(whole := [*held.messages, *context.messages])
        if trimming and self.compactor and len(kept) < len(whole):
            self.compactor.note_trimmed()
        return kept

    def _kept(self, messages: Sequence[af.Message]) -> list[af.Message]:
        return compacting.without_older(self.compactor, messages) if self.compactor else list(messages)

    async def _recall(self, held: Conversation, given: Sequence[af.Message], most: int) -> Recall:
        """`most` earlier messages count as seen: another strategy runs after this, and may take out the rest."""
        if (question := _question(given)) is None:  # only a result goes out, and nothing may part it from its call
            return Recall()
        earlier = self._kept([*held.messages, *given])[: question - len(given)][-most:]
        return await self.turn.recall(
            said(one for one in earlier if not one.additional_properties.get(af.EXCLUDED_KEY))
        )


def _question(messages: Sequence[af.Message]) -> int | None:
    asked = (at for at in reversed(range(len(messages))) if messages[at].role == "user" and text_of(messages[at]))
    return next(asked, None)
