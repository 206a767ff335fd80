"""The memory in a conversation that the model's vendor holds, where every message that was ever sent stays."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from bethink.facts.results import Fact
from bethink.recall.packing import Item, render
from bethink.recall.results import Passage, Recall


@dataclass(frozen=True, kw_only=True)
class Sent:
    sent: Sequence[str] = ()
    """Ids, and no text: a session must not outlast an erasure with the words."""
    characters: int = 0

    def lacking(self, recalled: Recall) -> str:
        """The memory that has yet to be sent."""
        if not self.sent:
            return recalled.text
        sent = set(self.sent)
        return render(item for item in _items(recalled) if _id(item) not in sent)

    def adding(self, recalled: Recall, text: str) -> Self:
        sent = sorted({*self.sent, *map(_id, _items(recalled))})
        return replace(self, sent=sent, characters=self.characters + len(text))


def _items(recalled: Recall) -> list[Item]:
    return [*recalled.reports, *recalled.facts, *recalled.passages]


def _id(item: Item) -> str:
    if isinstance(item, Passage):
        return f"{item.turn_id}/{item.ordinal}/{item.start}/{item.outdated}"
    return item.version if isinstance(item, Fact) else hashlib.sha256(item.summary.encode()).hexdigest()[:16]
