"""Facts, which the contract calls records: citing and listing them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, StrictInt

from bethink import limits
from bethink.errors import NotFoundError
from bethink.facts import provenance
from bethink.facts.claims import EDIT, Claim, key
from bethink.facts.index import FactIndex
from bethink.facts.results import Version
from bethink.server.callers import Caller
from bethink.server.contract import ids, shapes
from bethink.server.contract.entities import entity
from bethink.server.contract.held import Held
from bethink.server.contract.requests import After, Limit, Request, SubjectId, Time, Uuid, paged, route
from bethink.server.contract.telling import confidence
from bethink.server.contract.turns import PREVIEW
from bethink.storage.schema import now


class EvidenceCursor(Request):
    source_observation_id: Uuid
    source_ordinal: StrictInt
    byte_start: StrictInt


class CitationQuery(Request):
    id: Uuid
    limit: Annotated[StrictInt, Field(ge=1, le=32)] = 8
    after: EvidenceCursor | None = None


@route("citations/resolve", "citation.resolve", "read_only", "invalid_citation")
def resolve(caller: Caller, request: CitationQuery) -> shapes.CitedRecord:
    """A fact with the words that it rests on, each checked against its message."""
    held = Held.find(caller, request.id)
    after = tuple(request.after.model_dump().values()) if request.after else ("",)
    claims = sorted(
        (claim for claim in held.spell.evidence if claim.turn_id >= after[0]), key=lambda claim: claim.turn_id
    )
    through = claims[: 2 * request.limit + 1][-1].turn_id if claims else ""
    evidence = sorted(_cited(caller, held.index, [claim for claim in claims if claim.turn_id <= through]), key=_cursor)
    evidence = [item for item in evidence if _cursor(item) > after]
    (version, _), *_ = provenance.history(held.index, held.number, 1)
    cited: shapes.CitedRecord = {
        **held.record,
        **_intervals(version),  # type: ignore[typeddict-item]
        "scope": caller.project,
        "statement": held.fact.statement,
        "confidence": confidence(held.claim),
        "evidence": evidence[: request.limit],
    }
    if len(evidence) > request.limit:
        cited["next"] = dict(zip(EvidenceCursor.model_fields, _cursor(evidence[request.limit - 1]), strict=True))
    if ender := held.spell.ended_by:
        cited["supersession_source_observation_id"] = ender.turn_id
        if not ender.ends and ender.closure is None:
            cited["superseded_by"] = Held.of(held.index, held.index.numbers[ender.id]).fact.id
    if retraction := held.retraction:
        cited["retraction"] = retraction
    return cited


def _cursor(evidence: shapes.CitedEvidence) -> tuple[Any, ...]:
    return evidence["source_observation_id"], evidence["source_ordinal"], evidence["byte_start"]


def _cited(caller: Caller, index: FactIndex, claims: Sequence[Claim]) -> Iterator[shapes.CitedEvidence]:
    with caller.runtime.database.read() as connection:
        turns = provenance.sources(connection, caller.project, index, claims)
    for claim in claims:
        turn = turns[claim.turn]
        content, context = turn.messages[claim.ordinal].content, provenance.evidence(claim, turn).context
        start, first = (len(content[:at].encode()) for at in (claim.start, max(0, claim.start - provenance.CONTEXT)))
        cited: shapes.CitedEvidence = {
            "source_observation_id": turn.id,
            "source_ordinal": claim.ordinal,
            "log_offset": turn.offset,
            "role": claim.role,
            "occurred_at": turn.occurred_at,
            "quote": claim.quote,
            "byte_start": start,
            "byte_end": start + len(claim.quote.encode()),
            "extractor_version": "curated/v1" if claim.extractor == EDIT else claim.extractor,
            "context": context,
            "context_byte_start": first,
            "context_byte_end": first + len(context.encode()),
            "context_complete": context == content,
        }
        if claim.extractor == EDIT:
            cited["authored_by"] = claim.author or ids.NOBODY
        yield cited


class RecordQuery(Request):
    data_subject_id: SubjectId | None = None
    entity_id: Uuid | None = None
    after: After | None = None
    limit: Limit = 20


@route("records/list", "record.list", "read_only", "invalid_record_page")
def listed(caller: Caller, request: RecordQuery) -> shapes.RecordPage:
    """Facts in order of id, past ones included. With an entity, the current ones that name it."""
    after, subjects = request.after.id if request.after else "", caller.listing(request.data_subject_id)
    claims = _naming(caller, request) if request.entity_id else ids.claims_from(caller, subjects, after)
    facts = (
        held
        for index, number in claims
        if (claim := index.claims[number]).id > after and claim.closure != "removed" and not claim.ends
        if (held := Held.of(index, number)).fact.id == claim.id
        if not request.entity_id or held.fact.status == "current"
    )
    page, following = paged(facts, request.limit, lambda held: {"id": held.fact.id})
    records: list[shapes.ListedRecord] = [
        {
            **held.record,
            "statement_preview": held.fact.statement[:PREVIEW],
            "statement_bytes": len(held.fact.statement.encode()),
            "preview_truncated": len(held.fact.statement) > PREVIEW,
        }
        for held in page
    ]
    return {"records": records, **following}


def _naming(caller: Caller, request: RecordQuery) -> Iterator[tuple[FactIndex, int]]:
    try:
        index, name = entity(caller, request.entity_id or "")
    except NotFoundError:
        return
    if request.data_subject_id in (None, index.subject):
        yield from ((index, number) for number in sorted(index.naming[key(name)], key=lambda at: index.claims[at].id))


class HistoryCursor(Request):
    known_until: Time
    history_id: Uuid


class HistoryQuery(Request):
    id: Uuid
    before: HistoryCursor | None = None
    limit: Limit = 20


@route("records/history", "record.history", "read_only", "invalid_record_page")
def history(caller: Caller, request: HistoryQuery) -> shapes.RecordHistory:
    """What was believed of a fact, and when, newest first."""
    held = Held.find(caller, request.id)
    versions = provenance.history(held.index, held.number, limits.PAGE)
    earlier: Iterator[shapes.EarlierIntervals] = (
        {
            **_intervals(version),
            "history_id": ids.derived(request.id, version.known_from),
            "ended_by_observation_id": max(
                [*later.claims, *filter(None, [later.ended_by])], key=lambda claim: claim.known_from
            ).turn_id,
        }
        for (_, later), (version, _) in pairwise(versions)
        if request.before is None or (version.known_until or now()) < request.before.known_until
    )
    page, following = paged(
        earlier, request.limit, lambda last: {"known_until": last["known"]["until"], "history_id": last["history_id"]}
    )
    told: shapes.RecordHistory = {
        **held.versioned,
        "current": _intervals(versions[0][0]),
        "previous": page,
        **following,  # type: ignore[typeddict-item]
    }
    if retraction := held.retraction:
        told["retraction"] = retraction
    return told


def _intervals(version: Version) -> shapes.Intervals:
    valid, known = (version.fact.valid_from, version.fact.valid_until), (version.known_from, version.known_until)
    return {"valid": _interval(*valid), "known": _interval(*known)}


def _interval(start: datetime, end: datetime | None) -> shapes.Interval:
    return {"from": start, "until": end, "from_inclusive": True, "until_inclusive": False}
