"""From the arguments of `erase` to what it takes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select, union

from bethink.errors import InvalidArgumentError
from bethink.history.tables import sessions
from bethink.paging import batches
from bethink.procedures.submission import origin_of
from bethink.procedures.tables import runs
from bethink.storage.holdings import Doomed, Part
from bethink.storage.schema import AnyRow
from bethink.turns.tables import subjects, turns

_TURNS = select(*turns.c["subject", "turn", "conversation", "messages"])


@dataclass(frozen=True, slots=True)
class Selector:
    """What a caller named. Raises `InvalidArgumentError` unless that is one of the things that can be erased."""

    subject: str | None
    conversation: str | None
    turns: Sequence[str] | None
    scope: str | None
    everything: bool

    def __post_init__(self) -> None:
        narrow = sum(value is not None for value in (self.conversation, self.turns, self.scope))
        if narrow > 1:
            raise InvalidArgumentError("conversation, turns, scope: pass only one of these")
        if self.everything == (narrow == 1 or self.subject is not None):
            raise InvalidArgumentError(
                "Say what to erase: a subject, conversation, turns or scope; or everything=True."
            )

    def doomed(self, connection: Connection, project: str) -> list[Doomed]:
        owner = {"project": project} | ({} if self.subject is None else {"subject": self.subject})
        if self.turns is not None:
            named = (_TURNS.filter_by(project=project).where(turns.c.id.in_(ids)) for ids in batches(self.turns))
            rows = {row.turn: row for query in named for row in connection.execute(query)}
            return list(_parts(project, (row for row in rows.values() if self.subject in (None, row.subject))))
        if self.conversation is None:
            return [Doomed(project, self.subject, self.scope)]
        part = Part(conversations=[self.conversation])
        said = connection.execute(_TURNS.filter_by(**owner, conversation=self.conversation)).all()
        saved = select(sessions.c.subject).filter_by(**owner).where(sessions.info["holding"].in_part(sessions, part))
        owners = {row.subject for row in said} | set(connection.scalars(saved))
        if len(owners) > 1:
            raise InvalidArgumentError("subject: several have a conversation with this id. Say whose to erase.")
        return list(_parts(project, said)) or [Doomed(project, subject, part=part) for subject in owners]


def overdue(connection: Connection, project: str, before: datetime) -> list[str]:
    """The subjects of whom anything has been held since before then."""
    times = subjects.c.held_since, sessions.c.updated_at, runs.c.occurred_at
    held = (select(at.table.c.subject).where(at.table.c.project == project, at < before) for at in times)
    return sorted(subject for subject in connection.scalars(union(*held)) if subject is not None)


def expired(connection: Connection, project: str, owners: Sequence[str], before: datetime) -> Iterator[Doomed]:
    for subject in owners:
        old = select(turns.c.turn).filter_by(project=project, subject=subject).where(turns.c.recorded_at < before)
        for batch in list(batches(connection.scalars(old.order_by(turns.c.turn)).all())) or [()]:
            yield Doomed(project, subject, part=Part(batch, before=before))


def _parts(project: str, rows: Iterable[AnyRow]) -> Iterator[Doomed]:
    by_subject = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.turn):
        by_subject[row.subject].append(row)
    for subject, held in by_subject.items():
        for batch in batches(held):
            conversations = sorted({row.conversation for row in batch} - {None})
            asked = (message["content"] for row in batch for message in row.messages if message["role"] == "user")
            for number, origins in enumerate(list(batches(sorted(set(map(origin_of, asked))))) or [()]):
                part = Part(origins=origins) if number else Part([row.turn for row in batch], conversations, origins)
                yield Doomed(project, subject, part=part)
