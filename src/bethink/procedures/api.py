"""`memory.procedures`."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from pydantic import Field, SkipValidation

from bethink import limits, telemetry
from bethink.arguments import Flag, Name, Owner, Question, Similarity, checked
from bethink.procedures import capture, matching
from bethink.procedures.results import Match, Run
from bethink.procedures.transcript import reduce
from bethink.recall.frame import without_frames
from bethink.runtime import View
from bethink.turns.messages import MessageLike, read_messages


class Procedures(View):
    """What worked before. Everyone who uses a scope shares its procedures, which hold names and never values."""

    @checked
    def capture(
        self,
        messages: SkipValidation[Iterable[MessageLike]],
        *,
        scope: Name,
        subject: Owner | None = None,
        success: Flag | None = None,
        source: Name = "bethink",
        parent: Name | None = None,
        duration: Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)] | timedelta | None = None,
    ) -> str | None:
        """Queues a finished run durably, and gives its id.

        Gives None, and stores nothing, if the run has no request or no tool call that succeeded, ends on an open
        call, or has too many steps.

        Args:
            messages: The transcript. The run is what follows its last user message. A tool's result failed if it
                has `"is_error": True`, or reads as an error.
            scope: Whose procedures these are, such as the agent's name.
            subject: The person whom the run served.
            success: Defaults to whether the run ends in an answer.
            source: A label for where the run came from.
            parent: The `id` of the match that was suggested. A run that varies it becomes its next version.
            duration: In seconds.

        Raises:
            NotFoundError: The scope has no procedure `parent`.
        """
        redact = self._runtime.redact
        read = read_messages(messages, limits.TRANSCRIPT_MESSAGES)
        reduced = reduce([replace(message, content=without_frames(message.content)) for message in read], redact)
        if isinstance(reduced, str):
            telemetry.log.debug("run not captured: %s", reduced)
            telemetry.count("captures", outcome="skipped", reason=reduced)
            return None
        with self._runtime.database.write() as connection:
            run = capture.enqueue(
                connection,
                self.name,
                reduced,
                scope=scope,
                subject=subject if isinstance(subject, str) else None,
                parent=parent,
                success=reduced.answered if success is None else success,
                source=source,
                duration=duration.total_seconds() if isinstance(duration, timedelta) else duration,
            )
        self._runtime.worker.wake()
        return run

    @checked
    def find(
        self,
        question: Question,
        *,
        scope: Name,
        limit: Annotated[int, Field(strict=True, ge=1, le=limits.PROCEDURE_MATCHES)] = 3,
        min_similarity: Similarity | None = None,
    ) -> list[Match]:
        """The procedures for a request, best first. Empty if past requests are far off, or disagree."""
        return matching.find(self._runtime, self.name, scope, question, limit, min_similarity)

    @checked
    def run(self, id: Name, *, scope: Name) -> Run | None:
        """What became of a captured run. None until the worker has filed it."""
        with self._runtime.database.read() as connection:
            return capture.get(connection, self.name, scope, id)
