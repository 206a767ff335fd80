"""Whom and what facts name. An entity belongs to one subject."""

from collections.abc import Iterator

from pydantic import StrictBool

from bethink.editing import Editor
from bethink.facts import edits
from bethink.facts.claims import UNNAMED, key
from bethink.facts.index import FactIndex
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.requests import After, Limit, Request, is_uuid, paged, route
from bethink.server.contract.turns import PREVIEW
from bethink.storage.schema import now
from bethink.subjects import from_column


def entity(caller: Caller, id: str) -> tuple[FactIndex, str]:
    """The index that has it, and its name."""
    if is_uuid(id):
        for held, index, name in _first_named(*ids.claim(caller, id.lower(), digits=1)):
            if held == id.lower():
                return index, name
    raise ids.missing()


class EntityQuery(Request):
    after: After | None = None
    limit: Limit = 20


@route("entities/list", "entity.list", "read_only", "invalid_entity_page")
def listed(caller: Caller, request: EntityQuery) -> shapes.EntityPage:
    """In order of id."""
    after = request.after.id if request.after else ""
    named = (found for claim in ids.claims_from(caller, caller.listing(), after[:-1]) for found in _first_named(*claim))
    page, following = paged((found for found in named if found[0] > after), request.limit, lambda last: {"id": last[0]})
    entities: list[shapes.ListedEntity] = [
        {
            **_identity(index, name),
            "name_preview": name[:PREVIEW],
            "name_bytes": len(name.encode()),
            "name_truncated": len(name) > PREVIEW,
            "alias_count": len(_aliases(index, name)),
        }
        for _, index, name in page
    ]
    return {"entities": entities, **following}


@route("entities/get", "entity.get", "read_only", "invalid_entity_page")
def get(caller: Caller, request: After) -> shapes.WholeEntity:
    """An entity with all its spellings."""
    index, name = entity(caller, request.id)
    speaker = index.subject if name == UNNAMED else None
    return {
        **_identity(index, name),
        "canonical_name": name,
        "aliases": _aliases(index, name),
        "speaker_subject_id": speaker,
    }


class Purging(Request):
    id: str = ""
    reason: str = ""
    confirm: StrictBool = False


@route("entities/purge", "entity.purge", "read_write", "invalid_entity_page")
def purge(caller: Caller, request: Purging) -> shapes.Purge:
    """Deletes every fact that names an entity, and keeps the turns. Without `confirm` it only counts."""
    index, name = entity(caller, request.id)
    caller.permit(owner := from_column(index.subject), writes=True)
    editor, claims = Editor(caller.runtime, caller.project, owner), edits.naming(index, name)
    removed = editor.purge(name, request.confirm)
    left = edits.naming(ids.index_of(caller, index.subject), name) if request.confirm else []
    return {
        "entity_id": request.id.lower(),
        "canonical_name": name,
        "reason": request.reason,
        "previewed": not request.confirm,
        "removed": {"entity": 1, "fact": len(removed)},
        "residual": {"entity": int(bool(left)), "fact": len(left)},
        "contributing_subjects": int(isinstance(owner, str)),
        "claims_from_unattributed_turns": 0 if isinstance(owner, str) else len(claims),
        "source_turns_kept": len({claim.turn for claim in claims}),
        "completed_at": now(),
    }


def _first_named(index: FactIndex, number: int) -> Iterator[tuple[str, FactIndex, str]]:
    """The entities that take their ids from this claim."""
    claim = index.claims[number]
    for name in {key(name): name for name in (claim.about, claim.object)}.values():
        if name and index.first_naming(name) == number:
            yield ids.of_entity(index, name), index, name


def _identity(index: FactIndex, name: str) -> shapes.Identity:
    kind, first_seen_at = "speaker" if name == UNNAMED else "named", ids.first_naming(index, name).known_from
    return {"id": ids.of_entity(index, name), "identity_kind": kind, "first_seen_at": first_seen_at}


def _aliases(index: FactIndex, name: str) -> list[str]:
    ends = (end for claim in edits.naming(index, name) for end in (claim.about, claim.object))
    return sorted({end for end in ends if key(end) == key(name)} - {name})
