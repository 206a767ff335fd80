"""Filing runs under their procedures.

One job files a run, and from then on its words find it. If its request is new to the scope, a second gives that
a vector, and is the last to hold the words of a run that has no subject.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict
from uuid import uuid4

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from bethink import telemetry
from bethink.errors import ModelUnavailableError, NotFoundError
from bethink.indexing import words
from bethink.models import registry
from bethink.models.embedding import Embedding
from bethink.procedures import graph
from bethink.procedures.book import PROCEDURE, SET_PROCEDURE, Book, in_scope
from bethink.procedures.results import Captured, Outcome
from bethink.procedures.submission import Submission
from bethink.procedures.tables import lessons, procedures, requests, runs
from bethink.procedures.vetting import Vetting
from bethink.storage.schema import now
from bethink.turns import queue
from bethink.turns.lane import Results
from bethink.turns.queue import Job
from bethink.turns.tables import jobs

FILE = "file_run"
VET = "vet_run"
"""Filing that must wait for a process with a guard."""
EMBED = "embed_request"
IS_RUN = jobs.c.kind.in_([FILE, VET])
COLUMNS = [name for name in Submission.__slots__ if name in runs.c and name != "request"]
"""What a run's row keeps of its submission as it is."""

_ID: Any = bindparam("of_id")
_BY_IDENTITY = select(procedures).where(*in_scope(procedures), procedures.c.identity == _ID)
_LATEST_VERSION = select(func.max(procedures.c.version)).where(*in_scope(procedures), procedures.c.lineage == _ID)
_REQUEST = select(requests.c.embedder).where(*in_scope(requests), requests.c.id == _ID)
_SET_VECTOR = update(requests).where(*in_scope(requests), requests.c.id == _ID)
_LESSON = select(lessons.c.id).where(*in_scope(lessons), lessons.c.id == _ID)
_RUN = select(runs).where(*in_scope(runs), runs.c.id == _ID)
_INSERT_RUN = insert(runs)


class _Request(TypedDict):
    """The payload of the second job. That of the first is a `Submission`."""

    id: str
    """The run's, as in the first, by which an erasure finds either."""
    request: str
    """The id of its row."""
    text: str


def enqueue(
    connection: Connection, project: str, subject: str | None, vetting: Vetting, submitted: Sequence[Submission]
) -> None:
    """An answer is queued only if something will read it, and whence it came only if it has a subject."""
    kind, read = FILE if vetting.guard is None else VET, vetting.reads_answers
    kept = [replace(run, answer=run.answer if read else "", review=run.review or vetting.review) for run in submitted]
    kept = kept if subject else [replace(run, origin=None, conversation=None) for run in kept]
    queue.add(connection, [Job(kind, project, subject, None, None, run.payload, run.scope) for run in kept])


def placed(
    connection: Connection, project: str, subject: str | None, run: Submission, captured_as: Sequence[str]
) -> Submission:
    """A task that goes on keeps the id of its first capture, and with it any verdict."""
    place = {"of_project": project, "of_scope": run.scope, "of_id": run.suggested}
    if run.suggested is not None and not connection.execute(PROCEDURE, place).first():
        raise NotFoundError("parent: this scope has no procedure with that id. Pass the id of a match from find().")
    if not captured_as:
        return run
    for job in connection.execute(queued(project, run.scope).filter_by(subject=subject).order_by(jobs.c.id.desc())):
        if job.payload["task"] in captured_as:
            return replace(run, id=job.payload["id"])
    filed = select(runs.c.id).filter_by(project=project, scope=run.scope, subject=subject)
    latest = filed.where(runs.c.task.in_(captured_as)).order_by(runs.c.occurred_at.desc()).limit(1)
    return replace(run, id=connection.scalar(latest) or run.id)


def queued(project: str, scope: str) -> Select[*tuple[Any, ...]]:
    """The scope's runs that are yet to be filed."""
    return select(jobs).filter_by(project=project, scope=scope).where(IS_RUN)


def file(vetting: Vetting, claimed: Sequence[Job]) -> Results:
    """The first job."""
    scores = {}
    for job in claimed:
        if job.kind == VET and vetting.guard is None:
            raise ModelUnavailableError("Some runs were captured under a guard. Open the store with it to file them.")
        run = Submission.of(job.payload)
        shown = Captured(run.request, run.answer, run.steps, run.scope, job.subject, run.source)
        if vetting.allows(shown):
            scores[job.id] = vetting.score(shown) if run.judge_score is None else run.judge_score
        else:
            telemetry.count("captures", outcome="blocked")

    def write(connection: Connection, live: Sequence[Job]) -> None:
        allowed = [job for job in live if job.id in scores]
        books = _books(connection, allowed)
        for job in allowed:
            run, book = Submission.of(job.payload), books[job.project, job.scope]
            run = replace(run, judge_score=scores[job.id], review=run.review or vetting.review)
            procedure = _file(book, job, run) if run.steps else None
            if not run.review or (procedure and book.held(procedure).status == "active"):
                _note_failures(book, run.failures)

    return write


