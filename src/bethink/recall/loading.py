"""Keeping subjects' indexes level with the store."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bethink import telemetry
from bethink.errors import ModelUnavailableError
from bethink.facts.index import FactIndex, current_facts
from bethink.indexing.cache import Cache
from bethink.models.embedding import Embedding, Space
from bethink.recall.index import Source, SubjectIndex
from bethink.recall.passages import passages, vectors_of
from bethink.runtime import Runtime
from bethink.storage.schema import AnyRow
from bethink.subjects import Pool
from bethink.turns import log
from bethink.turns.tables import turns

_SHORT_HISTORY = 200
_CATCH_UP = 16
_AT_ONCE = 500  # rows; few enough to be gone before the garbage collector looks at them twice

_TURNS = (
    select(*(turns.c[name] for name in Source._fields), turns.c.messages)
    .where(turns.c.project == bindparam("project"), turns.c.subject == bindparam("subject"))
    .where(turns.c.turn > bindparam("after"), turns.c.turn <= bindparam("through"))
    .order_by(turns.c.turn)
)
_OF_SUBJECT = passages.c.project == bindparam("project"), passages.c.subject == bindparam("subject")
_PASSAGES = (
    select(*passages.c["turn", "terms", "ordinal", "start", "stop", "traits", "forgotten"])
    .where(*_OF_SUBJECT, passages.c.turn > bindparam("after"), passages.c.turn <= bindparam("through"))
    .order_by(passages.c.turn, passages.c.number)
)
_VECTORS = select(*passages.c["turn", "number", "vector", "story"]).where(
    *_OF_SUBJECT,
    passages.c.revision > bindparam("after"),
    passages.c.revision <= bindparam("through"),
    passages.c.embedder == bindparam("embedder"),
)


def current_indexes(
    runtime: Runtime, space: Space | None, project: str, subject: str | Pool, include_shared: bool
) -> list[tuple[SubjectIndex, FactIndex]]:
    """The indexes that a read covers, holding all that was committed before the call, in order of subject."""
    with runtime.database.read() as connection:
        return [
            (
                passage_index(connection, runtime.cache, space, project, state),
                current_facts(connection, runtime.cache, runtime.vocabulary, project, state),
            )
            for state in log.states(connection, project, subject, include_shared)
        ]


def passage_index(
    connection: Connection, cache: Cache, space: Space | None, project: str, state: AnyRow
) -> SubjectIndex:
    """The index of the subject whose row is `state`. Without a space, its vectors may lag."""
    index = cache.get(SubjectIndex, (project, state.subject), state.epoch)
    index.subject = state.subject
    if index.last_turn < state.last_turn or (space and index.revision < state.revision):
        with index.lock:
            _read_turns(connection, index, project, state)
            if space:
                _read_vectors(connection, index, project, state, space)
            cache.weigh(index, (project, state.subject), index.size)
    return index


def catch_up(embedding: Embedding, indexes: Sequence[SubjectIndex]) -> bool:
    """Gives whether every passage has a vector.

    A read does not wait for the worker. But it embeds the newest few passages itself where the gap would show:
    in a short history, and in the first read after opening, when the last process may have left work undone.
    """
    allowance, complete = _CATCH_UP, True
    for index in indexes:
        waiting = index.meanings.whole.missing(len(index)).tolist()
        if waiting and allowance and (index.cold or len(index) <= _SHORT_HISTORY):
            waiting, newest = waiting[:-allowance], waiting[-allowance:]
            allowance -= len(newest)
            try:
                found = vectors_of(embedding, [(entry.role, entry.text) for entry in map(index.entry, newest)])
            except ModelUnavailableError as error:
                telemetry.report("embedder", error)
                return False
            with index.lock:
                index.meanings.put(newest, *zip(*found, strict=True))
        index.cold = False
        complete &= not waiting
    return complete


def _read_turns(connection: Connection, index: SubjectIndex, project: str, state: AnyRow) -> None:
    if index.last_turn >= state.last_turn:
        return
    span = {"project": project, "subject": state.subject, "after": index.last_turn, "through": state.last_turn}
    of_turn: defaultdict[int, list[Sequence[Any]]] = defaultdict(list)
    for rows in connection.execute(_PASSAGES, span).partitions(_AT_ONCE):
        for row in rows:
            of_turn[row[0]].append(row[1:])
    rows = connection.execute(_TURNS, span).all()
    index.extend((Source(*row[:-1]), row[-1], of_turn[row[1]]) for row in rows)
    index.last_turn = state.last_turn


def _read_vectors(connection: Connection, index: SubjectIndex, project: str, state: AnyRow, space: Space) -> None:
    if index.revision >= state.revision:
        return
    span = {"project": project, "subject": state.subject, "after": index.revision, "through": state.revision}
    for rows in connection.execute(_VECTORS, span | {"embedder": space.id}).partitions(_AT_ONCE):
        firsts = index.first_of_turn  # which lacks a turn if the subject was erased and began anew
        if found := [(firsts[turn] + number, *vectors) for turn, number, *vectors in rows if turn in firsts]:
            index.meanings.put(*zip(*found, strict=True))
    index.revision = state.revision
