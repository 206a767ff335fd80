"""How near one subject's passages are to a question in meaning."""

from collections.abc import Sequence

import numpy as np

from bethink.indexing.postings import Ints
from bethink.indexing.vectors import Floats, Rows, Vectors, with_room


class Meanings:
    """A passage is as near as its own vector or that of its story, whichever is nearer."""

    def __init__(self) -> None:
        self.whole = Vectors()
        self._stories = Vectors()
        self._told = 0
        self._tellers = np.zeros(0, np.intp)  # the passage of each story
        self._story_of = np.zeros(0, np.intp)  # the story of each passage, counted from 1

    @property
    def size(self) -> int:
        return self.whole.size + self._stories.size + self._tellers.nbytes + self._story_of.nbytes

    def put(self, places: Sequence[int], vectors: Sequence[bytes], stories: Sequence[bytes | None]) -> None:
        self.whole.put(places, vectors)
        self._story_of = with_room(self._story_of, max(places) + 1)
        if new := {at: story for at, story in zip(places, stories, strict=True) if story and not self._story_of[at]}:
            rows = range(self._told, self._told + len(new))
            self._stories.put(rows, list(new.values()))
            self._tellers = with_room(self._tellers, rows.stop)
            self._tellers[rows], self._story_of[list(new)], self._told = list(new), np.add(rows, 1), rows.stop

    def of_first(self, count: int, vector: bytes, roughly: bool) -> Floats:
        """NaN for a passage that has no vector."""
        measure, tellers = Vectors.estimates if roughly else Vectors.cosines, self._tellers[: self._told]
        cosines = measure(self.whole, vector, max(count, tellers.max(initial=0) + 1))
        cosines[tellers] = np.fmax(cosines[tellers], measure(self._stories, vector, self._told))
        return cosines[:count]

    def of_some(self, places: Ints, vector: bytes) -> Floats:
        asked, reach = Rows.read([vector]), places.max(initial=0) + 1
        cosines = self.whole.first(reach, len(vector)).take(places).cosines(asked)
        self._story_of = with_room(self._story_of, reach)
        tellers = (stories := self._story_of[places]).nonzero()
        told = self._stories.first(self._told, len(vector)).take(stories[tellers] - 1)
        cosines[tellers] = np.fmax(cosines[tellers], told.cosines(asked))
        return cosines
