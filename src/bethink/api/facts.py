"""`memory.facts`."""

import builtins

from bethink.api import outgoing
from bethink.api.operations import call
from bethink.api.view import View
from bethink.arguments import Audience, FactPart, Flag, Key, Metadata, Moment, Name, Owner, PageSize, Statement
from bethink.editing import Editor, indexes
from bethink.facts import feedback, forming, provenance, refusals, reports
from bethink.facts.proposals import Proposal
from bethink.facts.results import Citation, Entity, Fact, Feedback, Refusal, Report, Version
from bethink.subjects import Subject, narrowing, to_column
from bethink.turns.messages import ROLES, Roles

List = builtins.list  # inside the class, `list` is the method


class Facts(View):
    """What people said, as facts. An id is found only under its own subject, and raises `NotFoundError` elsewhere."""

    @call("facts.list", "read_only")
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

    @call("facts.add", "agent", repeatable=True, outgoing=outgoing.fact)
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
        editor = self._editor(subject)
        return editor.apply(
            editor.adding(proposal, speaker, valid_from, pinned, metadata or {}, None if key is None else str(key))
        )

    @call("facts.correct", "agent", outgoing=outgoing.texts("object", "statement"))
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
        editor = self._editor(subject)
        return editor.apply(editor.correcting(id, object, expected_version, statement, valid_from))

    @call("facts.retract", "agent")
    def retract(self, id: Name, *, subject: Owner, expected_version: Name) -> Fact:
        """Withdraws a fact that was never true. What it superseded holds again, and its history stays.

        Raises:
            ConflictError: The fact has changed.
        """
        editor = self._editor(subject)
        return editor.apply(editor.retracting(id, expected_version))

    @call("facts.pin", "agent", repeatable=True)
    def pin(self, id: Name, *, subject: Owner, pinned: Flag = True) -> Fact:
        """Makes a fact ride along with every recall while it holds, or stops that."""
        editor = self._editor(subject)
        with editor.edit() as edit:
            edit.pin(edit.spell(id, None), pinned)
        return editor.latest(id)

    @call("facts.history", "read_only")
    def history(self, id: Name, *, subject: Audience, limit: PageSize = 100) -> List[Version]:
        """What was believed of a fact, and when, newest first."""
        index, number = provenance.holder(indexes(self._runtime, self.name, subject), id)
        return [version for version, _ in provenance.history(index, number, limit)]

    @call("facts.cite", "read_only")
    def cite(self, id: Name, *, subject: Audience) -> Citation:
        """The words that a fact rests on, and those that ended it, checked against the stored messages."""
        index, number = provenance.holder(indexes(self._runtime, self.name, subject), id)
        with self._runtime.database.read() as connection:
            return provenance.cite(connection, self.name, index, number)

    @call("facts.feedback", "agent", outgoing=outgoing.texts("note", "proposed_object"))
    def feedback(
        self, id: Name, note: Statement, *, subject: Owner, proposed_object: FactPart | None = None
    ) -> Feedback:
        """Records that a fact looks wrong. Nothing changes until the note is promoted."""
        return self._editor(subject).note(id, note, proposed_object)

    @call("facts.list_feedback", "read_only")
    def list_feedback(self, *, subject: Audience, open_only: Flag = False) -> List[Feedback]:
        """Newest first."""
        with self._runtime.database.read() as connection:
            return feedback.listed(connection, self.name, narrowing(subject), open_only)

    @call("facts.promote", "agent")
    def promote(self, id: Name, *, subject: Owner, expected_version: Name) -> Fact:
        """Acts on feedback, once: corrects its fact if it proposes an object, and retracts the fact if not.

        Args:
            id: The feedback's.
            subject: Whose fact it is.
            expected_version: The fact's.
        """
        editor = self._editor(subject)
        return editor.apply(editor.promoting(id, expected_version))

    @call("facts.entities", "read_only")
    def entities(self, *, subject: Owner) -> List[Entity]:
        """Whom and what the subject's facts name, past facts included."""
        for index in indexes(self._runtime, self.name, subject):
            with index.lock:
                return provenance.entities(index.spells(ROLES))
        return []

    @call("facts.purge", "read_write")
    def purge(self, entity: FactPart, *, subject: Owner, confirm: Flag = False) -> List[Fact]:
        """Deletes every fact that names an entity, with its history, and gives them. The turns stay.

        Without `confirm` it only shows what would go.
        """
        return self._editor(subject).purge(entity, confirm)

    @call("facts.reports", "read_only")
    def reports(self, *, subject: Owner) -> List[Report]:
        """The subject's current facts, summarised by theme."""
        facts = self.list(subject=subject)
        with self._runtime.database.read() as connection:
            return reports.by_theme(
                facts, self._runtime.vocabulary, reports.stored(connection, self.name, to_column(subject))
            )

    @call("facts.refusals", "read_only")
    def refusals(self, *, subject: Owner, limit: PageSize = 100) -> List[Refusal]:
        """The newest proposals that the gate turned down."""
        with self._runtime.database.read() as connection:
            return refusals.newest(connection, self.name, to_column(subject), limit)

    @call("facts.rebuild", "read_write", slow=True)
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
