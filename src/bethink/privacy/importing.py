"""Storing an export: all of it, or none."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, select

from bethink import ledger, observing
from bethink.errors import ConflictError, InvalidArgumentError, InvalidExportError, RedactionError
from bethink.facts.claims import NEVER, Claim
from bethink.facts.dossier import Dossier
from bethink.facts.forming import FORM
from bethink.facts.tables import feedback, refusals, reports
from bethink.history.tables import key_of, sessions, summaries
from bethink.observing import Prepared
from bethink.paging import batches
from bethink.privacy.archive import Sections
from bethink.procedures import filing, withdrawal
from bethink.recall import passages
from bethink.runtime import Runtime
from bethink.storage.dialects import insert_new
from bethink.storage.schema import now
from bethink.subjects import Subject, to_column
from bethink.turns import log, queue
from bethink.turns.queue import Job
from bethink.turns.redaction import Redact
from bethink.turns.tables import tombstones, turns

_UNIQUE = {"turns": ("turn", "id", "key"), "refusals": ("turn",), "feedback": ("id",), "sessions": ("id",)}


def store(runtime: Runtime, project: str, subject: Subject, given: Sections) -> dict[str, int]:
    """Gives how much was new, by section."""
    prepared = list(_prepared(subject, given))
    _check(given, prepared)
    owner = {"project": project, "subject": to_column(subject)}
    with runtime.database.write(project, alone=True) as connection:
        counts = dict.fromkeys(("turns", "claims"), 0)
        if prepared and not _already_held(connection, owner, given):
            _store_turns(connection, owner, given, prepared)
            counts = {"turns": len(prepared), "claims": len(given["claims"])}
        counts["sessions"] = _store_sessions(connection, owner, given)
        counts["runs"] = len(runs := withdrawal.not_held(connection, project, given["runs"]))
        filing.enqueue(connection, project, subject if isinstance(subject, str) else None, runtime.vetting, runs)
        ledger.record(connection, project, "import", **counts)
    runtime.worker.wake()
    return counts


def require_redacted(given: Sections, redact: Redact) -> None:
    """Facts cite exact words, so an export cannot be redacted on its way in."""
    for place, row in enumerate(given["turns"] if redact is not str else ()):
        turn = _draft(place, row, "anyone")
        if observing.cleaned(turn, redact) != observing.cleaned(turn, str):
            raise RedactionError(
                f"redact would change turns[{place}], which facts may cite. Nothing was stored. "
                "Import without redact, or observe the turns anew."
            )


def _draft(place: int, row: Mapping[str, Any], subject: Subject) -> log.Draft:
    given = {name: row[name] for name in ("messages", "occurred_at", "conversation", "metadata")}
    try:
        return observing.as_given(**given, subject=subject)
    except InvalidArgumentError as error:
        kind = InvalidExportError if type(error) is InvalidArgumentError else type(error)
        raise kind(f"export.sections.turns[{place}].{error}") from None


def _prepared(subject: Subject, given: Sections) -> Iterator[Prepared]:
    for place, row in enumerate(given["turns"]):
        turn = _draft(place, row, subject)
        yield observing.analysed(replace(turn, id=row["id"], key=row["key"], recorded_at=row["recorded_at"]))


def _check(given: Any, prepared: Sequence[Prepared]) -> None:
    """That the rows fit together."""
    for name, fields in _UNIQUE.items():
        for field in fields:
            if len(values := [row[field] for row in given[name] if row[field] is not None]) > len(set(values)):
                raise InvalidExportError(f"export.sections.{name}: two rows have the same {field}.")
    held = {row["turn"]: turn for row, turn in zip(given["turns"], prepared, strict=True)}
    if list(held) != sorted(held):
        raise InvalidExportError("export.sections.turns: they are out of order.")
    for name in ("forgotten", "refusals", "feedback", "jobs"):
        for place, row in enumerate(given[name]):
            if row["turn"] not in held:
                raise InvalidExportError(f"export.sections.{name}[{place}]: its turn is not in the export.")
    ids = set()
    for place, claim in enumerate(given["claims"]):
        if claim.id in ids or claim.turn not in held or not _is_sound(claim, *held[claim.turn]):
            raise InvalidExportError(f"export.sections.claims[{place}]: does not fit the turn that it cites.")
        ids.add(claim.id)


def _is_sound(claim: Claim, turn: log.Draft, found: Sequence[passages.Analysed]) -> bool:
    if not (0 <= claim.ordinal < len(turn.messages) and 0 <= claim.passage < len(found)):
        return False
    times = filter(None, (claim.said_at, claim.since, claim.known_from, claim.known_until, *claim.pins))
    return (
        (claim.quote == turn.messages[claim.ordinal].content[claim.start : claim.stop] or claim.closure == "removed")
        and claim.id.isprintable()
        and 0 < len(claim.id) <= 64
        and all(time.tzinfo and 1000 <= time.year <= 9000 for time in times)
        and (claim.closure == "removed" or (claim.closure is None) == (claim.known_until is None))
    )


def _already_held(connection: Connection, owner: Mapping[str, str], given: Sections) -> bool:
    """Whether the subject has all the turns. Two copies that have each gone their own way cannot be merged."""
    holders: list[str] = []
    for name in ("id", "key"):
        for batch in batches([row[name] for row in given["turns"] if row[name]]):
            same = select(turns.c.subject).filter_by(project=owner["project"])
            holders += connection.scalars(same.where(turns.c[name].is_not(None), turns.c[name].in_(batch)))
        if name == "id" and holders == [owner["subject"]] * len(given["turns"]):
            return True
    if holders:
        raise ConflictError(
            "This project has some of the export's turns, or their keys. Nothing was stored. "
            "Erase those first, or import into another project."
        )
    return False


def _store_turns(
    connection: Connection, owner: Mapping[str, str], given: Sections, prepared: Sequence[Prepared]
) -> None:
    project, subject = owner["project"], owner["subject"]
    for keys in batches([turn.key for turn, _ in prepared if turn.key]):  # unlike a retry, an import means it
        connection.execute(delete(tombstones).filter_by(project=project).where(tombstones.c.key.in_(keys)))
    latest = connection.scalar(select(func.max(turns.c.recorded_at)).filter_by(**owner)) or NEVER
    drafts = []
    for turn, _ in prepared:  # reads rely on a subject's turns having been stored in order
        latest = max(latest, min(turn.recorded_at or latest, now()))
        drafts.append(replace(turn, recorded_at=latest))
    stored = [turn for turn, _ in log.append(connection, project, drafts)]
    offsets, first = [row["turn"] for row in given["turns"]], stored[0].offset

    def moved(offset: int) -> int:
        """The new offset of the last turn up to this one."""
        return first + bisect_right(offsets, offset) - 1 if offset >= offsets[0] else -1

    work = passages.add(connection, project, zip(stored, (found for _, found in prepared), strict=True))
    queue.add(connection, work + [Job(FORM, project, subject, moved(row["turn"])) for row in given["jobs"]])
    passages.hide(connection, project, subject, [(moved(row["turn"]), row["number"]) for row in given["forgotten"]])
    dossier = Dossier(connection, project, subject)
    claims = [
        replace(claim, turn=moved(claim.turn), barred_through=moved(claim.barred_through)) for claim in given["claims"]
    ]
    dossier.insert(claims, dossier.stamp() or now())
    rows: dict[Table, list[dict[str, Any]]] = {
        refusals: [
            {
                "turn": (offset := moved(row["turn"])),
                "refused": [asdict(one) | {"turn": offset} for one in row["refused"]],
            }
            for row in given["refusals"]
        ],
        feedback: [{**row, "turn": moved(row["turn"])} for row in given["feedback"]],
        reports: [dict(row) for row in given["reports"]],
        summaries: [{**row, "first": moved(row["first"]), "last": moved(row["last"])} for row in given["summaries"]],
    }
    for table, new in rows.items():
        if new:
            connection.execute(insert_new(connection, table), [row | dict(owner) for row in new])


def _store_sessions(connection: Connection, owner: Mapping[str, str], given: Sections) -> int:
    held = dict(connection.execute(select(sessions.c.id, sessions.c.version).filter_by(**owner)).all())
    for place, row in enumerate(given["sessions"]):
        if held.get(row["id"], row["version"]) != row["version"]:
            raise ConflictError(
                f"The subject has another version of sessions[{place}]. Nothing was stored. Delete that one first."
            )
    new = [{**row, **owner, "key": key_of(row["id"])} for row in given["sessions"] if row["id"] not in held]
    if new:
        connection.execute(insert(sessions), new)
    return len(new)
