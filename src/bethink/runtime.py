"""What one open memory keeps running, shared by all its projects."""

from dataclasses import dataclass

from bethink.facts.vocabulary import Vocabulary
from bethink.indexing.cache import Cache
from bethink.models.chat import ChatModel
from bethink.models.embedding import Embedding
from bethink.procedures.vetting import Vetting
from bethink.storage.database import Database
from bethink.threads import Threads
from bethink.turns.redaction import Redact
from bethink.turns.worker import Worker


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

    @property
    def location(self) -> str:
        return self.database.dialect.name

    def close(self) -> None:
        self.worker.close()
        self.threads.close()
        self.cache.clear()
