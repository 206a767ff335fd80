"""Bethink, with its defaults. It is timed on `recall`, which also finds facts and writes the prompt's text."""

from datetime import datetime

from benchmarks.peers.systems import PERSON
from bethink import Memory


class Store:
    def __init__(self, folder, embed):
        self._memory = Memory(folder / "memory.db", embedder=embed)

    def fill(self, turns):
        self._memory.observe_many(turns, subject=PERSON)
        self.settle()

    def save(self, turn):
        self._memory.observe(**turn, subject=PERSON)

    def settle(self):
        """Waits for vectors and facts. The peers leave no work for later."""
        self._memory.settle()

    def search(self, question):
        asked_at = datetime.fromisoformat(question["asked_at"])
        return self._memory.recall(question["question"], subject=PERSON, asked_at=asked_at).text

    def close(self):
        self._memory.close()
