"""Notes that a fact is wrong, kept until someone acts on them."""

from uuid import uuid4

from sqlalchemy import Connection, insert, select, update

from bethink import ledger
from bethink.errors import ConflictError, NotFoundError
from bethink.facts.claims import Claim
from bethink.facts.dossier import Dossier
from bethink.facts.results import Feedback
from bethink.facts.tables import feedback
from bethink.storage.holdings import Condition
from bethink.storage.schema import now

_READ = select(
    *feedback.c[
        "id",
        "fact",
        "note",
        "proposed_object",
        "recorded_at",
        "promoted_at",
        "recorded_by",
        "promoted_by",
        "replacement",
    ]
)


def record(dossier: Dossier, claim: Claim, note: str, proposed_object: str | None) -> Feedback:
    new = Feedback(str(uuid4()), claim.id, note, proposed_object, now(), None, ledger.actor.get(), None, None)
    row = {"id": new.id, "fact": claim.id, "turn": claim.turn, "note": note, "proposed_object": proposed_object}
    row |= {"recorded_at": new.recorded_at, "recorded_by": new.recorded_by}
    dossier.connection.execute(insert(feedback), dossier.place | row)
    return new


def listed(
    connection: Connection,
    project: str,
    subject: str | None,
    open_only: bool,
    *where: Condition,
    limit: int | None = None,
) -> list[Feedback]:
    """Newest first. No subject means all of them."""
    query = _READ.filter_by(project=project).order_by(feedback.c.recorded_at.desc(), feedback.c.id)
    query = query.where(*where).limit(limit)
    if subject is not None:
        query = query.filter_by(subject=subject)
    return [Feedback(*row) for row in connection.execute(query.filter_by(promoted_at=None) if open_only else query)]


def get(dossier: Dossier, id: str) -> Feedback:
    row = dossier.connection.execute(_READ.filter_by(**dossier.place, id=id)).first()
    if row is None:
        raise NotFoundError("id: this subject has no such feedback.")
    return Feedback(*row)


def mark_promoted(dossier: Dossier, id: str, replacement: str | None) -> None:
    still_open = update(feedback).filter_by(**dossier.place, id=id, promoted_at=None)
    promoting = still_open.values(promoted_at=now(), promoted_by=ledger.actor.get(), replacement=replacement)
    if not dossier.connection.execute(promoting).rowcount:
        raise already_promoted()


def already_promoted() -> ConflictError:
    return ConflictError("This feedback has already been promoted.")
