"""A conversation's turns in order of time, and the layered stretches into which the older ones fall."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink.recall.index import Entry, Field, Source, SubjectIndex
from bethink.turns.messages import ROLES

SHORTEST = 8
"""Turns in a stretch of the first layer."""
FAN = 4
"""Stretches of one layer in a stretch of the next."""


class Stretch(NamedTuple):
    """Turns `start` to `stop` of a thread. Level 0 is a run of any length, which no model summarises."""

    level: int
    start: int
    stop: int

    @property
    def parts(self) -> list["Stretch"]:
        size = (self.stop - self.start) // FAN
        return [Stretch(self.level - 1, at, at + size) for at in range(self.start, self.stop, size)]


def layered(count: int, gone: int = 0) -> list[Stretch]:
    """Covers the first `count` turns, as if `gone` more stood before them. More turns only ever join stretches."""
    stretches: list[Stretch] = []
    while left := count - (start := stretches[-1].stop if stretches else 0):
        level, size = 0, min(left, SHORTEST - (start + gone) % SHORTEST)
        while (longer := _length(level + 1)) <= left and (start + gone) % longer == 0:
            level, size = level + 1, longer
        stretches.append(Stretch(level, start, start + size))
    return stretches


def _length(level: int) -> int:
    return int(SHORTEST * FAN ** (level - 1))


@dataclass(frozen=True)
class Thread:
    """Turns are numbered from 0. One with nothing left to show, as after `forget`, keeps its number."""

    index: SubjectIndex
    places: NDArray[np.intp]
    """Their passages' numbers in the index."""
    fields: NDArray[np.int64]
    bounds: NDArray[np.intp]
    """Where each turn begins in `places`, and where the last ends."""

    @classmethod
    def of(cls, index: SubjectIndex, conversation: str | None) -> "Thread":
        """With no conversation, all the subject's turns."""
        with index.lock:
            fields = index.fields
        places = np.arange(fields.shape[1])
        if conversation is not None:
            places = places[fields[Field.CONVERSATION] == hash(conversation)]
        places = places[fields[Field.SAID_AT, places].argsort(kind="stable")]
        fields = fields[:, places]
        return cls(index, places, fields, np.flatnonzero(np.diff(fields[Field.TURN], prepend=-1, append=-1)))

    def __len__(self) -> int:
        return max(0, len(self.bounds) - 1)

    def span(self, start: int, stop: int) -> slice:
        return slice(self.bounds[start], self.bounds[stop])

    def source(self, turn: int) -> Source:
        return self.entry(self.bounds[turn]).source

    def entry(self, position: int) -> Entry:
        return self.index.entry(int(self.places[position]))

    def entries(self, start: int, stop: int) -> list[Entry]:
        """Those that may be shown."""
        span = self.span(start, stop)
        return [self.entry(span.start + at) for at in np.flatnonzero(self.shown[span]).tolist()]

    def id_of(self, stretch: Stretch) -> str:
        """The same in any store, and for as long as the stretch has the same turns."""
        return f"{stretch.level} {self.source(stretch.start).id} {self.source(stretch.stop - 1).id}"

    def stretches(self, count: int, summarised: Sequence[str]) -> list[Stretch]:
        """Covers the first `count` turns, in step with the longest stretch that a model has already summarised.

        So its work stays of use when older turns expire. `summarised` has their ids, oldest first.
        """
        for id in sorted(summarised, key=lambda id: id[0])[::-1]:
            if (start := self._numbers.get(id[2:].partition(" ")[0])) is not None and id[0] in "123456789":
                stop = start + _length(int(id[0]))
                if stop <= len(self) and self.id_of(Stretch(int(id[0]), start, stop)) == id:
                    return layered(count, -start % (stop - start))
        return layered(count)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {self.source(turn).id: turn for turn in range(len(self))}

    def offsets(self, stretch: Stretch) -> tuple[int, int]:
        turns = self.fields[Field.TURN, self.span(stretch.start, stretch.stop)]
        return int(turns.min()), int(turns.max())

    @cached_property
    def shown(self) -> NDArray[np.bool_]:
        return np.asarray((self.fields[Field.FORGOTTEN] == 0) & (self.fields[Field.ROLE] != ROLES.index("system")))
