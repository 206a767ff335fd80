"""mem0 with `infer=False`, on its default store, Qdrant in the process: the only embedded one with keyword search."""

import hashlib
import os
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

from fastembed import SparseTextEmbedding
from mem0 import Memory
from mem0.utils.lemmatization import lemmatize_for_bm25
from mem0.utils.spacy_models import get_nlp_full, get_nlp_lemma

from benchmarks.peers.systems import PERSON, WIDTH, messages

FILTERS = {"user_id": PERSON}

warnings.filterwarnings("ignore", "Payload indexes have no effect")


class Store:
    def __init__(self, folder, embed):
        assert all([get_nlp_lemma(), get_nlp_full()]), "mem0 needs spaCy's en_core_web_sm, and could not fetch it"
        qdrant = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": WIDTH}
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        config = {"vector_store": {"provider": "qdrant", "config": qdrant}, "llm": unused, "embedder": unused}
        self._memory = Memory.from_config(config | {"history_db_path": str(folder / "history.db")})
        self._embed = lambda texts, action=None: [row.tolist() for row in embed(texts)]
        self._memory.embedding_model = SimpleNamespace(
            embed=lambda text, action=None: self._embed([text])[0], embed_batch=self._embed
        )
        # mem0's own encoder, less its download. That holds only stop words, and mem0 has dropped spaCy's by then.
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder), stopwords=set())
        self._memory.vector_store._bm25_encoder = encoder

    def fill(self, turns):
        """Writes what `add` would, straight to the vector store."""
        new, store = messages(turns), self._memory.vector_store
        payloads = list(_payloads(new))
        store.insert(self._embed([message["content"] for message in new]), payloads, [str(uuid4()) for _ in new])
        words = max((payload["text_lemmatized"] for payload in payloads[:10]), key=len)
        assert store.keyword_search(words, filters=FILTERS), "mem0's keyword search fails, which it does in silence"

    def save(self, turn):
        self._memory.add(turn["messages"], user_id=PERSON, infer=False)

    def search(self, question, limit=10):
        found = self._memory.search(question["question"], filters=FILTERS, top_k=limit, threshold=0)
        return [result["metadata"]["number"] for result in found["results"]]

    def close(self):
        self._memory.vector_store.client.close()
        self._memory.close()


def _payloads(new):
    """Lemmas take as long as vectors do, so they too are kept for the next run."""
    with closing(sqlite3.connect(Path(os.environ["MEM0_DIR"], "lemmas.db"), isolation_level=None)) as file:
        file.executescript("PRAGMA synchronous=OFF; CREATE TABLE IF NOT EXISTS kept (hash PRIMARY KEY, lemmas)")
        for message in new:
            text = message["content"]
            digest = hashlib.md5(text.encode()).hexdigest()
            row = file.execute("SELECT lemmas FROM kept WHERE hash = ?", [digest]).fetchone()
            lemmas = row[0] if row else lemmatize_for_bm25(text)
            if not row:
                file.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [digest, lemmas])
            yield FILTERS | {"data": text, "hash": digest, "text_lemmatized": lemmas, "number": message["id"]}
