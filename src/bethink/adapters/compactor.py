"""Putting a conversation's context in the place of its older turns, in any framework."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bethink import telemetry
from bethink.adapters.compaction import Compaction, HeldTurn, Outline, turns_of
from bethink.adapters.lifecycle import Exchange
from bethink.history.context import Context
from bethink.turns.messages import Message

_STATE = "trimmed"


class Compactor:
    """Serves one turn, and asks memory at most once. It drops only turns that memory is known to have."""

    def __init__(self, policy: Compaction, exchange: Exchange, state: dict[str, Any]) -> None:
        self.policy = policy
        self.context: Context | None = None
        self._exchange, self._state = exchange, state
        place = exchange.place.project, exchange.place.subject, exchange.place.conversation
        self._place = hashlib.sha256(repr(place).encode()).hexdigest()[:12]
        self._dropped: Counter[str] = Counter()
        self._asked = False

    @property
    def was_trimmed(self) -> bool:
        """Whether the history lacks turns that only memory has."""
        return bool(self._state.get(_STATE) == self._place)

    @property
    def shown(self) -> list[Message]:
        """The messages that the context has word for word."""
        return [message for turn in (self.context.turns if self.context else ()) for message in turn.messages]

    async def prepare(self, history: Sequence[Outline], anyway: bool) -> bool:
        """Fetches the context if the history is too long, or `anyway`. Gives whether there is one."""
        place = self._exchange.place
        if not self._asked and place.has_person and place.conversation:
            turns = turns_of(history)
            if anyway or self.policy.load(turns) > 1:
                self._asked = True
                await self._fetch(turns)
        return self.context is not None

    def dropped(self, history: Sequence[Outline]) -> set[int]:
        """The places of the messages that the context stands for."""
        left, places = self._dropped.copy(), set[int]()
        for turn in turns_of(history)[:-1] if left else ():
            if not turn.is_open and turn.spoken and all(left[text] >= count for text, count in turn.texts.items()):
                left.subtract(turn.texts)
                places.update(turn.places)
        return places

    def note_trimmed(self) -> None:
        self._state[_STATE] = self._place

    async def _fetch(self, turns: Sequence[HeldTurn]) -> None:
        earlier, keep = turns[:-1], self.policy.keep_turns
        while keep > 1 and self.policy.load(earlier[-keep:]) > 0.5:
            keep -= 1
        older = [text for turn in earlier[:-keep] if not turn.is_open for text in turn.texts.elements()]
        asking: dict[str, Any] = {
            "subject": self._exchange.place.subject,
            "conversation": self._exchange.place.conversation,
            "max_characters": self.policy.max_characters,
            "recent": [message for turn in earlier[-keep:] for message in turn.spoken],
            "replacing": older,
        }
        wait = self._exchange.lifecycle.settings.recall_timeout
        self.context = await self._exchange.attempt("context", lambda memory: memory.context(**asking), wait)
        if self.context is not None:
            lacking = set(self.context.lacking)
            self._dropped = Counter(text for place, text in enumerate(older) if place not in lacking)
            telemetry.count("compactions")
            if not (self._dropped or self.was_trimmed):
                self.context = None
