"""Everything that differs between SQLite and PostgreSQL."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zlib import crc32

from pydantic_core import from_json
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from bethink.errors import (
    InvalidArgumentError,
    MissingExtraError,
    NotAStoreError,
    StoreError,
    StoreUnavailableError,
)
from bethink.paths import expanded
from bethink.storage import scrubbing

WAIT_SECONDS = 30
"""The longest wait for a lock or a free connection."""

_STORE_LOCK = int.from_bytes(b"beth")

_ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",  # a read is one statement; `begin` opens the transaction of a write
    "hide_parameters": True,
    "pool_timeout": WAIT_SECONDS,
    "pool_use_lifo": True,
    "json_serializer": partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
    "json_deserializer": partial(from_json, cache_strings="keys"),  # a cached value would outlast its erasure
}


class SQLite:
    """One file, shared by any number of processes on one machine."""

    snapshot = "BEGIN"
    one_writer = True

    def __init__(self, path: Path) -> None:
        self.path = expanded(path).absolute()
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

    def begin(self, projects: Collection[str], alone: bool) -> str:
        return "BEGIN IMMEDIATE"

    def lock_store(self, connection: Connection) -> None:
        """`begin` has locked the whole file."""

    def scrub(self, connection: Connection) -> bool:
        """Clears deleted rows' bytes from the file and its log. False if a reader or a writer kept the log in use."""
        run = connection.exec_driver_sql
        try:
            # Either way the file has pages that could be mistaken for those of a tree.
            if run("PRAGMA page_count").scalar_one() >= scrubbing.MOST_PAGES or run("PRAGMA auto_vacuum").scalar_one():
                run("VACUUM")
                return not run("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
            run("PRAGMA busy_timeout=250")  # writers wait as long as the checkpoint does
            if run("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one():
                return False
            run(f"PRAGMA busy_timeout={WAIT_SECONDS * 1000}")
            run("BEGIN IMMEDIATE")
            if Path(f"{self.path.resolve()}-wal").stat().st_size:
                return False
            scrubbing.scrub(self.path, run("PRAGMA page_size").scalar_one())
            run("PRAGMA user_version=0")  # any commit makes the other connections drop their copies of pages
            connection.commit()
            return True
        except OSError as error:
            raise StoreUnavailableError(f"Cannot clear {self.name} of deleted rows: {error.strerror}.") from None
        finally:
            connection.invalidate()  # and with it its own copies

    def back_up(self, connection: Connection, destination: Path) -> None:
        """The copy has its name only once it is whole."""
        if destination.exists():
            raise InvalidArgumentError(f"destination: {destination} exists. Name a new file.")
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=destination.parent) as folder:
                copy = Path(folder, "copy")
                copy.touch(0o600)
                connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
                with copy.open("r+b") as file:
                    os.fsync(file.fileno())
                copy.rename(destination)
        except OSError as error:
            raise StoreUnavailableError(f"Cannot write {destination}: {error.strerror}.") from None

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

    snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"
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
                max_overflow=22,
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

    def begin(self, projects: Collection[str], alone: bool) -> str:
        """Writers share a lock on each of their projects, which an erasure holds alone. It costs no round trip."""
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        locks = [f"pg_advisory_xact_lock_shared({_STORE_LOCK})"] * alone
        locks += [f"{lock}({_STORE_LOCK << 32 | key})" for key in sorted({crc32(name.encode()) for name in projects})]
        return "; SELECT ".join(["BEGIN ISOLATION LEVEL READ COMMITTED", *locks])

    def lock_store(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STORE_LOCK})")

    def scrub(self, connection: Connection) -> bool:
        """A server's files are its operator's to clear: see docs/privacy.md."""
        return True

    def back_up(self, connection: Connection, destination: Path) -> None:
        raise InvalidArgumentError("backup copies an SQLite file. For PostgreSQL, use pg_dump.")

    def explain(self, error: Any) -> StoreError:
        cause = (error.diag.message_primary or str(error)).partition("\n")[0]  # the detail lines quote values
        state = error.sqlstate or "08"
        # Classes: connection, read-only, rolled back, resources (a full disk), lock, shutdown, disk error.
        if state[:2] in ("08", "25", "40", "53", "55", "57", "58"):
            return StoreUnavailableError(f"{self.name} is unavailable: {cause}")
        return StoreError(f"{self.name}: {cause}")


def insert_new(connection: Connection, table: Table) -> Any:
    """An insert that passes over a row whose key is taken."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table).on_conflict_do_nothing()


def dialect_of(store: str | os.PathLike[str]) -> SQLite | PostgreSQL:
    location = os.fspath(store)
    scheme = re.match(r"\s*([a-z][a-z0-9]+)(?:\+\w+)?://", location, re.IGNORECASE)
    if scheme and scheme[1].lower() in ("postgres", "postgresql"):
        return PostgreSQL(location.strip())
    if scheme or not location.strip() or location == ":memory:" or "\0" in location:
        raise InvalidArgumentError("store: expected a file's path, such as memory.db, or a postgresql:// URL")
    return SQLite(Path(location))
