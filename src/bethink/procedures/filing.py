"""Filing runs under their procedures.

One job files a run, and from then on its words find it. If its request is new to the scope, a second gives that
a vector, and is the last to hold the words of a run that has no subject.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from bethink import limits, telemetry
from bethink.arguments import clip
from bethink.errors import ModelUnavailableError, NotFoundError
from bethink.indexing import words
from bethink.models import registry
from bethink.models.embedding import Embedding
from bethink.procedures import graph
from bethink.procedures.book import PROCEDURE, SET_PROCEDURE, Book, in_scope
from bethink.procedures.results import Captured, Outcome
from bethink.procedures.tables import lessons, procedures, requests, runs
from bethink.procedures.transcript import Reduced
from bethink.procedures.vetting import Vetting
from bethink.storage.schema import now
from bethink.turns import queue
from bethink.turns.lane import Results
from bethink.turns.queue import Job
from bethink.turns.redaction import Redact
from bethink.turns.tables import jobs

FILE = "file_run"
VET = "vet_run"
"""Filing that must wait for a process with a guard."""
EMBED = "embed_request"

_ID: Any = bindparam("of_id")
_BY_IDENTITY = select(procedures).where(*in_scope(procedures), procedures.c.identity == _ID)
_LATEST_VERSION = select(func.max(procedures.c.version)).where(*in_scope(procedures), procedures.c.lineage == _ID)
_REQUEST = select(requests.c.embedder).where(*in_scope(requests), requests.c.id == _ID)
_SET_VECTOR = update(requests).where(*in_scope(requests), requests.c.id == _ID)
_LESSON = select(lessons.c.id).where(*in_scope(lessons), lessons.c.id == _ID)
_RUN = select(runs).where(*in_scope(runs), runs.c.id == _ID)
_INSERT_RUN = insert(runs)


def enqueue(
    connection: Connection,
    project: str,
    reduced: Reduced,
    vetting: Vetting,
    answer: str,
    *,
    scope: str,
    subject: str | None,
    parent: str | None,
    **details: Any,
) -> str:
    """Queues a run, and gives its id. `details` are columns of its row."""
    place = {"of_project": project, "of_scope": scope, "of_id": parent}
    if parent is not None and not connection.execute(PROCEDURE, place).first():
        raise NotFoundError("parent: this scope has no procedure with that id. Pass the id of a match from find().")
    row: dict[str, Any] = details | {
        "id": _earlier_id(connection, project, scope, subject, reduced) or str(uuid4()),
        "task": reduced.task,
        "length": reduced.length,
        "human_verdict": None,
        "ratings": {},
    }
    payload: dict[str, Any] = {
        "scope": scope,
        "row": row,
        "at": now().isoformat(),
        "parent": parent,
        "review": vetting.review,
    }
    payload |= {"request": reduced.request, "answer": answer, "steps": graph.to_json(reduced.steps)}
    payload |= {"failures": reduced.failures}
    queue.add(connection, [Job(FILE if vetting.guard is None else VET, project, subject, payload=payload)])
    return str(row["id"])


def queued(project: str, scope: str) -> Select[*tuple[Any, ...]]:
    """The scope's runs that are yet to be filed."""
    waiting = select(jobs).where(jobs.c.project == project, jobs.c.kind.in_([FILE, VET]))
    return waiting.where(jobs.c.payload["scope"].as_string() == scope)


def _earlier_id(connection: Connection, project: str, scope: str, subject: str | None, reduced: Reduced) -> str | None:
    """A task that goes on keeps the id of its first capture, and with it any verdict."""
    if not reduced.captured_as:
        return None
    waiting = queued(project, scope).where(jobs.c.payload[("row", "task")].as_string().in_(reduced.captured_as))
    if job := connection.execute(waiting.filter_by(subject=subject).order_by(jobs.c.id.desc())).first():
        return str(job.payload["row"]["id"])
    filed = (
        select(runs.c.id)
        .filter_by(project=project, scope=scope, subject=subject)
        .where(runs.c.task.in_(reduced.captured_as))
    )
    found: str | None = connection.scalar(filed.order_by(runs.c.occurred_at.desc()).limit(1))
    return found


def answer_for(vetting: Vetting, reduced: Reduced, redact: Redact) -> str:
    """The answer is queued only if something will read it."""
    wanted = vetting.guard is not None or vetting.judge is not None
    return clip(redact(reduced.answer), limits.ANSWER_READ) if wanted and reduced.answer else ""


def file(vetting: Vetting, claimed: Sequence[Job]) -> Results:
    """The first job."""
    scores = {}
    for job in claimed:
        if job.kind == VET and vetting.guard is None:
            raise ModelUnavailableError("Some runs were captured under a guard. Open the store with it to file them.")
        held = job.payload
        run = Captured(
            held["request"],
            held["answer"],
            graph.from_json(held["steps"]),
            held["scope"],
            job.subject,
            held["row"]["source"],
        )
        if vetting.allows(run):
            scores[job.id] = vetting.score(run)
        else:
            telemetry.count("captures", outcome="blocked")

    def write(connection: Connection, live: Sequence[Job]) -> None:
        allowed = [job for job in live if job.id in scores]
        books = _books(connection, allowed)
        for job in allowed:
            book = books[job.project, job.payload["scope"]]
            review = vetting.review or job.payload["review"]
            procedure = _file(book, job, scores[job.id], review) if job.payload["steps"] else None
            if not review or (
                procedure and connection.execute(PROCEDURE, book.key(procedure)).one().status == "active"
            ):
                _note_failures(book, job.payload["failures"])

    return write


