"""Lists that are read a page at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")
Cursor = TypeVar("Cursor")


@dataclass(frozen=True, slots=True)
class Page(Generic[Item, Cursor]):
    """Part of a list. Iterate over it, and pass `next` as `after=` until it is None."""

    items: tuple[Item, ...]
    next: Cursor | None

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: int) -> Item:
        return self.items[position]


def page(items: Sequence[Item], limit: int, cursor: Callable[[Item], Cursor]) -> Page[Item, Cursor]:
    """A page of `items`, which were read with one to spare."""
    return Page(tuple(items[:limit]), cursor(items[limit - 1]) if len(items) > limit else None)


def batches(items: Sequence[Item], size: int = 5_000) -> Iterator[Sequence[Item]]:
    """By default, few enough for the parameters of one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))
