"""Choosing the facts that bear on a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bethink.facts.claims import key
from bethink.facts.index import FactIndex, has_come
from bethink.facts.results import Fact
from bethink.facts.timeline import Spell
from bethink.indexing.postings import rarity
from bethink.recall import relevance
from bethink.recall.index import Field
from bethink.recall.ranking import Ask, Ranking
from bethink.subjects import SHARED_COLUMN

_WORDS = 0.5  # what holding all the question's terms adds to a fact's closeness
_NEARLY = 0.75  # as a share of the nearest fact's closeness
_SECOND_HOP = 8
_YOU = re.compile(r"\byour?\b", re.IGNORECASE)
_FIRST = ("allergic_to", "has_diet")
_MAIN = (*_FIRST, "has_name", "lives_in", "has_role", "works_at", "related_to", "has_pet", "has_age", "has_birthday")


@dataclass(frozen=True)
class Source:
    """One subject's facts, seen through a ranking of their passages. Hold the index's lock."""

    index: FactIndex
    ask: Ask
    ranking: Ranking
    places: NDArray[np.intp]
    """Where each claim's passage is in the ranking, or -1 if the ranking does not reach it."""

    @classmethod
    def of(cls, index: FactIndex, ask: Ask, ranking: Ranking, which: int) -> "Source":
        start, stop = ranking.corpus.starts[which : which + 2]
        places = index.located(ranking.corpus.indexes[which].fields[Field.TURN])
        return cls(index, ask, ranking, np.where((places >= 0) & (places < stop - start), start + places, -1))

    def spell(self, number: int) -> Spell | None:
        """The claim's spell, if it holds at the time asked about and this claim may be read."""
        place, roles = self.places[number], self.ask.source_roles or ("user",)
        if place < 0 or not self.ranking.in_view[place] or self.index.claims[number].role not in roles:
            return None
        spell = self.index.spell(number, self.ask.as_known_at)
        return spell if spell and spell.holds(self.ask.as_of) else None

    def fact(self, spell: Spell) -> Fact:
        return self.index.fact(spell, self.ask.as_known_at)

    def everything(self) -> list[Fact]:
        """The person's own and main facts first, then the most often said, then the newest."""
        spells = dict.fromkeys(filter(None, map(self.spell, range(len(self.places)))))
        return [self.fact(spell) for spell in sorted(spells, key=_importance)]

    def standing(self) -> list[Fact]:
        """Where several people speak, theirs ride along only with a personal question."""
        spells = dict.fromkeys(filter(None, map(self.spell, sorted(self.index.standing))))
        several = self.ranking.corpus.indexes[-1].has_several_speakers
        facts = [self.fact(spell) for spell in sorted(spells, key=_importance)]
        facts = [
            fact for fact in facts if fact.pinned or (fact.standing and (self.ranking.query.personal or not several))
        ]
        return sorted(facts, key=lambda fact: (fact.predicate not in _FIRST, not fact.pinned))

    def near(self, bar: float) -> Iterator[tuple[float, Spell]]:
        """A fact is as near as its passage is in meaning, and as its own words are. Each once, nearest first."""
        query, reached = self.ranking.query, self.places >= 0
        hits = self.index.postings.find(query.terms)
        weight = (
            rarity(np.bincount(hits.term, reached[hits.document], len(query.terms)), int(reached.sum()))
            * query.emphasis
        )
        shared = np.bincount(hits.document, weight[hits.term], len(reached)) / (weight.sum() or 1)
        near = self.ranking.similarity[self.places] * (not query.topicless) + _WORDS * shared
        if query.speakers:
            speakers = self.ranking.corpus[Field.SPEAKER][self.places]
            near *= 0.6 + 0.4 * (speakers == np.array([*query.speakers])[:, None]).any(axis=0)
        close, seen = np.flatnonzero(near >= bar), set[Spell]()
        for number in close[np.argsort(-near[close], kind="stable")].tolist():
            if near[number] < bar:
                return
            if (spell := self.spell(number)) and spell not in seen:
                seen.add(spell)
                bar = max(bar, _NEARLY * near[number])
                yield float(near[number]), spell

    def neighbours(self, spell: Spell) -> Iterator[Spell]:
        """The facts that share an entity with this one. The speaker, who is in most, leads nowhere."""
        claim = spell.claims[0]
        for name in [claim.object, f"{claim.about}'s {claim.object}"] + [claim.about] * (not claim.own):
            yield from filter(None, map(self.spell, reversed(self.index.naming.get(key(name), ()))))

    def echoes_the_past(self, text: str, said_at: datetime) -> bool:
        """Whether the assistant was telling the person of a fact of theirs that has since ended."""
        lowered = text.lower()
        named = (thing for thing, told in self._ended if thing in lowered and said_at < told)
        return any(re.search(rf"\b{re.escape(thing)}\b", lowered) for thing in named) and bool(_YOU.search(text))

    @cached_property
    def _ended(self) -> list[tuple[str, datetime]]:
        return [
            (spell.claims[0].object.lower(), spell.ended_by.said_at)
            for spell in self.index.ended(self.ask.as_known_at)
            if spell.ended_by and has_come(spell.valid_until, self.ask.as_of)
        ]


def standing(sources: Sequence[Source], ask: Ask) -> list[Fact]:
    """The person's standing facts, and what is pinned in the shared pool."""
    own = [fact for source in sources if source.index.subject == ask.subject for fact in source.standing()]
    shared = [fact for source in sources if source.index.subject == SHARED_COLUMN for fact in source.standing()]
    return own + [fact for fact in shared if fact.pinned]


def relevant(sources: Sequence[Source], ask: Ask, ranking: Ranking, most: int) -> list[Fact]:
    """Best first, with the second hop after the first."""
    if ranking.query.about_everything:
        return [fact for source in sources if source.index.subject != SHARED_COLUMN for fact in source.everything()]
    bar = relevance.needed(ranking)
    found = [(near, spell, source) for source in sources for near, spell in islice(source.near(bar), most)]
    found.sort(key=lambda entry: -entry[0])
    chosen = {spell: source for near, spell, source in found if near >= _NEARLY * found[0][0]}
    if ask.hops > 1:
        further = ((other, source) for spell, source in chosen.items() for other in source.neighbours(spell))
        chosen |= dict(islice(((other, source) for other, source in further if other not in chosen), _SECOND_HOP))
    return [source.fact(spell) for spell, source in chosen.items()]


def _importance(spell: Spell) -> tuple[object, ...]:
    claim = spell.claims[0]
    place = _MAIN.index(claim.predicate) if claim.predicate in _MAIN else len(_MAIN)
    return not claim.own, place, -len(spell.claims), -spell.valid_from.timestamp(), claim.statement
