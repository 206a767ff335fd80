"""What stands behind the calls that change facts: an edit, with the turn that it cites."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from bethink import ledger, observing
from bethink.errors import ConflictError, IdempotencyError, InvalidArgumentError, NotFoundError
from bethink.facts import edits, feedback, gate, provenance, reports
from bethink.facts.claims import Claim
from bethink.facts.dossier import Dossier
from bethink.facts.edits import Edit
from bethink.facts.index import FactIndex, current_facts
from bethink.facts.proposals import Proposal
from bethink.facts.results import Fact, Feedback, to_fact
from bethink.facts.vocabulary import predicate_of
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import EVERYONE, Pool, Subject, to_column
from bethink.turns import log
from bethink.turns.log import Draft
from bethink.turns.messages import Message
from bethink.turns.queue import Job
from bethink.turns.redaction import redact_values


class Changed(NamedTuple):
    id: str
    """Of the fact that resulted."""
    replayed: bool = False


Change = Callable[[Connection], Changed]
"""An edit that has been checked and is ready for a transaction."""


def indexes(runtime: Runtime, project: str, subject: str | Pool) -> list[FactIndex]:
    with runtime.database.read() as connection:
        states = log.states(connection, project, subject, include_shared=subject is EVERYONE)
        return [current_facts(connection, runtime.cache, runtime.vocabulary, project, state) for state in states]


def commit(runtime: Runtime, project: str, changes: Sequence[Change]) -> list[Changed]:
    """All of them, or none. Where there are several, their editors must be `among_others`."""
    with runtime.database.write(project, alone=len(changes) > 1) as connection:
        results = [change(connection) for change in changes]
    runtime.worker.wake()
    return results


@dataclass(frozen=True, slots=True)
class Editor:
    """For one subject."""

    runtime: Runtime
    project: str
    subject: Subject
    among_others: bool = False
    """Whether its transaction may have other edits, which the shared index must not see before the commit."""

    def apply(self, change: Change) -> Fact:
        return self.latest(commit(self.runtime, self.project, [change])[0].id)

    def latest(self, id: str) -> Fact:
        return provenance.latest(*provenance.holder(indexes(self.runtime, self.project, self.subject), id))[0]

    @contextmanager
    def edit(self) -> Iterator[Edit]:
        index = self._index()
        with self.runtime.database.write(self.project) as connection, self._locked(connection, index) as edit:
            yield edit
        self.runtime.worker.wake()

    def note(self, id: str, note: str, proposed_object: str | None) -> Feedback:
        note, proposed_object = self.runtime.redact(note), proposed_object and self.runtime.redact(proposed_object)
        with self.edit() as edit:
            _, number = provenance.holder([edit.index], id)
            edit.record("facts.feedback", feedback=1)
            return feedback.record(edit.dossier, edit.index.claims[number], note, proposed_object)

    def purge(self, entity: str, confirm: bool) -> list[Fact]:
        if not indexes(self.runtime, self.project, self.subject):
            return []
        with self.edit() as edit:
            doomed = edits.naming(edit.index, entity)
            spells = dict.fromkeys(edit.index.spell(edit.index.numbers[claim.id]) for claim in doomed)
            if confirm:
                edit.remove(doomed, entity=entity)
                edit.record("facts.purge", claims=len(doomed))
            return [to_fact(spell, edit.index.subject) for spell in spells if spell]

    def adding(
        self,
        given: Proposal,
        speaker: str | None,
        valid_from: datetime | None,
        pinned: bool,
        metadata: Mapping[str, Any],
        key: str | None,
    ) -> Change:
        """The proposal's quote, if it has one, is the fact's statement."""
        kind, redact = self.runtime.vocabulary.get(given.predicate), self.runtime.redact
        if kind is None:
            raise InvalidArgumentError("predicate: not in the vocabulary. Add it with Memory(predicates=).")
        _check(valid_from, about=given.subject, object=given.object)
        speaker, detail = speaker and redact(speaker), given.detail and redact(given.detail)
        thing = redact(given.object)
        about, called, own = gate.entity(redact(given.subject), speaker)
        if own and not speaker and isinstance(self.subject, Pool):
            raise InvalidArgumentError("about: a pool has no speaker. Say whom or what the fact is about.")
        words = redact(given.quote) if given.quote else gate.statement(called, kind, thing, detail)
        said = (Message("user", words, speaker),)
        draft = observing.analysed(
            Draft(self.subject, said, valid_from or now(), None, key, redact_values(metadata, redact))
        )

        def add(connection: Connection) -> Changed:
            turn, new = observing.append(connection, self.project, [draft])[0]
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
                return Changed(_first_added(dossier, claim).id, replayed=True)
            stamp = dossier.stamp() or now()
            dossier.add([replace(claim, pins=(stamp,) * pinned)], stamp)
            ledger.record(connection, self.project, "facts.add", facts=1)
            self._report_again(connection)
            return Changed(claim.id)

        return add

    def correcting(
        self, id: str, thing: str, expected_version: str, statement: str | None, valid_from: datetime | None
    ) -> Change:
        """The new fact takes the old one's place in the timeline, since the old one was never true."""
        index, number = provenance.holder(indexes(self.runtime, self.project, self.subject), id)
        _check(valid_from, object=thing)
        old, thing = index.claims[number], self.runtime.redact(thing)
        wording = gate.statement(old.called, predicate_of(self.runtime.vocabulary, old.predicate), thing, old.detail)
        with self.runtime.database.read() as connection:
            source = provenance.sources(connection, self.project, index, [old])[old.turn]
        words = self.runtime.redact(statement) if statement else wording
        said = (Message("user", words, source.messages[old.ordinal].name),)
        draft = observing.analysed(Draft(self.subject, said, now(), None, None, source.metadata))

        def correct(connection: Connection) -> Changed:
            turn, _ = observing.append(connection, self.project, [draft])[0]
            with self._locked(connection, index) as edit:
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
            return Changed(new[0].id)

        return correct

    def retracting(self, id: str, expected_version: str) -> Change:
        index = self._index()

        def retract(connection: Connection) -> Changed:
            with self._locked(connection, index) as edit:
                edit.close(edit.spell(id, expected_version), "retracted")
                edit.record("facts.retract", facts=1)
            return Changed(id)

        return retract

    def promoting(self, id: str, expected_version: str) -> Change:
        with self.runtime.database.read() as connection:
            note = feedback.get(self._dossier(connection), id)
        if note.promoted_at:
            raise feedback.already_promoted()
        if note.proposed_object:
            change = self.correcting(note.fact_id, note.proposed_object, expected_version, None, None)
        else:
            change = self.retracting(note.fact_id, expected_version)

        def promote(connection: Connection) -> Changed:
            changed = change(connection)
            feedback.mark_promoted(self._dossier(connection), id, changed.id if note.proposed_object else None)
            return changed

        return promote

    def _index(self) -> FactIndex:
        if held := indexes(self.runtime, self.project, self.subject):
            return held[0]
        raise NotFoundError("subject: nothing is held of them.")

    @contextmanager
    def _locked(self, connection: Connection, index: FactIndex) -> Iterator[Edit]:
        shared = None if self.among_others else index
        with edits.locked(self._dossier(connection), shared, self.runtime.vocabulary) as edit:
            yield edit
        if edit.dossier.changed(edit.stamp - timedelta(microseconds=1)):
            self._report_again(connection)

    def _report_again(self, connection: Connection) -> None:
        if self.runtime.model is not None:
            reports.queue_after(connection, Job(reports.WRITE, self.project, to_column(self.subject)))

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
