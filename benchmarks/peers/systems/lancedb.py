"""LanceDB's hybrid search: full text and vectors, fused by rank. A person has a table, so nothing is filtered."""

import lancedb
import pyarrow as pa
from lancedb.index import FTS, HnswSq

from benchmarks.peers.systems import PERSON, WIDTH, messages

SCHEMA = pa.schema({"id": pa.int64(), "text": pa.string(), "vector": pa.list_(pa.float32(), WIDTH)})


class Store:
    def __init__(self, folder, embed, indexed=False):
        self._embed, self._indexed = embed, indexed
        self._table = lancedb.connect(folder).create_table(PERSON, schema=SCHEMA, exist_ok=True)

    def fill(self, turns):
        self._add(messages(turns))
        self._table.create_index("text", config=FTS(stem=True, remove_stop_words=True))
        if self._indexed:
            self._table.create_index("vector", config=HnswSq(distance_type="cosine", num_partitions=1))

    def save(self, turn):
        """Leaves out the `optimize` that LanceDB advises after 20 writes, which is in its favour."""
        self._add(turn["messages"])

    def _add(self, new):
        texts = [message["content"] for message in new]
        columns = {"id": [message["id"] for message in new], "text": texts, "vector": list(self._embed(texts))}
        self._table.add(pa.table(columns, schema=SCHEMA))

    def search(self, question, limit=10):
        text = question["question"]
        query = self._table.search(query_type="hybrid").vector(self._embed([text])[0]).text(text)
        return query.distance_type("cosine").select(["id", "text"]).limit(limit).to_arrow()["id"].to_pylist()

    def close(self):
        """It holds nothing open."""
