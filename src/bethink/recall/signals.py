"""The named reasons for a passage to rank high. Each is an array with a value for every passage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bethink.indexing.postings import Hits, Ints, rarity
from bethink.indexing.vectors import Floats
from bethink.recall.index import Field
from bethink.recall.periods import Period
from bethink.recall.query import Query
from bethink.recall.traits import Trait
from bethink.turns.messages import ROLES

Signals = dict[str, Floats | NDArray[np.bool_]]

_WANTED = {Trait.TELLS_TIME: "tells_when", Trait.TELLS_NUMBER: "tells_how_much", Trait.TELLS_NAME: "tells_a_name"}


@dataclass(frozen=True, slots=True)
class Measures:
    signals: Signals
    similarity: Floats
    """To the question; estimated from shared words where there is no vector."""
    coverage: Floats
    """The share of the question's terms that a passage holds, rare ones counting more."""


def measure(query: Query, fields: NDArray[np.int64], hits: Hits, similarity: Floats) -> Measures:
    """`hits` are in order of term and then passage. `similarity` is NaN where there is no vector."""
    count = fields.shape[1]
    here = np.arange(count)
    sitting = here - fields[Field.INTO_SITTING]
    # Neighbours in the sitting. `count` stands for none, and looks up the value that `_at` appends.
    before = np.where(fields[Field.BACK] > 0, here - fields[Field.BACK], count)
    after = np.full(count + 1, count)
    after[before] = here
    after = after[:count]
    two_before, two_after = _at(before, before, count), _at(after, after, count)

    holders = np.bincount(hits.term, minlength=len(query.terms))
    weight = rarity(holders, count) * query.emphasis
    share = weight / (weight.sum() or 1)
    known = share @ (holders > 0)  # the best match on one stray word is not a full match
    length = fields[Field.LENGTH]
    words = known * _scaled(_bm25(weight[hits.term], hits.count, hits.document, length, length.mean()))
    coverage = np.bincount(hits.document, share[hits.term], count)
    meaning = np.where(np.isnan(similarity), 0.1 + 0.5 * coverage, similarity)

    in_sittings, first, group = np.unique(hits.term * count + sitting[hits.document], True, True)
    term, start = np.divmod(in_sittings, count)
    sittings = max(1, count - np.count_nonzero(fields[Field.INTO_SITTING]))
    sitting_weight = rarity(np.bincount(term), sittings)[term] * query.emphasis[term]
    sitting_length = np.bincount(sitting, length, count)
    sitting_words = _bm25(
        sitting_weight, np.bincount(group, hits.count), start, sitting_length, length.sum() / sittings
    )
    sitting_meaning = np.full(count, -1, meaning.dtype)
    np.maximum.at(sitting_meaning, sitting, meaning)

    around = [hits.document, *(near[hits.document] for near in (before, after, two_before, two_after))]
    near_term, near = np.divmod(_distinct((np.array(around) + hits.term * (count + 1)).ravel()), count + 1)

    traits, role, usual = fields[Field.TRAITS], fields[Field.ROLE], meaning.mean()
    by_assistant, by_user = role == ROLES.index("assistant"), role == ROLES.index("user")
    signals: Signals = {
        "words": words,
        "meaning": meaning,
        "first_mention": np.bincount(hits.document[first], share[term], count),
        "answers_a_match": _at(words * _has(traits, Trait.ASKS), before, 0),
        "continues_a_match": _at(words, two_before, 0),
        "words_nearby": np.bincount(near, share[near_term], count + 1)[:count],
        "meaning_nearby": (_at(meaning, before, usual) + _at(meaning, after, usual) + _at(meaning, two_before, usual))
        / 3,
        "conversation_words": known * _scaled(sitting_words)[sitting],
        "conversation_meaning": sitting_meaning[sitting],
        "opens_conversation": by_user & (fields[Field.OPENS] > 0),
        "about_themselves": by_user & _has(traits, Trait.FIRST_PERSON),
        "ends_asking": _has(traits, Trait.ENDS_ASKING),
        "length": np.log1p(length, dtype=np.float32) / 3,
        "assistant_asked_about" if query.asks_assistant else "assistant": by_assistant,
    }
    signals |= {_WANTED[trait]: _has(traits, trait) for trait in query.wants}
    if query.speakers:
        signals["speaker"] = sum(fields[Field.SPEAKER] == speaker for speaker in query.speakers) / np.float32(
            len(query.speakers)
        )
    if query.periods:
        signals["period"] = _closeness(fields[Field.DAY], query.periods)
        signals["dated_in_period"] = signals["period"] * _has(traits, Trait.TELLS_TIME)
    if query.is_code.any():
        signals["exact_code"] = np.bincount(hits.document, query.is_code[hits.term], count) > 0
    return Measures(signals, meaning, coverage)


def _bm25(
    weight: Floats, times: NDArray[np.number], document: Ints, length: NDArray[np.number], usual: float
) -> Floats:
    saturation = 0.9 * (0.6 + 0.4 * length[document] / (usual or 1))  # k1 = 0.9, b = 0.4
    return np.bincount(document, weight * times / (times + saturation), len(length))


def _scaled(scores: Floats) -> Floats:
    return scores / (scores.max() or 1)


def _at(values: NDArray[np.number], places: Ints, otherwise: float) -> NDArray[np.number]:
    return np.concatenate([values, [otherwise]])[places]


def _distinct(keys: Ints) -> Ints:
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]


def _has(traits: NDArray[np.int64], trait: Trait) -> NDArray[np.bool_]:
    return (traits & trait.value) > 0


def _closeness(days: NDArray[np.int64], periods: Sequence[Period]) -> Floats:
    """1 within a period. It fades quickly before one and slowly after, since people tell of things afterwards."""
    distance = np.full(len(days), np.inf)
    for first, last in set(periods):
        distance = np.minimum(distance, np.maximum((first.toordinal() - days) / 2, (days - last.toordinal()) / 10))
    return np.exp(-np.maximum(distance, 0))
