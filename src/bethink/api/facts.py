"""`memory.facts`."""

import builtins

from bethink.arguments import Audience, FactPart, Flag, Key, Metadata, Moment, Name, Owner, PageSize, Statement, checked
from bethink.facts import edits, feedback, forming, provenance, reports
from bethink.facts.editing import Editor, indexes
from bethink.facts.proposals import Proposal
from bethink.facts.results import Citation, Entity, Fact, Feedback, Refusal, Report, Version, to_fact
from bethink.runtime import View
from bethink.subjects import Subject, narrowing, to_column
from bethink.turns.messages import ROLES, Roles

List = builtins.list  # inside the class, `list` is the method


class Facts(View):
    """What people said, as facts. An id is found only under its own subject, and raises `NotFoundError` elsewhere."""

    @checked
    def list(
        self,
        *,
        subject: Audience,
        as_of: Moment | None = None,
        as_known_at: Moment | None = None,
        source_roles: Roles | None = None,
        include_ended: Flag = False,
    ) -> List[Fact]:
        """The facts that hold, oldest first.

        Args:
            subject: A person's id, `SHARED` or `EVERYONE`.
            as_of: Those that were true then, in place of those that have not ended.
            as_known_at: By what the store believed then.
            source_roles: Whose words count. By default the user's alone.
            include_ended: The whole timeline, with what was superseded or has ended.
        """
        held = indexes(self._runtime, self.name, subject)
        found = [
            fact for index in held for fact in index.facts(source_roles or ["user"], as_of, as_known_at, include_ended)
        ]
        return sorted(found, key=lambda fact: (fact.valid_from, fact.statement))

    @checked
    def add(
        self,
        predicate: Name,
        object: FactPart,
        *,
        subject: Owner,
        about: FactPart = "I",
        detail: FactPart | None = None,
        statement: Statement | None = None,
        valid_from: Moment | None = None,
        pinned: Flag = False,
        speaker: Name | None = None,
        metadata: Metadata | None = None,
        key: Key | None = None,
    ) -> Fact:
        """States a fact. It is stored as a turn of the person's, which it cites, and supersedes like any other.

        Args:
            predicate: A name from the vocabulary.
            object: Such as "Cork".
            subject: Whose memory it goes in.
            about: Whom or what it is about. "I" is the person.
            detail: What the object is to them, such as "sister".
            statement: The fact in your own words.
            valid_from: Defaults to now, and cannot be later.
            pinned: Whether it rides along with every recall.
            speaker: Who "I" is, if the subject's messages have names.
            metadata: Of its turn, for `where` to match.
            key: Makes the call safe to repeat, as in `observe`.
        """
        proposal = Proposal(0, about, predicate, object, statement or "", detail=detail or "")
        return self._editor(subject).add(proposal, speaker, valid_from, pinned, metadata or {}, key)

    @checked
    def correct(
        self,
        id: Name,
        object: FactPart,
        *,
        subject: Owner,
        expected_version: Name,
        statement: Statement | None = None,
        valid_from: Moment | None = None,
    ) -> Fact:
        """Replaces a current fact that was wrong, and gives the new one. By default it begins when the old one did.

        Raises:
            ConflictError: The fact has changed, or is not current.
        """
        return self._editor(subject).correct(id, object, expected_version, statement, valid_from)

    @checked
    def retract(self, id: Name, *, subject: Owner, expected_version: Name) -> Fact:
        """Withdraws a fact that was never true. What it superseded holds again, and its history stays.

        Raises:
            ConflictError: The fact has changed.
        """
        return self._editor(subject).retract(id, expected_version)

    @checked
    def pin(self, id: Name, *, subject: Owner, pinned: Flag = True) -> Fact:
        """Makes a fact ride along with every recall while it holds, or stops that."""
        with self._editor(subject).edit() as edit:
            edit.pin(edit.spell(id, None), pinned)
        return self._editor(subject).latest(id)

    @checked
    def history(self, id: Name, *, subject: Audience, limit: PageSize = 100) -> List[Version]:
        """What was believed of a fact, and when, newest first."""
        index, number = provenance.holder(indexes(self._runtime, self.name, subject), id)
        return [version for version, _ in provenance.history(index, number, limit)]

    @checked
    def cite(self, id: Name, *, subject: Audience) -> Citation:
        """The words that a fact rests on, and those that ended it, checked against the stored messages."""
        index, number = provenance.holder(indexes(self._runtime, self.name, subject), id)
        with self._runtime.database.read() as connection:
            return provenance.cite(connection, self.name, index, number)

    @checked
    def feedback(
        self, id: Name, note: Statement, *, subject: Owner, proposed_object: FactPart | None = None
    ) -> Feedback:
        """Records that a fact looks wrong. Nothing changes until the note is promoted."""
        redact = self._runtime.redact
        note, proposed_object = redact(note), proposed_object and redact(proposed_object)
        with self._editor(subject).edit() as edit:
            _, number = provenance.holder([edit.index], id)
            edit.record("facts.feedback", feedback=1)
            return feedback.record(edit.dossier, edit.index.claims[number], note, proposed_object)

    @checked
    def list_feedback(self, *, subject: Audience, open_only: Flag = False) -> List[Feedback]:
        """Newest first."""
        with self._runtime.database.read() as connection:
            return feedback.listed(connection, self.name, narrowing(subject), open_only)

    @checked
    def promote(self, id: Name, *, subject: Owner, expected_version: Name) -> Fact:
        """Acts on feedback, once: corrects its fact if it proposes an object, and retracts the fact if not.

        Args:
            id: The feedback's.
            subject: Whose fact it is.
            expected_version: The fact's.
        """
        return self._editor(subject).promote(id, expected_version)

    @checked
    def entities(self, *, subject: Owner) -> List[Entity]:
        """Whom and what the subject's facts name, past facts included."""
        for index in indexes(self._runtime, self.name, subject):
            with index.lock:
                return provenance.entities(index.spells(ROLES))
        return []

    @checked
    def purge(self, entity: FactPart, *, subject: Owner, confirm: Flag = False) -> List[Fact]:
        """Deletes every fact that names an entity, with its history, and gives them. The turns stay.

        Without `confirm` it only shows what would go.
        """
        if not indexes(self._runtime, self.name, subject):
            return []
        with self._editor(subject).edit() as edit:
            doomed = edits.naming(edit.index, entity)
            spells = dict.fromkeys(edit.index.spell(edit.index.numbers[claim.id]) for claim in doomed)
            if confirm:
                edit.remove(doomed, entity=entity)
                edit.record("facts.purge", claims=len(doomed))
            return [to_fact(spell, edit.index.subject) for spell in spells if spell]

    @checked
    def reports(self, *, subject: Owner) -> List[Report]:
        """The subject's current facts, summarised by theme."""
        facts = self.list(subject=subject)
        with self._runtime.database.read() as connection:
            return reports.by_theme(
                facts, self._runtime.vocabulary, reports.stored(connection, self.name, to_column(subject))
            )

    @checked
    def refusals(self, *, subject: Owner, limit: PageSize = 100) -> List[Refusal]:
        """The newest proposals that the gate turned down."""
        with self._runtime.database.read() as connection:
            return forming.refused(connection, self.name, to_column(subject), limit)

    @checked
    def rebuild(self, *, subject: Audience) -> int:
        """Queues the subject's turns to be read again by this memory's extractor, and gives how many.

        Facts that it finds again keep their ids. People's edits stand. `settle` waits for the work.
        """
        with self._runtime.database.write(self.name) as connection:
            count = forming.rebuild(connection, self.name, subject)
        self._runtime.worker.wake()
        return count

    def _editor(self, subject: Subject) -> Editor:
        return Editor(self._runtime, self.name, subject)
