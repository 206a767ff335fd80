"""Which documents hold which terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.words import TERM, Terms

Ints = NDArray[np.intp]

_DOCUMENT = 0xFFFFFFFF
_SHIFT = np.uint64(32)


@dataclass(frozen=True, slots=True)
class Hits:
    """Parallel arrays: term number `term[i]` of a query occurs `count[i]` times in `document[i]`."""

    term: Ints
    document: Ints
    count: Ints

    def take(self, kept: Ints) -> "Hits":
        return Hits(self.term[kept], self.document[kept], self.count[kept])


class Postings:
    """A few sorted runs of (term, document) pairs. Each is far shorter than the last, so adding is cheap."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def size(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def add(self, first: int, documents: Sequence[bytes]) -> None:
        """Adds the stored terms of documents numbered from `first`."""
        terms = np.frombuffer(b"".join(documents), TERM).astype(np.uint64)
        numbers = np.arange(first, first + len(documents), dtype=np.uint64)
        run = terms << _SHIFT | numbers.repeat([len(document) // TERM.itemsize for document in documents])
        while self._runs and len(self._runs[-1]) <= 8 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        self._runs.append(run)

    def find(self, terms: Terms, before: int = _DOCUMENT) -> Hits:
        """Every occurrence of `terms`, which are sorted and distinct, by term and then by document.

        Only documents numbered below `before` count.
        """
        lows = terms.astype(np.uint64) << _SHIFT
        found = [lows[:0]]
        for run in self._runs:
            starts, ends = run.searchsorted(lows), run.searchsorted(lows | before)
            found += [run[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        pairs, counts = np.unique(np.concatenate(found), return_counts=True)
        return Hits(lows.searchsorted(pairs, "right") - 1, (pairs & _DOCUMENT).astype(np.intp), counts)


def rarity(holders: NDArray[np.number[Any]], documents: int) -> NDArray[np.float64]:
    """BM25's inverse document frequency of terms that `holders` of the documents hold.

    A few imagined documents are added, since in a collection of one every word would seem common.
    """
    return np.asarray(np.log1p((documents + 10 - holders + 0.5) / (holders + 0.5)))
