"""Long-term memory for AI agents: what people said, and which tools got a job done."""

from bethink.aio import AsyncMemory, AsyncProject
from bethink.errors import (
    BethinkError,
    ClosedError,
    DeadlineError,
    IdempotencyError,
    InvalidArgumentError,
    LimitError,
    MissingExtraError,
    ModelUnavailableError,
    NotAStoreError,
    NotFoundError,
    RedactionError,
    SaveError,
    StoreError,
    StoreTooNewError,
    StoreUnavailableError,
)
from bethink.memory import Memory, Project
from bethink.models.openai import OpenAIEmbedder
from bethink.procedures.graph import Step
from bethink.procedures.results import Match, Run
from bethink.recall.results import Explanation, Passage, Recall
from bethink.subjects import EVERYONE, SHARED
from bethink.turns.listing import Page, Person
from bethink.turns.log import Turn
from bethink.turns.messages import Message, ToolCall
from bethink.turns.queue import Freshness

__all__ = [
    "EVERYONE",
    "SHARED",
    "AsyncMemory",
    "AsyncProject",
    "BethinkError",
    "ClosedError",
    "DeadlineError",
    "Explanation",
    "Freshness",
    "IdempotencyError",
    "InvalidArgumentError",
    "LimitError",
    "Match",
    "Memory",
    "Message",
    "MissingExtraError",
    "ModelUnavailableError",
    "NotAStoreError",
    "NotFoundError",
    "OpenAIEmbedder",
    "Page",
    "Passage",
    "Person",
    "Project",
    "Recall",
    "RedactionError",
    "Run",
    "SaveError",
    "Step",
    "StoreError",
    "StoreTooNewError",
    "StoreUnavailableError",
    "ToolCall",
    "Turn",
]
