"""The contract's answers. A field that is `NotRequired` is left out when it is empty."""

from datetime import datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict


class Receipt(TypedDict):
    id: str
    scope: str
    log_offset: int


class Watermark(TypedDict):
    scope: str
    stored: int | None
    formed: int | None
    parked: int


class Segment(TypedDict):
    segment_id: str
    level: int
    from_offset: int
    to_offset: int
    covered: int
    summary: str


class Said(TypedDict):
    role: str
    content: str


class ContextTurn(TypedDict):
    log_offset: int
    occurred_at: datetime
    messages: list[Said]


class AssembledContext(TypedDict):
    segments: list[Segment]
    turns: list[ContextTurn]
    watermark: Watermark
    characters: int
    truncated: bool


class Chunk(TypedDict):
    chunk_id: str
    source_id: str
    ordinal: int
    role: str
    occurred_at: datetime


class WholeChunk(Chunk):
    message_bytes: int
    content_digest: str


class FoundPassage(WholeChunk):
    preview: str
    similarity: float
    preview_complete: bool
    preview_byte_end: int


class FoundPassages(TypedDict):
    generation_id: str
    through_offset: int
    covered_through_offset: int
    build_state: str
    approximate: bool
    passages: list[FoundPassage]


class MessageWindow(WholeChunk):
    byte_start: int
    byte_end: int
    text: str
    complete: bool
    next_byte_start: NotRequired[int]


class Controls(TypedDict):
    max_characters: int
    max_rows: int
    source_roles: list[str]
    hops: int
    surfaces: list[str]
    themes: bool
    explain: bool


class Anchor(TypedDict):
    entity_id: str
    name: str
    type: str
    matched: str


class Quotation(TypedDict):
    source_ordinal: int
    quote: str
    byte_start: int
    byte_end: int
    context: str
    context_complete: bool


class RecalledEvidence(Quotation):
    observation_id: str
    context_start: int


class RecalledFact(TypedDict):
    fact_id: str
    subject: str
    predicate: str
    object: str
    statement: str
    confidence: float
    valid_from: datetime
    valid_until: datetime | None
    anchored_on: str
    source_role: str
    hops: int
    path: list[str]
    via: list[str]
    co_derived_with: list[str]
    evidence: RecalledEvidence


class RecalledReport(TypedDict):
    community_id: str
    report_id: str
    title: str
    summary: str
    importance: float
    similarity: float
    level: int
    sources: list[str]


class RecalledPassage(Chunk):
    quote: str
    similarity: float
    complete: bool
    outdated: NotRequired[str]


class Reach(TypedDict):
    terms: int
    anchored: int
    named_nothing_known: bool
    facts_per_anchor: dict[str, int]
    neighbourhood_capped: bool


class Bundle(TypedDict):
    controls: Controls
    anchors: list[Anchor]
    facts: list[RecalledFact]
    reports: list[RecalledReport]
    passages: list[RecalledPassage]
    truncated: bool
    characters: int
    degraded: list[str]
    reach: Reach
    explain: NotRequired[dict[str, list[dict[str, Any]]]]


Interval = TypedDict(
    "Interval", {"from": datetime | None, "until": datetime | None, "from_inclusive": bool, "until_inclusive": bool}
)


class Retraction(TypedDict):
    operation_id: str
    principal_id: str
    retracted_at: datetime
    replacement_source_observation_id: NotRequired[str]
    replacement_record_id: NotRequired[str]


class Versioned(TypedDict):
    id: str
    version: str


class Record(Versioned):
    predicate: str
    source_role: str
    recorded_at: datetime
    status: str
    subject_entity_id: str | None
    object_entity_id: str | None


class CitedEvidence(Quotation):
    source_observation_id: str
    log_offset: int
    role: str
    occurred_at: datetime
    extractor_version: str
    context_byte_start: int
    context_byte_end: int
    authored_by: NotRequired[str]


class CitedRecord(Record):
    scope: str
    statement: str
    confidence: float
    valid: Interval
    known: Interval
    evidence: list[CitedEvidence]
    superseded_by: NotRequired[str]
    supersession_source_observation_id: NotRequired[str]
    retraction: NotRequired[Retraction]
    next: NotRequired[dict[str, Any]]


class ListedRecord(Record):
    statement_preview: str
    statement_bytes: int
    preview_truncated: bool


class Paged(TypedDict):
    next: NotRequired[dict[str, Any]]


class RecordPage(Paged):
    records: list[ListedRecord]


class Intervals(TypedDict):
    valid: Interval
    known: Interval


class EarlierIntervals(Intervals):
    history_id: str
    ended_by_observation_id: str


class RecordHistory(Versioned, Paged):
    current: Intervals
    previous: list[EarlierIntervals]
    retraction: NotRequired[Retraction]


class Mutated(Versioned, total=False):
    """Which fields it has depends on the route."""

    source_observation_id: str
    replayed: bool
    original_id: str
    operation_id: str
    principal_id: str
    retracted_at: datetime


class Mutations(TypedDict):
    records: list[Mutated]


class Note(TypedDict):
    id: str
    record_id: str
    note: str
    recorded_by: str
    recorded_at: datetime
    proposed_object: NotRequired[str]
    promoted_by: NotRequired[str]
    promoted_at: NotRequired[datetime]
    replacement_record_id: NotRequired[str]


class NotePage(Paged):
    feedback: list[Note]


class Promotion(Versioned):
    record_id: str
    operation: str
    promoted_at: datetime
    replacement_record_id: NotRequired[str]


class Identity(TypedDict):
    id: str
    identity_kind: str
    first_seen_at: datetime


class ListedEntity(Identity):
    name_preview: str
    name_bytes: int
    name_truncated: bool
    alias_count: int


class EntityPage(Paged):
    entities: list[ListedEntity]


class WholeEntity(Identity):
    canonical_name: str
    aliases: list[str]
    speaker_subject_id: str | None


class Purge(TypedDict):
    entity_id: str
    canonical_name: str
    reason: str
    previewed: bool
    removed: dict[str, int]
    residual: dict[str, int]
    contributing_subjects: int
    claims_from_unattributed_turns: int
    source_turns_kept: int
    completed_at: datetime


class Artifact(Versioned):
    data_subject_id: str
    kind: str
    name: str
    source_observation_id: str
    bytes: int
    authored_by: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime
    replayed: NotRequired[bool]
    content: NotRequired[str]


class ArtifactPage(Paged):
    artifacts: list[Artifact]


class Deleted(TypedDict):
    deleted: bool


class Selected(TypedDict):
    scope: str
    data_subject_id: str
    source_observation_ids: NotRequired[list[str]]


class ErasureReceipt(Selected):
    request_id: str
    completed_at: datetime
    deleted: dict[str, int]
    residual: dict[str, int]
    clean: bool


class Exported(Selected):
    sections: dict[str, list[dict[str, Any]]]
    rows: dict[str, int]
