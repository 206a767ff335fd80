"""The passages that one read covers: those of one or more subjects, laid end to end."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Hits, Ints, firsts
from bethink.indexing.vectors import Floats, Rows
from bethink.indexing.words import Terms
from bethink.recall.index import Entry, Field, SubjectIndex


class Corpus:
    """A passage's number here is its place. What was stored after `as_known_at` has no part in it.

    Hold the indexes' locks for `hits`, `vectors` and `cosines`.
    """

    def __init__(self, indexes: Sequence[SubjectIndex], as_known_at: datetime | None) -> None:
        self.indexes = indexes
        self._counts = [index.known_by(as_known_at) for index in indexes]
        self.starts = [0, *accumulate(self._counts)]
        self._is_cut = as_known_at is not None
        self._fields: dict[Field, NDArray[np.int64]] = {}

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, field: Field) -> NDArray[np.int64]:
        if field not in self._fields:
            self._fields[field] = self.joined(lambda index, count: index.fields[field, :count])
        return self._fields[field]

    @property
    def terms(self) -> int:
        """In all its passages."""
        sized = zip(self.indexes, self._counts, strict=True)
        return sum(index.terms - int(index.fields[Field.LENGTH, count:].sum()) for index, count in sized)

    def joined(self, part: Callable[[SubjectIndex, int], NDArray[Any]]) -> NDArray[Any]:
        """`part` takes an index, and how many of its passages count."""
        parts = list(map(part, self.indexes, self._counts))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def entry(self, place: int) -> Entry:
        which = bisect_right(self.starts, place) - 1
        return self.indexes[which].entry(place - self.starts[which])

    def neighbours(self, places: Ints, step: Field) -> Ints:
        """The passage before or after each in its sitting. One that has none stands for it."""
        distance = self[step][places]
        if step is Field.BACK:
            return places - distance
        if self._is_cut:
            distance *= places + distance < np.take(self.starts, np.searchsorted(self.starts, places, "right"))
        return places + distance

    def around(self, places: Ints) -> Ints:
        """Five rows: the passages themselves, those before and after them, and the next ones out."""
        before, after = self.neighbours(places, Field.BACK), self.neighbours(places, Field.AHEAD)
        return np.array(
            [places, before, after, self.neighbours(before, Field.BACK), self.neighbours(after, Field.AHEAD)]
        )

    def hits(self, terms: Terms) -> Hits:
        """By term, and then by place."""
        parts = [index.postings.find(terms, count) for index, count in zip(self.indexes, self._counts, strict=True)]
        if len(parts) == 1:
            return parts[0]
        term = np.concatenate([part.term for part in parts])
        document = np.concatenate([part.document + start for part, start in zip(parts, self.starts, strict=False)])
        return Hits(term, document, np.concatenate([part.count for part in parts])).take(term.argsort(kind="stable"))

    def vectors(self, places: Ints, width: int) -> Rows:
        parts = [index.meanings.whole.first(len(index), width).take(own) for index, own in self._split(places)]
        return parts[0] if len(parts) == 1 else Rows(*map(np.concatenate, zip(*parts, strict=True)))

    def cosines(self, places: Ints, asked: Rows) -> Floats:
        return np.concatenate([index.meanings.of_some(own, asked) for index, own in self._split(places)])

    def _split(self, places: Ints) -> Iterator[tuple[SubjectIndex, Ints]]:
        """Each run of places in one index, as that index numbers them."""
        if len(self.indexes) == 1 or not len(places):
            yield self.indexes[0], places
            return
        owners = np.searchsorted(self.starts, places, "right") - 1
        starts = firsts(owners)
        for which, run in zip(owners[starts].tolist(), np.split(places, starts[1:]), strict=True):
            yield self.indexes[which], run - self.starts[which]
