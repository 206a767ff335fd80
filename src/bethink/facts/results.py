"""What the fact calls return."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import NAMESPACE_OID, uuid5

from bethink.facts.timeline import Spell
from bethink.subjects import Subject, from_column
from bethink.turns.messages import Role

Outdated = Literal["outdated", "corrected", "retracted"]
Status = Literal["current", "superseded", "ended", "retracted", "corrected", "reinterpreted"]


@dataclass(frozen=True, slots=True)
class Fact:
    """Something that was said to be true, and for how long it was."""

    statement: str
    subject: str
    """Whom or what it is about. "speaker" is the person themselves, where their messages have no name."""
    predicate: str
    object: str
    detail: str
    quote: str
    """The first words that said it."""
    valid_from: datetime
    valid_until: datetime | None
    status: Status
    id: str
    version: str = field(repr=False)
    """Changes whenever the fact does. Edits take it as `expected_version`."""
    owner: Subject = field(repr=False)
    """Whose memory holds it."""
    role: Role = field(repr=False)
    evidence: int = field(repr=False)
    """How many times it was said."""
    pinned: bool = field(repr=False)
    standing: bool = field(repr=False)
    """Whether it rides along with every recall, by its kind or by being pinned."""

    def __str__(self) -> str:
        return self.statement


@dataclass(frozen=True, slots=True)
class Version:
    """A fact as it was believed for a time."""

    fact: Fact
    known_from: datetime
    known_until: datetime | None


@dataclass(frozen=True, slots=True)
class Evidence:
    """Words in a stored message: `content[start:stop]` of message `ordinal` of the turn."""

    quote: str
    context: str
    """The quote with the words on either side."""
    turn_id: str
    ordinal: int
    start: int
    stop: int
    role: Role
    occurred_at: datetime
    extractor: str


@dataclass(frozen=True, slots=True)
class Citation:
    fact: Fact
    evidence: tuple[Evidence, ...]
    """Oldest first."""
    ended_by: Evidence | None


@dataclass(frozen=True, slots=True)
class Entity:
    """Someone or something that a subject's facts name."""

    name: str
    spellings: tuple[str, ...]
    facts: int
    first_at: datetime


@dataclass(frozen=True, slots=True)
class Feedback:
    """A note that a fact is wrong. It changes nothing until it is promoted."""

    id: str
    fact_id: str
    note: str
    proposed_object: str | None
    recorded_at: datetime
    promoted_at: datetime | None
    recorded_by: str | None = field(repr=False)
    """This and the next are ids of tokens, on a server."""
    promoted_by: str | None = field(repr=False)
    replacement_id: str | None = field(repr=False)
    """The fact that its promotion made."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """A proposal that the gate turned down."""

    turn: int
    """The offset of its turn."""
    reason: str
    predicate: str
    quote: str


@dataclass(frozen=True, slots=True)
class Report:
    """A subject's facts on one theme, in a few sentences."""

    theme: str
    summary: str
    facts: tuple[Fact, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True, slots=True)
class Forgotten:
    """How much will not be recalled again."""

    facts: int
    passages: int


def to_fact(spell: Spell, owner: str, as_known_at: datetime | None = None) -> Fact:
    first = spell.claims[0]
    fullest = next((claim for claim in spell.claims if claim.detail), first)
    pinned = any(claim.pinned(as_known_at) for claim in spell.claims)
    state = [spell.valid_from, spell.valid_until, pinned, *sorted(claim.id for claim in spell.claims)]
    return Fact(
        statement=fullest.statement,
        subject=first.about,
        predicate=first.predicate,
        object=first.object,
        detail=fullest.detail,
        quote=first.quote,
        valid_from=spell.valid_from,
        valid_until=spell.valid_until,
        status="current" if spell.ended_by is None else "ended" if spell.ended_by.ends else "superseded",
        id=spell.first_known.id,
        version=str(uuid5(NAMESPACE_OID, " ".join(map(str, state)))),
        owner=from_column(owner),
        role=first.role,
        evidence=len(spell.evidence),
        pinned=pinned,
        standing=pinned or first.standing,
    )
