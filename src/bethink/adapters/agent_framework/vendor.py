"""Conversations that the model's vendor holds, where every message that was ever sent stays.

A passage is sent into one only once. When memory has come to take twice its budget, a chain of responses is
begun anew from a copy of the conversation without it. A named conversation cannot be, and keeps what it got.
"""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import agent_framework as af

from bethink.recall.packing import render
from bethink.recall.results import Passage

CONTINUATION_OPTIONS = ("conversation_id", "previous_response_id", "conversation")

_STATE = "vendor"
_BOUND_TO_THEIR_CHAIN = ("text_reasoning", "function_approval_request", "function_approval_response")


class Conversation:
    """What the vendor holds at one model call: nothing, where history is local. Its record is in the session."""

    def __init__(self, state: dict[str, Any], options: Mapping[str, Any]) -> None:
        self._state = state
        tip = next(filter(None, map(options.get, CONTINUATION_OPTIONS)), None)
        known = state.get(_STATE, {})
        if tip is None or known.get("tip") != tip:
            known = {"messages": [], "whole": tip is None, "passages": [], "characters": 0}
        self.messages: list[af.Message] = known["messages"]
        """The conversation without memory, or its last exchange."""
        self._whole: bool = known["whole"]
        self._passages: list[str] = known["passages"]  # ids only: a session must not outlast an erasure with the text
        self._characters: int = known["characters"]

    def admit(self, passages: Sequence[Passage], budget: int) -> tuple[str, bool]:
        """The memory to send with this call, and whether the call must begin anew with `messages`."""
        held = set(self._passages)
        text = render(passage for passage in passages if _id(passage) not in held)
        anew = self._whole and self._characters + len(text) > 2 * budget
        if anew:
            held, self._characters, text = set(), 0, render(passages)
        self._passages = sorted(held.union(map(_id, passages)))
        self._characters += len(text)
        return text, anew

    def record(self, client: object, sent: Sequence[af.Message], response: af.ChatResponse[Any]) -> None:
        tip = response.conversation_id
        if tip is None:
            self._state.pop(_STATE, None)
            return
        chains = "previous_response_id" in getattr(client, "SERVICE_CONTINUATION_OPTION_NAMES", ())
        whole = self._whole and chains and not tip.startswith("conv_")
        messages = [*self.messages, *filter(None, map(_replayable, [*sent, *response.messages]))]
        self._state[_STATE] = {
            "tip": tip,
            "messages": messages if whole else messages[-2:],
            "whole": whole,
            "passages": self._passages,
            "characters": self._characters,
        }


def _id(passage: Passage) -> str:
    return f"{passage.turn_id}/{passage.ordinal}/{passage.start}"


def _replayable(message: af.Message) -> af.Message | None:
    contents = [copy.copy(content) for content in message.contents if content.type not in _BOUND_TO_THEIR_CHAIN]
    # The attribution tells the client that this is local history, to be sent without the vendor's item ids.
    marks = {"_attribution": {"source_id": "bethink"}}
    return af.Message(message.role, contents, additional_properties=marks) if contents else None
