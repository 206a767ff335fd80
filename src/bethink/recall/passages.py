"""Passages as they are stored: spans of a turn's messages, with their terms and, later, their vectors."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    bindparam,
    false,
    insert,
    literal,
    select,
    update,
)

from bethink.indexing import words
from bethink.indexing.splitting import split
from bethink.models.embedding import Embedding
from bethink.recall.traits import story, traits
from bethink.storage.database import Database
from bethink.storage.holdings import by_turn, holds
from bethink.storage.schema import Id, Time, metadata, now
from bethink.subjects import to_column
from bethink.turns.lane import Results
from bethink.turns.log import Turn
from bethink.turns.messages import Message, Role
from bethink.turns.queue import Job
from bethink.turns.tables import jobs, subjects, turns

passages = Table(
    "bethink_passages",
    metadata,
    Column("project", Id, primary_key=True),
    Column("subject", Id, primary_key=True),
    Column("turn", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),  # from 0 in each turn
    Column("ordinal", SmallInteger, nullable=False),  # which message
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("traits", SmallInteger, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("forgotten", Boolean, nullable=False, server_default=false()),
    Column("embedder", Integer),
    Column("revision", BigInteger),  # the subject's, when the vector was written
    Column("vector", LargeBinary),
    Column("story", LargeBinary),  # a second vector, of `traits.story`
    Index("bethink_passages_by_revision", "project", "subject", "revision"),  # of the rows that have one
    info=holds("passages", section="forgotten", in_part=by_turn),  # the rest of a row follows from its turn
)

EMBED = "embed_passages"
_PER_JOB = 8  # so that a batch of jobs ends well within its lease

_INSERT = insert(passages)
_OF_TURN = (
    passages.c.project == bindparam("of_project"),
    passages.c.subject == bindparam("of_subject"),
    passages.c.turn == bindparam("of_turn"),
)
_SET_VECTOR = update(passages).where(*_OF_TURN, passages.c.number == bindparam("of_number"))
_SPANS = (
    select(passages.c.number, passages.c.ordinal, passages.c.start, passages.c.stop)
    .where(*_OF_TURN, passages.c.number.between(bindparam("first"), bindparam("last")))
    .order_by(passages.c.number)
)
_HIDDEN = select(passages.c.turn, passages.c.number).where(
    *_OF_TURN[:2], passages.c.turn.in_(bindparam("turns", expanding=True)), passages.c.forgotten
)
_MESSAGES = select(turns.c.messages).where(
    turns.c.project == bindparam("of_project"),
    turns.c.subject == bindparam("of_subject"),
    turns.c.turn == bindparam("of_turn"),
)
_NEXT_REVISION = (
    update(subjects)
    .where(subjects.c.project == bindparam("of_project"), subjects.c.subject == bindparam("of_subject"))
    .values(revision=subjects.c.revision + 1)
    .returning(subjects.c.revision)
)


class Analysed(NamedTuple):
    ordinal: int
    start: int
    stop: int
    traits: int
    terms: bytes


def analyse(messages: Sequence[Message]) -> list[Analysed]:
    found = []
    for ordinal, message in enumerate(messages):
        for start, stop in split(message.content):
            piece = message.content[start:stop]
            folded = words.fold(piece)
            spoken = words.words(folded)
            terms = words.hashed(words.stems(spoken) + words.codes(folded))
            found.append(Analysed(ordinal, start, stop, traits(piece, folded, set(spoken)), terms.tobytes()))
    return found


def add(connection: Connection, project: str, new: Iterable[tuple[Turn, Sequence[Analysed]]]) -> list[Job]:
    """Stores the passages of new turns, and gives the jobs that will embed them."""
    rows: list[dict[str, Any]] = []
    work: list[Job] = []
    for turn, analysed in new:
        subject = to_column(turn.subject)
        place = {"project": project, "subject": subject, "turn": turn.offset}
        rows += [place | {"number": number} | passage._asdict() for number, passage in enumerate(analysed)]
        work += [Job(EMBED, project, subject, turn.offset, part) for part in range(-(-len(analysed) // _PER_JOB))]
    if rows:
        connection.execute(_INSERT, rows)
    return work


def hide(connection: Connection, project: str, subject: str, places: Iterable[tuple[int, int]]) -> int:
    """Marks passages, each a turn and a number, as forgotten. Gives how many were not before."""
    owner = {"project": project, "subject": subject}
    marking = update(passages).filter_by(**owner, forgotten=False).values(forgotten=True)
    count = sum(connection.execute(marking.filter_by(turn=turn, number=number)).rowcount for turn, number in places)
    if count:
        connection.execute(update(subjects).filter_by(**owner).values(epoch=secrets.token_hex(8)))
    return count


def hidden(connection: Connection, project: str, subject: str, numbers: Sequence[int]) -> set[tuple[int, int]]:
    """The forgotten passages of these turns."""
    rows = connection.execute(_HIDDEN, {"of_project": project, "of_subject": subject, "turns": numbers})
    return {(turn, number) for turn, number in rows}


def vectors_of(embedding: Embedding, said: Sequence[tuple[Role, str]]) -> list[tuple[bytes, bytes | None]]:
    """Each passage's vector, and that of its story if it has one."""
    stories = [story(text) if role == "user" else None for role, text in said]
    vectors = embedding.texts([*(text for _, text in said), *filter(None, stories)])
    of_stories = iter(vectors[len(said) :])
    return [(vector, next(of_stories) if told else None) for vector, told in zip(vectors, stories, strict=False)]


