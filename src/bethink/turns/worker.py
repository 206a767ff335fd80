"""The threads that work off the queue."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable, Sequence

from bethink import forks
from bethink.errors import DeadlineError, ModelUnavailableError, StoreUnavailableError, describe
from bethink.models.embedding import Embedding
from bethink.storage.database import Database
from bethink.turns import queue
from bethink.turns.lane import Handler, Lane

_LAST_WORK = 5.0  # seconds that closing waits for the jobs in hand


class Worker(forks.Participant):
    """A thread for each group of handlers, so that a slow chat model holds up no embedding.

    It starts when first woken, in each process. The first thread does the `chores` between its jobs.
    """

    def __init__(
        self, database: Database, embedding: Embedding, groups: Sequence[Sequence[Handler]], chores: Callable[[], None]
    ) -> None:
        self._database = database
        self._embedding = embedding
        self._groups = groups
        self._chores = chores
        self._stopped = False
        super().__init__()

    def reset(self) -> None:
        self._lanes: list[Lane] = []
        self._starting = threading.Lock()
        self._progress = threading.Condition()

    def wake(self) -> None:
        if not self._lanes:
            with self._starting:
                if not self._lanes and not self._stopped:
                    self._lanes = [
                        Lane(self._database, group, self._on_round, None if number else self._chores)
                        for number, group in enumerate(self._groups)
                    ]
                    _running.add(self)
        for lane in self._lanes:
            lane.wake()

    def stop(self) -> None:
        """Asks each thread to end after one more batch of each kind. Whatever is left waits in the store."""
        self._stopped = True
        for lane in self._lanes:
            lane.stop()

    def close(self) -> None:
        self.stop()
        deadline = time.monotonic() + _LAST_WORK
        for lane in self._lanes:
            lane.join(deadline)
        self._database.close()

    def settle(self, project: str, timeout: float | None, patient: bool = True, through: int | None = None) -> None:
        """Waits for the project's jobs that are queued now, or that those or a new embedder lead to.

        Only with a timeout, and if `patient`, does it wait out a model or a store that is down. `through` is the
        last job to wait for.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        self.wake()
        earlier = [lane.retry() for lane in self._lanes]
        while True:
            # Only a failure since this call began counts, as the model may be back.
            blocked = {kind: lane.outage for lane in self._lanes if lane.outage not in earlier for kind in lane.blocked}
            with self._database.read() as connection:
                if through is None and (self._embedding.loaded or blocked or not any(self._groups)):
                    through = queue.newest(connection)
                waiting = None if through is None else queue.waiting(connection, project, through)
            if waiting == set():
                return
            if (
                not (deadline and patient)
                and waiting
                and waiting <= blocked.keys()
                and (outage := blocked[min(waiting)])
            ):
                kind = ModelUnavailableError if isinstance(outage, ModelUnavailableError) else StoreUnavailableError
                raise kind(f"{describe(outage)} The work stays queued.")
            if deadline is not None and time.monotonic() >= deadline:
                reason = next((describe(lane.outage) for lane in self._lanes if lane.outage), "It goes on.")
                raise DeadlineError(f"Background work did not finish in {timeout:g} s. {reason}")
            for lane in self._lanes:
                lane.wake(hurry=True)
            with self._progress:
                self._progress.wait(0.05)

    def _on_round(self) -> None:
        with self._progress:
            self._progress.notify_all()
        if self._stopped and all(lane.ended for lane in self._lanes):
            self._database.close()


_running: "weakref.WeakSet[Worker]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Python ends a daemon thread wherever it stands, and one inside a model takes the process down."""
    for worker in list(_running):
        worker.close()
