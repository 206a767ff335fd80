"""Putting memory in front of the question at each model call, and leaving no trace of it in history."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import agent_framework as af

from bethink.adapters.agent_framework.messages import said, text_of
from bethink.adapters.agent_framework.vendor import CONTINUATION_OPTIONS, Conversation, is_vendor_held
from bethink.adapters.lifecycle import RECENT, Exchange
from bethink.recall.packing import Item


def memory_message(text: str) -> af.Message:
    return af.Message("user", [text], author_name="bethink", additional_properties={"bethink.untrusted": True})


class Injection(af.ChatMiddleware):
    """Serves one turn. Only here is it known what the model reads: after every provider, and at every call."""

    def __init__(
        self, exchange: Exchange, state: dict[str, Any], may_recall: bool, offered: Sequence[af.FunctionTool]
    ) -> None:
        self.state = state
        self.offered = offered
        self.tools: dict[str, af.FunctionTool] = {}
        self.cut_short = False
        """Whether a limit made the last call go without tools. The response itself does not say."""
        self._exchange = exchange
        self._recalled: list[Item] | None = None if may_recall else []

    async def process(self, context: af.ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        self._offer_tools(context)
        settings, options, given = self._exchange.lifecycle.settings, context.options or {}, list(context.messages)
        self.cut_short = options.get("tool_choice") == "none"
        tracked = settings.recall and "subject" in settings.per_run and is_vendor_held(context.client, options)

        held = Conversation.at(self.state, options)
        asked = (
            place for place in reversed(range(len(given))) if given[place].role == "user" and text_of(given[place])
        )
        question = next(asked, None)  # None if only a tool's result goes out, which nothing may part from its call
        items = [] if question is None else await self._recall(context, [*held.messages, *given[:question]])
        text, replayed = held.lacking(items), []
        if held.overflows(text, settings.reading["max_characters"]):
            held = held.anew()
            text, replayed = held.lacking(items), list(held.messages)
            context.options = {name: value for name, value in options.items() if name not in CONTINUATION_OPTIONS}
            context.kwargs.pop("conversation_id", None)
        memory = [memory_message(text)] if text else []
        context.messages = [*replayed, *given[: question or 0], *memory, *given[question or 0 :]]
        added = {id(message): message for message in (*replayed, *memory)}
        if tracked:
            held = held.sending(self.state, given, items, text)

        def tidy(response: af.ChatResponse[Any]) -> af.ChatResponse[Any]:
            # History that is saved at each call is taken from this list.
            context.messages = [message for message in context.messages if id(message) not in added]
            if tracked:
                held.record(self.state, context.client, response)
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
        self.tools |= {tool.name: tool for tool in present if isinstance(tool, af.FunctionTool)}
        if missing := [
            tool for tool in self.offered if tool.name not in {getattr(other, "name", None) for other in present}
        ]:
            self.tools |= {tool.name: tool for tool in missing}
            options["tools"] = [*present, *missing]
            options.setdefault("tool_choice", "auto")

    async def _recall(self, context: af.ChatContext, earlier: Sequence[af.Message]) -> list[Item]:
        if self._recalled is None:
            # Compaction runs after this, and may take out any but the newest messages.
            compacts = context.kwargs.get("compaction_strategy") or getattr(context.client, "compaction_strategy", None)
            kept = earlier[-2 if compacts else -RECENT :]
            seen = [message for message in kept if not message.additional_properties.get(af.EXCLUDED_KEY)]
            found = await self._exchange.recall(said(seen))
            self._recalled = [*found.reports, *found.facts, *found.passages]
        return self._recalled
