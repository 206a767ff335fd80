"""Choosing the few passages that are worth scoring in full."""

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Ints, firsts
from bethink.indexing.vectors import Floats, Rows
from bethink.models.embedding import Space
from bethink.recall.corpus import Corpus
from bethink.recall.index import Field
from bethink.recall.meanings import Meanings
from bethink.recall.query import Query
from bethink.recall.signals import Signals, Survey, survey

SHORTEST = 160
EXACT_UP_TO = 20_000
"""Passages. In a larger corpus, cosines are estimated first, and worked out for a longer list."""

_LONGER = 5  # times the shortlist
_PROMISE = {  # rough weights, in which words and meaning stand in for the signals that follow from them
    "words": 5,
    "meaning": 9,
    "assistant": -4,
    "assistant_asked_about": 1,
    "speaker": 3,
    "period": 3,
    "exact_code": 8,
    "who_is_meant": 2,
}


def shortlist(
    query: Query, corpus: Corpus, space: Space | None, vector: bytes | None, eligible: NDArray[np.bool_], size: int
) -> tuple[Survey, Ints]:
    """The eligible passages to score, newest first: at least `size`, if there are so many."""
    size = max(size, SHORTEST)
    similarity = _Similarity(corpus, space, vector, size)
    surveyed = survey(query, corpus, similarity.values, similarity.unknown)
    if len(similarity.unknown):  # such a passage needs the question's words, in it or near it
        unreached = np.zeros(len(corpus), bool)
        unreached[similarity.unknown], unreached[corpus.around(surveyed.hits.document)] = True, False
        eligible = eligible & ~unreached
    promise = _promise(surveyed.signals)
    places = _choose(corpus, similarity, promise, eligible, size)
    if len(places) >= size and len(_distinct(_sayings(corpus, places))) < size // 4:  # copies crowd out the rest
        places = np.concatenate([places, _choose(corpus, similarity, promise, _last_said(corpus, eligible), size)])
    places = _distinct(places)
    places = places[eligible[places]]
    if similarity.is_rough:
        similarity.refine(_distinct(corpus.around(places)[:4]))
    return surveyed, places[::-1]


class _Similarity:
    """Of every passage to the question. In a large corpus it starts out as an estimate."""

    def __init__(self, corpus: Corpus, space: Space | None, vector: bytes | None, wanted: int) -> None:
        self.is_rough = False
        self.values: Floats
        if space and vector and any(vector):
            self._corpus, self._space, self._asked = corpus, space, Rows.read([vector])
            self.is_rough = space.signs_tell and len(corpus) > max(EXACT_UP_TO, wanted * _LONGER)
            measure = Meanings.roughly_of_first if self.is_rough else Meanings.of_first
            cosines = corpus.joined(lambda index, count: measure(index.meanings, count, self._asked))
            self.values = space.similarity(cosines)
        else:
            self.values = np.full(len(corpus), np.nan, np.float32)
        (self.unknown,) = np.isnan(self.values).nonzero()

    def refine(self, places: Ints) -> Floats:
        """Replaces the estimates at `places`, and gives by how much each has changed."""
        before, exact = self.values[places], self._space.similarity(self._corpus.cosines(places, self._asked))
        self.values[places] = exact = np.where(np.isnan(exact), before, exact)
        return np.asarray(exact - before)


def _choose(corpus: Corpus, similarity: _Similarity, promise: Floats, among: NDArray[np.bool_], size: int) -> Ints:
    """The best by `promise`, and the replies to the best of those. A place may be given twice."""
    places = _highest(promise, among, size * _LONGER if similarity.is_rough else size)
    if similarity.is_rough:
        promise[places] += _PROMISE["meaning"] * similarity.refine(places)
    places = places[np.argsort(-promise[places], kind="stable")[:size]]
    replies = corpus.neighbours(places[: size // 4], Field.AHEAD)
    return np.concatenate([places, replies, corpus.neighbours(replies, Field.AHEAD)])


def _sayings(corpus: Corpus, places: Ints) -> Ints:
    """A number for each, which copies of a passage share."""
    return corpus[Field.MESSAGE][places] ^ corpus[Field.START][places]


def _last_said(corpus: Corpus, eligible: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The eligible passages, less those that have a newer copy."""
    places, last = eligible.nonzero()[0][::-1], np.zeros(len(corpus), bool)
    last[places[np.unique(_sayings(corpus, places), return_index=True)[1]]] = True
    return last


def _promise(signals: Signals) -> Floats:
    promise, part = np.zeros((2, len(signals["words"])), np.float32)
    for name, values in signals.items():
        promise += np.multiply(values, np.float32(_PROMISE[name]), part)
    return np.asarray(promise)


def _highest(promise: Floats, eligible: NDArray[np.bool_], size: int) -> Ints:
    """Newest first. Of equals the newer are taken."""
    if not eligible.all():
        np.putmask(promise, ~eligible, -np.inf)
    bar = np.partition(promise, -size)[-size] if len(promise) > size else -np.inf
    places = (promise >= bar if bar > -np.inf else eligible).nonzero()[0][::-1]
    if (extra := len(places) - size) > 0:
        return np.delete(places, (promise[places] == bar).nonzero()[0][-extra:])
    return places


def _distinct(places: Ints) -> Ints:
    ordered = np.sort(places, axis=None)
    return ordered[firsts(ordered)]
