"""Long-term memory for AI agents: what people said, and which tools got a job done."""

from importlib import import_module
from typing import TYPE_CHECKING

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
from bethink.subjects import EVERYONE, SHARED

if TYPE_CHECKING:
    from bethink.aio import AsyncMemory, AsyncProject
    from bethink.memory import Memory, Project
    from bethink.models.openai import OpenAIEmbedder
    from bethink.procedures.graph import Step
    from bethink.procedures.results import Match, Run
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
                "models.openai",
                "procedures.graph",
                "procedures.results",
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
