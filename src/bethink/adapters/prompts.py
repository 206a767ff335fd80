"""What the model reads at one call: the framework's own messages, with memory put in and older turns taken out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from bethink.adapters.compaction import Outline, turns_of
from bethink.adapters.lifecycle import RECENT
from bethink.adapters.options import Settings
from bethink.adapters.sent import Sent
from bethink.adapters.transcripts import spoken
from bethink.adapters.turn import Turn
from bethink.turns.messages import Message

T = TypeVar("T")

_SENT = "sent"


class Prompt(Generic[T]):
    """Serves one turn. Its methods take the framework's `items`, and `read`: each of those as a message of ours.

    Args:
        untrusted: Makes the framework's user message from a text.
    """

    def __init__(self, turn: Turn, untrusted: Callable[[str], T]) -> None:
        self._turn, self._untrusted = turn, untrusted
        self._held = Sent(**turn.state.get(_SENT, {}))

    async def whole(self, items: Sequence[T], read: Sequence[Message], *, kept: bool = False) -> list[T]:
        """For a call that sends the conversation from its start. With `kept`, the vendor may go on from there."""
        self._turn.follow(read[: self._start(read)])
        self._held = Sent()
        dropped = await self.dropped(read)
        pairs = [pair for place, pair in enumerate(zip(items, read, strict=True)) if place not in dropped]
        left = [message for _, message in pairs]
        dressed = await self._with_memory([item for item, _ in pairs], left, (), self._question(left), kept)
        if (compactor := self._turn.compactor) and compactor.context:
            start = next((place for place, message in enumerate(left) if message.role != "system"), 0)
            dressed.insert(start, self._untrusted(str(compactor.context)))
        return dressed

    async def continued(self, items: Sequence[T], read: Sequence[Message], earlier: Sequence[Message] = ()) -> list[T]:
        """For a call that adds to what the vendor holds, where each memory goes once. `earlier` is not in `items`."""
        history = [*earlier, *read]
        self._turn.follow(history[: self._start(history)])
        return await self._with_memory(list(items), read, earlier, self._question(read), True)

    async def dropped(self, read: Sequence[Message]) -> set[int]:
        """The places of the messages that compaction stands in for."""
        compactor = self._turn.compactor
        if compactor and await compactor.prepare(outlined := outlines(read), compactor.was_trimmed):
            return compactor.dropped(outlined)
        return set()

    async def trimmed(self, read: Sequence[Message]) -> set[int]:
        """The places of the messages to delete from the framework's history."""
        compactor = self._turn.compactor
        if not (compactor and compactor.policy.trim and (places := await self.dropped(read))):
            return set()
        compactor.note_trimmed()
        return places

    async def _with_memory(
        self, items: list[T], read: Sequence[Message], earlier: Sequence[Message], at: int | None, kept: bool
    ) -> list[T]:
        if at is None:  # only a result goes out, and nothing may part it from its call
            return items
        recalled = await self._turn.recall(spoken([*earlier, *read[:at]][-RECENT:]))
        if text := self._held.lacking(recalled):
            items.insert(at, self._untrusted(text))
        if kept:
            self._turn.state[_SENT] = vars(self._held.adding(recalled, text))
        return items

    def _question(self, read: Sequence[Message]) -> int | None:
        """A framework may add user messages of its own after the person's, or sum the person's up."""
        asked = [place for place, message in enumerate(read) if message.role == "user" and message.content]
        words = {message.content for message in self._turn.exchange.opening}
        return max([place for place in asked if read[place].content in words] or asked, default=None)

    def _start(self, read: Sequence[Message]) -> int:
        start = self._question(read) or 0
        while start and read[start - 1].role == "user":
            start -= 1
        return start


def is_outgrown(settings: Settings, state: Mapping[str, Any], read: Sequence[Message]) -> bool:
    """Whether a vendor's conversation should be begun anew: it is long, or a recall could take it past two budgets."""
    is_long = settings.compaction is not None and settings.compaction.load(turns_of(outlines(read))) > 1
    return is_long or Sent(**state.get(_SENT, {})).characters > int(settings.reading["max_characters"])


def outlines(read: Sequence[Message]) -> list[Outline]:
    return [
        Outline(
            message.role,
            message.content if message.content.strip() else "",
            message.size,
            [call.id for call in message.tool_calls],
            [message.tool_call_id] if message.tool_call_id else (),
        )
        for message in read
    ]


def joined(instructions: str | None, suggestion: str) -> str:
    return "\n\n".join(filter(None, (instructions, suggestion)))
