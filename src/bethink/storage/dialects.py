"""Everything that differs between SQLite and PostgreSQL."""

import json
import os
import re
import sqlite3
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from bethink.errors import (
    InvalidArgumentError,
    MissingExtraError,
    NotAStoreError,
    StoreError,
    StoreUnavailableError,
)

WAIT_SECONDS = 30
"""The longest wait for a lock or a free connection."""

_ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",  # a read is one statement; `begin` opens the transaction of a write
    "hide_parameters": True,
    "pool_timeout": WAIT_SECONDS,
    "pool_use_lifo": True,
    "json_serializer": partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
}


class SQLite:
    """One file, shared by any number of processes on one machine."""

    begin = "BEGIN IMMEDIATE"
    one_writer = True

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.name = str(self.path)

    def engine(self) -> Engine:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():  # opening a live file here would drop the locks that SQLite holds on it
                with suppress(FileExistsError):
                    self.path.touch(0o600, exist_ok=False)
        except OSError as error:
            raise StoreUnavailableError(f"Cannot create {self.name}: {error.strerror}.") from None
        if not self.path.is_file():
            raise NotAStoreError(f"{self.name} is not a file. Name a file, such as memory.db.")
        if self.path.stat().st_size == 1:  # which SQLite would take for empty, and overwrite
            raise self._not_a_store()
        engine = create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": WAIT_SECONDS},
            max_overflow=-1,
            **_ENGINE_OPTIONS,
        )
        event.listen(engine, "connect", self._configure)
        return engine

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=8388608")

    def prepare(self, connection: Connection) -> None:
        """Readies a database that is empty or ours."""
        driver: Any = connection.connection.driver_connection
        deadline = time.monotonic() + WAIT_SECONDS
        while True:  # SQLite does not wait for a lock when it changes the journal mode
            try:
                driver.execute("PRAGMA journal_mode=WAL").close()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self.explain(error) from None
                time.sleep(0.01)

    def lock_store(self, connection: Connection) -> None:
        """`begin` has locked the whole file."""

    def explain(self, error: Any) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._not_a_store()
        if code == sqlite3.SQLITE_CORRUPT:
            return NotAStoreError(f"{self.name} is damaged. Restore it from a backup.")
        cause = {
            sqlite3.SQLITE_BUSY: "is locked by another process. Try again",
            sqlite3.SQLITE_FULL: "cannot grow because the disk is full. Free some space and try again",
            sqlite3.SQLITE_READONLY: "is read-only. Allow writes to the file and its folder",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that the file and its folder are not read-only",
            sqlite3.SQLITE_IOERR: "met a disk error. Check whether the disk is full or failing",
        }.get(code)
        return StoreUnavailableError(f"{self.name} {cause}.") if cause else StoreError(f"{self.name}: {error}")

    def _not_a_store(self) -> NotAStoreError:
        return NotAStoreError(f"{self.name} is not a Bethink store. Name another file.")


class PostgreSQL:
    """A server. Nothing is kept in a session, so a pooler in transaction mode may stand in front."""

    begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
    one_writer = False

    def __init__(self, location: str) -> None:
        try:
            self.url = make_url(location).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            raise InvalidArgumentError("store: expected postgresql://user:password@host:port/database") from None
        self.name = self.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def engine(self) -> Engine:
        # The URL's own settings win. Keepalives bound the wait for a server that vanished.
        defaults = {"connect_timeout": "5", "keepalives_idle": "15", "tcp_user_timeout": str(WAIT_SECONDS * 1000)}
        try:
            return create_engine(
                self.url.update_query_dict({**defaults, **self.url.query, "client_encoding": "utf8"}),
                connect_args={"prepare_threshold": None},
                pool_size=10,
                pool_pre_ping=True,
                **_ENGINE_OPTIONS,
            )
        except ImportError:
            raise MissingExtraError.of("PostgreSQL", "postgres") from None

    def prepare(self, connection: Connection) -> None:
        """Readies a database that is empty or ours."""
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"{self.name} is encoded in {encoding}. Create the database with ENCODING 'UTF8'.")

    def lock_store(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({int.from_bytes(b'bethink')})")

    def explain(self, error: Any) -> StoreError:
        cause = (error.diag.message_primary or str(error)).partition("\n")[0]  # the detail lines quote values
        state = error.sqlstate or "08"
        # Classes: connection, read-only, rolled back, resources (a full disk), lock, shutdown, disk error.
        if state[:2] in ("08", "25", "40", "53", "55", "57", "58"):
            return StoreUnavailableError(f"{self.name} is unavailable: {cause}")
        return StoreError(f"{self.name}: {cause}")


def dialect_of(store: str | os.PathLike[str]) -> SQLite | PostgreSQL:
    location = os.fspath(store)
    scheme = re.match(r"\s*([a-z][a-z0-9]+)(?:\+\w+)?://", location, re.IGNORECASE)
    if scheme and scheme[1].lower() in ("postgres", "postgresql"):
        return PostgreSQL(location.strip())
    if scheme or not location.strip() or location == ":memory:" or "\0" in location:
        raise InvalidArgumentError("store: expected a file's path, such as memory.db, or a postgresql:// URL")
    return SQLite(Path(location))
