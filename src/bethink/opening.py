"""Putting a runtime together."""

import os
import weakref
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from bethink.facts import reports
from bethink.facts.extractors import ByModel
from bethink.facts.forming import FORM, Forming
from bethink.facts.vocabulary import Predicate, extended
from bethink.indexing.cache import Cache
from bethink.models import registry
from bethink.models.chat import ChatModel
from bethink.models.embedding import Embedder, Embedding
from bethink.models.minilm import MiniLM
from bethink.procedures import capture
from bethink.recall import passages
from bethink.runtime import Runtime
from bethink.storage.database import Database
from bethink.threads import Threads
from bethink.turns.lane import Handler
from bethink.turns.redaction import Redact, guarded
from bethink.turns.worker import Worker


def open_runtime(
    store: str | os.PathLike[str],
    embedder: Embedder | None,
    model: ChatModel | None,
    predicates: Sequence[Predicate],
    redact: Redact | None,
    cache_bytes: int,
) -> Runtime:
    vocabulary, cache = extended(predicates), Cache(cache_bytes)
    database = Database(store)
    register = partial(registry.register, database, [passages.embed_again, capture.embed_again])
    embedding = Embedding(MiniLM() if embedder is None else embedder, register)
    forming = Forming(database, vocabulary, None if model is None else ByModel(model, vocabulary), passages.hidden)
    quick = [
        Handler(capture.FILE, capture.file),
        Handler(capture.EMBED, partial(capture.embed, embedding), embedding),
        Handler(passages.EMBED, partial(passages.embed, database, embedding), embedding),
    ]
    if model is None:
        groups = [[Handler(FORM, forming, batch=64), Handler(reports.WRITE, reports.skip), *quick]]
    else:
        lease = timedelta(seconds=getattr(model, "timeout", 60) + 5)
        reporting = partial(reports.write, database, cache, vocabulary, model)
        groups = [quick, [Handler(FORM, forming, None, 1, lease), Handler(reports.WRITE, reporting, None, 1, lease)]]
    worker = Worker(database, embedding, groups)
    runtime = Runtime(database, embedding, cache, worker, Threads(), guarded(redact), vocabulary, model)
    weakref.finalize(runtime, worker.stop)  # for a memory that is dropped without being closed
    worker.wake()
    return runtime
