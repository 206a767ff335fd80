"""One large pool, and a store of many people: latency, memory and disk. Run it on a quiet machine."""

import itertools
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from uuid import uuid4

import numpy as np
from sqlalchemy import insert, select, update

from benchmarks import common
from benchmarks.speed import milliseconds
from bethink import Memory
from bethink.facts.tables import claims
from bethink.indexing.splitting import split
from bethink.recall.passages import passages
from bethink.storage.database import Database
from bethink.turns.tables import projects, subjects, turns
from tests import postgres

POOL = 100_000  # passages
PEOPLE, TURNS_EACH = 10_000, 50
ORIGINALS = 25  # people who are observed; the others are copies of their rows
VISITED = 3_000  # more people than the cache holds


def afresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def pieces(turn):
    return sum(len(split(message["content"])) for message in turn["messages"])


def report_disk(report, label, path, stored):
    text = sum(len(message["content"].encode()) for turn in stored for message in turn["messages"])
    beyond = (path.stat().st_size - text) / sum(map(pieces, stored))
    report.add(f"disk beyond the text, for each passage: {label}", beyond / 1000, "KB", at_most=1.2)


def ask_pool(path, questions):
    started = time.perf_counter()
    with Memory(path) as memory:
        memory.recall(questions[0], subject="one")
        first = time.perf_counter() - started
        return first, [milliseconds(memory.recall, question, subject="one") for question in questions[1:]]


def one_pool(report, data, folder, embedder):
    histories = common.rows(data, "recall/longmemeval")
    said = [
        turn | {"conversation": f"{number} {turn['conversation']}", "metadata": None}
        for number, history in enumerate(histories)
        for turn in common.turns(history)
    ]
    said = said[: np.cumsum(list(map(pieces, said))).searchsorted(POOL) + 1]
    with Memory(path := Path(folder, "pool.db"), embedder=embedder) as memory:
        memory.observe_many(said, subject="one")
        memory.settle()
    questions = [history["questions"][0]["question"] for history in histories]
    firsts, times = zip(*(afresh(ask_pool, path, questions) for _ in range(3)), strict=True)
    report.add(f"{POOL:,} passages: recall p50", np.percentile(times, 50), "ms")
    report.add("  p95", np.percentile(times, 95), "ms", at_most=25)
    report.add("  opening and the first recall, in a new process", median(firsts), "s", at_most=2)
    report_disk(report, "chats with an assistant", path, said)


def multiply(store, copies):
    """Copies every person under new ids. The copies' turns are interleaved, as those of real people would be."""
    with closing(Database(store)) as database, database.write() as connection:
        count = connection.scalar(select(projects.c.turns))
        held = {
            table: connection.execute(select(table).order_by(*table.primary_key)).mappings().all()
            for table in (subjects, turns, passages, claims)
        }

        def copied(row, copy):
            new = dict(row, subject=f"{row['subject']} {copy}")
            new |= {name: count + row[name] * copies + copy for name in ("turn", "last_turn") if name in row}
            new |= {name: str(uuid4()) for name in ("id", "epoch") if name in row}
            return new | ({"claim": row["claim"] | {"turn": new["turn"], "id": new["id"]}} if "claim" in row else {})

        for table, rows in held.items():
            for row in rows:
                connection.execute(insert(table), [copied(row, copy) for copy in range(copies)])
        connection.execute(update(projects).values(turns=count * (copies + 1)))


def ask_many(large, small, people, questions):
    with Memory(large) as many, Memory(small) as one:
        alone = one.subjects.list().items[0].subject
        for memory in (many, one):
            memory.recall(questions[0], subject=alone)
        firsts = [
            milliseconds(many.recall, question, subject=person)
            for person, question in zip(people, itertools.cycle(questions), strict=False)
        ]
        many.recall(questions[0], subject=alone)
        warm = [
            {memory: milliseconds(memory.recall, question, subject=alone) for memory in order}
            for question in questions
            for order in ((many, one), (one, many))
        ]
    ratio = median(pair[many] for pair in warm) / median(pair[one] for pair in warm)
    return firsts, ratio, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def many_people(report, label, chats, new_store, embedder):
    said = [turn | {"metadata": None} for turn in common.exchanges(chats)]
    originals = {str(uuid4()): said[at : at + TURNS_EACH] for at in range(0, ORIGINALS * TURNS_EACH, TURNS_EACH)}
    large, small, copies = new_store(), new_store(), PEOPLE // ORIGINALS - 1
    for store, people in ((large, originals), (small, list(originals)[:1])):
        with Memory(store, embedder=embedder) as memory:
            for person in people:
                memory.observe_many(originals[person], subject=person)
            memory.settle()
    multiply(large, copies)
    people = random.Random(0).sample([f"{person} {copy}" for person in originals for copy in range(copies)], VISITED)
    questions = [question["question"] for question in chats[0]["questions"]]
    firsts, ratio, megabytes = afresh(ask_many, large, small, people, questions)
    report.add(f"{PEOPLE:,} people, {label}: warm recall, as a multiple of one's", ratio, at_most=1.2)
    report.add("  a person's first recall: p50", np.percentile(firsts, 50), "ms")
    report.add("  p99", np.percentile(firsts, 99), "ms", at_most=30)
    report.add(f"  peak memory after reading {VISITED:,} of them", megabytes, "MB", at_most=1000)
    if isinstance(large, Path):
        report_disk(report, "short messages", large, said[: ORIGINALS * TURNS_EACH] * (copies + 1))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--vectors", help="a file in which to keep vectors for the next run")
    arguments = parser.parse_args()
    report, embedder = common.Report(), common.KeptVectors(arguments.vectors or ":memory:")
    chats = common.rows(arguments.data, "recall/locomo")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        one_pool(report, arguments.data, folder, embedder)
        many_people(report, "SQLite", chats, lambda: Path(folder, f"{uuid4()}.db"), embedder)
        stack.callback((server := postgres.Server()).remove)
        many_people(report, "PostgreSQL", chats, server.new_database, embedder)
    report.finish()


if __name__ == "__main__":
    main()
