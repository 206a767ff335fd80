"""The named reasons for a passage to rank high. Each is an array with a value for every passage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Hits, rarity
from bethink.periods import Period
from bethink.recall.index import Field
from bethink.recall.query import Query
from bethink.recall.traits import Trait
from bethink.turns.messages import ROLES

Array = NDArray[Any]
Signals = dict[str, Array]

_WANTED = {Trait.TELLS_TIME: "tells_when", Trait.TELLS_NUMBER: "tells_how_much", Trait.TELLS_NAME: "tells_a_name"}


@dataclass(frozen=True, slots=True)
class Measures:
    signals: Signals
    coverage: Array
    """The share of the question's terms that a passage holds, rare ones counting more."""


def measure(query: Query, fields: Array, hits: Hits, similarity: Array) -> Measures:
    """`hits` are in order of term and then passage. `similarity` is NaN where there is no vector."""
    count, length = fields.shape[1], fields[Field.LENGTH]
    holders = np.bincount(hits.term, minlength=len(query.terms))
    weight = rarity(holders, count) * query.emphasis
    share = weight / (weight.sum() or 1)  # of each term in the question
    known = float(share @ (holders > 0))  # so that the best match on one stray word is not a full match
    coverage = np.bincount(hits.document, share[hits.term], count)
    words = known * _bm25(weight[hits.term], hits.count, hits.document, length, length.mean())
    meaning = np.where(np.isnan(similarity), 0.1 + 0.5 * coverage, similarity)
    signals = {
        "words": words,
        "meaning": meaning,
        **_from_neighbours(fields, hits, share, words, meaning),
        **_from_sitting(query, fields, hits, share, known, meaning),
        **_from_kind(query, fields),
        **_from_cues(query, fields, hits),
    }
    return Measures(signals, coverage)


def _from_neighbours(fields: Array, hits: Hits, share: Array, words: Array, meaning: Array) -> Signals:
    """An answer often has none of the question's words, while the message that drew it out has them."""
    count, usual = len(words), meaning.mean()
    here = np.arange(count)
    before = np.where(fields[Field.BACK] > 0, here - fields[Field.BACK], count)  # `count` stands for none
    after = np.full(count + 1, count)
    after[before] = here
    after = after[:count]
    two_before, two_after = _at(before, before, count), _at(after, after, count)

    around = np.array([near[hits.document] for near in (here, before, after, two_before, two_after)])
    pairs = np.sort(around + hits.term * (count + 1), axis=None)
    term, passage = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count + 1)
    return {
        "answers_a_match": _at(words * _has(fields, Trait.ASKS), before, 0),
        "continues_a_match": _at(words, two_before, 0),
        "words_nearby": np.bincount(passage, share[term], count + 1)[:count],
        "meaning_nearby": _at(meaning, np.array([before, after, two_before]), usual).mean(axis=0),
    }


def _from_sitting(query: Query, fields: Array, hits: Hits, share: Array, known: float, meaning: Array) -> Signals:
    """A sitting goes by the number of its first passage."""
    count = len(meaning)
    sitting = np.arange(count) - fields[Field.INTO_SITTING]
    sittings = count - int(np.count_nonzero(fields[Field.INTO_SITTING]))
    pairs, first, pair = np.unique(hits.term * count + sitting[hits.document], return_index=True, return_inverse=True)
    term, holder = np.divmod(pairs, count)
    weight = rarity(np.bincount(term), sittings)[term] * query.emphasis[term]
    length = np.bincount(sitting, fields[Field.LENGTH], count)
    words = known * _bm25(weight, np.bincount(pair, hits.count), holder, length, length.sum() / sittings)
    nearest = np.full(count, -1, meaning.dtype)
    np.maximum.at(nearest, sitting, meaning)
    return {
        "first_mention": np.bincount(hits.document[first], share[term], count),
        "conversation_words": words[sitting],
        "conversation_meaning": nearest[sitting],
    }


def _from_kind(query: Query, fields: Array) -> Signals:
    """Some kinds of message hold more worth remembering than others."""
    by_user, by_assistant = (fields[Field.ROLE] == ROLES.index(role) for role in ("user", "assistant"))
    return {
        "opens_conversation": by_user & (fields[Field.OPENS] > 0),
        "about_themselves": by_user & _has(fields, Trait.FIRST_PERSON),
        "ends_asking": _has(fields, Trait.ENDS_ASKING),
        "length": np.log1p(fields[Field.LENGTH], dtype=np.float32) / 3,
        "assistant_asked_about" if query.asks_assistant else "assistant": by_assistant,
    }


def _from_cues(query: Query, fields: Array, hits: Hits) -> Signals:
    """Signals that only some questions call for."""
    signals = {_WANTED[trait]: _has(fields, trait) for trait in query.wants}
    if query.speakers:
        signals["speaker"] = np.mean([fields[Field.SPEAKER] == speaker for speaker in query.speakers], axis=0)
    if query.periods:
        signals["period"] = _closeness(fields[Field.DAY], query.periods)
        signals["dated_in_period"] = signals["period"] * _has(fields, Trait.TELLS_TIME)
    if query.is_code.any():
        signals["exact_code"] = np.bincount(hits.document, query.is_code[hits.term], fields.shape[1]) > 0
    return signals


def _bm25(weight: Array, times: Array, document: Array, length: Array, usual: float) -> Array:
    """Scaled so that the best is 1."""
    saturation = 0.9 * (0.6 + 0.4 * length[document] / (usual or 1))  # k1 = 0.9, b = 0.4
    scores = np.bincount(document, weight * times / (times + saturation), len(length))
    return scores / (scores.max() or 1)


def _at(values: Array, places: Array, otherwise: float) -> Array:
    """`values` at `places`, where one past the end gives `otherwise`."""
    return np.asarray(np.concatenate([values, [otherwise]]).take(places))


def _has(fields: Array, trait: Trait) -> Array:
    return np.asarray(fields[Field.TRAITS] & trait.value, bool)


def _closeness(days: Array, periods: Sequence[Period]) -> Array:
    """1 within a period. It fades quickly before one and slowly after, since people tell of things afterwards."""
    distance = np.full(len(days), np.inf)
    for first, last, _ in set(periods):
        distance = np.minimum(distance, np.maximum((first.toordinal() - days) / 2, (days - last.toordinal()) / 10))
    return np.asarray(np.exp(-distance.clip(0)))
