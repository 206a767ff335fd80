"""From claims to facts: what was true when.

Claims are taken in the order in which they were said, and ties are broken by their words. Nothing here looks at
when a claim arrived, so the same turns give the same timeline in any order.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bethink.facts.claims import NEVER, Claim, key

Slot = tuple[str, str, str]
"""Claims in different slots have no bearing on each other."""

# Saying the one ends the other, for the same object.
_ENDS = {"prefers": "dislikes", "dislikes": "prefers", "studied_at": "studies_at"}
_FAMILY = {"dislikes": "prefers", "studied_at": "studies_at"}
_LONG_BEFORE = timedelta(days=366)
_STILL_TRUE = timedelta(days=1)


@dataclass(eq=False, slots=True)
class Spell:
    """A stretch of time over which one thing was true, with each claim that says so."""

    claims: list[Claim]
    valid_from: datetime
    valid_until: datetime | None = None
    ended_by: Claim | None = None

    @property
    def first_known(self) -> Claim:
        """Its id is the fact's, which so survives the arrival of older evidence."""
        return min(self.claims, key=lambda claim: (claim.known_from, claim.said_at, claim.start, claim.id))

    @property
    def evidence(self) -> list[Claim]:
        """Its claims, less those that quote the same words."""
        return list({(claim.turn, claim.ordinal, claim.start): claim for claim in self.claims}.values())

    def holds(self, as_of: datetime | None) -> bool:
        if as_of is None:
            return self.valid_until is None
        return self.valid_from <= as_of and (self.valid_until is None or as_of < self.valid_until)


def slot(claim: Claim) -> Slot:
    """What the assistant or a tool says is kept apart, and cannot end what a person said."""
    return claim.role, key(claim.about), _FAMILY.get(claim.predicate, claim.predicate)


def spells(claims: Iterable[Claim], as_known_at: datetime | None = None) -> list[Spell]:
    """The timeline of one slot, by what was believed at the time."""
    timeline = _Timeline()
    for claim in _in_order([claim for claim in claims if _believed(claim, as_known_at)]):
        timeline.hear(claim)
    return timeline.spells


def _believed(claim: Claim, at: datetime | None) -> bool:
    if at is None:
        return claim.known_until is None
    return claim.known_from <= at and (claim.known_until is None or at < claim.known_until)


def _in_order(claims: Sequence[Claim]) -> list[Claim]:
    """Of turns with one time, as in an imported session, one that tells of a change comes after one that does not."""
    of_turn = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: (claim.ordinal, claim.start, not claim.ends, claim.object)):
        of_turn[claim.turn, claim.said_at].append(claim)

    def order(turn: list[Claim]) -> tuple[object, ...]:
        return turn[0].said_at, any(claim.ends or claim.change for claim in turn), [claim.quote for claim in turn]

    return [claim for turn in sorted(of_turn.values(), key=order) for claim in turn]


@dataclass
class _Timeline:
    spells: list[Spell] = field(default_factory=list)
    open: dict[tuple[str, str], Spell] = field(default_factory=dict)  # by predicate and value
    ended: dict[tuple[str, str | None], datetime] = field(default_factory=dict)  # None stands for any value

    def hear(self, claim: Claim) -> None:
        value = key(claim.object)
        if claim.closure == "removed":
            self._end(
                [place for place, spell in self.open.items() if any(held.id in claim.ended for held in spell.claims)],
                claim,
            )
        elif claim.ends:
            self._end([place for place in self.open if self._denied(place, claim, value)], claim)
        else:
            self._state(claim, value)

    def _state(self, claim: Claim, value: str) -> None:
        rivals = self._rivals(claim, value)
        if self._backfill(claim, value, rivals):
            return
        opposite = _ENDS.get(claim.predicate, ""), value
        start = self._end(rivals + [opposite] * (opposite in self.open), claim)
        start = max(start, self.ended.get((claim.predicate, None if claim.replaces else value), NEVER))
        spell = self.open.get((claim.predicate, value))
        if spell:
            spell.claims.append(claim)
            spell.valid_from = min(spell.valid_from, start)
        else:
            self.spells.append(self.open.setdefault((claim.predicate, value), Spell([claim], start)))

    def _rivals(self, claim: Claim, value: str) -> list[tuple[str, str]]:
        """The values that the claim replaces. A favourite replaces only the favourite of its kind."""
        kind = _favourite(claim)
        restated = (claim.predicate, value) in self.open and not claim.change
        if restated or not (claim.replaces or kind):
            return []
        others = [place for place in self.open if place[0] == claim.predicate and place[1] != value]
        return [place for place in others if not kind or kind in map(_favourite, self.open[place].claims)]

    def _backfill(self, claim: Claim, value: str, rivals: list[tuple[str, str]]) -> bool:
        """Files a change that came before the present value began, and gives whether it was one.

        From someone who lives in Porto, "I moved to Leeds in 2015" is about the past.
        """
        if not (claim.since and claim.change and len(rivals) == 1) or (claim.predicate, value) in self.open:
            return False
        since, rival = claim.since, self.open[rivals[0]]
        if since >= rival.valid_from or not (rival.claims[0].since or rival.claims[-1].said_at - since > _LONG_BEFORE):
            return False
        others = [spell for spell in self.spells if spell.claims[0].predicate == claim.predicate]
        following = min((spell for spell in others if spell.valid_from > since), key=lambda spell: spell.valid_from)
        for spell in others:
            if spell.valid_until and spell.valid_from <= since < spell.valid_until:
                spell.valid_until, spell.ended_by = since, claim
        self.spells.append(Spell([claim], since, following.valid_from, following.claims[0]))
        self._note_end(claim.predicate, value, following.valid_from)
        return True

    def _denied(self, place: tuple[str, str], claim: Claim, value: str) -> bool:
        """ "I sold the Skoda" ends "a 2014 Skoda Octavia", and "my dog died" ends "Biscuit (dog)"."""
        held = f"{place[1]} {key(self.open[place].claims[-1].detail)}"
        return place[0] == claim.predicate and set(value.split()) <= set(held.split())

    def _end(self, places: list[tuple[str, str]], claim: Claim) -> datetime:
        """Ends these values, and gives when: at the claim's own date, unless they were said to hold after it."""
        when = claim.since or claim.said_at
        for place in places:
            last_said = self.open[place].claims[-1].said_at
            if when <= last_said:
                when = min(claim.said_at, last_said + _STILL_TRUE)
        for place in places:
            spell = self.open.pop(place)
            spell.valid_until, spell.ended_by = when, claim
            self._note_end(*place, when)
        return when

    def _note_end(self, predicate: str, value: str, when: datetime) -> None:
        for place in ((predicate, value), (predicate, None)):
            self.ended[place] = max(when, self.ended.get(place, NEVER))


def _favourite(claim: Claim) -> str:
    """The kind of thing, in a claim such as "my favourite colour is teal"."""
    first, _, kind = claim.detail.lower().partition(" ")
    return kind.replace("color", "colour") if first in ("favourite", "favorite") else ""
