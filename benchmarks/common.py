"""What the benchmarks share: the data, the embedder and the report."""

import argparse
import gzip
import hashlib
import json
import sqlite3
import threading
from datetime import datetime
from pathlib import Path

import numpy as np

from bethink.models.minilm import MiniLM


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("data", type=Path, help="the folder that holds recall/ and procedures/")
    return found


def rows(data, name):
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def turns(history):
    """`observe` arguments for a history: each session a conversation, two messages a turn."""
    return [
        {
            "messages": session["messages"][first : first + 2],
            "occurred_at": datetime.fromisoformat(session["at"]),
            "conversation": f"session-{number}",
            "metadata": {"session": number, "first": first},
        }
        for number, session in enumerate(history["sessions"])
        for first in range(0, len(session["messages"]), 2)
        if any(message["content"].strip() for message in session["messages"][first : first + 2])
    ]


def exchanges(chats):
    """The turns of all these chats that have both a message and its reply."""
    return [turn for chat in chats for turn in turns(chat) if len(turn["messages"]) == 2]


class KeptVectors:
    """The default embedder, with its vectors kept in a file for the next run. Not for anything timed."""

    name = MiniLM.name

    def __init__(self, path):
        self._lock = threading.Lock()
        self._file = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._file.executescript("PRAGMA synchronous=OFF; CREATE TABLE IF NOT EXISTS kept (text PRIMARY KEY, vector)")

    def __call__(self, texts):
        with self._lock:
            return [self._vector(text) for text in texts]

    def _vector(self, text):
        key = hashlib.sha256(text.encode()).digest()
        if row := self._file.execute("SELECT vector FROM kept WHERE text = ?", [key]).fetchone():
            return np.frombuffer(row[0], np.float32)
        vector = MiniLM()([text])[0]
        self._file.execute("INSERT OR IGNORE INTO kept VALUES (?, ?)", [key, vector.tobytes()])
        return vector


class Report:
    """Prints each figure beside its target. `finish` exits with 1 if any was missed."""

    def __init__(self):
        self.missed = False

    def add(self, measure, value, unit="", *, at_least=None, at_most=None):
        verdict = ""
        if at_least is not None or at_most is not None:
            met = value >= at_least if at_most is None else value <= at_most
            self.missed |= not met
            target = f"at least {at_least:g}" if at_most is None else f"at most {at_most:.3g}"
            verdict = f"{target}: {'met' if met else 'MISSED'}"
        print(f"{measure:<68}{value:>10.3f} {unit:<4}{verdict}", flush=True)

    def finish(self):
        raise SystemExit(int(self.missed))
