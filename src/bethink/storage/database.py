"""Connections and transactions, with the driver's errors turned into ours."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, exc

from bethink import forks
from bethink.errors import ClosedError, StoreUnavailableError
from bethink.storage import migrations
from bethink.storage.dialects import WAIT_SECONDS, dialect_of

SCRUB_SECONDS = 10


class Database(forks.Participant):
    """An open store whose schema is up to date. A thread holds one connection at a time."""

    def __init__(self, store: str | os.PathLike[str]) -> None:
        self.dialect = dialect_of(store)
        self._engine = self.dialect.engine()
        self._closed = False
        super().__init__()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def reset(self) -> None:
        self._writer = threading.Lock()

    def before_fork(self) -> None:
        self._engine.dispose()

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees all that was committed before it."""
        if self._closed:
            raise ClosedError
        with forks.postponed():
            try:
                with self._engine.connect() as connection:
                    yield connection
                    if self._closed:  # the pool is gone, and nothing else would close it
                        connection.invalidate()
            except exc.DBAPIError as error:
                raise self.dialect.explain(error.orig) from None
            except exc.TimeoutError:
                raise self._busy() from None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection on which all statements see the store as it was at the first."""
        with self.read() as connection:
            connection.exec_driver_sql(self.dialect.snapshot)
            yield connection
            connection.rollback()

    @contextmanager
    def write(self, *projects: str, alone: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, and undone if the block raises.

        Args:
            projects: Those whose rows it changes.
            alone: Whether every other writer of those must wait.
        """
        with self._turn_to_write(), self.read() as connection:
            connection.exec_driver_sql(self.dialect.begin(projects, alone))
            yield connection
            connection.commit()

    def scrub(self) -> bool:
        """Clears away the bytes of deleted rows. False if another program's long read kept that from being done."""
        deadline = time.monotonic() + SCRUB_SECONDS
        while True:
            with self._turn_to_write(), self.read() as connection:
                if self.dialect.scrub(connection):
                    return True
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's writers poll for its lock, ever more slowly. Within one process they can queue."""
        if not self.dialect.one_writer:
            yield
        elif self._writer.acquire(timeout=WAIT_SECONDS):
            try:
                yield
            finally:
                self._writer.release()
        else:
            raise self._busy()

    def _busy(self) -> StoreUnavailableError:
        return StoreUnavailableError(f"{self.dialect.name} stayed busy for {WAIT_SECONDS} s. Try again.")

    def _migrate(self) -> None:
        with self.read() as connection:
            current = migrations.is_current(connection, self.dialect.name)
            self.dialect.prepare(connection)
        if not current:
            with self.write() as connection:
                self.dialect.lock_store(connection)
                migrations.upgrade(connection)
