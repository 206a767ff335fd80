"""Putting a runtime together."""

import os
import weakref
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from bethink.facts import reports
from bethink.facts.extractors import ByModel
from bethink.facts.forming import FORM, Forming
from bethink.facts.vocabulary import Predicate, extended
from bethink.history import summaries
from bethink.indexing.cache import Cache
from bethink.models import registry
from bethink.models.chat import ChatModel
from bethink.models.embedding import Embedder, Embedding
from bethink.models.minilm import MiniLM
from bethink.privacy.retention import Janitor
from bethink.procedures import filing
from bethink.procedures.vetting import SECONDS, Vetting
from bethink.recall import passages
from bethink.runtime import Runtime
from bethink.storage.database import Database
from bethink.threads import Threads
from bethink.turns import queue
from bethink.turns.lane import Handler, Prepare
from bethink.turns.redaction import Redact, guarded
from bethink.turns.worker import Worker


def open_runtime(
    store: str | os.PathLike[str],
    embedder: Embedder | None,
    model: ChatModel | None,
    predicates: Sequence[Predicate],
    vetting: Vetting,
    redact: Redact | None,
    cache_bytes: int,
    works: bool,
) -> Runtime:
    vocabulary, cache = extended(predicates), Cache(cache_bytes)
    database = Database(store)
    register = partial(registry.register, database, [passages.embed_again, filing.embed_again])
    embedding = Embedding(MiniLM() if embedder is None else embedder, register)
    forming = Forming(database, vocabulary, None if model is None else ByModel(model, vocabulary), passages.hidden)
    embeds_passages = Handler(passages.EMBED, partial(passages.embed, database, embedding), embedding)
    quick = [Handler(filing.EMBED, partial(filing.embed, embedding), embedding), embeds_passages]
    groups = [quick]  # what waits on a chat model or on an application's code gets a thread of its own
    if model is None:
        quick[:0] = [
            Handler(FORM, forming, batch=64),
            *(Handler(kind, lambda _: queue.nothing) for kind in (reports.WRITE, summaries.WRITE)),
        ]
    else:
        lease = timedelta(seconds=getattr(model, "timeout", 60) + 5)
        slow: dict[str, Prepare] = {
            FORM: forming,
            reports.WRITE: partial(reports.write, database, cache, vocabulary, model),
            summaries.WRITE: partial(summaries.write, database, cache, model),
        }
        groups.append([Handler(kind, prepare, None, 1, lease) for kind, prepare in slow.items()])
    filers = [Handler(kind, partial(filing.file, vetting)) for kind in (filing.FILE, filing.VET)]
    if not vetting.reads_answers:
        quick[:0] = filers
    else:
        groups.append([replace(handler, batch=1, lease=timedelta(seconds=2 * SECONDS + 5)) for handler in filers])
    if (os.cpu_count() or 1) > 1:  # an embedder lets go of the interpreter, so a backlog can have a second core
        groups.append([replace(embeds_passages, spare=True)])
    worker = Worker(database, embedding, groups if works else [[]], Janitor(database, cache))
    runtime = Runtime(database, embedding, cache, worker, Threads(), guarded(redact), vocabulary, model, vetting)
    weakref.finalize(runtime, worker.stop)  # for a memory that is dropped without being closed
    worker.wake()
    return runtime
