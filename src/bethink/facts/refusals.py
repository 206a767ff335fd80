"""The proposals that the gate turned down, kept by turn for people to look at."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, delete, insert, select

from bethink import telemetry
from bethink.facts.dossier import Dossier
from bethink.facts.results import Refusal
from bethink.facts.tables import refusals

_CLEAR = delete(refusals).where(
    refusals.c.project == bindparam("of_project"),
    refusals.c.subject == bindparam("of_subject"),
    refusals.c.turn.in_(bindparam("turns", expanding=True)),
)


def record(dossier: Dossier, by_turn: Mapping[int, Sequence[Refusal]]) -> None:
    """In place of what was held for these turns."""
    dossier.connection.execute(_CLEAR, dossier.owner | {"turns": list(by_turn)})
    for turn, refused in by_turn.items():
        if refused:
            row = {"turn": turn, "refused": list(map(asdict, refused))}
            dossier.connection.execute(insert(refusals), dossier.place | row)
        for refusal in refused:
            telemetry.count("refusals", reason=refusal.reason)


def newest(connection: Connection, project: str, subject: str, limit: int) -> list[Refusal]:
    query = select(refusals.c.refused).filter_by(project=project, subject=subject).order_by(refusals.c.turn.desc())
    return [Refusal(**refusal) for held in connection.scalars(query.limit(limit)) for refusal in held][:limit]
