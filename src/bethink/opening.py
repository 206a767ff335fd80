"""Putting a runtime together."""

import os
import weakref
from functools import partial

from bethink.indexing.cache import Cache
from bethink.models import registry
from bethink.models.embedding import Embedder, Embedding
from bethink.models.minilm import MiniLM
from bethink.procedures import capture
from bethink.recall import passages
from bethink.runtime import Runtime
from bethink.storage.database import Database
from bethink.threads import Threads
from bethink.turns.redaction import Redact, guarded
from bethink.turns.worker import Handler, Worker


def open_runtime(
    store: str | os.PathLike[str], embedder: Embedder | None, redact: Redact | None, cache_bytes: int
) -> Runtime:
    database = Database(store)
    register = partial(registry.register, database, [passages.embed_again, capture.embed_again])
    embedding = Embedding(MiniLM() if embedder is None else embedder, register)
    handlers = [
        Handler(capture.FILE, capture.file, embeds=False),
        Handler(capture.EMBED, partial(capture.embed, embedding), embeds=True),
        Handler(passages.EMBED, partial(passages.embed, database, embedding), embeds=True),
    ]
    worker = Worker(database, embedding, handlers)
    runtime = Runtime(database, embedding, Cache(cache_bytes), worker, Threads(), guarded(redact))
    weakref.finalize(runtime, worker.stop)  # for a memory that is dropped without being closed
    worker.start()
    return runtime
