"""A project's calls. Each checks its arguments and hands over to the package that does the work."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from bethink import limits, observing
from bethink.api import outgoing
from bethink.api.facts import Facts
from bethink.api.lists import Ledger, Subjects, Turns
from bethink.api.operations import call
from bethink.api.procedures import Procedures
from bethink.api.retention import Retention
from bethink.api.sessions import Sessions
from bethink.api.view import View
from bethink.arguments import (
    Audience,
    Budget,
    Dicts,
    Document,
    Flag,
    Hops,
    Metadata,
    Moment,
    Name,
    Offset,
    Owner,
    Question,
    Seconds,
    Texts,
    bounded,
    checked,
)
from bethink.errors import DeadlineError
from bethink.facts.results import Forgotten
from bethink.history import context
from bethink.history.context import Context
from bethink.observing import Drafts
from bethink.privacy import archive, erasure, exporting, forgetting, importing
from bethink.privacy.erasure import Erasure
from bethink.privacy.selection import Selector
from bethink.recall import reading
from bethink.recall.ranking import Ask
from bethink.recall.results import SURFACES, Passage, Recall, Surfaces
from bethink.remote import Remote
from bethink.storage.schema import now
from bethink.subjects import Subject, to_column
from bethink.turns import listing, queue
from bethink.turns.listing import Status
from bethink.turns.log import Turn
from bethink.turns.messages import MessageLike, Roles, read_messages
from bethink.turns.queue import Freshness

_OMITTED: Any = None  # an explicit None is refused: a variable that is empty by mistake must not widen an erasure


class Project(View):
    """One tenant's memory. Nothing that it stores can be read through another project."""

    @checked
    def project(self, name: Name) -> "Project":
        """A view of the project with this name. It costs nothing, and needs no creating or closing."""
        return Project(self._backend, name)

    @property
    def turns(self) -> Turns:
        return Turns(self._backend, self.name)

    @property
    def subjects(self) -> Subjects:
        return Subjects(self._backend, self.name)

    @property
    def facts(self) -> Facts:
        return Facts(self._backend, self.name)

    @property
    def procedures(self) -> Procedures:
        return Procedures(self._backend, self.name)

    @property
    def sessions(self) -> Sessions:
        return Sessions(self._backend, self.name)

    @property
    def retention(self) -> Retention:
        return Retention(self._backend, self.name)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self._backend, self.name)

    def observe(
        self,
        messages: Iterable[MessageLike],
        *,
        subject: Subject,
        occurred_at: datetime | None = None,
        conversation: str | None = None,
        key: str | UUID | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Turn:
        """Stores one turn, and returns once it is on disk. Its words find it at once; its vectors follow.

        Args:
            messages: OpenAI-style dicts. Of content that has parts, the text is kept.
            subject: Whose memory this is: a person's id, compared exactly, or `SHARED`.
            occurred_at: When it was said. Defaults to now.
            conversation: Turns of one conversation give each other context in a search.
            key: Makes the call safe to repeat: the same key and turn give the turn that was stored first.
            metadata: JSON data, for `where` to match.

        Raises:
            IdempotencyError: The project has another turn under this key.
            ErasedError: The key's turn was erased.
        """
        turn = observing.draft(
            messages, subject=subject, occurred_at=occurred_at, conversation=conversation, key=key, metadata=metadata
        )
        return self._observe([turn])[0]

    def observe_many(self, /, turns: Iterable[Mapping[str, Any]], **defaults: Any) -> list[Turn]:
        """Stores many turns in one transaction: all of them, or none.

        Args:
            turns: Each is a dict of `observe`'s arguments, `messages` among them.
            defaults: Arguments for the turns that do not give their own, such as `subject`.
        """
        return self._observe(observing.drafts(turns, defaults))

    @call("observe", "agent", repeatable=True, large=True, outgoing=outgoing.turns)
    def _observe(self, turns: Drafts) -> list[Turn]:
        """Stores turns, each with the arguments of `observe`: all of them, or none."""
        return observing.store(self._runtime, self.name, turns)

    @call("recall", "read_only", large=True, outgoing=outgoing.seen)
    def recall(
        self,
        question: Question,
        *,
        subject: Audience,
        max_characters: Budget = 4_000,
        recent: Dicts[Iterable[MessageLike]] | None = None,
        asked_at: Moment | None = None,
        where: Metadata | None = None,
        as_of: Moment | None = None,
        as_known_at: Moment | None = None,
        source_roles: Roles | None = None,
        surfaces: Surfaces | None = None,
        hops: Hops = 2,
        themes: Flag = False,
        include_shared: Flag = True,
        explain: Flag = False,
    ) -> Recall:
        """What memory has to say to a question, ready for a prompt. Its `text` is empty if nothing is relevant.

        Args:
            question: Usually the person's newest message.
            subject: A person's id, `SHARED` or `EVERYONE`.
            max_characters: The longest that `text` may be.
            recent: Messages that the model already sees. They resolve a follow-up, and are not repeated.
            asked_at: The "now" of phrases such as "last week".
            where: Only turns whose metadata has all these values. A list means any of its values.
            as_of: Answers as things were then: the facts that held, and what had been said.
            as_known_at: Answers from what the store held and believed then.
            source_roles: Whose words may answer. By default facts are the user's, and passages are also the
                assistant's and all shared ones.
            surfaces: Which of "facts", "reports" and "passages" may answer. By default all.
            hops: With 2, a relevant fact brings those that share an entity with it.
            themes: Adds the reports on the themes that the question touches.
            include_shared: Whether to read the shared pool too.
            explain: Fills in each passage's `signals`, and the result's `explanation`.
        """
        seen = read_messages(() if recent is None else recent, limits.RECENT_MESSAGES, "recent")
        ask = Ask(
            question,
            subject,
            asked_at or now(),
            seen,
            where,
            source_roles,
            include_shared,
            as_of,
            as_known_at,
            surfaces or SURFACES,
            hops,
            themes,
        )
        return reading.recall(self._runtime, self.name, ask, max_characters, explain)

    @call("search", "read_only", outgoing=outgoing.question)
    def search(
        self,
        question: Question,
        *,
        subject: Audience,
        limit: Annotated[int, Field(strict=True, ge=1, le=limits.SEARCH_RESULTS)] = 10,
        asked_at: Moment | None = None,
        where: Metadata | None = None,
        as_of: Moment | None = None,
        as_known_at: Moment | None = None,
        source_roles: Roles | None = None,
        include_shared: Flag = True,
        explain: Flag = False,
    ) -> list[Passage]:
        """The best passages, best first, however far off they are. The arguments are those of `recall`."""
        ask = Ask(question, subject, asked_at or now(), (), where, source_roles, include_shared, as_of, as_known_at)
        return reading.search(self._runtime, self.name, ask, limit, explain)

    @call("context", "read_only", large=True, outgoing=outgoing.seen)
    def context(
        self,
        *,
        subject: Owner,
        conversation: Name | None = None,
        max_characters: Budget = 4_000,
        recent: Dicts[Iterable[MessageLike]] | None = None,
        replacing: Texts = (),
    ) -> Context:
        """A conversation within a budget, ready for a prompt: summaries of older turns, and the newest word for word.

        Args:
            subject: Whose conversation it is.
            conversation: By default, all of theirs.
            max_characters: The longest that `text` may be.
            recent: The messages at its end that the model already sees. They are not repeated.
            replacing: The texts of messages that you mean to drop in its favour. `lacking` says which to keep.
        """
        redact = self._runtime.redact
        seen = read_messages(() if recent is None else recent, limits.RECENT_MESSAGES, "recent")
        texts = [observing.as_stored(message.content, redact) for message in seen]
        older = [observing.as_stored(text, redact) for text in replacing]
        return context.assemble(self._runtime, self.name, subject, conversation, max_characters, texts, older)

    @call("forget", "agent", slow=True, outgoing=outgoing.texts("what", "speaker"))
    def forget(self, what: Question, *, subject: Owner, speaker: Name | None = None) -> Forgotten:
        """Keeps something that a person said out of every later recall: its facts, its passages and their echoes.

        The turns themselves stay in the log.

        Args:
            what: The thing, as near to their words as you have them: "I live in Cork", "my peanut allergy".
            subject: Whose memory it is in.
            speaker: Who "I" is, if the subject's messages have names.
        """
        return forgetting.forget(self._runtime, self.name, subject, what, speaker)

    @call("erase", "read_write", large=True, slow=True)
    def erase(
        self,
        *,
        subject: Owner = _OMITTED,
        conversation: Name = _OMITTED,
        turns: Annotated[Sequence[Name], bounded(limits.ERASED_TURNS)] = _OMITTED,
        scope: Name = _OMITTED,
        everything: Flag = False,
    ) -> Erasure:
        """Deletes something for good, with all that was made from it, and counts what is left. It is safe to repeat.

        Args:
            subject: Alone, all that is held of a person or of `SHARED`. With another argument, whose those must be.
            conversation: Its turns, its saved sessions and the runs that it asked for.
            turns: The turns with these ids, their runs, and the saved sessions of their conversations.
            scope: Its procedures, or with `subject` that person's runs in it.
            everything: The whole project.
        """
        selector = Selector(None if subject is None else to_column(subject), conversation, turns, scope, everything)
        choose = partial(selector.doomed, project=self.name)
        return erasure.erase(self._runtime.database, self._runtime.cache, self.name, choose, "erase")

    @call("export", "read_only", slow=True)
    def export(self, *, subject: Owner) -> dict[str, Any]:
        """All that is held of a subject, as JSON-ready data that `import_` takes."""
        return exporting.export(self._runtime, self.name, to_column(subject))

    @checked
    def import_(self, export: Document, *, subject: Owner | None = None) -> dict[str, int]:
        """Stores an export, from any store, and gives how much was new. Once it has settled, it reads as it did there.

        Args:
            export: What `export` gave.
            subject: Whose it becomes. By default, whose it was.

        Raises:
            InvalidExportError: It is damaged. Nothing was stored.
            ConflictError: The project has part of it already. Nothing was stored.
        """
        return self._import(export, subject or archive.subject_of(export))

    @call("import", "read_write", large=True, slow=True, outgoing=outgoing.export)
    def _import(self, export: Document, subject: Owner) -> dict[str, int]:
        """Stores an export as this subject's."""
        sections = archive.read(export)
        importing.require_redacted(sections, self.redact)
        return importing.store(self._runtime, self.name, subject, sections)

    @checked
    def settle(self, timeout: Seconds | None = None) -> Freshness:
        """Waits for the background work that this project has queued so far.

        Raises:
            DeadlineError: `timeout` seconds passed. The work goes on.
            ModelUnavailableError: There is no `timeout`, and a model is down. The work stays queued.
            StoreUnavailableError: There is no `timeout`, and the store takes no writes.
        """
        if not isinstance(self._backend, Remote):
            self._runtime.worker.settle(self.name, timeout)
            return self.freshness()
        deadline, through = time.monotonic() + (math.inf if timeout is None else timeout), None
        while through := self._settle(min(1, max(0, deadline - time.monotonic())), timeout is not None, through):
            if time.monotonic() >= deadline:
                raise DeadlineError(f"Background work did not finish in {timeout:g} s. It goes on.")
        return self.freshness()

    @call("settle", "read_only", slow=True, reach="impersonal")
    def _settle(
        self, seconds: Annotated[Seconds, Field(le=5)], patient: Flag = True, through: Offset | None = None
    ) -> int | None:
        """Waits a little for background work. Gives null once it is done, and else the `through` to wait on with.

        Unless `patient`, a model that is down ends the wait.
        """
        with self._runtime.database.read() as connection:
            through = through or queue.newest(connection)
        try:
            self._runtime.worker.settle(self.name, seconds, patient, through)
        except DeadlineError:
            return through
        return None

    @call("retry_parked", "read_write", reach="project")
    def retry_parked(self) -> int:
        """Gives this project's parked jobs a new round of attempts, and gives how many there were."""
        with self._runtime.database.write(self.name) as connection:
            count = queue.unpark(connection, self.name)
        self._runtime.worker.wake()
        return count

    @call("status", "read_only", reach="project")
    def status(self) -> Status:
        """How much the project holds, and what waits in its queue."""
        with self._runtime.database.read() as connection:
            return listing.status(connection, self.name)

    @call("freshness", "read_only", reach="impersonal")
    def freshness(self) -> Freshness:
        """How far background work has come."""
        with self._runtime.database.read() as connection:
            return queue.freshness(connection, self.name)
