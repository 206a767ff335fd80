"""Filing runs under their procedures.

A run takes two jobs. The first files it, and from then on its words find it. The second gives it a vector,
and is the last to hold the request of a run that has no subject.
"""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, bindparam, func, insert, select, text, update

from bethink import telemetry
from bethink.errors import NotFoundError
from bethink.indexing import words
from bethink.models.embedding import Embedding
from bethink.procedures import graph
from bethink.procedures.results import Outcome, Run
from bethink.procedures.tables import procedures, runs
from bethink.procedures.transcript import Reduced
from bethink.storage.schema import now
from bethink.turns import queue
from bethink.turns.lane import Results
from bethink.turns.queue import Job

FILE = "file_run"
EMBED = "embed_request"

# This locks the scope's row until the commit, so twins that arrive together make one procedure.
_NEXT_REVISION = text("""
    INSERT INTO bethink_scopes AS held (project, scope, epoch, revision) VALUES (:project, :scope, :epoch, 1)
    ON CONFLICT (project, scope) DO UPDATE SET revision = held.revision + 1
    RETURNING revision
""")
_IN_SCOPE: dict[str, Any] = {"project": bindparam("of_project"), "scope": bindparam("of_scope")}
_BY_ID = select(procedures).filter_by(**_IN_SCOPE, id=bindparam("of_id"))
_BY_IDENTITY = select(procedures.c.id).filter_by(**_IN_SCOPE, identity=bindparam("identity"))
_LATEST_VERSION = select(func.max(procedures.c.version)).filter_by(**_IN_SCOPE, lineage=bindparam("lineage"))
_SET_VECTOR = update(runs).filter_by(**_IN_SCOPE, id=bindparam("of_id"))
_INSERT_RUN = insert(runs)


def enqueue(
    connection: Connection,
    project: str,
    reduced: Reduced,
    *,
    scope: str,
    subject: str | None,
    parent: str | None,
    success: bool,
    source: str,
    duration: float | None,
) -> str:
    """Queues a run, and gives its id."""
    if parent is not None and not connection.execute(_BY_ID, _key(project, scope, parent)).first():
        raise NotFoundError("parent: this scope has no procedure with that id. Pass the id of a match from find().")
    run = {"id": str(uuid4()), "scope": scope, "request": reduced.request}
    details = {"success": success, "source": source, "duration": duration}
    payload = run | {
        "details": details,
        "at": now().isoformat(),
        "steps": graph.to_json(reduced.steps),
        "parent": parent,
    }
    queue.add(connection, [Job(FILE, project, subject, payload=payload)])
    return run["id"]


def get(connection: Connection, project: str, scope: str, run: str) -> Run | None:
    columns = runs.c["id", "procedure", "outcome", "subject", "success", "source", "duration", "occurred_at"]
    row = connection.execute(select(*columns).filter_by(project=project, scope=scope, id=run)).first()
    return Run(*row) if row else None


def file(claimed: Sequence[Job]) -> Results:
    """The first job."""
    terms = {job.id: words.terms(job.payload["request"]).tobytes() for job in claimed}

    def write(connection: Connection, live: Sequence[Job]) -> None:
        revisions = _next_revisions(connection, live)
        rows, following = [], []
        for job in live:
            run = {name: job.payload[name] for name in ("id", "scope", "request")}
            procedure, outcome = _place(connection, job.project, job.payload)
            row = run | job.payload["details"] | {"project": job.project, "subject": job.subject}
            row |= {"procedure": procedure, "outcome": outcome, "revision": revisions[job.project, run["scope"]]}
            row |= {"occurred_at": datetime.fromisoformat(job.payload["at"]), "terms": terms[job.id]}
            rows.append(row | {"request": job.subject and run["request"]})
            following.append(replace(job, kind=EMBED, payload=run, attempts=0))
            telemetry.count("captures", outcome=outcome)
        connection.execute(_INSERT_RUN, rows)
        queue.add(connection, following)

    return write


def embed(embedding: Embedding, claimed: Sequence[Job]) -> Results:
    """The second job."""
    embedder = embedding.load().id
    requests = [job.payload["request"] or "?" for job in claimed]  # endpoints refuse an empty text
    vectors = dict(zip((job.id for job in claimed), embedding.texts(requests), strict=True))

    def write(connection: Connection, live: Sequence[Job]) -> None:
        revisions = _next_revisions(connection, live)
        rows = [
            _key(job.project, job.payload["scope"], job.payload["id"])
            | {
                "vector": vectors[job.id],
                "embedder": embedder,
                "revision": revisions[job.project, job.payload["scope"]],
            }
            for job in live
        ]
        connection.execute(_SET_VECTOR, rows)

    return write


def embed_again(connection: Connection, embedder: int) -> None:
    """Queues each run whose request is kept and whose vector another embedder made. The rest match by words."""
    stale = connection.execute(
        select(*runs.c["project", "subject", "id", "scope", "request"]).where(
            runs.c.embedder != embedder, runs.c.request.is_not(None)
        )
    )
    queue.add(
        connection,
        [
            Job(EMBED, project, subject, payload={"id": run, "scope": scope, "request": request})
            for project, subject, run, scope, request in stale
        ],
    )


def _next_revisions(connection: Connection, live: Sequence[Job]) -> dict[tuple[str, str], int]:
    return {
        (project, scope): connection.scalar(
            _NEXT_REVISION, {"project": project, "scope": scope, "epoch": secrets.token_hex(8)}
        )
        for project, scope in sorted({(job.project, job.payload["scope"]) for job in live})
    }


def _place(connection: Connection, project: str, run: dict[str, Any]) -> tuple[str, Outcome]:
    """The procedure that a run belongs to, which is made if the scope does not have it."""
    scope, steps = run["scope"], graph.from_json(run["steps"])
    identity = graph.identity(steps)
    if holder := connection.scalar(_BY_IDENTITY, _key(project, scope) | {"identity": identity}):
        return holder, "execution_only"
    new = str(uuid4())
    row = {"project": project, "scope": scope, "id": new, "identity": identity, "steps": run["steps"]}
    row |= {"created_at": now(), "lineage": new, "version": 0}
    parent = run["parent"] and connection.execute(_BY_ID, _key(project, scope, run["parent"])).first()
    # A suggestion that shares no tool with the run was ignored, and is not its ancestor.
    related = parent and {step.tool for step in steps} & {step["tool"] for step in parent.steps}
    if parent and related:
        latest = connection.execute(_LATEST_VERSION, _key(project, scope) | {"lineage": parent.lineage}).scalar_one()
        row |= {"parent": parent.id, "lineage": parent.lineage, "version": latest + 1}
    connection.execute(insert(procedures), row)
    return new, "new_version" if related else "new_procedure"


def _key(project: str, scope: str, id: str | None = None) -> dict[str, Any]:
    return {"of_project": project, "of_scope": scope, "of_id": id}
