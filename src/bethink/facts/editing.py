"""What stands behind the calls that change facts: an edit, with the turn that it cites."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from bethink import observing
from bethink.errors import ConflictError, IdempotencyError, InvalidArgumentError, NotFoundError
from bethink.facts import edits, feedback, gate, provenance, reports
from bethink.facts.claims import NEVER, SPEAKER, Claim
from bethink.facts.edits import Edit
from bethink.facts.index import FactIndex, current_facts
from bethink.facts.ledger import Ledger
from bethink.facts.results import Fact
from bethink.facts.vocabulary import predicate_of
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import SHARED, Pool, Subject, to_column
from bethink.turns import log
from bethink.turns.log import Draft
from bethink.turns.messages import Message
from bethink.turns.queue import Job


def indexes(runtime: Runtime, project: str, subject: str | Pool) -> list[FactIndex]:
    with runtime.database.read() as connection:
        states = log.states(connection, project, subject, include_shared=isinstance(subject, Pool))
        return [current_facts(connection, runtime.cache, runtime.vocabulary, project, state) for state in states]


@dataclass(frozen=True, slots=True)
class Editor:
    """For one subject."""

    runtime: Runtime
    project: str
    subject: Subject

    def add(
        self,
        about: str,
        predicate: str,
        thing: str,
        detail: str,
        statement: str | None,
        valid_from: datetime | None,
        pinned: bool,
        idempotency_key: str | None,
    ) -> Fact:
        kind = self.runtime.vocabulary.get(predicate)
        if kind is None:
            raise InvalidArgumentError("predicate: not in the vocabulary. Add it with Memory(predicates=).")
        about, thing, detail = (self.runtime.redact(text) if text else "" for text in (about, thing, detail))
        about, called, own = gate.entity(about, None)
        if own and self.subject is SHARED:
            raise InvalidArgumentError("about: the shared pool has no speaker. Say whom or what the fact is about.")
        make = partial(Claim, about=about, predicate=predicate, object=thing, detail=detail, own=own)
        make = partial(make, standing=own and kind.standing, replaces=gate.replaces(kind, None))
        said = self._said(statement, gate.statement(called, kind, thing, detail), valid_from, idempotency_key)
        with self._transaction() as connection:
            turn, new = observing.append(connection, self.project, [said])[0]
            ledger = self._ledger(connection)
            claim = edits.cited_to(turn, partial(make, said_at=turn.occurred_at))
            if not new:
                claim = next((held for held in ledger.of_turns([turn.offset]) if held.meaning == claim.meaning), claim)
                if claim.known_from == NEVER:
                    raise IdempotencyError("key: already used for another fact. Give each its own key.")
            elif stamp := ledger.stamp():
                ledger.add([replace(claim, pinned_at=stamp if pinned else None)], stamp)
        return self.latest(claim.id)

    def correct(
        self,
        id: str,
        thing: str,
        expected_version: str,
        statement: str | None,
        valid_from: datetime | None,
        promoting: str | None = None,
    ) -> Fact:
        """The new fact takes the old one's place in the timeline, since the old one was never true."""
        index, number = provenance.holder(indexes(self.runtime, self.project, self.subject), id)
        old, thing = index.claims[number], self.runtime.redact(thing)
        called = "The user" if old.about == SPEAKER else old.about[0].upper() + old.about[1:]
        wording = gate.statement(called, predicate_of(self.runtime.vocabulary, old.predicate), thing, old.detail)
        said = self._said(statement, wording, None, None)
        with self._transaction() as connection:
            turn, _ = observing.append(connection, self.project, [said])[0]
            with self._locked(connection, index, promoting) as edit:
                spell = edit.spell(id, expected_version)
                if spell.valid_until:
                    raise ConflictError(
                        "Only a current fact can be corrected. Retract this one, and add the right one."
                    )
                since, last = valid_from or spell.valid_from, spell.claims[-1]
                pinned_at = edit.stamp if any(claim.pinned_at for claim in spell.claims) else None
                dates = {"since": since, "said_at": max(since, last.said_at), "pinned_at": pinned_at}
                claim = edits.cited_to(turn, partial(replace, old, object=thing, **dates))
                edit.close(spell, "corrected")
                edit.ledger.add([claim], edit.stamp)
        return self.latest(claim.id)

    def retract(self, id: str, expected_version: str, promoting: str | None = None) -> Fact:
        with self.edit(promoting) as edit:
            edit.close(edit.spell(id, expected_version), "retracted")
        return self.latest(id)

    def promote(self, id: str, expected_version: str) -> Fact:
        with self.runtime.database.read() as connection:
            note = feedback.get(self._ledger(connection), id)
        if note.proposed_object:
            return self.correct(note.fact_id, note.proposed_object, expected_version, None, None, id)
        return self.retract(note.fact_id, expected_version, id)

    def latest(self, id: str) -> Fact:
        return provenance.latest(*provenance.holder(indexes(self.runtime, self.project, self.subject), id))[0]

    @contextmanager
    def edit(self, promoting: str | None = None) -> Iterator[Edit]:
        held = indexes(self.runtime, self.project, self.subject)
        if not held:
            raise NotFoundError("subject: nothing is held of them.")
        with self._transaction() as connection, self._locked(connection, held[0], promoting) as edit:
            yield edit

    @contextmanager
    def _locked(self, connection: Connection, index: FactIndex, promoting: str | None) -> Iterator[Edit]:
        with edits.locked(self._ledger(connection), index, self.runtime.vocabulary) as edit:
            if promoting:
                feedback.mark_promoted(edit.ledger, promoting)
            yield edit

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self.runtime.database.write() as connection:
            yield connection
            if self.runtime.model is not None:
                reports.queue_after(connection, Job(reports.WRITE, self.project, to_column(self.subject)))
        self.runtime.worker.wake()

    def _said(self, given: str | None, wording: str, at: datetime | None, key: str | None) -> observing.Prepared:
        text = self.runtime.redact(given) if given else wording
        return observing.analysed(Draft(self.subject, (Message("user", text),), at or now(), None, key, {}))

    def _ledger(self, connection: Connection) -> Ledger:
        return Ledger(connection, self.project, to_column(self.subject))
