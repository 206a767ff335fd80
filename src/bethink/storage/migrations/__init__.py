"""Alembic migrations. A revision's id is the number that starts its file's name."""

import threading
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from bethink.errors import NotAStoreError, StoreTooNewError

VERSION_TABLE = "bethink_version"

_FOLDER = Path(__file__).parent
_upgrading = threading.Lock()  # Alembic keeps the running migration in module globals


def is_current(connection: Connection, name: str) -> bool:
    """Whether the store needs no migration. Reads only, and refuses a database that is not ours to migrate."""
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE not in tables:
        if connection.dialect.name == "sqlite" and tables:
            raise NotAStoreError(f"{name} is another program's database, not a Bethink store. Name another file.")
        return False
    version = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    known = sorted(file.name.partition("_")[0] for file in _FOLDER.glob("versions/[0-9]*.py"))
    if version not in known:
        raise StoreTooNewError(f"{name} was written by a later release of Bethink. Upgrade Bethink to open it.")
    return bool(version == known[-1])


def upgrade(connection: Connection) -> None:
    """Brings the schema up to date, inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    with _upgrading:
        command.upgrade(config, "head")
