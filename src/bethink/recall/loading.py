"""Keeping subjects' indexes level with the store."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bethink.indexing.cache import Cache
from bethink.models.embedding import Space
from bethink.recall.index import Source, SubjectIndex
from bethink.recall.passages import passages
from bethink.storage.database import Database
from bethink.storage.schema import AnyRow
from bethink.subjects import EVERYONE, SHARED_COLUMN, Pool, to_column
from bethink.turns.tables import subjects, turns

_EVERYONE = (
    select(subjects.c.subject, subjects.c.epoch, subjects.c.last_turn, subjects.c.revision)
    .where(subjects.c.project == bindparam("project"))
    .order_by(subjects.c.subject)
)
_TWO = _EVERYONE.where(subjects.c.subject.in_([bindparam("subject"), bindparam("also")]))

_TURNS = (
    select(*(turns.c[name] for name in Source._fields), turns.c.messages)
    .where(turns.c.project == bindparam("project"), turns.c.subject == bindparam("subject"))
    .where(turns.c.turn > bindparam("after"), turns.c.turn <= bindparam("through"))
    .order_by(turns.c.turn)
)
_OF_SUBJECT = passages.c.project == bindparam("project"), passages.c.subject == bindparam("subject")
_PASSAGES = (
    select(*passages.c["turn", "ordinal", "start", "stop", "traits", "terms"])
    .where(*_OF_SUBJECT, passages.c.turn > bindparam("after"), passages.c.turn <= bindparam("through"))
    .order_by(passages.c.turn, passages.c.number)
)
_VECTORS = select(*passages.c["turn", "number", "vector"]).where(
    *_OF_SUBJECT,
    passages.c.revision > bindparam("after"),
    passages.c.revision <= bindparam("through"),
    passages.c.embedder == bindparam("embedder"),
)


def current_indexes(
    database: Database, cache: Cache, space: Space | None, project: str, subject: str | Pool, include_shared: bool
) -> list[SubjectIndex]:
    """The indexes that a read covers, holding all that was committed before the call, in order of subject."""
    with database.read() as connection:
        if subject is EVERYONE:
            states = connection.execute(_EVERYONE, {"project": project}).all()
            states = [state for state in states if include_shared or state.subject != SHARED_COLUMN]
        else:
            own = to_column(subject)
            pair = {"project": project, "subject": own, "also": SHARED_COLUMN if include_shared else own}
            states = connection.execute(_TWO, pair).all()
        indexes = [cache.get(SubjectIndex, (project, state.subject), state.epoch) for state in states]
        for index, state in zip(indexes, states, strict=True):
            if index.last_turn < state.last_turn or (space and index.revision < state.revision):
                with index.lock:
                    _read_turns(connection, index, project, state)
                    if space:
                        _read_vectors(connection, index, project, state, space)
                    cache.weigh(index, (project, state.subject), index.size)
    return indexes


def _read_turns(connection: Connection, index: SubjectIndex, project: str, state: AnyRow) -> None:
    if index.last_turn >= state.last_turn:
        return
    span = {"project": project, "subject": state.subject, "after": index.last_turn, "through": state.last_turn}
    of_turn: defaultdict[int, list[Sequence[Any]]] = defaultdict(list)
    for row in connection.execute(_PASSAGES, span).all():
        of_turn[row[0]].append(row[1:])
    rows = connection.execute(_TURNS, span).all()
    index.extend([(Source(*row[:-1]), row[-1], of_turn[row[1]]) for row in rows])
    index.last_turn = state.last_turn


def _read_vectors(connection: Connection, index: SubjectIndex, project: str, state: AnyRow, space: Space) -> None:
    if index.revision >= state.revision:
        return
    span = {"project": project, "subject": state.subject, "after": index.revision, "through": state.revision}
    rows = connection.execute(_VECTORS, span | {"embedder": space.id}).all()
    index.vectors.put([index.first_of_turn[turn] + number for turn, number, _ in rows], [row[2] for row in rows])
    index.revision = state.revision
