"""Latency, start-up time and memory. Run it on a quiet machine."""

import asyncio
import itertools
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from uuid import uuid4

from agent_framework import Agent

from benchmarks import common
from benchmarks.procedures import transcript
from bethink import Memory
from bethink.adapters.agent_framework import MemoryProvider
from bethink.models.minilm import MiniLM
from bethink.testing import ScriptedModel, call

ROUNDS = 150
LOADED = """
import re, sys, bethink
memory = bethink.Memory(sys.argv[1])
memory.observe([{"role": "user", "content": "I keep bees on the roof. " * 200}], subject="someone")
memory.settle()
assert memory.recall("Where are my bees?", subject="someone")
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def milliseconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def embedding(question):
    return milliseconds(MiniLM(), [question])


def time_recall(report, memory, questions, exchanges, subject, targets):
    warm, beyond, after_write = [], [], []
    memory.recall(questions[0], subject=subject)
    for question in questions:
        warm.append(milliseconds(memory.recall, question, subject=subject))
        beyond.append(warm[-1] - embedding(question))
    for question, exchange in zip(questions, exchanges, strict=False):
        memory.observe(exchange, subject=subject)
        after_write.append(milliseconds(memory.recall, question, subject=subject))
    memory.settle()
    report.add(f"recall, warm, {subject}: p50", median(warm), "ms")
    report.add("  beyond embedding the question", median(beyond), "ms", at_most=2 if targets else None)
    report.add(
        "  right after a write, as a multiple", median(after_write) / median(warm), at_most=2 if targets else None
    )


def time_observe(report, memory, exchanges, folder, targets):
    commits, observes = [], []
    with closing(sqlite3.connect(Path(folder, "bare.db"))) as bare:
        bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE turns (text)")
        for exchange in exchanges:
            commits.append(milliseconds(bare.executescript, "BEGIN; INSERT INTO turns VALUES (zeroblob(300)); COMMIT"))
            observes.append(milliseconds(memory.observe, exchange, subject="writer", key=uuid4()))
    memory.settle()
    report.add("observe, one exchange with a key: p50", median(observes), "ms")
    report.add(
        "  beyond a bare SQLite commit", median(observes) - median(commits), "ms", at_most=1.5 if targets else None
    )


def time_facts(report, memory, exchanges, label, targets):
    """All the worker's time for facts, with its commits: stored turns are read again, one exchange at a time."""
    times = []
    for number, exchange in enumerate(exchanges):
        subject = f"{label} {number}"
        memory.observe(exchange, subject=subject)
        memory.settle()
        times.append(milliseconds(lambda subject=subject: (memory.facts.rebuild(subject=subject), memory.settle())))
    report.add(f"facts for one exchange, {label}: p50", median(times), "ms", at_most=10 if targets else None)


async def time_provider(report, memory, questions, subject, targets):
    def lookup(topic: str) -> str:
        return "Nothing new."

    async def run(question, providers):
        model = ScriptedModel(call("lookup", topic="news"), "That is all I know of it.")
        agent = Agent(model, name="timed", tools=[lookup], context_providers=providers)
        session, started = agent.create_session(), time.perf_counter()
        await agent.run(question, session=session)
        return (time.perf_counter() - started) * 1000

    provider = MemoryProvider(memory, subject=subject)
    added = [await run(question, [provider]) - await run(question, []) - embedding(question) for question in questions]
    memory.settle()
    report.add(
        "  the provider adds to a run, beyond embedding: p50", median(added), "ms", at_most=10 if targets else None
    )


def spelled(number):
    """A made-up word for each number, since numbers themselves are masked."""
    return "z" + "".join("bcdfghjkmp"[int(digit)] for digit in str(number))


def time_find(report, memory, data, targets):
    """10,000 runs of 10,000 different requests, which is the worst case: a request that repeats is held once."""
    rows = common.rows(data, "procedures/sgd")
    taught = itertools.cycle(row for row in rows if row["phase"] == "learn")
    for number, row in zip(range(10_000), taught, strict=False):
        memory.procedures.capture(transcript(f"{row['request']} {spelled(number)}", row["calls"]), scope="large")
    memory.settle()
    asked = [row["request"] for row in rows if row["phase"] == "ask"][:ROUNDS]
    beyond = [milliseconds(memory.procedures.find, request, scope="large") - embedding(request) for request in asked]
    report.add("find, 10,000 runs, beyond embedding: p50", median(beyond), "ms", at_most=4 if targets else None)


def time_start(report, folder):
    def python(*arguments):
        return float(subprocess.check_output([sys.executable, "-c", *arguments]))

    for statement in ("import bethink", "from bethink import Memory"):
        timed = f"import time; started = time.perf_counter(); {statement}; print(time.perf_counter() - started)"
        report.add(statement, median(python(timed) for _ in range(5)), "s", at_most=0.4)
    report.add("peak memory with the model loaded", python(LOADED, Path(folder, "small.db")), "MB", at_most=300)


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL database; the targets are for SQLite")
    arguments = parser.parse_args()
    chats = common.rows(arguments.data, "recall/locomo")
    turns = common.exchanges(chats)
    questions = [question["question"] for question in chats[0]["questions"]][:ROUNDS]
    exchanges = [turn["messages"] for turn in turns[-ROUNDS:]]
    report, on_sqlite = common.Report(), not arguments.store
    with tempfile.TemporaryDirectory() as folder:
        time_start(report, folder)
        with Memory(arguments.store or Path(folder, "memory.db")) as memory:
            for messages in (600, 6_000):
                subject, targets = f"{messages:,} messages", on_sqlite and messages == 600
                memory.observe_many(itertools.islice(itertools.cycle(turns), messages // 2), subject=subject)
                memory.settle()
                time_recall(report, memory, questions, exchanges, subject, targets)
                asyncio.run(time_provider(report, memory, questions, subject, targets))
            history = common.turns(common.rows(arguments.data, "recall/longmemeval")[0])
            time_facts(report, memory, exchanges, "between friends", on_sqlite)
            time_facts(report, memory, [turn["messages"] for turn in history[:ROUNDS]], "with an assistant", on_sqlite)
            time_find(report, memory, arguments.data, on_sqlite)
            time_observe(report, memory, exchanges * 3, folder, on_sqlite)
    report.finish()


if __name__ == "__main__":
    main()
