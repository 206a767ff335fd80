"""The indexes that one process keeps warm."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Container, Hashable
from typing import TypeVar

from bethink import forks


class Index:
    """A copy in memory of stored rows. Hold `lock` to read or extend it.

    It serves only while its `epoch` is that of the stored rows: a random value that goes when any of them does.
    """

    def __init__(self, epoch: str) -> None:
        self.epoch = epoch
        self.lock = threading.Lock()


IndexT = TypeVar("IndexT", bound=Index)


class Cache(forks.Participant):
    """Drops the least recently used indexes beyond `limit` bytes, but never the newest."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        super().__init__()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[object, Hashable], tuple[Index, int]] = OrderedDict()
        self._size = 0

    def get(self, kind: Callable[[str], IndexT], key: Hashable, epoch: str) -> IndexT:
        """The index of this epoch, which is empty if it was not warm."""
        with self._lock:
            index, size = self._entries.pop((kind, key), (None, 0))
            if index is None or index.epoch != epoch:
                self._size -= size
                index, size = kind(epoch), 0
            self._entries[kind, key] = index, size
            return index  # type: ignore[return-value]  # the key holds the kind

    def weigh(self, index: Index, key: Hashable, size: int) -> None:
        """Records what `index` takes now that it has grown."""
        with self._lock:
            held, before = self._entries.get((type(index), key), (None, 0))
            if held is index:
                self._entries[type(index), key] = index, size
                self._size += size - before
            while self._size > self._limit and len(self._entries) > 1:
                self._size -= self._entries.popitem(last=False)[1][1]

    def epochs(self) -> set[str]:
        with self._lock:
            return {index.epoch for index, _ in self._entries.values()}

    def drop(self, epochs: Container[str]) -> None:
        with self._lock:
            for key in [key for key, (index, _) in self._entries.items() if index.epoch in epochs]:
                self._size -= self._entries.pop(key)[1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0
