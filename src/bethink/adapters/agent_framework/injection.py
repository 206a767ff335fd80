"""Putting memory in front of the question at each model call, and leaving no trace of it in history."""

from collections.abc import Awaitable, Callable
from typing import Any

import agent_framework as af

from bethink.adapters.agent_framework.messages import said, text_of
from bethink.adapters.agent_framework.vendor import CONTINUATION_OPTIONS, Conversation
from bethink.adapters.lifecycle import RECENT, Exchange
from bethink.recall.results import Recall


def memory_message(text: str) -> af.Message:
    return af.Message("user", [text], author_name="bethink", additional_properties={"bethink.untrusted": True})


class Injection(af.ChatMiddleware):
    """Serves one turn. Only here is it known what the model reads: after every provider, and at every call."""

    def __init__(self, exchange: Exchange, state: dict[str, Any], may_recall: bool) -> None:
        self.state = state
        self.tools: dict[str, af.FunctionTool] = {}
        self.cut_short = False
        """Whether a limit made the last call go without tools. The response itself does not say."""
        self._exchange = exchange
        self._recalled = None if may_recall else Recall()

    async def process(self, context: af.ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        options, given = context.options or {}, list(context.messages)
        self.tools |= {tool.name: tool for tool in options.get("tools") or () if isinstance(tool, af.FunctionTool)}
        self.cut_short = options.get("tool_choice") == "none"
        if not (self._exchange.values.get("subject") and self._exchange.lifecycle.settings.recall):
            await call_next()
            return

        held = Conversation(self.state, options)
        added = await self._add_memory(context, held)

        def tidy(response: af.ChatResponse[Any]) -> af.ChatResponse[Any]:
            # History that is saved at each call is taken from this list.
            context.messages = [message for message in context.messages if id(message) not in added]
            held.record(context.client, given, response)
            return response

        await call_next()
        if isinstance(context.result, af.ResponseStream):
            context.result = context.result.with_result_hook(tidy)
        elif context.result is not None:
            tidy(context.result)

    async def _add_memory(self, context: af.ChatContext, held: Conversation) -> dict[int, af.Message]:
        """Gives the messages that it added, by identity."""
        messages = list(context.messages)
        asked = (place for place in reversed(range(len(messages))) if messages[place].role == "user")
        question = next((place for place in asked if text_of(messages[place])), None)
        if question is None:  # only a tool's result goes out, which nothing may part from its call
            return {}
        if self._recalled is None:
            # Compaction runs after this, and may take out any but the newest messages.
            compacts = context.kwargs.get("compaction_strategy") or getattr(context.client, "compaction_strategy", None)
            earlier = [*held.messages, *messages[:question]][-2 if compacts else -RECENT :]
            seen = [message for message in earlier if not message.additional_properties.get(af.EXCLUDED_KEY)]
            self._recalled = await self._exchange.recall(said(seen))
        text, anew = held.admit(self._recalled.passages, self._exchange.lifecycle.settings.max_characters)
        if not text:
            return {}
        memory, replayed = memory_message(text), held.messages if anew else []
        context.messages = [*replayed, *messages[:question], memory, *messages[question:]]
        if anew:
            context.options = {
                name: value for name, value in (context.options or {}).items() if name not in CONTINUATION_OPTIONS
            }
            context.kwargs.pop("conversation_id", None)
        return {id(message): message for message in (*replayed, memory)}