def embed(embedding: Embedding, claimed: Sequence[Job]) -> Results:
    """The second job."""
    embedder = embedding.load().id
    asked: dict[int | None, _Request] = {job.id: job.payload for job in claimed}
    texts = [request["text"] or "?" for request in asked.values()]  # endpoints refuse an empty text
    vectors = dict(zip(asked, embedding.texts(texts), strict=True))

    def write(connection: Connection, live: Sequence[Job]) -> None:
        books = _books(connection, live)
        for job in live:
            book = books[job.project, job.scope]
            row = {"vector": vectors[job.id], "embedder": embedder, "revision": book.revision}
            connection.execute(_SET_VECTOR, book.key(asked[job.id]["request"]) | row)

    return write


def embed_again(connection: Connection, embedder: int) -> None:
    """Queues each request whose words are kept and whose vector another embedder made. The rest match by words."""
    same = (
        (runs.c.project == requests.c.project) & (runs.c.scope == requests.c.scope) & (runs.c.request == requests.c.id)
    )
    kept = select(*runs.c["project", "subject", "scope", "id", "request", "text"]).join_from(runs, requests, same)
    rows = connection.execute(kept.where(requests.c.embedder != embedder, runs.c.text.is_not(None)))
    once = {
        (project, scope, request): Job(
            EMBED, project, subject, payload=_Request(id=id, request=request, text=text), scope=scope
        )
        for project, subject, scope, id, request, text in rows
    }
    queue.add(connection, list(once.values()))


def _books(connection: Connection, live: Sequence[Job]) -> dict[tuple[str, str | None], Book]:
    return {place: Book.open(connection, *place) for place in sorted({(job.project, job.scope or "") for job in live})}


def _file(book: Book, job: Job, run: Submission) -> str | None:
    """Gives the run's procedure, or None if an earlier capture already holds all of the task."""
    connection = book.connection
    if earlier := connection.execute(_RUN, book.key(run.id)).mappings().first():
        if earlier["length"] >= run.length or earlier["subject"] != job.subject:
            telemetry.count("captures", outcome="skipped", reason="already_captured")
            return None
        connection.execute(delete(runs).filter_by(**book.place, id=run.id))
        book.count([earlier], -1)
        worked = earlier["human_verdict"] if run.human_verdict is None else run.human_verdict
        run = replace(run, ratings=earlier["ratings"] | run.ratings, human_verdict=worked)
    terms = words.terms(run.request).tobytes()
    request = hashlib.sha256(terms or run.request.encode()).hexdigest()[:32]
    known = connection.execute(_REQUEST, book.key(request)).first()
    if known is None:
        connection.execute(insert(requests), book.stamp | {"id": request, "terms": terms})
    if known is None or not registry.is_current(connection, known.embedder):
        payload = _Request(id=run.id, request=request, text=run.request)
        queue.add(connection, [replace(job, kind=EMBED, payload=payload, attempts=0)])
    procedure, outcome = _place(book, run)
    row = book.place | {name: getattr(run, name) for name in COLUMNS}
    row |= {"procedure": procedure, "request": request, "outcome": outcome}
    row |= {"subject": job.subject, "text": job.subject and run.request}
    connection.execute(_INSERT_RUN, row)
    book.count([row], 1)
    telemetry.count("captures", outcome=outcome)
    return procedure


def _place(book: Book, run: Submission) -> tuple[str, Outcome]:
    """The procedure that a run belongs to, which is made if the scope does not have it."""
    connection, identity = book.connection, graph.identity(run.steps)
    if holder := connection.execute(_BY_IDENTITY, book.key(identity)).first():
        merged = graph.to_json(graph.merged(graph.from_json(holder.steps), run.steps))
        if merged != holder.steps and run.agent_verdict:
            connection.execute(SET_PROCEDURE, book.key(holder.id) | {"steps": merged})
        return holder.id, "execution_only"
    new = str(uuid4())
    row = book.stamp | {"id": new, "identity": identity, "steps": graph.to_json(run.steps), "created_at": now()}
    row |= {"lineage": new, "version": 0, "streak": 0, "status": "pending_review" if run.review else "active"}
    parent = book.procedure(run.suggested) if run.suggested else None
    if parent and graph.is_variant(run.steps, graph.from_json(parent.steps)):
        latest = connection.execute(_LATEST_VERSION, book.key(parent.lineage)).scalar_one()
        row |= {"parent": parent.id, "lineage": parent.lineage, "version": latest + 1}
    connection.execute(insert(procedures), row)
    return new, "new_version" if "parent" in row else "new_procedure"


def _note_failures(book: Book, failures: Sequence[graph.Failure]) -> None:
    for tool, after in failures:
        lesson = hashlib.sha256(" ".join([tool, *after]).encode()).hexdigest()[:32]
        if not book.connection.execute(_LESSON, book.key(lesson)).first():
            book.connection.execute(insert(lessons), book.stamp | {"id": lesson, "tool": tool, "after": after})
