"""Summaries without a model: the sentences that say most, in the speakers' own words."""

import json
import re
from itertools import groupby

import numpy as np

from bethink.facts.index import FactIndex
from bethink.history.threads import Stretch, Thread
from bethink.indexing import words
from bethink.recall import frame
from bethink.recall.index import Entry, Field
from bethink.recall.traits import Trait, traits
from bethink.turns.messages import ROLES

_WORTH = {
    Trait.FIRST_PERSON: 1.0,
    Trait.TELLS_NAME: 0.7,
    Trait.TELLS_NUMBER: 0.5,
    Trait.TELLS_TIME: 0.7,
    Trait.ENDS_ASKING: -0.7,
}
_BY_TRAITS = np.array(
    [sum(worth for trait, worth in _WORTH.items() if held & trait) for held in range(2 ** len(Trait))]
)
_BY_ROLE = np.array([{"user": 1.5, "assistant": 0}.get(role, -2) for role in ROLES])
_STATES_A_FACT = 1.5
_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])\s+(?![a-z])|(?<=[。！？])|\n")
_LONGEST = 200  # characters of one excerpt
_USUAL = 80


class Excerpts:
    """Hold the lock of `facts`."""

    def __init__(self, thread: Thread, facts: FactIndex) -> None:
        self._thread, self._facts = thread, facts
        fields = thread.fields
        worth = _BY_TRAITS[fields[Field.TRAITS]] + _BY_ROLE[fields[Field.ROLE]]
        worth += np.log1p(fields[Field.LENGTH].clip(max=15))
        worth += _STATES_A_FACT * np.isin(fields[Field.TURN], facts.places[0, : len(facts.claims)])
        self._worth = np.where(thread.shown, worth, -np.inf)

    def of(self, stretch: Stretch, room: int) -> str:
        """At most `room` characters, in the order in which they were said."""
        span = self._thread.span(stretch.start, stretch.stop)
        best = span.start + (-self._worth[span]).argsort(kind="stable")[: 2 + 2 * room // _USUAL]
        chosen: dict[int, tuple[str, str]] = {}
        covered: set[str] = set()
        for position in best[self._thread.shown[best]].tolist():
            entry = self._thread.entry(position)
            if room < _USUAL // 2 and chosen:
                break
            if self._facts.outdated(entry.source.turn, entry.number):
                continue
            speaker, (sentence, terms) = frame.speaker(entry.role, entry.name), _best_sentence(entry)
            quoted = _quoted(sentence, _LONGEST if chosen else min(_LONGEST, room - len(speaker) - 3))
            cost = len(speaker) + len(quoted) + 3
            if quoted and cost <= room and 2 * len(terms - covered) >= len(terms):
                chosen[position], room, covered = (speaker, quoted), room - cost, covered | terms
        said = groupby((chosen[position] for position in sorted(chosen)), key=lambda pair: pair[0])
        return " ".join(f"{speaker}: {' '.join(quoted for _, quoted in run)}" for speaker, run in said)


def _best_sentence(entry: Entry) -> tuple[str, set[str]]:
    scored = []
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(entry.text))):
        folded = words.fold(sentence)
        spoken = words.words(folded)
        terms = set(words.stems(spoken)) - words.SMALL_TALK
        scored.append(
            (_BY_TRAITS[traits(sentence, folded, set(spoken))] + np.log1p(min(len(terms), 12)), sentence, terms)
        )
    return max(scored, key=lambda scoring: scoring[0])[1:]


def _quoted(sentence: str, size: int) -> str:
    """As a JSON string, which no text inside can end. Empty if too little of it fits."""
    sentence = frame.disarm(" ".join(sentence.split()))
    while len(quoted := json.dumps(sentence, ensure_ascii=False)) > size:
        if (keep := len(sentence) - (len(quoted) - size) - 1) < 12:
            return ""
        sentence = (sentence[:keep].rpartition(" ")[0] or sentence[:keep]) + "…"
    return quoted