def embed(database: Database, embedding: Embedding, claimed: Sequence[Job]) -> Results:
    """The worker's job of giving passages their vectors."""
    with database.read() as connection:
        texts = _texts(connection, claimed)
    embedder = embedding.load().id
    vectors = dict(zip(texts, vectors_of(embedding, list(texts.values())), strict=True)) if texts else {}

    def write(connection: Connection, live: Sequence[Job]) -> None:
        revisions = {
            (project, subject): connection.scalar(_NEXT_REVISION, {"of_project": project, "of_subject": subject})
            for project, subject in sorted({(job.project, job.subject) for job in live})
        }
        standing = {job.id for job in live}
        rows = [
            _turn_of(job)
            | {"of_number": number, "vector": vector, "story": told, "embedder": embedder}
            | {"revision": revisions[job.project, job.subject]}
            for (job, number), (vector, told) in vectors.items()
            if job.id in standing
        ]
        if rows:
            connection.execute(_SET_VECTOR, rows)

    return write


def embed_again(connection: Connection, embedder: int) -> None:
    """Queues every passage whose vector another embedder made."""
    stale = (
        select(passages.c.project, passages.c.subject, passages.c.turn, (passages.c.number // _PER_JOB).label("part"))
        .where(passages.c.embedder != embedder)
        .distinct()
        .add_columns(literal(EMBED), literal(now(), Time))
    )
    connection.execute(insert(jobs).from_select(["project", "subject", "turn", "part", "kind", "due_at"], stale))


def _texts(connection: Connection, claimed: Sequence[Job]) -> dict[tuple[Job, int], tuple[Role, str]]:
    texts = {}
    turn, messages = None, None
    for job in claimed:
        if turn != _turn_of(job):
            turn = _turn_of(job)
            messages = connection.scalar(_MESSAGES, turn)
        if messages:
            first = (job.part or 0) * _PER_JOB
            spans = connection.execute(_SPANS, _turn_of(job) | {"first": first, "last": first + _PER_JOB - 1})
            for number, ordinal, start, stop in spans:
                texts[job, number] = messages[ordinal]["role"], messages[ordinal]["content"][start:stop]
    return texts


def _turn_of(job: Job) -> dict[str, Any]:
    return {"of_project": job.project, "of_subject": job.subject, "of_turn": job.turn}
