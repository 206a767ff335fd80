"""Saved sessions and files, which the contract calls artifacts."""

from base64 import b64decode, b64encode
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator

from bethink.arguments import Text
from bethink.errors import ConflictError
from bethink.history import sessions
from bethink.history.sessions import Kind, LoadedSession, SavedSession
from bethink.history.tables import key_of
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.requests import Choice, Limit, Request, SubjectId, Uuid, paged, route, words
from bethink.server.routes import Refusal
from bethink.subjects import EVERYONE, Pool, to_column

_NEVER = datetime(9999, 12, 31, tzinfo=UTC)


def _canonical(text: str) -> str:
    if b64encode(b64decode(text, validate=True)).decode() != text:
        raise ValueError("must be canonical base64")
    return text


class Named(Request):
    id: Uuid
    data_subject_id: SubjectId | None = None


class Removal(Named):
    expected_version: Uuid | None = None


class NewArtifact(Removal):
    kind: Choice[Kind]
    content: Annotated[str, AfterValidator(_canonical)]
    name: Annotated[Text, words(256)] | None = None


@route("artifacts/put", "artifact.put", "agent", "invalid_artifact", "artifact_conflict")
def put(caller: Caller, request: NewArtifact) -> shapes.Artifact:
    """Stores a session or a file. A repeat of the last save is answered as that was."""
    if isinstance(subject := caller.writing(request.data_subject_id), Pool):
        raise Refusal(400, "invalid_artifact", "data_subject_id: an artifact is one person's")
    store, data, version = caller.memory.sessions, b64decode(request.content), request.expected_version
    if version and _held(caller, request).kind != request.kind:
        raise ConflictError("kind: not the one that it was made with.")
    try:
        saved = store.save(
            request.id, data, subject=subject, expected_version=version, kind=request.kind, name=request.name
        )
    except ConflictError:
        held = _held(caller, request)
        if (held.previous_version, held.kind, held.data) != (version, request.kind, data) or request.name not in (
            None,
            held.name,
        ):
            raise
        return {**_described(caller, [held])[0], "replayed": True}
    return {**_described(caller, [saved])[0], "replayed": False}


@route("artifacts/get", "artifact.get", "read_only", "invalid_artifact", "artifact_conflict")
def get(caller: Caller, request: Named) -> shapes.Artifact:
    """With its content."""
    held = _held(caller, request)
    return {**_described(caller, [held])[0], "content": b64encode(held.data).decode()}


@route("artifacts/delete", "artifact.delete", "agent", "invalid_artifact", "artifact_conflict")
def delete(caller: Caller, request: Removal) -> shapes.Deleted:
    """Whatever its version, unless one is given."""
    caller.permit(owner := _held(caller, request).subject, writes=True)
    if not caller.memory.sessions.delete(request.id, subject=owner, expected_version=request.expected_version):
        raise ids.missing()
    return {"deleted": True}


class ArtifactQuery(Request):
    data_subject_id: SubjectId | None = None
    kind: Choice[Kind] | None = None
    name_prefix: Text = ""
    after: str = ""
    limit: Limit = 20


@route("artifacts/list", "artifact.list", "read_only", "invalid_artifact")
def listed(caller: Caller, request: ArtifactQuery) -> shapes.ArtifactPage:
    """Without their content, in a fixed order."""
    subjects, (id, _, owner) = caller.listing(request.data_subject_id), request.after.partition("\n")
    whose, after = subjects[0] if subjects else None, id and key_of(id) + (owner or "\U0010ffff")
    with caller.runtime.database.read() as connection:
        held = sessions.listed(
            connection, caller.project, whose, request.kind, request.name_prefix, after, request.limit + 1
        )

    def cursor(last: SavedSession) -> dict[str, str]:
        """Ids are each subject's own, so the next row may have the same."""
        return {"id": f"{last.id}\n{to_column(last.subject) or chr(1)}" if held[-1].id == last.id else last.id}

    page, following = paged(held, request.limit, cursor)
    return {"artifacts": _described(caller, page), **following}


def _held(caller: Caller, request: Named) -> LoadedSession:
    subject = request.data_subject_id or caller.token.subject
    held = caller.memory.sessions.load(request.id, subject=caller.reading(subject) if subject else EVERYONE)
    if held is None:
        raise ids.missing()
    return held


def _described(caller: Caller, held: list[SavedSession]) -> list[shapes.Artifact]:
    age = caller.memory.retention.get()
    return [
        {
            "id": saved.id,
            "version": saved.version,
            "data_subject_id": saved.subject if isinstance(saved.subject, str) else "",
            "kind": saved.kind,
            "name": saved.name or "",
            "source_observation_id": ids.derived(saved.created_at),
            "bytes": saved.size,
            "authored_by": saved.saved_by or ids.NOBODY,
            "created_at": saved.created_at,
            "updated_at": saved.updated_at,
            "expires_at": saved.updated_at + age if age else _NEVER,
        }
        for saved in held
    ]
