"""Choosing the few passages that are worth scoring in full."""

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Ints
from bethink.indexing.vectors import Floats
from bethink.models.embedding import Space
from bethink.recall.corpus import Corpus
from bethink.recall.index import Field
from bethink.recall.query import Query
from bethink.recall.signals import Signals, Survey, survey

SHORTEST = 160
EXACT_UP_TO = 20_000
"""Passages. In a larger corpus, cosines are estimated first, and worked out for a longer list."""

_LONGER = 8  # times the shortlist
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
    """The most promising passages, and the replies to the best of those. Newest first."""
    size = max(size, SHORTEST)
    roughly = bool(space and space.signs_tell and len(corpus) > max(EXACT_UP_TO, size * _LONGER))
    similarity = (
        np.full(len(corpus), np.nan, np.float32)
        if space is None or vector is None
        else (space.similarity(corpus.joined(lambda index, count: index.meanings.of_first(count, vector, roughly))))
    )
    unembedded = np.isnan(similarity)
    surveyed = survey(query, corpus, similarity, unembedded)
    if unembedded.any():  # such a passage needs the question's words, in it or near it
        eligible = eligible & (~unembedded | _near(corpus, surveyed.hits.document))

    def refine(places: Ints) -> None:
        if roughly and space and vector:
            places = places[~unembedded[places]]
            similarity[places] = space.similarity(corpus.cosines(places, vector))

    places = _highest(_promise(surveyed.signals), eligible, size * _LONGER if roughly else size)
    refine(places)
    promise = _promise({name: values[places] for name, values in surveyed.signals.items()})
    places = places[np.argsort(-promise, kind="stable")[:size]]
    replies = corpus.neighbours(places[: size // 4], Field.AHEAD)
    places = np.unique(np.concatenate([places, replies, corpus.neighbours(replies, Field.AHEAD)]))
    places = places[eligible[places]][::-1]
    if roughly:
        refine(np.sort(corpus.around(places), axis=None))
    return surveyed, places


def _promise(signals: Signals) -> Floats:
    promise = np.zeros(len(signals["words"]), np.float32)
    for name, values in signals.items():
        promise += values * np.float32(_PROMISE[name])
    return promise


def _highest(promise: Floats, eligible: NDArray[np.bool_], size: int) -> Ints:
    """Newest first. Of equals the newer are taken."""
    if not eligible.all():
        np.putmask(promise, ~eligible, -np.inf)
    bar = np.partition(promise, -size)[-size] if len(promise) > size else -np.inf
    places = (promise >= bar if bar > -np.inf else eligible).nonzero()[0][::-1]
    level = promise[places] == bar
    return np.compress(~level | (level.cumsum() <= size - (~level).sum()), places)


def _near(corpus: Corpus, places: Ints) -> NDArray[np.bool_]:
    near = np.zeros(len(corpus), bool)
    near[corpus.around(places)] = True
    return near
