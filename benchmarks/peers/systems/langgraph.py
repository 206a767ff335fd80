"""LangGraph's SQLite store, which searches by meaning alone."""

import pysqlite3  # since many builds of Python cannot load the extension that the store needs
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from benchmarks.peers.systems import PERSON, WIDTH, messages

BATCH = 500  # turns; a batch is one statement, and SQLite limits its parameters


class Store:
    def __init__(self, folder, embed):
        connection = pysqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA mmap_size=2000000000")  # faster than its defaults
        # Its documentation says `fields`, but this store reads `text_fields`, and else embeds the value's JSON.
        index = {"dims": WIDTH, "embed": lambda texts: [row.tolist() for row in embed(texts)], "text_fields": ["text"]}
        self._store = SqliteStore(connection, index=index)
        self._store.setup()

    def fill(self, turns):
        for first in range(0, len(turns), BATCH):
            self._put(messages(turns[first : first + BATCH]))

    def save(self, turn):
        self._put(turn["messages"])

    def _put(self, new):
        self._store.batch([PutOp((PERSON,), str(message["id"]), {"text": message["content"]}) for message in new])

    def search(self, question, limit=10):
        return [int(item.key) for item in self._store.search((PERSON,), query=question["question"], limit=limit)]

    def close(self):
        self._store.conn.close()
