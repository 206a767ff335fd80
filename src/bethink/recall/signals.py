"""The named reasons for a passage to rank high.

A few cheap ones are measured on every passage, to draw up a shortlist. The others are measured on that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Hits, Ints, firsts, rarity
from bethink.models.embedding import Space
from bethink.periods import Period
from bethink.recall.corpus import Corpus
from bethink.recall.index import Field
from bethink.recall.query import Query
from bethink.recall.traits import Trait
from bethink.turns.messages import ROLES

Array = NDArray[Any]
Signals = dict[str, Array]

_WANTED = {
    Trait.TELLS_TIME: "tells_when",
    Trait.TELLS_NUMBER: "tells_how_much",
    Trait.TELLS_NAME: "tells_a_name",
    Trait.RECOUNTS: "one_of_several",
}
_USER, _ASSISTANT = ROLES.index("user"), ROLES.index("assistant")
_LEADERS = 3
_BRIEF = 12  # terms
_ALIKE = 0.4  # what is assumed of two passages when either has no vector
_WELL_NEARER = 0.2
_FAR = 30  # beyond this, `exp` would give numbers so small that the processor is slow with them


@dataclass(frozen=True, slots=True)
class Survey:
    """What is known of every passage."""

    query: Query
    corpus: Corpus
    hits: Hits
    share: Array
    """Of each term in the question, rare ones counting more."""
    known: float
    """The share of those that anything holds, so that the best match on one stray word is not a full match."""
    signals: Signals


def survey(query: Query, corpus: Corpus, similarity: Array, unembedded: Ints) -> Survey:
    """Fills in `similarity` from the words, for the passages that are `unembedded`."""
    count, hits, length = len(corpus), corpus.hits(query.terms), corpus[Field.LENGTH]
    holders = np.diff(hits.term.searchsorted(np.arange(len(query.terms) + 1)))
    weight = rarity(holders, count) * query.emphasis
    share = weight / (weight.sum() or 1)
    known, shares = float(share @ (holders > 0)), share[hits.term]
    words = np.zeros(count, np.float32)
    relative = length[hits.document] * (count / (corpus.terms or 1))
    np.add.at(words, hits.document, _bm25(shares, hits.count, relative).astype(np.float32))
    words *= known / (words.max() or 1)
    if len(unembedded):
        similarity[unembedded] = 0.1 + 0.5 * np.bincount(hits.document, shares, count)[unembedded]
    signals: Signals = {"words": words, "meaning": similarity}
    if (assistants := corpus[Field.ROLE] == _ASSISTANT).any():
        if query.asks_assistant:
            signals["assistant_asked_about"] = assistants
        else:
            signals["assistant"] = _second_hand(corpus, assistants, similarity)
    if query.speakers:
        named = sum((corpus[Field.SPEAKER] == speaker for speaker in query.speakers), np.zeros(count, np.float32))
        signals["speaker"] = named / len(query.speakers)
    if query.periods:
        signals["period"] = _closeness(corpus[Field.DAY], query.periods)
    for name, marked in (("exact_code", query.is_code), ("who_is_meant", query.is_meant)):
        if marked.any():
            signals[name] = np.bincount(hits.document, marked[hits.term], count) > 0
    return Survey(query, corpus, hits, share, known, signals)


def measure(surveyed: Survey, places: Ints) -> tuple[Signals, Array]:
    """The signals of the passages at `places`, and the share of the question's terms that each holds."""
    corpus, hits, into = surveyed.corpus, surveyed.hits, surveyed.corpus[Field.INTO_SITTING]
    count, sittings = len(places), places - into[places]
    row, sitting = np.full((2, len(corpus)), count, np.min_scalar_type(count))  # by place; `count` stands for none
    row[places] = sitting[sittings] = np.arange(count)  # a sitting goes by one of its rows, filed under its first place
    within = sitting[hits.document - into[hits.document]]
    hits, within = hits.take(kept := np.flatnonzero(within < count)), within[kept]
    signals = {name: values[places] for name, values in surveyed.signals.items()}
    signals |= _from_neighbours(surveyed, places, hits, row)
    signals |= _from_sitting(surveyed, sitting[sittings], signals["meaning"], hits, within, row)
    signals |= _from_kind(surveyed.query, corpus, places, signals)
    return signals, np.bincount(row[hits.document], surveyed.share[hits.term], count + 1)[:count]


def second_step(corpus: Corpus, places: Ints, scores: Array, space: Space) -> Signals:
    """How the passages compare with each other, and with the best of them by `scores`."""
    before = corpus.neighbours(places, Field.BACK)
    own, previous = corpus.vectors(places, space.width), corpus.vectors(before, space.width)
    leaders = own.take(np.argsort(-scores, kind="stable")[:_LEADERS])
    cosines = space.similarity(np.array([own.cosines(other) for other in (leaders.centre(), own.centre(), previous)]))
    cosines[np.isnan(cosines)] = _ALIKE
    cosines[2, before == places] = 0
    return dict(zip(("like_the_best", "commonplace", "repeats_the_last"), cosines, strict=True))


