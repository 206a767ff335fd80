"""One subject's claims in memory, with the timeline that they imply."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from bethink.facts import timeline
from bethink.facts.claims import NEVER, Claim, key
from bethink.facts.dossier import Dossier
from bethink.facts.results import Fact, Outdated, to_fact
from bethink.facts.timeline import Slot, Spell
from bethink.facts.vocabulary import Vocabulary, predicate_of
from bethink.indexing import words
from bethink.indexing.cache import Cache, Index
from bethink.indexing.postings import Postings
from bethink.indexing.vectors import with_room
from bethink.storage.schema import AnyRow
from bethink.turns.messages import Role


class FactIndex(Index):
    """Claims are numbered as they arrive. Hold `lock` to use it."""

    def __init__(self, epoch: str) -> None:
        super().__init__(epoch)
        self.subject = ""
        self.changed_at = NEVER
        self.claims: list[Claim] = []
        self.postings = Postings()
        self.places = np.zeros((2, 0), np.int64)  # each claim's turn, and its passage in that turn
        self.numbers: dict[str, int] = {}
        self.standing: set[int] = set()
        self.naming: defaultdict[str, list[int]] = defaultdict(list)  # by the key of an entity at either end
        self._first_naming: dict[str, int | None] = {}
        self.of_passage: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self._slots: defaultdict[Slot, list[int]] = defaultdict(list)
        self._slot_of: list[Slot] = []
        self._timelines: dict[Slot, dict[str, Spell]] = {}
        self._located = np.zeros(0, np.intp)
        self._facts: dict[Spell, Fact] = {}
        self._ended: list[Spell] | None = None
        self._past: tuple[datetime | None, dict[Slot, dict[str, Spell]]] = None, {}

    @property
    def size(self) -> int:
        return 2_000 + 3_000 * len(self.claims) + self.postings.size

    def spell(self, number: int, as_known_at: datetime | None = None) -> Spell | None:
        """The spell that a claim is evidence of, if it is believed and states something."""
        return self._timeline(self._slot_of[number], as_known_at).get(self.claims[number].id)

    def spells(self, roles: Sequence[Role], as_known_at: datetime | None = None) -> Iterator[Spell]:
        for slot in self._slots:
            if slot[0] in roles:
                yield from dict.fromkeys(self._timeline(slot, as_known_at).values())

    def fact(self, spell: Spell, as_known_at: datetime | None = None) -> Fact:
        if as_known_at:
            return to_fact(spell, self.subject, as_known_at)
        return self._facts.get(spell) or self._facts.setdefault(spell, to_fact(spell, self.subject))

    def ended(self, as_known_at: datetime | None = None) -> list[Spell]:
        """The person's own spells that a later claim of theirs has closed."""
        if self._ended is not None and not as_known_at:
            return self._ended
        ended = [spell for spell in self.spells(["user"], as_known_at) if spell.ended_by and spell.claims[0].own]
        self._ended = self._ended if as_known_at else ended
        return ended

    def facts(
        self,
        roles: Sequence[Role] = ("user",),
        as_of: datetime | None = None,
        as_known_at: datetime | None = None,
        include_ended: bool = False,
    ) -> list[Fact]:
        """Takes the lock itself."""
        with self.lock:
            spells = self.spells(roles, as_known_at)
            return [self.fact(spell, as_known_at) for spell in spells if include_ended or spell.holds(as_of)]

    def located(self, turns: NDArray[np.int64]) -> NDArray[np.intp]:
        """The number of each claim's passage, or -1. `turns` is the turn of each of the subject's passages."""
        if len(self._located) == len(self.claims):
            return self._located
        turn, passage = self.places[:, len(self._located) : len(self.claims)]
        first = turns.searchsorted(turn)
        located = np.concatenate([self._located, np.where(turns.take(first, mode="clip") == turn, first + passage, -1)])
        if turn.max() <= turns[-1]:  # else the passages have yet to be read
            self._located = located
        return located

    def outdated(
        self, turn: int, passage: int, as_of: datetime | None = None, as_known_at: datetime | None = None
    ) -> Outdated | None:
        """Whether a fact that this passage states has since been found not to hold."""
        for number in self.of_passage.get((turn, passage), ()):
            claim, spell = self.claims[number], self.spell(number, as_known_at)
            if spell and has_come(spell.valid_until, as_of):
                return "outdated"
            if claim.closure in ("corrected", "retracted") and has_come(claim.known_until, as_known_at):
                return claim.closure
        return None

    def first_naming(self, name: str) -> int | None:
        """The first claim that is still held to have named an entity."""
        known, entity = self._first_naming, key(name)
        if entity not in known:
            held = (number for number in self.naming.get(entity, ()) if self.claims[number].closure != "removed")
            known[entity] = min(held, key=lambda at: (self.claims[at].known_from, self.claims[at].id), default=None)
        return known[entity]

    def beside(self, number: int) -> list[Claim]:
        """All the claims of a claim's slot."""
        return [self.claims[other] for other in self._slots[self._slot_of[number]]]

    def absorb(self, changed: Iterable[Claim], vocabulary: Vocabulary) -> None:
        first = len(self.claims)
        for claim in changed:
            number = self.numbers.setdefault(claim.id, len(self.claims))
            if number == len(self.claims):
                self._append(claim)
            self.claims[number] = claim
            self._timelines.pop(self._slot_of[number], None)
            if claim.pins or claim.standing:
                self.standing.add(number)
        self._past, self._first_naming, self._facts, self._ended = (None, {}), {}, {}, None
        if new := self.claims[first:]:
            self.postings.add(first, list(_terms(new, vocabulary)))
            self.places = with_room(self.places, len(self.claims), axis=1)
            self.places[:, first : len(self.claims)] = np.array([(claim.turn, claim.passage) for claim in new]).T

    def _append(self, claim: Claim) -> None:
        number = len(self.claims)
        _, about, _ = slot = timeline.slot(claim)
        self.claims.append(claim)
        self._slot_of.append(slot)
        self._slots[slot].append(number)
        self.of_passage[claim.turn, claim.passage].append(number)
        for name in {about, key(claim.object)}:
            self.naming[name].append(number)

    def _timeline(self, slot: Slot, as_known_at: datetime | None) -> dict[str, Spell]:
        if as_known_at and self._past[0] != as_known_at:
            self._past = as_known_at, {}
        known = self._past[1] if as_known_at else self._timelines
        if slot not in known:
            spells = timeline.spells((self.claims[number] for number in self._slots[slot]), as_known_at)
            known[slot] = {claim.id: spell for spell in spells for claim in spell.claims}
        return known[slot]


