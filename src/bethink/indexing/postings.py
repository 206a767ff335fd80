"""Which documents hold which terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.words import TERM, Terms

Ints = NDArray[np.intp]

# A posting is 32 bits of term, 26 of document and 6 of count. More repeats than that would not move a score.
_TERM, _DOCUMENT = 32, 6
_DOCUMENTS, _MOST = 2**26 - 1, 2**6 - 1


@dataclass(frozen=True, slots=True)
class Hits:
    """Parallel arrays: term number `term[i]` of a query occurs `count[i]` times in `document[i]`."""

    term: Ints
    document: Ints
    count: Ints

    def take(self, kept: Ints) -> "Hits":
        return Hits(self.term[kept], self.document[kept], self.count[kept])


class Postings:
    """A few sorted runs of postings. Each is far shorter than the last, so adding is cheap."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    @property
    def size(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def add(self, first: int, documents: Sequence[bytes]) -> None:
        """Adds the stored terms of documents numbered from `first`."""
        pairs = np.frombuffer(b"".join(documents), TERM).astype(np.uint64)
        pairs <<= _TERM
        numbers = np.arange(first, first + len(documents), dtype=np.uint64) << _DOCUMENT
        pairs |= numbers.repeat(np.fromiter(map(len, documents), np.intp) // TERM.itemsize)
        pairs.sort()
        starts = firsts(pairs)
        run = pairs[starts] | np.diff(starts, append=len(pairs)).clip(max=_MOST).astype(np.uint64)
        while self._runs and len(self._runs[-1]) <= 8 * len(run):
            run = np.sort(np.concatenate([self._runs.pop(), run]))
        self._runs.append(run)

    def find(self, terms: Terms, before: int = _DOCUMENTS) -> Hits:
        """Every occurrence of `terms`, which are sorted and distinct, by term and then by document.

        Only documents numbered below `before` count.
        """
        lows = terms.astype(np.uint64) << _TERM
        bounds = np.array([lows, lows | before << _DOCUMENT]).T
        spans = zip(*(run.searchsorted(bounds).tolist() for run in self._runs), strict=True)
        parts = [run[start:end] for of_term in spans for run, (start, end) in zip(self._runs, of_term, strict=True)]
        found = np.concatenate([lows[:0], *parts]).view(np.int64)
        term = (np.arange(len(parts)) // (len(self._runs) or 1)).repeat(list(map(len, parts)))
        return Hits(term, found >> _DOCUMENT & _DOCUMENTS, found & _MOST)


def firsts(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], begins[1:])
    return begins.nonzero()[0]


def rarity(holders: NDArray[np.number[Any]], documents: int) -> NDArray[np.float64]:
    """BM25's inverse document frequency of terms that `holders` of the documents hold.

    A few imagined documents are added, since in a collection of one every word would seem common.
    """
    return np.asarray(np.log1p((documents + 10 - holders + 0.5) / (holders + 0.5)))
