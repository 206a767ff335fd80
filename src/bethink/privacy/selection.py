"""From the arguments of `erase`, or an age, to what an erasure takes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from sqlalchemy import Connection, select, union

from bethink.errors import InvalidArgumentError
from bethink.history.tables import sessions
from bethink.paging import batches
from bethink.procedures import withdrawal
from bethink.procedures.submission import origin_of
from bethink.procedures.withdrawal import Asked
from bethink.storage.holdings import Doomed, Part
from bethink.storage.schema import AnyRow
from bethink.turns.tables import subjects, turns

_TURNS = select(*turns.c["subject", "turn", "conversation", "messages"])
_SESSIONS = select(*sessions.c["subject", "key", "id", "kind", "conversations", "updated_at"])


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
        if self.turns is None and self.conversation is None:
            return [Doomed(project, self.subject, self.scope)]
        said: defaultdict[str, list[AnyRow]] = defaultdict(list)
        for row in self._turns(connection, project):
            if self.subject in (None, row.subject):
                said[row.subject].append(row)
        owners = set(said)
        if self.conversation is not None:
            owners = {self.subject} if self.subject is not None else owners | self._others(connection, project)
            if len(owners) > 1:
                raise InvalidArgumentError("subject: several have a conversation with this id. Say whose to erase.")
        return [part for owner in sorted(owners) for part in self._with(connection, project, owner, said[owner])]

    def _turns(self, connection: Connection, project: str) -> Iterator[AnyRow]:
        which = [turns.c.id.in_(ids) for ids in batches(sorted(set(self.turns or ())))]
        for condition in which if self.turns is not None else [turns.c.conversation == self.conversation]:
            yield from connection.execute(_TURNS.filter_by(project=project).where(condition))

    def _others(self, connection: Connection, project: str) -> set[str]:
        """Those of whose conversation there may be no turn."""
        saved = connection.execute(_SESSIONS.filter_by(project=project))
        asked = withdrawal.asked(connection, project, None)
        owners = {row.subject for row in saved if _holds(row, [self.conversation])}
        return owners | {run.subject for run in asked if run.conversation == self.conversation}

    def _with(self, connection: Connection, project: str, subject: str, said: Sequence[AnyRow]) -> Iterator[Doomed]:
        """Turns, with their conversations' sessions and the runs that they asked for."""
        conversations = {row.conversation for row in said} if self.conversation is None else {self.conversation}
        origins: defaultdict[str, set[str | None]] = defaultdict(set)
        for row in said:
            for message in row.messages:
                if message["role"] == "user":
                    origins[origin_of(message["content"])] |= {row.conversation, None}

        def goes(run: Asked) -> bool:
            whole = self.conversation is not None and run.conversation == self.conversation
            return whole or run.conversation in origins.get(run.origin or "", ())

        offsets = [row.turn for row in said]
        return _parts(connection, project, subject, offsets, lambda row: _holds(row, conversations), goes)


def overdue(connection: Connection, project: str, before: datetime) -> list[str]:
    """The subjects of whom anything has been held since before then."""
    times = subjects.c.held_since, sessions.c.updated_at
    held = (select(at.table.c.subject).where(at.table.c.project == project, at < before) for at in times)
    asked = withdrawal.asked(connection, project, None, before)
    return sorted({*connection.scalars(union(*held)), *(run.subject for run in asked)})


def expired(connection: Connection, project: str, owners: Sequence[str], before: datetime) -> Iterator[Doomed]:
    for subject in owners:
        old = select(turns.c.turn).filter_by(project=project, subject=subject).where(turns.c.recorded_at < before)
        offsets = connection.scalars(old).all()
        yield from _parts(
            connection, project, subject, offsets, lambda row: row.updated_at < before, lambda run: run.at < before
        )


def _holds(session: AnyRow, conversations: Collection[str | None]) -> bool:
    """A session that names no conversation is that of its id."""
    named = session.conversations or [session.id] * (session.kind == "state")
    return any(conversation in conversations for conversation in named)


def _parts(
    connection: Connection,
    project: str,
    subject: str,
    offsets: Sequence[int],
    session_goes: Callable[[AnyRow], bool],
    run_goes: Callable[[Asked], bool],
) -> Iterator[Doomed]:
    keys = [
        row.key
        for row in connection.execute(_SESSIONS.filter_by(project=project, subject=subject))
        if session_goes(row)
    ]
    runs = [run.id for run in withdrawal.asked(connection, project, subject) if run_goes(run)]
    jobs = withdrawal.jobs_of(connection, project, subject, set(runs))
    for lists in zip_longest(batches(sorted(offsets)), batches(keys), batches(runs), batches(jobs), fillvalue=()):
        yield Doomed(project, subject, part=Part(*lists))
