"""One thread of the worker: claiming jobs, running them, and dealing with failure."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import timedelta
from queue import Empty, SimpleQueue

from sqlalchemy import Connection

from bethink import telemetry
from bethink.errors import ModelUnavailableError, StoreError, StoreUnavailableError, describe
from bethink.models import registry
from bethink.models.embedding import Embedding
from bethink.storage.database import Database
from bethink.storage.schema import now
from bethink.turns import queue
from bethink.turns.queue import Job

Results = Callable[[Connection, Sequence[Job]], None]
"""Writes what was worked out, for those of the jobs that still stand."""
Prepare = Callable[[Sequence[Job]], Results]

_POLL = 1.0  # seconds between looks for other processes' jobs
_GATHER = 0.1  # seconds to let a burst of writes, and the read that follows one, go first
_LONGEST_PAUSE = 60.0
_OVERDUE, _BACKLOG = timedelta(seconds=2), 64  # a spare lane joins in when a job has waited so long, or so many wait


@dataclass(frozen=True, slots=True)
class Handler:
    """How one kind of job is done. `prepare` does the slow part, outside any transaction."""

    kind: str
    prepare: Prepare
    embedding: Embedding | None = None
    """If its results are vectors."""
    batch: int = 16
    lease: timedelta = timedelta(seconds=4)
    spare: bool = False
    """Whether it only helps another lane with a backlog. Its own lane is not woken by a write."""


class Lane:
    """One thread. While a model or the database is down, it pauses the kinds of job that it cannot do."""

    def __init__(
        self,
        database: Database,
        handlers: Sequence[Handler],
        on_round: Callable[[], None],
        chores: Callable[[], None] | None,
    ) -> None:
        self.outage: Exception | None = None
        self.blocked: set[str] = set()
        self.ended = False
        self._database, self._handlers, self._on_round, self._chores = database, handlers, on_round, chores
        self._bell: SimpleQueue[None] = SimpleQueue()  # the one signal that a finalizer can safely send
        self._hurry = threading.Event()
        self._stopping = False
        self._retry_at = self._pause = 0.0
        self._in_hand: Sequence[Job] = ()
        self._served: dict[str, str] = {}  # the project that each kind of job was last taken from
        self._thread = threading.Thread(target=self._run, name="bethink-worker", daemon=True)
        self._thread.start()

    def wake(self, hurry: bool = False) -> None:
        if hurry:
            self._hurry.set()
        if self._bell.empty() and (hurry or not any(handler.spare for handler in self._handlers)):
            self._bell.put(None)

    def retry(self) -> Exception | None:
        """Ends a pause, and gives its cause."""
        outage, self._retry_at = self.outage, 0.0
        return outage

    def stop(self) -> None:
        self._stopping = True
        self._bell.put(None)

    def join(self, deadline: float) -> None:
        self._hurry.set()
        self._thread.join(max(0, deadline - time.monotonic()))
        if jobs := self._in_hand:  # so that the next process need not wait out their lease
            with suppress(StoreError), self._writing(jobs) as connection:
                queue.release(connection, jobs)

    def _run(self) -> None:
        while not self.ended:
            last = self._stopping
            idle = self._round()
            self.ended = last
            self._do_chores()
            if idle < _POLL or last:
                self._on_round()
            if idle > 0 and not self._stopping:
                with suppress(Empty):
                    self._bell.get(timeout=idle)
                    self._hurry.wait(_GATHER)
                    self._hurry.clear()

    def _do_chores(self) -> None:
        try:
            if self._chores and not self._stopping:
                self._chores()
        except Exception as error:  # noqa: BLE001  # they come round again
            if self.outage is None and not self._stopping:
                telemetry.report("retention", error)

    def _round(self) -> float:
        """Runs a batch of each kind that is due. Gives the seconds until there may be more."""
        idle, paused = _POLL, time.monotonic() < self._retry_at or self._stopping
        failure = None
        for handler in self._handlers:
            if paused and handler.kind in self.blocked:
                continue
            try:
                idle = min(idle, self._serve(handler))
            except Exception as error:  # noqa: BLE001  # the thread must outlive a lost model or database
                self.blocked, failure = self.blocked | {handler.kind}, error
            else:
                self.blocked = self.blocked - {handler.kind}
        if failure:
            of_model = isinstance(failure, ModelUnavailableError)
            if self.outage is None and not self._stopping:
                telemetry.report("model" if of_model else "worker", failure)
            self._pause = min(2 * self._pause or 0.25, _LONGEST_PAUSE if of_model else _POLL)
            self.outage, self._retry_at = failure, time.monotonic() + self._pause
            return min(idle, self._pause)
        if not self.blocked:
            self.outage, self._pause = None, 0.0
        return idle

    def _serve(self, handler: Handler) -> float:
        if handler.embedding:
            handler.embedding.load()
        with self._database.read() as connection:
            due = queue.next_due(connection, handler.kind)
            if due and handler.spare and not queue.more_are_due(connection, handler.kind, _BACKLOG):
                due += _OVERDUE
            if due is None or due > now():
                return _POLL if due is None else (due - now()).total_seconds()
            _require_current(connection, handler)
        with self._database.write() as connection:
            after = self._served.get(handler.kind, "")
            claimed, self._served[handler.kind] = queue.claim(
                connection, handler.kind, handler.batch, handler.lease, after
            )
            self._in_hand = claimed
        try:
            if claimed:
                self._attempt(handler, claimed)
        except ModelUnavailableError:
            with self._writing(claimed) as connection:
                queue.release(connection, claimed)
            raise
        finally:
            self._in_hand = ()
        return 0 if len(claimed) == handler.batch else _GATHER

    def _attempt(self, handler: Handler, jobs: Sequence[Job]) -> None:
        try:
            write = handler.prepare(jobs)
            with self._writing(jobs) as connection:
                _require_current(connection, handler)
                if live := queue.finish(connection, jobs):
                    write(connection, live)
        except (StoreUnavailableError, registry.ReplacedError):
            raise
        except Exception as error:  # one bad job must not hold up the rest
            if handler.embedding:
                handler.embedding.probe()  # raises if the fault is the model's and not a job's
            elif isinstance(error, ModelUnavailableError):
                raise
            if len(jobs) > 1:
                for job in jobs:
                    self._attempt(handler, [job])
                return
            with self._writing(jobs) as connection:
                queue.fail(connection, jobs[0], describe(error))
            telemetry.report("job", error)

    def _writing(self, jobs: Sequence[Job]) -> AbstractContextManager[Connection]:
        return self._database.write(*{job.project for job in jobs})


def _require_current(connection: Connection, handler: Handler) -> None:
    if handler.embedding:
        registry.require_current(connection, handler.embedding.load().id)
