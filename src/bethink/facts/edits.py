"""People's changes to facts. Each is one transaction, and needs no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any
from uuid import uuid4

from sqlalchemy import delete

from bethink import ledger
from bethink.errors import ConflictError, NotFoundError
from bethink.facts import provenance, reports
from bethink.facts.claims import EDIT, Claim, Closure, digest, key
from bethink.facts.dossier import Dossier
from bethink.facts.index import FactIndex
from bethink.facts.results import to_fact
from bethink.facts.tables import feedback, refusals
from bethink.facts.timeline import Spell
from bethink.facts.vocabulary import Vocabulary
from bethink.turns.log import Turn
from bethink.turns.messages import ROLES


@dataclass(frozen=True, slots=True)
class Edit:
    """A subject's claims, locked and up to date."""

    dossier: Dossier
    index: FactIndex
    stamp: datetime

    def spell(self, id: str, expected_version: str | None) -> Spell:
        _, number = provenance.holder([self.index], id)
        spell = self.index.spell(number)
        if spell is None:
            raise ConflictError(f"This fact was {self.index.claims[number].closure}. Its history shows when.")
        if expected_version not in (None, to_fact(spell, self.index.subject).version):
            raise ConflictError("expected_version: the fact has changed since. Read it again.")
        return spell

    def record(self, operation: str, **counts: int) -> None:
        ledger.record(self.dossier.connection, self.dossier.project, operation, **counts)

    def close(self, spell: Spell, closure: Closure) -> None:
        last_turn = self.dossier.state().last_turn
        closing = partial(
            replace, known_until=self.stamp, closure=closure, closed_by=ledger.actor.get(), barred_through=last_turn
        )
        self.dossier.rewrite([closing(claim, barred=digest(*claim.triple)) for claim in spell.claims], self.stamp)

    def pin(self, spell: Spell, pinned: bool) -> None:
        changed = [claim for claim in spell.claims if claim.pinned() != pinned]
        self.dossier.rewrite([replace(claim, pins=(*claim.pins, self.stamp)) for claim in changed], self.stamp)
        self.record("facts.pin", facts=int(bool(changed)))

    def remove(self, doomed: Sequence[Claim], unquoted: Sequence[Claim] = (), entity: str = "") -> None:
        """Takes these claims' words out of every fact, past and present. Their turns stay.

        Each leaves a stub, which keeps closed what it had ended and keeps it from forming again.

        Args:
            doomed: The claims.
            unquoted: Others whose quotes must shrink to their own objects.
            entity: The name that is being purged, if that is why they go.
        """
        if not (doomed or unquoted):
            return
        connection, owner, last_turn = self.dossier.connection, self.dossier.place, self.dossier.state().last_turn
        ended = defaultdict(list)
        for spell in self.index.spells(ROLES):
            ended[spell.ended_by and spell.ended_by.id].append(spell.claims[0].id)
        changed = {claim.id: _narrowed(claim) for claim in (*unquoted, *self._quoting(doomed))}
        for claim in doomed:
            stub = replace(claim, object="", statement="", detail="", quote="", closure="removed", pins=())
            stub = replace(stub, about="", called="") if key(claim.about) == key(entity) else stub
            barred = digest(key(entity)) if entity else digest(*claim.triple)
            changed[claim.id] = replace(stub, barred=barred, barred_through=last_turn, ended=tuple(ended[claim.id]))
        self.dossier.rewrite(list(changed.values()), self.stamp)
        for claim in doomed:
            connection.execute(delete(feedback).filter_by(**owner, fact=claim.id))
            connection.execute(delete(refusals).filter_by(**owner, turn=claim.turn))
        reports.discard(connection, **owner)

    def _quoting(self, doomed: Sequence[Claim]) -> Iterator[Claim]:
        for claim in doomed:
            beside = (self.index.claims[number] for number in self.index.of_passage[claim.turn, claim.passage])
            yield from (other for other in beside if claim.object and claim.object in other.quote)


@contextmanager
def locked(dossier: Dossier, index: FactIndex | None, vocabulary: Vocabulary) -> Iterator[Edit]:
    """Without an index to bring up to date, it loads one of its own."""
    stamp = dossier.stamp()
    if stamp is None:
        raise NotFoundError("subject: nothing is held of them.")
    epoch = dossier.state().epoch
    if index is None or index.epoch != epoch:  # one of another epoch may hold what has just been erased
        index = FactIndex(epoch)
        index.subject = dossier.subject
    with index.lock:
        index.absorb(dossier.changed(index.changed_at), vocabulary)  # only what others have committed
        yield Edit(dossier, index, stamp)


def citing(turn: Turn) -> dict[str, Any]:
    """The fields of a new claim whose evidence is the whole of a turn that was stored for it."""
    said = turn.messages[0].content
    source = {
        "turn": turn.offset,
        "turn_id": turn.id,
        "ordinal": 0,
        "passage": 0,
        "start": 0,
        "stop": len(said),
        "author": ledger.actor.get(),
    }
    return source | {"id": str(uuid4()), "statement": said, "quote": said, "role": "user", "extractor": EDIT}


def naming(index: FactIndex, name: str) -> list[Claim]:
    """Every claim with this entity at either end, in any of its spellings."""
    return [
        index.claims[number] for number in index.naming.get(key(name), ()) if index.claims[number].closure != "removed"
    ]


def _narrowed(claim: Claim) -> Claim:
    """The claim, quoting its own object and nothing round it."""
    at = claim.quote.find(claim.object)
    quote = claim.object if at >= 0 else ""
    return replace(claim, quote=quote, start=claim.start + max(at, 0), stop=claim.start + max(at, 0) + len(quote))