def _second_hand(corpus: Corpus, assistants: Array, similarity: Array) -> Array:
    """An assistant mostly says back what it was told. Not so where its words are well nearer than anyone else's."""
    others, second_hand = (similarity * ~assistants).max(), assistants.astype(np.float32)
    ahead = np.flatnonzero(similarity > others)
    only_asks = _has(corpus[Field.TRAITS][ahead], Trait.ASKS) & (corpus[Field.LENGTH][ahead] <= _BRIEF)
    ahead = ahead[~only_asks]
    second_hand[ahead] *= np.maximum(0, 1 - (similarity[ahead] - others) / _WELL_NEARER)
    return second_hand


def _from_neighbours(surveyed: Survey, places: Ints, hits: Hits, row: Array) -> Signals:
    """An answer often has none of the question's words, while the message that drew it out has them."""
    corpus, count, words, meaning = surveyed.corpus, len(places), surveyed.signals["words"], surveyed.signals["meaning"]
    around = corpus.around(np.concatenate([places, hits.document]))
    pairs = np.sort(row[around[:, count:]] + hits.term * (count + 1), axis=None)
    term, holder = np.divmod(pairs[firsts(pairs)], count + 1)

    near = around[1:4, :count]
    exists = near != around[[0, 0, 1], :count]
    before, _, two_before = near
    asked = exists[0] & _has(corpus[Field.TRAITS][before], Trait.ASKS)
    # An assistant ends most replies with a question. A long message after it is seldom the answer.
    asked &= (corpus[Field.ROLE][before] != _ASSISTANT) | (corpus[Field.LENGTH][places] <= _BRIEF)
    return {
        "answers_a_match": words[before] * asked,
        "continues_a_match": words[two_before] * exists[2],
        "words_nearby": np.bincount(holder, surveyed.share[term], count + 1)[:count],
        "meaning_nearby": np.where(exists, meaning[near], meaning[:: 1 + len(meaning) // 2_000].mean()).sum(axis=0) / 3,
    }


def _from_sitting(surveyed: Survey, sitting: Array, meaning: Array, hits: Hits, within: Array, row: Array) -> Signals:
    """`sitting` is that of each row, and `within` that of each hit."""
    count = len(sitting)
    pairs = hits.term * count + within
    order = pairs.argsort(kind="stable")
    starts = firsts(pairs[order])
    first = order[starts]
    share = surveyed.share[hits.term[first]]
    words = np.bincount(within[first], _bm25(share, np.add.reduceat(hits.count[order], starts), 1), count)
    nearest = np.full(count, -1, meaning.dtype)
    np.maximum.at(nearest, sitting, meaning)
    return {
        "first_mention": np.bincount(row[hits.document[first]], share, count + 1)[:count],
        "conversation_words": words[sitting] * (surveyed.known / (words.max(initial=0) or 1)),
        "conversation_meaning": nearest[sitting],
    }


def _from_kind(query: Query, corpus: Corpus, places: Ints, known: Signals) -> Signals:
    """Some kinds of message hold more worth remembering than others, and some questions call for one kind."""
    traits = corpus[Field.TRAITS][places]
    own = traits * (corpus[Field.ROLE][places] == _USER)
    signals = {
        "counted_twice": known["words"] * known["meaning"],
        "about_themselves": _has(own, Trait.FIRST_PERSON),
        "has_a_number": _has(own, Trait.TELLS_NUMBER),
        "ends_asking": _has(traits, Trait.ENDS_ASKING),
        "length": np.log1p(corpus[Field.LENGTH][places]) / 3,
    }
    signals |= {_WANTED[trait]: _has(own if trait is Trait.RECOUNTS else traits, trait) for trait in query.wants}
    if Trait.RECOUNTS in query.wants:  # a conversation brings its item early, and then dwells on it
        signals["late_in_conversation"] = np.log1p(corpus[Field.INTO_SITTING][places]) / 3
    if query.periods:
        signals["dated_in_period"] = known["period"] * _has(traits, Trait.TELLS_TIME)
    return signals


def _bm25(weight: Array, times: Array, length: Array | float) -> Array:
    """`length` is a multiple of the usual."""
    return np.asarray(weight * times / (times + 0.54 + 0.36 * length))  # k1 = 0.9, b = 0.4


def _has(traits: Array, trait: Trait) -> Array:
    return np.asarray(traits & trait.value, bool)


def _closeness(days: Array, periods: Sequence[Period]) -> Array:
    """1 within a period. It fades quickly before one and slowly after, since people tell of things afterwards."""
    days = days.astype(np.float32)
    distance = np.full(len(days), _FAR, np.float32)
    for first, last, _ in set(periods):
        distance = np.minimum(distance, np.maximum((first.toordinal() - days) / 2, (days - last.toordinal()) / 10))
    return np.asarray(np.exp(-np.maximum(distance, 0)))
