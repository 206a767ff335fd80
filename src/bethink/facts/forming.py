"""The worker's job of reading a turn for facts. Run again, it replaces what the last extractor made of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, insert, literal, select

from bethink.facts import refusals, reports
from bethink.facts.claims import EDIT, PATTERNS, Claim, digest, key
from bethink.facts.dossier import Dossier
from bethink.facts.extractors import ByModel, by_patterns
from bethink.facts.gate import Gate
from bethink.facts.results import Refusal
from bethink.facts.vocabulary import Vocabulary
from bethink.storage.database import Database
from bethink.storage.schema import Time, now
from bethink.subjects import EVERYONE, Pool, to_column
from bethink.turns import log
from bethink.turns.lane import Results
from bethink.turns.log import Turn
from bethink.turns.messages import Message
from bethink.turns.queue import Job
from bethink.turns.tables import jobs, turns

FORM = "form_facts"

EARLIER_TURNS = 8
_EARLIER_MESSAGES = 6
_EARLIER = (
    select(turns)
    .filter_by(project=bindparam("of_project"), subject=bindparam("of_subject"))
    .where(turns.c.turn < bindparam("turn"))
    .order_by(turns.c.turn.desc())
    .limit(EARLIER_TURNS)
)


@dataclass(frozen=True)
class Forming:
    database: Database
    vocabulary: Vocabulary
    by_model: ByModel | None
    forgotten: Callable[[Connection, str, str, Sequence[int]], set[tuple[int, int]]]
    """Which passages of these turns, as (turn, number), a person has asked to have forgotten."""

    def __call__(self, claimed: Sequence[Job]) -> Results:
        wary, name = self.by_model is not None, self.by_model.name if self.by_model else PATTERNS
        read: list[tuple[Job, Turn, list[Message]]] = []
        with self.database.read() as connection:
            for (project, subject), group in _by_owner(claimed):
                dossier, numbers = Dossier(connection, project, subject), [job.turn or 0 for job in group]
                edits = {claim.turn for claim in dossier.of_turns(numbers) if claim.extractor == EDIT}
                held = log.by_offset(connection, project, subject, set(numbers) - edits)
                read += [
                    (job, held[job.turn], self._earlier(dossier, held[job.turn]) if wary else [])
                    for job in group
                    if job.turn in held
                ]
        sifted = {}
        for job, turn, earlier in read:
            gate = Gate(turn, self.vocabulary, name, "\n".join(message.content for message in earlier), wary)
            sifted[job.id] = gate.sift(
                self.by_model(turn.messages, earlier) if self.by_model else by_patterns(turn.messages)
            )

        def write(connection: Connection, live: Sequence[Job]) -> None:
            for (project, subject), group in _by_owner(job for job in live if job.id in sifted):
                dossier = Dossier(connection, project, subject)
                if self._write(dossier, {job.turn or 0: sifted[job.id] for job in group}) and self.by_model:
                    reports.queue_after(connection, group[0])

        return write

    def _forgotten(self, dossier: Dossier, numbers: Sequence[int]) -> set[tuple[int, int]]:
        return self.forgotten(dossier.connection, dossier.project, dossier.subject, numbers)

    def _earlier(self, dossier: Dossier, turn: Turn) -> list[Message]:
        rows = dossier.connection.execute(_EARLIER, dossier.owner | {"turn": turn.offset}).all()
        before = [row for row in reversed(rows) if row.conversation == turn.conversation]
        hidden = {number for number, _ in self._forgotten(dossier, [row.turn for row in before])}
        said = [message for row in before if row.turn not in hidden for message in log.from_row(row).messages]
        spoken = [message for message in said if message.role in ("user", "assistant") and message.content]
        return spoken[-_EARLIER_MESSAGES:]

    def _write(self, dossier: Dossier, sifted: dict[int, tuple[list[Claim], list[Refusal]]]) -> bool:
        """Gives whether any claim changed."""
        numbers = list(sifted)
        proposed = {(claim.turn, claim.meaning): claim for passed, _ in sifted.values() for claim in passed}
        stamp = dossier.stamp() if proposed or dossier.of_turns(numbers) else None  # first, as an edit does
        refusals.record(dossier, {number: refused for number, (_, refused) in sifted.items()})
        if stamp is None:
            return False
        hidden, edits = self._forgotten(dossier, numbers), dossier.edited()
        standing = {(claim.turn, claim.meaning): claim for claim in dossier.of_turns(numbers) if claim.closure is None}
        kept = {place for place, claim in standing.items() if claim.pinned() or _as_good(claim, proposed.get(place))}
        edits += [claim for claim in standing.values() if claim.pinned()]
        new = [
            claim
            for place, claim in proposed.items()
            if place not in kept and (claim.turn, claim.passage) not in hidden and not _undoes(claim, edits)
        ]
        gone = [
            replace(standing[place], known_until=stamp, closure="reinterpreted") for place in standing.keys() - kept
        ]
        dossier.add(new, stamp)
        dossier.rewrite(gone, stamp)
        return bool(new or gone)


def jobs_for(project: str, new: Iterable[Turn]) -> list[Job]:
    return [Job(FORM, project, to_column(turn.subject), turn.offset) for turn in new]


def rebuild(connection: Connection, project: str, subject: str | Pool) -> int:
    """Queues the subject's turns to be read again, and gives how many."""
    held = select(turns.c.project, turns.c.subject, turns.c.turn, literal(FORM), literal(now(), Time))
    held = held.where(turns.c.project == project).order_by(turns.c.turn)
    if subject is not EVERYONE:
        held = held.where(turns.c.subject == to_column(subject))
    queueing = insert(jobs).from_select(["project", "subject", "turn", "kind", "due_at"], held)
    return connection.execute(queueing, execution_options={"preserve_rowcount": True}).rowcount


def _as_good(held: Claim, again: Claim | None) -> bool:
    """Whether a claim that was found again has nothing to add."""
    return again is not None and again.since in (None, held.since) and again.replaces == held.replaces


def _undoes(claim: Claim, edits: Sequence[Claim]) -> bool:
    """Whether a claim brings back what a person took out, or doubles what they pinned."""
    about, _, thing = claim.triple
    says = {digest(about), digest(thing)} | (set() if claim.ends else {digest(*claim.triple)})
    return any((edit.barred in says and claim.turn <= edit.barred_through) or _rewords(claim, edit) for edit in edits)


def _rewords(claim: Claim, other: Claim) -> bool:
    """Whether it is the other, as another extractor may word it. Of a stub, only its place is left to go by."""
    if (claim.turn, claim.ordinal) != (other.turn, other.ordinal):
        return False
    if other.closure == "removed":
        return claim.start < other.stop and other.start < claim.stop
    ours, theirs = set(key(claim.object).split()), set(key(other.object).split())
    return claim.ends == other.ends and (ours <= theirs or theirs <= ours)


def _by_owner(claimed: Iterable[Job]) -> list[tuple[tuple[str, str], list[Job]]]:
    groups = defaultdict(list)
    for job in claimed:
        groups[job.project, job.subject or ""].append(job)
    return sorted(groups.items())
