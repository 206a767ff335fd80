"""What one open memory keeps running, shared by all its projects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from bethink.facts.vocabulary import Vocabulary
from bethink.indexing.cache import Cache
from bethink.models.chat import ChatModel
from bethink.models.embedding import Embedding
from bethink.procedures.vetting import Vetting
from bethink.storage.database import Database
from bethink.threads import Threads
from bethink.turns.redaction import Redact
from bethink.turns.worker import Worker

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Runtime:
    database: Database
    embedding: Embedding
    cache: Cache
    worker: Worker
    threads: Threads
    redact: Redact
    vocabulary: Vocabulary
    model: ChatModel | None
    vetting: Vetting

    def close(self) -> None:
        self.worker.close()
        self.threads.close()
        self.cache.clear()


class View:
    """A runtime as one project sees it."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime = runtime
        self.name = name
        """The project's."""

    @property
    def location(self) -> str:
        """The store's path, or its URL without the password."""
        return self._runtime.database.dialect.name

    @property
    def redact(self) -> Redact:
        """What the memory was opened with, or else `str`."""
        return self._runtime.redact

    async def in_thread(self, name: str, call: Callable[[], R]) -> R:
        """Runs a blocking call, which has the `name` of a public one, on this memory's own threads."""
        return await self._runtime.threads.run(name, call)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.location}>"
