"""Long-term memory for AI agents: what people said, and which tools got a job done."""

from importlib import import_module
from typing import TYPE_CHECKING

from bethink.errors import (
    BadReplyError,
    BethinkError,
    ClosedError,
    ConflictError,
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
from bethink.subjects import EVERYONE, SHARED

if TYPE_CHECKING:
    from bethink.aio import AsyncMemory, AsyncProject
    from bethink.facts.results import Citation, Entity, Evidence, Fact, Feedback, Forgotten, Refusal, Report, Version
    from bethink.facts.vocabulary import Predicate
    from bethink.memory import Memory, Project
    from bethink.models.openai import OpenAIEmbedder, OpenAIModel
    from bethink.procedures.graph import Step
    from bethink.procedures.results import Captured, Match, Procedure, Pruned, Run
    from bethink.procedures.vetting import ModelJudge
    from bethink.recall.results import Explanation, Passage, Recall
    from bethink.turns.listing import Page, Person
    from bethink.turns.log import Turn
    from bethink.turns.messages import Message, ToolCall
    from bethink.turns.queue import Freshness
else:

    def __getattr__(name: str) -> object:
        """Loads numpy and SQLAlchemy only for a program that goes on to use them."""
        if name in __all__:
            for home in (
                "memory",
                "aio",
                "facts.results",
                "facts.vocabulary",
                "models.openai",
                "procedures.graph",
                "procedures.results",
                "procedures.vetting",
                "recall.results",
                "turns.listing",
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
    "EVERYONE",
    "SHARED",
    "AsyncMemory",
    "AsyncProject",
    "BadReplyError",
    "BethinkError",
    "Captured",
    "Citation",
    "ClosedError",
    "ConflictError",
    "DeadlineError",
    "Entity",
    "Evidence",
    "Explanation",
    "Fact",
    "Feedback",
    "Forgotten",
    "Freshness",
    "IdempotencyError",
    "InvalidArgumentError",
    "LimitError",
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
    "Recall",
    "RedactionError",
    "Refusal",
    "Report",
    "Run",
    "SaveError",
    "Step",
    "StoreError",
    "StoreTooNewError",
    "StoreUnavailableError",
    "ToolCall",
    "Turn",
    "Version",
]
