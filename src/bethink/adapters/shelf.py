"""What this process keeps between calls, for frameworks that have nowhere to keep it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar
from weakref import finalize

from bethink import forks

V = TypeVar("V")

_ROOM = 32_000_000  # characters, roughly


class Shelf(forks.Participant, Generic[V]):
    """Holds each value for some seconds, and lets the oldest go when it is full."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        super().__init__()

    def reset(self) -> None:
        self._held: OrderedDict[Hashable, tuple[float, int, V]] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            self._tidy()
            return self._held[key][2] if key in self._held else None

    def put(self, key: Hashable, value: V, size: int) -> None:
        size += 1_000  # for the entry itself
        with self._lock:
            self._size += size - (self._held.pop(key)[1] if key in self._held else 0)
            self._held[key] = time.monotonic() + self._seconds, size, value
            self._tidy()

    def drop(self, key: Hashable) -> None:
        with self._lock:
            if key in self._held:
                self._size -= self._held.pop(key)[1]

    def _tidy(self) -> None:
        while self._held and (self._size > _ROOM or next(iter(self._held.values()))[0] <= time.monotonic()):
            self._size -= self._held.popitem(last=False)[1][1]


class Tags(Generic[V]):
    """A value for each of a framework's results, for as long as that lives. They have no field for one."""

    def __init__(self) -> None:
        self._held: dict[int, V] = {}

    def get(self, result: object) -> V | None:
        return self._held.get(id(result))

    def put(self, result: Any, value: V) -> None:
        self._held[id(result)] = value
        finalize(result, self._held.pop, id(result), None)
