"""`memory.procedures`."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from bethink import ledger, limits, telemetry
from bethink.api import outgoing
from bethink.api.operations import call
from bethink.api.view import View
from bethink.arguments import (
    Age,
    Dicts,
    Duration,
    Flag,
    Name,
    Owner,
    PageSize,
    PersonId,
    Question,
    Similarity,
    Trials,
    clip,
)
from bethink.errors import InvalidArgumentError
from bethink.paging import Page, page
from bethink.procedures import filing, matching, upkeep
from bethink.procedures.book import Book
from bethink.procedures.calls import signatures_of
from bethink.procedures.index import current_index
from bethink.procedures.results import Match, Procedure, Pruned, Run, Status
from bethink.procedures.submission import Submission
from bethink.procedures.transcript import reduce
from bethink.recall.frame import without_frames
from bethink.remote import Remote
from bethink.storage.schema import now
from bethink.turns.messages import MessageLike, read_messages


class Procedures(View):
    """What worked before. Everyone who uses a scope shares its procedures, which hold names and never values."""

    @call("procedures.capture", "agent", large=True, sent=False)
    def capture(
        self,
        messages: Dicts[Iterable[MessageLike]],
        *,
        scope: Name,
        subject: Owner | None = None,
        conversation: Name | None = None,
        success: Flag | None = None,
        source: Name = "bethink",
        parent: Name | None = None,
        duration: Duration | Annotated[timedelta, Field(strict=True, ge=timedelta(0))] | None = None,
        tools: Dicts[Iterable[Mapping[str, Any]]] | None = None,
    ) -> str | None:
        """Queues the last task of a transcript durably, and gives the id of its run.

        Gives None if it has no request or no tool call that succeeded, is not finished, or has too many steps.

        Args:
            messages: The transcript. A tool's result failed if it has `"is_error": True`, or reads as an error.
            scope: Whose procedures these are, such as the agent's name.
            subject: The person whom the run served.
            conversation: Theirs, with which the run is erased.
            success: Defaults to whether it ends in an answer, and its last call did not fail.
            source: A label for where the run came from.
            parent: The `id` of the match that was suggested. A run that varies it becomes its next version.
            duration: In seconds.
            tools: The definitions that the model was given. Names that they do not have are then dropped.

        Raises:
            NotFoundError: The scope has no procedure `parent`.
        """
        redact = self.redact
        read = [
            replace(message, content=without_frames(message.content))
            for message in read_messages(messages, limits.TRANSCRIPT_MESSAGES)
        ]
        reduced = reduce(read, redact, None if tools is None else signatures_of(tools), finished=success is not None)
        if reduced.skipped:
            telemetry.log.debug("run not captured: %s", reduced.skipped)
            telemetry.count("captures", outcome="skipped", reason=reduced.skipped)
            if not reduced.failures:  # else it is queued for its lessons alone
                return None
        run = Submission(
            scope=scope,
            request=reduced.request,
            origin=reduced.origin,
            steps=reduced.steps,
            task=reduced.task,
            length=reduced.length,
            answer=clip(redact(reduced.answer), limits.ANSWER_READ) if self._reads_answers else "",
            failures=tuple(reduced.failures),
            conversation=conversation,
            suggested=parent,
            source=source,
            occurred_at=now(),
            duration=duration.total_seconds() if isinstance(duration, timedelta) else duration,
            agent_verdict=reduced.succeeded if success is None else success,
        )
        id = self._submit(run, subject if isinstance(subject, str) else None, reduced.captured_as)
        return None if reduced.skipped else id

    @property
    def _reads_answers(self) -> bool:
        """An answer holds values, so it leaves the application only for a server that needs it."""
        if not isinstance(self._backend, Remote):
            return self._runtime.vetting.reads_answers
        if self._backend.reads_answers is None:
            self._backend.reads_answers = self._wants_answers()
        return self._backend.reads_answers

    @call("procedures.wants_answers", "read_only", reach="impersonal")
    def _wants_answers(self) -> bool:
        """Whether a judge or a guard would read a run's answer."""
        return self._runtime.vetting.reads_answers

    @call("procedures.submit", "agent", repeatable=True)
    def _submit(
        self,
        run: Submission,
        subject: PersonId | None = None,
        captured_as: Annotated[Sequence[Name], Field(max_length=100)] = (),
    ) -> str:
        """Queues a run that has been reduced to its graph."""
        # Others' verdicts, and the time, are not a client's to say.
        run = replace(run, judge_score=None, human_verdict=None, ratings={}, occurred_at=now())
        with self._runtime.database.write(self.name) as connection:
            run = filing.placed(connection, self.name, subject, run, captured_as)
            filing.enqueue(connection, self.name, subject, self._runtime.vetting, [run])
        self._runtime.worker.wake()
        return run.id

    @call("procedures.find", "read_only", reach="impersonal", outgoing=outgoing.question)
    def find(
        self,
        question: Question,
        *,
        scope: Name,
        limit: Annotated[int, Field(strict=True, ge=1, le=limits.PROCEDURE_MATCHES)] = 3,
        min_similarity: Similarity | None = None,
        explore: Flag = False,
        min_trials: Trials = 0,
        seed: Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)] | None = None,
    ) -> builtins.list[Match]:
        """The procedures for a request, best first. Empty if past requests are far off, or disagree.

        Args:
            question: The request.
            scope: As in `capture`.
            limit: The most matches.
            min_similarity: How near the nearest request that a procedure served must be.
            explore: Gives one version of each lineage, drawn by its chance of being the best.
            min_trials: With `explore`, a version with fewer runs goes first.
            seed: With `explore`, makes the draw for one request repeat.
        """
        exploring = matching.Exploration(min_trials, seed) if explore else None
        space, vector = self._runtime.embedding.question(question)
        index = current_index(self._runtime.database, self._runtime.cache, space, self.name, scope)
        matches = matching.find(index, question, space, vector, limit, min_similarity, exploring) if index else []
        telemetry.measure("procedures.returned", len(matches))
        return matches

    @call("procedures.run", "read_only")
    def run(self, id: Name, *, scope: Name, subject: PersonId | None = None) -> Run | None:
        """What became of a captured run. None until it is filed, if it never was, and if it is not `subject`'s."""
        with self._runtime.database.read() as connection:
            return upkeep.run(connection, self.name, scope, id, subject)

    @call("procedures.feedback", "agent", repeatable=True)
    def feedback(
        self,
        id: Name,
        *,
        scope: Name,
        subject: PersonId | None = None,
        worked: Flag | None = None,
        utility: Similarity | None = None,
        correctness: Similarity | None = None,
        reusability: Similarity | None = None,
    ) -> None:
        """A person's verdict on a run, which overrules the judge's and the agent's. The run may still be queued.

        The three ratings, from 0 to 1, are kept with the run and have no part in ranking.

        Raises:
            NotFoundError: The scope has no such run, or it is not `subject`'s.
        """
        given = {"utility": utility, "correctness": correctness, "reusability": reusability}
        ratings = {name: rating for name, rating in given.items() if rating is not None}
        with self._runtime.database.write(self.name) as connection:
            upkeep.give_verdict(connection, self.name, scope, id, subject, worked, ratings)
            ledger.record(connection, self.name, "procedures.feedback", runs=1)

    @call("procedures.list", "read_only", reach="impersonal")
    def list(
        self, *, scope: Name, status: Status | None = None, after: Name | None = None, limit: PageSize = 100
    ) -> Page[Procedure, str]:
        """A page of the scope's procedures, in order of id."""
        with self._runtime.database.read() as connection:
            held = upkeep.listed(connection, self.name, scope, status, after or "", limit + 1)
        return page(held, limit, lambda procedure: procedure.id)

    @call("procedures.scopes", "read_only", reach="impersonal")
    def scopes(self) -> builtins.list[str]:
        """The names of the project's scopes."""
        with self._runtime.database.read() as connection:
            return upkeep.scopes_of(connection, self.name)

    def pending(self, *, scope: str, after: str | None = None, limit: int = 100) -> Page[Procedure, str]:
        """A page of the procedures that wait for review."""
        return self.list(scope=scope, status="pending_review", after=after, limit=limit)

    @call("procedures.approve", "read_write", reach="project", repeatable=True)
    def approve(self, id: Name, *, scope: Name) -> None:
        """Lets a procedure be suggested. Raises `NotFoundError` if the scope does not have it."""
        with self._runtime.database.write(self.name) as connection:
            upkeep.approve(Book.open(connection, self.name, scope), id)
            ledger.record(connection, self.name, "procedures.approve", procedures=1)

    @call("procedures.reject", "read_write", reach="project")
    def reject(self, id: Name, *, scope: Name) -> None:
        """Deletes a pending procedure with its runs. Raises `ConflictError` if it is active or has later versions."""
        with self._runtime.database.write(self.name) as connection:
            upkeep.reject(Book.open(connection, self.name, scope), id)
            ledger.record(connection, self.name, "procedures.reject", procedures=1)

    @call("procedures.prune", "read_write", slow=True, reach="project")
    def prune(
        self, *, scope: Name | None = None, runs_older_than: Age | None = None, unused_for: Age | None = None
    ) -> Pruned:
        """Deletes old runs, whose verdicts still count, and procedures that have fallen out of use.

        Args:
            scope: Defaults to all of the project's.
            runs_older_than: The age from which runs go.
            unused_for: A procedure goes if neither it nor a later version was made or run in this time.
        """
        if not (runs_older_than or unused_for):
            raise InvalidArgumentError("runs_older_than, unused_for: pass at least one")
        return upkeep.prune(self._runtime.database, self.name, scope, runs_older_than, unused_for)

    @call("procedures.export", "read_only", reach="everyone", slow=True)
    def export(self, *, scope: Name | None = None, subject: PersonId | None = None) -> dict[str, Any]:
        """The runs of a scope, a person or both, and their procedures, as JSON-ready data. It has no vectors."""
        if scope is None and subject is None:
            raise InvalidArgumentError("scope, subject: pass at least one")
        with self._runtime.database.snapshot() as connection:
            held = upkeep.export(connection, self.name, scope, subject)
        with self._runtime.database.write(self.name) as connection:
            ledger.record(connection, self.name, "procedures.export", runs=len(held["runs"]))
        return held
