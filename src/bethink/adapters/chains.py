"""Conversations that are known to a caller only by an id: a response's, a vendor's conversation's, or a session's.

This process keeps a turn's state under that id, and a copy of a chain of responses without memory. From the copy,
a chain that memory has outgrown is begun anew.
"""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bethink.adapters.openai_items import Item, plain, translate
from bethink.adapters.shelf import Shelf
from bethink.adapters.transcripts import spoken
from bethink.turns.messages import Message

_DAY = 24 * 3600
_LARGEST = 2_000_000  # characters in a copy, pictures included
_ONLY_THE_VENDOR_READS = ("item_reference", "compaction")


@dataclass(frozen=True)
class Chain:
    state: dict[str, Any] = field(default_factory=dict)
    items: Sequence[Item] = ()
    read: Sequence[Message] = ()
    """`items`, as our messages."""
    is_whole: bool = True
    """Whether `items` could stand for all that the vendor holds."""
    size: int = 0

    @staticmethod
    def at(key: Hashable) -> "Chain":
        """With a state of its own, since a conversation can branch."""
        return replace(_copies.get(key) or Chain(is_whole=False), state=json.loads(_states.get(key) or "{}"))

    def keep(self, key: Hashable) -> None:
        """Apart, so that long conversations do not crowd out the turns that wait on a call."""
        _states.put(key, state := json.dumps(self.state), len(state))
        if self.read:
            _copies.put(key, replace(self, state={}), self.size)

    def adding(self, more: Iterable[object]) -> Self:
        """Reasoning and hosted tools' items are bound to their chain by their ids, and are left out."""
        given = list(map(plain, more))
        new = [
            {name: value for name, value in item.items() if name not in ("id", "status", "parsed_arguments")}
            for item in map(_unparsed, given)
            if "role" in item or "call_id" in item
        ]
        is_whole = self.is_whole and not any(item.get("type") in _ONLY_THE_VENDOR_READS for item in given)
        items, read, size = [*self.items, *new], [*self.read, *translate(new)], self.size + len(repr(new))
        if size > _LARGEST:
            items, read, is_whole = [], spoken(read)[-2:], False
            size = len(repr(read))
        return replace(self, items=items, read=read, is_whole=is_whole, size=size)


_states: Shelf[str] = Shelf(_DAY)
_copies: Shelf[Chain] = Shelf(_DAY)


def forget(key: Hashable) -> None:
    _states.drop(key)


def _unparsed(item: Item) -> Item:
    """`parse` adds its result to each part of a reply, and the API would refuse that."""
    if item.get("role") != "assistant" or not isinstance(item.get("content"), list):
        return item
    return {
        **item,
        "content": [{key: part[key] for key in part if key != "parsed"} for part in map(plain, item["content"])],
    }
