"""How near one subject's passages are to a question in meaning."""

from collections.abc import Sequence

import numpy as np

from bethink.indexing.postings import Ints
from bethink.indexing.signs import estimates, signs_of
from bethink.indexing.vectors import Floats, Rows, Vectors, with_room


class Meanings:
    """A passage is as near as its own vector or that of its story, whichever is nearer. NaN if it has none."""

    def __init__(self) -> None:
        self.whole = Vectors()
        self._stories = Vectors()
        self._told = 0
        self._tellers = np.zeros(0, np.intp)  # the passage of each story
        self._story_of = np.zeros(0, np.int32)  # the story of each passage, counted from 1
        self._signs = np.zeros((0, 0), np.uint64)  # of the sum of each passage's vectors

    @property
    def size(self) -> int:
        arrays = self._tellers, self._story_of, self._signs
        return self.whole.size + self._stories.size + sum(array.nbytes for array in arrays)

    def put(self, places: Sequence[int], vectors: Sequence[bytes], stories: Sequence[bytes | None]) -> None:
        self.whole.put(places, vectors)
        self._reach(max(places) + 1, len(vectors[0]))
        if new := {at: story for at, story in zip(places, stories, strict=True) if story and not self._story_of[at]}:
            rows = range(self._told, self._told + len(new))
            self._stories.put(rows, list(new.values()))
            self._tellers = with_room(self._tellers, rows.stop)
            self._tellers[rows], self._story_of[list(new)], self._told = list(new), np.add(rows, 1), rows.stop
        own, tellers, told = self._rows(at := np.array(places), len(vectors[0]))
        sums = own.values.astype(np.int16)
        sums[tellers] += told.values
        self._signs[:, at] = signs_of(sums)

    def of_first(self, count: int, asked: Rows) -> Floats:
        width, tellers = asked.width, self._tellers[: self._told]
        cosines = self.whole.first(max(count, tellers.max(initial=0) + 1), width).cosines(asked)
        cosines[tellers] = np.fmax(cosines[tellers], self._stories.first(self._told, width).cosines(asked))
        return cosines[:count]

    def roughly_of_first(self, count: int, asked: Rows) -> Floats:
        self._reach(count, asked.width)
        cosines = estimates(self._signs[:, :count], asked.values[0])
        cosines[np.isnan(self.whole.first(count, asked.width).scale).nonzero()] = np.nan
        return cosines

    def of_some(self, places: Ints, asked: Rows) -> Floats:
        own, tellers, told = self._rows(places, asked.width)
        cosines = own.cosines(asked)
        cosines[tellers] = np.fmax(cosines[tellers], told.cosines(asked))
        return cosines

    def _rows(self, places: Ints, width: int) -> tuple[Rows, Ints, Rows]:
        """These passages' vectors, which of them have stories, and the vectors of those."""
        self._reach(count := places.max(initial=0) + 1, width)
        (tellers,) = (stories := self._story_of[places]).nonzero()
        told = self._stories.first(self._told, width).take(stories[tellers] - 1)
        return self.whole.first(count, width).take(places), tellers, told

    def _reach(self, count: int, width: int) -> None:
        if count > len(self._story_of):
            signs = self._signs if self._signs.size else signs_of(np.zeros((0, width), np.int8))
            self._story_of, self._signs = with_room(self._story_of, count), with_room(signs, count, axis=1)