def embed(embedding: Embedding, claimed: Sequence[Job]) -> Results:
    """The second job."""
    embedder = embedding.load().id
    texts = [job.payload["request"] or "?" for job in claimed]  # endpoints refuse an empty text
    vectors = dict(zip((job.id for job in claimed), embedding.texts(texts), strict=True))

    def write(connection: Connection, live: Sequence[Job]) -> None:
        books = _books(connection, live)
        for job in live:
            book = books[job.project, job.payload["scope"]]
            row = {"vector": vectors[job.id], "embedder": embedder, "revision": book.revision}
            connection.execute(_SET_VECTOR, book.key(job.payload["id"]) | row)

    return write


def embed_again(connection: Connection, embedder: int) -> None:
    """Queues each request whose words are kept and whose vector another embedder made. The rest match by words."""
    same = (
        (runs.c.project == requests.c.project) & (runs.c.scope == requests.c.scope) & (runs.c.request == requests.c.id)
    )
    kept = select(*runs.c["project", "subject", "scope", "request", "text"]).join_from(runs, requests, same)
    rows = connection.execute(kept.where(requests.c.embedder != embedder, runs.c.text.is_not(None)))
    once = {(row.project, row.scope, row.request): row for row in rows}.values()
    queue.add(
        connection, [_embedding(Job(EMBED, row.project, row.subject), row.scope, row.request, row.text) for row in once]
    )


def _books(connection: Connection, live: Sequence[Job]) -> dict[tuple[str, str], Book]:
    return {
        place: Book.open(connection, *place) for place in sorted({(job.project, job.payload["scope"]) for job in live})
    }


def _file(book: Book, job: Job, judge_score: float | None, review: bool) -> str | None:
    """Gives the run's procedure, or None if an earlier capture already holds all of the task."""
    held, connection, verdicts = job.payload, book.connection, {}
    if earlier := connection.execute(_RUN, book.key(held["row"]["id"])).mappings().first():
        if earlier["length"] >= held["row"]["length"]:
            telemetry.count("captures", outcome="skipped", reason="already_captured")
            return None
        connection.execute(delete(runs).filter_by(**book.place, id=earlier["id"]))
        book.count(earlier, -1)
        verdicts = {"ratings": earlier["ratings"] | held["row"]["ratings"]}
        verdicts |= {"human_verdict": earlier["human_verdict"]} if held["row"]["human_verdict"] is None else {}
    terms = words.terms(held["request"]).tobytes()
    request = hashlib.sha256(terms or held["request"].encode()).hexdigest()[:32]
    known = connection.execute(_REQUEST, book.key(request)).first()
    if known is None:
        connection.execute(insert(requests), book.stamp | {"id": request, "terms": terms})
    if known is None or not registry.is_current(connection, known.embedder):
        queue.add(connection, [_embedding(job, book.scope, request, held["request"])])
    procedure, outcome = _place(book, held, review)
    row = (
        book.place
        | held["row"]
        | verdicts
        | {"suggested": held["parent"]}
        | {"procedure": procedure, "request": request, "outcome": outcome}
    )
    row |= {"subject": job.subject, "text": job.subject and held["request"], "judge_score": judge_score}
    row["occurred_at"] = datetime.fromisoformat(held["at"])
    connection.execute(_INSERT_RUN, row)
    book.count(row, 1)
    telemetry.count("captures", outcome=outcome)
    return procedure


def _embedding(job: Job, scope: str, request: str, text: str) -> Job:
    return replace(job, kind=EMBED, payload={"scope": scope, "id": request, "request": text}, attempts=0)


def _place(book: Book, held: dict[str, Any], review: bool) -> tuple[str, Outcome]:
    """The procedure that a run belongs to, which is made if the scope does not have it."""
    connection, steps = book.connection, graph.from_json(held["steps"])
    if holder := connection.execute(_BY_IDENTITY, book.key(graph.identity(steps))).first():
        merged = graph.to_json(graph.merged(graph.from_json(holder.steps), steps))
        if merged != holder.steps and held["row"]["agent_verdict"]:
            connection.execute(SET_PROCEDURE, book.key(holder.id) | {"steps": merged})
        return holder.id, "execution_only"
    new = str(uuid4())
    row = book.stamp | {"id": new, "identity": graph.identity(steps), "steps": held["steps"], "created_at": now()}
    row |= {"lineage": new, "version": 0, "streak": 0, "status": "pending_review" if review else "active"}
    parent = connection.execute(PROCEDURE, book.key(held["parent"])).first() if held["parent"] else None
    if parent and graph.is_variant(steps, graph.from_json(parent.steps)):
        latest = connection.execute(_LATEST_VERSION, book.key(parent.lineage)).scalar_one()
        row |= {"parent": parent.id, "lineage": parent.lineage, "version": latest + 1}
    connection.execute(insert(procedures), row)
    return new, "new_version" if "parent" in row else "new_procedure"


def _note_failures(book: Book, failures: Sequence[Sequence[Any]]) -> None:
    for tool, after in failures:
        lesson = hashlib.sha256(" ".join([tool, *after]).encode()).hexdigest()[:32]
        if not book.connection.execute(_LESSON, book.key(lesson)).first():
            book.connection.execute(insert(lessons), book.stamp | {"id": lesson, "tool": tool, "after": after})
