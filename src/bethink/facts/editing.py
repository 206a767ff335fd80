"""What stands behind the calls that change facts: an edit, with the turn that it cites."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from bethink import ledger, observing
from bethink.errors import ConflictError, IdempotencyError, InvalidArgumentError, NotFoundError
from bethink.facts import edits, feedback, gate, provenance, reports
from bethink.facts.claims import Claim
from bethink.facts.dossier import Dossier
from bethink.facts.edits import Edit
from bethink.facts.index import FactIndex, current_facts
from bethink.facts.proposals import Proposal
from bethink.facts.results import Fact
from bethink.facts.vocabulary import predicate_of
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import SHARED, Pool, Subject, to_column
from bethink.turns import log
from bethink.turns.log import Draft
from bethink.turns.messages import Message
from bethink.turns.queue import Job
from bethink.turns.redaction import redact_values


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
        given: Proposal,
        speaker: str | None,
        valid_from: datetime | None,
        pinned: bool,
        metadata: Mapping[str, Any],
        key: object,
    ) -> Fact:
        """The proposal's quote, if it has one, is the fact's statement."""
        kind, redact = self.runtime.vocabulary.get(given.predicate), self.runtime.redact
        if kind is None:
            raise InvalidArgumentError("predicate: not in the vocabulary. Add it with Memory(predicates=).")
        _check(valid_from, about=given.subject, object=given.object)
        speaker, thing, detail = (
            speaker and redact(speaker),
            redact(given.object),
            given.detail and redact(given.detail),
        )
        about, called, own = gate.entity(redact(given.subject), speaker)
        if own and not speaker and self.subject is SHARED:
            raise InvalidArgumentError("about: the shared pool has no speaker. Say whom or what the fact is about.")
        message = Message(
            "user", redact(given.quote) if given.quote else gate.statement(called, kind, thing, detail), speaker
        )
        draft = Draft(
            self.subject, (message,), valid_from or now(), None, log.digest(key), redact_values(metadata, redact)
        )
        with self._transaction() as connection:
            turn, new = observing.append(connection, self.project, [observing.analysed(draft)])[0]
            dossier = self._dossier(connection)
            claim = Claim(
                about=about,
                called=called,
                predicate=kind.name,
                object=thing,
                detail=detail,
                own=own,
                standing=own and kind.standing,
                replaces=gate.replaces(kind, about, None),
                change=True,
                said_at=turn.occurred_at,
                **edits.citing(turn),
            )
            if not new:
                claim = _first_added(dossier, claim)
            elif stamp := dossier.stamp():
                dossier.add([replace(claim, pins=(stamp,) * pinned)], stamp)
                ledger.record(connection, self.project, "facts.add", facts=1)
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
        _check(valid_from, object=thing)
        old, thing = index.claims[number], self.runtime.redact(thing)
        wording = gate.statement(old.called, predicate_of(self.runtime.vocabulary, old.predicate), thing, old.detail)
        with self.runtime.database.read() as connection:
            source = provenance.sources(connection, self.project, index, [old])[old.turn]
        message = Message(
            "user", self.runtime.redact(statement) if statement else wording, source.messages[old.ordinal].name
        )
        said = observing.analysed(Draft(self.subject, (message,), now(), None, None, source.metadata))
        with self._transaction() as connection:
            turn, _ = observing.append(connection, self.project, [said])[0]
            with self._locked(connection, index, promoting) as edit:
                spell = edit.spell(id, expected_version)
                if spell.valid_until:
                    raise ConflictError(
                        "Only a current fact can be corrected. Retract this one, and add the right one."
                    )
                first, last = spell.claims[0], spell.claims[-1]
                if valid_from:
                    first = replace(first, since=valid_from, said_at=max(valid_from, first.said_at), change=False)
                pins = (edit.stamp,) * any(claim.pinned() for claim in spell.claims)
                ends = [first, last] if last.said_at > first.said_at else [first]
                new = [replace(claim, object=thing, pins=pins, **edits.citing(turn)) for claim in ends]
                edit.close(spell, "corrected")
                edit.dossier.add(new, edit.stamp)
                edit.record("facts.correct", facts=1)
        return self.latest(new[0].id)

    def retract(self, id: str, expected_version: str, promoting: str | None = None) -> Fact:
        with self.edit(promoting) as edit:
            edit.close(edit.spell(id, expected_version), "retracted")
            edit.record("facts.retract", facts=1)
        return self.latest(id)

    def promote(self, id: str, expected_version: str) -> Fact:
        with self.runtime.database.read() as connection:
            note = feedback.get(self._dossier(connection), id)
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
        with edits.locked(self._dossier(connection), index, self.runtime.vocabulary) as edit:
            if promoting:
                feedback.mark_promoted(edit.dossier, promoting)
            yield edit

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self.runtime.database.write(self.project) as connection:
            yield connection
            if self.runtime.model is not None:
                reports.queue_after(connection, Job(reports.WRITE, self.project, to_column(self.subject)))
        self.runtime.worker.wake()

    def _dossier(self, connection: Connection) -> Dossier:
        return Dossier(connection, self.project, to_column(self.subject))


def _check(valid_from: datetime | None, **ends: str) -> None:
    for name, text in ends.items():
        if not gate.names_something(text):
            raise InvalidArgumentError(f"{name}: must name something, and not be a pronoun")
    if valid_from and valid_from > now() + timedelta(days=1):
        raise InvalidArgumentError("valid_from: must not be in the future. A plan is an intends_to fact.")


def _first_added(dossier: Dossier, again: Claim) -> Claim:
    for held in dossier.of_turns([again.turn]):
        if held.closure == "removed":
            raise NotFoundError("key: the fact that was added with it has since been forgotten or purged.")
        if held.meaning == again.meaning:
            return held
    raise IdempotencyError("key: already used for another fact. Give each its own key.")
