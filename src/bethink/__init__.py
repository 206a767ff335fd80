"""Long-term memory for AI agents: what people said, and which tools got a job done."""

from importlib import import_module
from typing import TYPE_CHECKING

from bethink.errors import (
    AuthenticationError,
    BadReplyError,
    BethinkError,
    ClosedError,
    ConflictError,
    DeadlineError,
    ErasedError,
    ForbiddenError,
    IdempotencyError,
    InvalidArgumentError,
    InvalidExportError,
    LimitError,
    MissingExtraError,
    ModelUnavailableError,
    NotAStoreError,
    NotFoundError,
    RateLimitedError,
    RedactionError,
    SaveError,
    StoreError,
    StoreTooNewError,
    StoreUnavailableError,
)
from bethink.subjects import ANONYMOUS, EVERYONE, SHARED

if TYPE_CHECKING:
    from bethink.aio import AsyncMemory, AsyncProject
    from bethink.facts.results import Citation, Entity, Evidence, Fact, Feedback, Forgotten, Refusal, Report, Version
    from bethink.facts.vocabulary import Predicate
    from bethink.history.context import Context, Summary
    from bethink.history.sessions import LoadedSession, SavedSession
    from bethink.ledger import LedgerEntry
    from bethink.memory import Memory, Project
    from bethink.models.openai import OpenAIEmbedder, OpenAIModel
    from bethink.paging import Page
    from bethink.privacy.erasure import Erasure
    from bethink.procedures.graph import Step
    from bethink.procedures.results import Captured, Match, Procedure, Pruned, Run
    from bethink.procedures.vetting import ModelJudge
    from bethink.recall.results import Explanation, Passage, Recall
    from bethink.turns.listing import Person, Status
    from bethink.turns.log import Turn
    from bethink.turns.messages import Message, ToolCall
    from bethink.turns.queue import Backlog, Freshness
else:

    def __getattr__(name: str) -> object:
        """Loads numpy and SQLAlchemy only for a program that goes on to use them."""
        if name in __all__:
            for home in (
                "memory",
                "aio",
                "turns.listing",
                "facts.results",
                "facts.vocabulary",
                "history.context",
                "history.sessions",
                "ledger",
                "models.openai",
                "paging",
                "privacy.erasure",
                "procedures.graph",
                "procedures.results",
                "procedures.vetting",
                "recall.results",
                "turns.log",
                "turns.messages",
                "turns.queue",
            ):
                if found := getattr(import_module(f"bethink.{home}"), name, None):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'bethink' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ANONYMOUS",
    "EVERYONE",
    "SHARED",
    "AsyncMemory",
    "AsyncProject",
    "AuthenticationError",
    "Backlog",
    "BadReplyError",
    "BethinkError",
    "Captured",
    "Citation",
    "ClosedError",
    "ConflictError",
    "Context",
    "DeadlineError",
    "Entity",
    "ErasedError",
    "Erasure",
    "Evidence",
    "Explanation",
    "Fact",
    "Feedback",
    "ForbiddenError",
    "Forgotten",
    "Freshness",
    "IdempotencyError",
    "InvalidArgumentError",
    "InvalidExportError",
    "LedgerEntry",
    "LimitError",
    "LoadedSession",
    "Match",
    "Memory",
    "Message",
    "MissingExtraError",
    "ModelJudge",
    "ModelUnavailableError",
    "NotAStoreError",
    "NotFoundError",
    "OpenAIEmbedder",
    "OpenAIModel",
    "Page",
    "Passage",
    "Person",
    "Predicate",
    "Procedure",
    "Project",
    "Pruned",
    "RateLimitedError",
    "Recall",
    "RedactionError",
    "Refusal",
    "Report",
    "Run",
    "SaveError",
    "SavedSession",
    "Status",
    "Step",
    "StoreError",
    "StoreTooNewError",
    "StoreUnavailableError",
    "Summary",
    "ToolCall",
    "Turn",
    "Version",
]
