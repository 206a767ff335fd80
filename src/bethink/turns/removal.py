"""The log's part in an erasure."""

import secrets

from sqlalchemy import Connection, delete, func, insert, select, update

from bethink.storage.holdings import Condition
from bethink.turns.tables import subjects, tombstones, turns


def bury_keys(connection: Connection, doomed: Condition) -> None:
    keyed = select(turns.c.project, turns.c.key).where(doomed, turns.c.key.is_not(None))
    connection.execute(insert(tombstones).from_select(["project", "key"], keyed))


def recount(connection: Connection, project: str, subject: str) -> int:
    """Brings a subject's row level with the turns that are left, under a new epoch. Gives 1 if that deletes it."""
    owner = {"project": project, "subject": subject}
    figures = {
        "turns": func.count(turns.c.turn),
        "last_turn": func.max(turns.c.turn),
        "first_at": func.min(turns.c.occurred_at),
        "last_at": func.max(turns.c.occurred_at),
        "held_since": func.min(turns.c.recorded_at),
    }
    left = dict(zip(figures, connection.execute(select(*figures.values()).filter_by(**owner)).one(), strict=True))
    if not left["turns"]:
        return connection.execute(delete(subjects).filter_by(**owner)).rowcount
    connection.execute(update(subjects).filter_by(**owner).values(epoch=secrets.token_hex(8), **left))
    return 0
