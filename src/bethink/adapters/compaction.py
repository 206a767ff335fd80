"""When to compact a conversation, and how a framework's history falls into turns."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from bethink import limits
from bethink.arguments import Flag, checked
from bethink.turns.messages import Message

Count = Annotated[int, Field(strict=True, ge=1)]


class Compaction:
    """When a conversation is too long for the model to read whole, and what it then reads.

    Args:
        messages: Compacts a history of more messages than this. 40 unless `turns` or `characters` is given.
        turns: Or of more turns than this.
        characters: Or with more text than this, tools' results included.
        keep_turns: The earlier turns that stay as they are, tool calls and all. Fewer stay, down to one, if they
            would take over half of a limit.
        max_characters: The size of what stands for the older turns.
        trim: Also deletes those from the session's history, so that it stops growing. Their tool calls are lost.
    """

    @checked
    def __init__(
        self,
        *,
        messages: Count | None = None,
        turns: Count | None = None,
        characters: Count | None = None,
        keep_turns: Annotated[int, Field(strict=True, ge=1, le=1_000)] = 4,
        max_characters: Annotated[int, Field(strict=True, ge=1_000, le=limits.RECALL_CHARACTERS)] = 4_000,
        trim: Flag = False,
    ) -> None:
        self.messages = messages or (None if turns or characters else 40)
        self.turns, self.characters = turns, characters
        self.keep_turns, self.max_characters, self.trim = keep_turns, max_characters, trim

    def load(self, turns: Sequence["HeldTurn"]) -> float:
        """Above 1 when these turns are past a limit."""
        sizes = sum(len(turn.places) for turn in turns), len(turns), sum(turn.characters for turn in turns)
        return max(
            size / limit
            for size, limit in zip(sizes, (self.messages, self.turns, self.characters), strict=True)
            if limit
        )


class Outline(NamedTuple):
    """What compaction needs to know of one of a framework's messages."""

    role: str
    text: str
    characters: int
    calls: Collection[str] = ()
    answers: Collection[str] = ()
    """The ids of the calls for which it brings a result."""


class HeldTurn(NamedTuple):
    """A turn of a framework's history, without its system messages."""

    places: Sequence[int]
    characters: int
    spoken: Sequence[Message]
    is_open: bool
    """Whether a call in it has no result."""

    @property
    def texts(self) -> Counter[str]:
        return Counter(message.content for message in self.spoken)


def turns_of(history: Sequence[Outline]) -> list[HeldTurn]:
    """A turn begins when the person speaks again, but never between a call and its result."""
    answered_at = {id: place for place, message in enumerate(history) for id in message.answers}
    groups: list[list[int]] = []
    waiting: set[str] = set()
    for place, message in enumerate(history):
        if message.role != "system":
            speaks = (
                message.role == "user" and not message.answers and groups and history[groups[-1][-1]].role != "user"
            )
            if not groups or (speaks and not waiting):
                groups.append([])
            groups[-1].append(place)
            waiting |= {id for id in message.calls if answered_at.get(id, -1) >= place}
            waiting.difference_update(message.answers)
    return [_held(places, [history[place] for place in places]) for places in groups]


def _held(places: Sequence[int], messages: Sequence[Outline]) -> HeldTurn:
    spoken = [
        Message("user" if message.role == "user" else "assistant", message.text)
        for message in messages
        if message.role in ("user", "assistant") and message.text and not message.calls
    ]
    unanswered = {id for message in messages for id in message.calls}.difference(*(one.answers for one in messages))
    return HeldTurn(places, sum(message.characters for message in messages), spoken, bool(unanswered))
