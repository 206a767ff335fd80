"""The thread that works off the queue."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from sqlalchemy import Connection

from bethink import forks, telemetry
from bethink.errors import DeadlineError, ModelUnavailableError, StoreUnavailableError, describe
from bethink.models import registry
from bethink.models.embedding import Embedding
from bethink.storage.database import Database
from bethink.storage.schema import now
from bethink.turns import queue
from bethink.turns.queue import Job

Results = Callable[[Connection, Sequence[Job]], None]
"""Writes what was worked out, for those of the jobs that still stand."""

_POLL = 1.0  # seconds between looks for other processes' jobs
_GATHER = 0.1  # seconds to let a burst of writes, and the read that follows one, go first
_LONGEST_PAUSE = 60.0
_LAST_WORK = 5.0  # seconds that closing waits for the job in hand


@dataclass(frozen=True, slots=True)
class Handler:
    """How one kind of job is done. `prepare` does the slow part, outside any transaction."""

    kind: str
    prepare: Callable[[Sequence[Job]], Results]
    embeds: bool
    batch: int = 16


class Worker(forks.Participant):
    """Starts when first woken, in each process. It closes the database when it ends."""

    def __init__(self, database: Database, embedding: Embedding, handlers: Sequence[Handler]) -> None:
        self._database = database
        self._embedding = embedding
        self._handlers = handlers
        self._stopping = False
        super().__init__()

    def reset(self) -> None:
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._bell: SimpleQueue[None] = SimpleQueue()  # the one signal that a finalizer can safely send
        self._progress = threading.Condition()
        self._hurry = threading.Event()
        self._outage: ModelUnavailableError | None = None
        self._retry_at = self._pause = 0.0

    def start(self) -> None:
        if self._thread is None:
            with self._starting:
                if self._thread is None and not self._stopping:
                    thread = threading.Thread(target=self._run, name="bethink-worker", daemon=True)
                    thread.start()
                    self._thread = thread
                    _running.add(self)

    def wake(self) -> None:
        self.start()
        if self._bell.empty():
            self._bell.put(None)

    def stop(self) -> None:
        """Asks the thread to end after one more batch of each kind. Whatever is left waits in the store."""
        self._stopping = True
        self._bell.put(None)

    def close(self) -> None:
        self.stop()
        self._hurry.set()
        if self._thread is not None:
            self._thread.join(_LAST_WORK)
        self._database.close()

    def settle(self, project: str, timeout: float | None) -> None:
        """Waits for the project's jobs that are queued now, or that loading the embedder queues."""
        deadline = None if timeout is None else time.monotonic() + timeout
        known_outage, self._retry_at, through = self._outage, 0.0, None
        self.wake()
        while True:
            with self._database.read() as connection:
                if through is None and (self._embedding.loaded or self._outage is not known_outage):
                    through = queue.newest(connection)
                if through is not None and not queue.waiting(connection, project, through):
                    return
            outage = self._outage
            if deadline is None and outage is not None and outage is not known_outage:
                raise ModelUnavailableError(f"{outage} Its work stays queued.")
            if deadline is not None and time.monotonic() >= deadline:
                raise DeadlineError(f"Background work did not finish in {timeout:g} s. {outage or 'It goes on.'}")
            self._hurry.set()
            with self._progress:
                self._progress.wait(0.02)

    def _run(self) -> None:
        failing = False
        while True:
            last = self._stopping
            try:
                idle, failing = self._round(), False
            except Exception as error:  # noqa: BLE001  # the thread must outlive a lost database
                if not failing and not self._stopping:
                    telemetry.report("worker", error)
                idle, failing = _POLL, True
            with self._progress:
                self._progress.notify_all()
            if last:
                self._database.close()
                return
            if idle > 0 and not self._stopping:
                with suppress(Empty):
                    self._bell.get(timeout=idle)
                    self._hurry.wait(_GATHER)
                    self._hurry.clear()

    def _round(self) -> float:
        """Runs a batch of each kind that is due. Gives the seconds until there may be more."""
        idle = _POLL
        for handler in self._handlers:
            if handler.embeds and (time.monotonic() < self._retry_at or (self._stopping and self._outage)):
                continue
            try:
                idle = min(idle, self._serve(handler))
            except ModelUnavailableError as error:
                if self._outage is None:
                    telemetry.report("embedder", error)
                self._pause = min(2 * self._pause or 0.25, _LONGEST_PAUSE)
                self._outage, self._retry_at = error, time.monotonic() + self._pause
                idle = min(idle, self._pause)
        return idle

    def _serve(self, handler: Handler) -> float:
        embedder = self._embedding.load().id if handler.embeds else None
        with self._database.read() as connection:
            due = queue.next_due(connection, handler.kind)
            if due is None or due > now():
                return _POLL if due is None else (due - now()).total_seconds()
            if embedder is not None:
                registry.require_current(connection, embedder)
        with self._database.write() as connection:
            claimed = queue.claim(connection, handler.kind, handler.batch)
        if not claimed:  # another process was quicker
            return 0.01
        try:
            self._attempt(handler, claimed, embedder)
        except ModelUnavailableError:
            with self._database.write() as connection:
                queue.release(connection, claimed)
            raise
        if handler.embeds:
            self._outage, self._pause = None, 0.0
        return 0 if len(claimed) == handler.batch else _GATHER

    def _attempt(self, handler: Handler, jobs: Sequence[Job], embedder: int | None) -> None:
        try:
            write = handler.prepare(jobs)
            with self._database.write() as connection:
                if embedder is not None:
                    registry.require_current(connection, embedder)
                if live := queue.finish(connection, jobs):
                    write(connection, live)
        except (StoreUnavailableError, registry.ReplacedError):
            raise
        except Exception as error:  # noqa: BLE001  # one bad job must not hold up the rest
            if handler.embeds:
                self._embedding.probe()  # raises if the fault is the model's and not a job's
            if len(jobs) > 1:
                for job in jobs:
                    self._attempt(handler, [job], embedder)
                return
            telemetry.report("job", error)
            with self._database.write() as connection:
                queue.fail(connection, jobs[0], describe(error))


_running: "weakref.WeakSet[Worker]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Python ends a daemon thread wherever it stands, and one inside a model takes the process down."""
    for worker in list(_running):
        worker.close()
