"""A fact as the contract's record."""

from dataclasses import dataclass

from bethink.facts import provenance
from bethink.facts.claims import EDIT, Claim
from bethink.facts.index import FactIndex
from bethink.facts.results import Fact
from bethink.facts.timeline import Spell
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.subjects import Subject, from_column

_STATUSES = {"superseded": "validity_closed", "ended": "validity_closed", "corrected": "retracted"}


@dataclass(frozen=True, slots=True)
class Held:
    index: FactIndex
    number: int
    fact: Fact
    spell: Spell

    @classmethod
    def find(cls, caller: Caller, id: str) -> "Held":
        try:
            return cls.of(*provenance.holder([ids.claim(caller, id)[0]], id))
        except LookupError:
            raise ids.missing() from None

    @classmethod
    def of(cls, index: FactIndex, number: int) -> "Held":
        return cls(index, number, *provenance.latest(index, number))

    def to_edit(self, caller: Caller) -> Subject:
        """Its owner, if the caller may write there."""
        caller.permit(owner := from_column(self.index.subject), writes=True)
        return owner

    @property
    def claim(self) -> Claim:
        return self.index.claims[self.number]

    @property
    def versioned(self) -> shapes.Versioned:
        """Being withdrawn is a change too."""
        version = ids.derived(self.fact.version, self.claim.closure) if self.claim.closure else self.fact.version
        return {"id": self.fact.id, "version": version}

    @property
    def record(self) -> shapes.Record:
        return {
            **self.versioned,
            "predicate": self.fact.predicate,
            "source_role": self.fact.role,
            "recorded_at": self.claim.known_from,
            "status": _STATUSES.get(self.fact.status, self.fact.status),
            "subject_entity_id": ids.of_entity(self.index, self.claim.about),
            "object_entity_id": ids.of_entity(self.index, self.claim.object),
        }

    @property
    def retraction(self) -> shapes.Retraction | None:
        claim = self.claim
        if claim.closure not in ("retracted", "corrected") or claim.known_until is None:
            return None
        told: shapes.Retraction = {
            "operation_id": ids.derived(self.fact.id, claim.known_until),
            "principal_id": claim.closed_by or ids.NOBODY,
            "retracted_at": claim.known_until,
        }
        with self.index.lock:
            beside = self.index.beside(self.number)
        made = [other for other in beside if other.extractor == EDIT and other.known_from == claim.known_until]
        if new := min(made, key=lambda other: (other.said_at, other.id), default=None):
            told["replacement_record_id"], told["replacement_source_observation_id"] = new.id, new.turn_id
        return told
