"""Conversations that the model's vendor holds, where every message that was ever sent stays.

A fact or passage is sent into one only once. When memory has come to take twice its budget, a chain of responses
is begun anew from a copy of the conversation without it. A named conversation cannot be, and keeps what it got.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import agent_framework as af

from bethink.adapters.sent import Sent
from bethink.recall.results import Recall

CONTINUATION_OPTIONS = ("conversation_id", "previous_response_id", "conversation")

_HELD, _UNDER_WAY = "vendor", "vendor_call"
_BOUND_TO_THEIR_CHAIN = ("text_reasoning", "function_approval_request", "function_approval_response")


@dataclass(frozen=True)
class Conversation(Sent):
    """What the vendor holds at one model call, which is nothing where history is local."""

    tip: str | None = None
    messages: Sequence[af.Message] = ()
    """The conversation without memory if it is `whole`, and else its last exchange."""
    whole: bool = True

    @classmethod
    def at(cls, state: Mapping[str, Any], options: Mapping[str, Any]) -> "Conversation":
        tip = next(filter(None, map(options.get, CONTINUATION_OPTIONS)), None)
        if tip is None:
            return cls()
        if state.get(_HELD, {}).get("tip") == tip:
            return cls(**state[_HELD])
        # A stream that was left unread moved the conversation on, to a tip that was never recorded.
        return cls(**state[_UNDER_WAY]) if _UNDER_WAY in state else cls(tip, whole=False)

    def overflows(self, text: str, budget: int) -> bool:
        return self.whole and self.characters + len(text) > 2 * budget

    def sending(
        self, state: dict[str, Any], given: Sequence[af.Message], recalled: Recall, text: str
    ) -> "Conversation":
        """The conversation once a call has gone out, noted in the state in case its end is never seen."""
        after = self._with(given).adding(recalled, text)
        state[_UNDER_WAY] = vars(after)
        return after

    def record(self, state: dict[str, Any], client: object, response: af.ChatResponse[Any]) -> None:
        state.pop(_UNDER_WAY, None)
        state.pop(_HELD, None)
        if tip := response.conversation_id:
            chains = "previous_response_id" in getattr(client, "SERVICE_CONTINUATION_OPTION_NAMES", ())
            whole = self.whole and chains and not tip.startswith("conv_")
            state[_HELD] = vars(replace(self, tip=tip, whole=whole)._with(response.messages))

    def _with(self, more: Sequence[af.Message]) -> "Conversation":
        messages = [*self.messages, *filter(None, map(_replayable, more))]
        return replace(self, messages=messages if self.whole else messages[-2:])


def is_vendor_held(client: object, options: Mapping[str, Any]) -> bool:
    stores = getattr(client, "STORES_BY_DEFAULT", False) if options.get("store") is None else options["store"]
    return bool(stores) or any(map(options.get, CONTINUATION_OPTIONS))


def _replayable(message: af.Message) -> af.Message | None:
    contents = [copy.copy(content) for content in message.contents if content.type not in _BOUND_TO_THEIR_CHAIN]
    # The attribution tells the client that this is local history, to be sent without the vendor's item ids.
    marks = {"_attribution": {"source_id": "bethink"}}
    return af.Message(message.role, contents, additional_properties=marks) if contents else None