def current_facts(
    connection: Connection, cache: Cache, vocabulary: Vocabulary, project: str, state: AnyRow
) -> FactIndex:
    """The index of the subject whose row is `state`, holding every change up to that row's."""
    index = cache.get(FactIndex, (project, state.subject), state.epoch)
    index.subject = state.subject
    if state.facts_at and index.changed_at < state.facts_at:
        with index.lock:
            if index.changed_at < state.facts_at:
                index.absorb(Dossier(connection, project, state.subject).changed(index.changed_at), vocabulary)
                index.changed_at = state.facts_at
                cache.weigh(index, (project, state.subject), index.size)
    return index


def has_come(moment: datetime | None, by: datetime | None) -> bool:
    return moment is not None and (by is None or moment <= by)


def _terms(claims: Iterable[Claim], vocabulary: Vocabulary) -> Iterator[bytes]:
    """A fact is found by its own words, and by those that people use to ask for its kind."""
    # Most parts repeat. They are cached for this call only, so that no word outlasts its erasure.
    terms = functools.cache(lambda text: words.terms(text).tobytes())
    for claim in claims:
        kind = predicate_of(vocabulary, claim.predicate)
        parts = kind.phrase, kind.asked_as, "" if claim.own else claim.about, claim.object, claim.detail
        yield b"".join(map(terms, parts))
