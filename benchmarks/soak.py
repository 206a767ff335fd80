"""A long mixed load from several processes, of which all but one are killed again and again in the midst of it."""

import multiprocessing
import os
import random
import re
import signal
import sqlite3
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median

import psutil
from pydantic_core import to_json

from benchmarks import common
from benchmarks.procedures import transcript
from bethink import ConflictError, ErasedError, Memory
from bethink.models.minilm import MiniLM
from tests import postgres

PROCESSES, PEOPLE_EACH = 3, 10
PAUSE = 0.1  # mean seconds between a process's steps
LIFE = 30  # mean seconds until a process is killed
MIX = {"observe": 35, "read": 45, "edit_fact": 6, "capture": 6, "save_session": 6, "audit": 1, "erase": 1}
MARK = re.compile("zmark[a-j]+x")
CLAIMS = ["I live in {}.", "I work at {}.", "My dog is called {}.", "I like {}.", "{} again."]
FAULTS = {
    "lost": "acknowledged turns lost",
    "doubled": "turns doubled",
    "back": "times that an erased person was back",
    "stray": "answers with another's words",
    "error": "unexpected errors",
}
WITNESS = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;
CREATE TABLE IF NOT EXISTS people (mark PRIMARY KEY, subject, process, state DEFAULT 'live');
CREATE TABLE IF NOT EXISTS turns (key PRIMARY KEY, mark, words, acknowledged DEFAULT 0);
CREATE TABLE IF NOT EXISTS faults (kind, detail);
CREATE TABLE IF NOT EXISTS steps (name PRIMARY KEY, count);
"""


class Load:
    """Writes for its own people, and reads anyone's. A witness file, which outlives it, has what it meant and did."""

    def __init__(self, memory, folder, process, said):
        self.memory, self.process, self.said = memory, process, said
        self.witness = sqlite3.connect(Path(folder, "witness.db"), isolation_level=None, timeout=60)
        self.witness.executescript(WITNESS)

    def sql(self, statement, *values):
        return self.witness.execute(statement, values).fetchall()

    def fault(self, kind, details):
        for detail in details:
            self.sql("INSERT INTO faults VALUES (?, ?)", kind, detail)

    def own(self, state="live"):
        return self.sql("SELECT subject, mark FROM people WHERE process = ? AND state = ?", self.process, state)

    def resume(self):
        """Repeats what a kill left in doubt, as a client would."""
        for person in self.own("erasing"):
            self.finish_erasing(*person)
        for subject, mark in self.own():
            for turn in self.sql("SELECT key, words FROM turns WHERE mark = ? AND NOT acknowledged", mark):
                self.send(subject, *turn)
        for _ in range(PEOPLE_EACH - len(self.own())):
            self.admit()

    def admit(self, subject=None):
        mark = f"zmark{''.join(random.choices('abcdefghij', k=10))}x"
        self.sql("INSERT INTO people VALUES (?, ?, ?, 'live')", mark, subject or os.urandom(8).hex(), self.process)

    def step(self, name):
        try:
            getattr(self, name)(*random.choice(self.own()))
        except Exception:  # noqa: BLE001  # counting them is the point
            self.fault("error", [traceback.format_exc(-3)])
        self.sql("INSERT INTO steps VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1", name)

    def observe(self, subject, mark):
        key = os.urandom(8).hex()
        words = f"{random.choice(CLAIMS).format(mark.title())} {random.choice(self.said)} {key}"
        self.sql("INSERT INTO turns VALUES (?, ?, ?, 0)", key, mark, words)
        for _ in range(random.choice([1, 1, 1, 2])):
            self.send(subject, key, words)

    def send(self, subject, key, words):
        messages = [{"role": "user", "content": words}, {"role": "assistant", "content": f"You said: {words[:60]}"}]
        self.memory.observe(messages, subject=subject, key=key, conversation=key[0])
        self.sql("UPDATE turns SET acknowledged = 1 WHERE key = ?", key)

    def read(self, *_):
        """Of anyone: mostly the living, who may be erased meanwhile. The question has another's mark, as bait."""
        state = random.choice(["live"] * 9 + ["%"])
        pair = self.sql("SELECT subject, mark FROM people WHERE state LIKE ? ORDER BY random() LIMIT 2", state)
        subject, memory = pair[0][0], self.memory
        question = f"{random.choice(CLAIMS).format(pair[1][1])} {random.choice(self.said)}"
        reads = [
            lambda: memory.recall(question, subject=subject),
            lambda: memory.recall("Where do I live?", subject=subject, themes=True),
            lambda: memory.search(question, subject=subject),
            lambda: memory.context(subject=subject),
            lambda: memory.facts.list(subject=subject, include_ended=True),
            lambda: memory.sessions.load("chat", subject=subject),
        ]
        self.inspect(subject, random.choice(reads))

    def inspect(self, subject, read):
        erased = {
            mark for (mark,) in self.sql("SELECT mark FROM people WHERE subject = ? AND state = 'erased'", subject)
        }
        found = set(MARK.findall(to_json(answer := read(), fallback=str).decode().lower()))
        self.fault("back", found & erased)
        self.fault(
            "stray", found - {mark for (mark,) in self.sql("SELECT mark FROM people WHERE subject = ?", subject)}
        )
        return answer

    def edit_fact(self, subject, mark):
        facts, thing = self.memory.facts, f"{mark} {random.randrange(1_000)}"
        fact = random.choice([facts.add("prefers", thing, subject=subject), *facts.list(subject=subject)])
        edits = [
            lambda: facts.correct(fact.id, f"other {thing}", subject=subject, expected_version=fact.version),
            lambda: facts.retract(fact.id, subject=subject, expected_version=fact.version),
            lambda: facts.pin(fact.id, subject=subject),
        ]
        with suppress(ConflictError):  # a worker changed it meanwhile
            self.inspect(subject, random.choice(edits))

    def capture(self, subject, mark):
        thing, procedures = random.choice(["table", "flight", "room", "taxi"]), self.memory.procedures
        calls = [{"name": f"{verb}_{thing}", "arguments": {"name": mark}} for verb in ("find", "book")]
        procedures.capture(transcript(f"Book a {thing} for {mark}", calls), scope="agent", subject=subject)
        self.inspect("nobody", lambda: procedures.find(f"Book a {thing} for me", scope="agent"))

    def save_session(self, subject, mark):
        held = self.inspect(subject, lambda: self.memory.sessions.load("chat", subject=subject))
        self.memory.sessions.save("chat", mark.encode() * 100, subject=subject, expected_version=held and held.version)

    def audit(self, subject, mark):
        export = self.inspect(subject, lambda: self.memory.export(subject=subject))
        held = Counter(turn["messages"][0]["content"] for turn in export["sections"]["turns"])
        for key, words, acknowledged in self.sql("SELECT key, words, acknowledged FROM turns WHERE mark = ?", mark):
            self.fault("doubled", [key] * (held[words] > 1))
            if acknowledged and not (held[words] and self.is_found(subject, key)):
                self.fault("lost", [key])

    def is_found(self, subject, key):
        return any(key in passage.text for passage in self.memory.search(key, subject=subject, limit=100))

    def erase(self, subject, mark):
        """Half the newcomers take the erased person's id, so that a stale index anywhere would show."""
        self.audit(subject, mark)
        self.sql("UPDATE people SET state = 'erasing' WHERE mark = ?", mark)
        self.finish_erasing(subject, mark)
        self.admit(random.choice([subject, None]))

    def finish_erasing(self, subject, mark):
        receipt = self.memory.erase(subject=subject)
        self.fault("back", [kind for kind, left in receipt.residual.items() if left and kind != "files"])
        for turn in self.sql("SELECT key, words FROM turns WHERE mark = ? AND acknowledged LIMIT 1", mark):
            with suppress(ErasedError):  # a late retry
                self.send(subject, *turn)
                self.fault("back", [mark])
        self.sql("UPDATE people SET state = 'erased' WHERE mark = ?", mark)

    def sabotage(self, subject, mark):
        """Does what each check is there to catch."""
        for (words,) in self.sql("SELECT words FROM turns WHERE mark = ? LIMIT 1", mark):
            self.memory.observe([{"role": "user", "content": words}], subject=subject)
        for turn in self.memory.turns.list(subject=subject).items[1:2]:
            self.memory.erase(turns=[turn.id])
        for erased, theirs in self.own("erased"):
            self.memory.observe([{"role": "user", "content": f"{theirs} {mark} poison"}], subject=erased)
        LEAKED.append(os.urandom(5 * 2**20))
        self.memory.facts.cite("no such fact", subject=subject)


LEAKED = []


class Poisonable(MiniLM):
    def __call__(self, texts):
        if any("x poison" in text for text in texts):
            raise ValueError
        return super().__call__(texts)


def work(store, folder, process, said, until, sabotage):
    mix = MIX | {"sabotage": 3 * sabotage, "erase": 1 + 3 * sabotage}
    with Memory(store, embedder=Poisonable() if sabotage else None) as memory:
        load = Load(memory, folder, process, said)
        load.resume()
        life = random.uniform(0, 2 * LIFE) if process else 1e6
        killing = threading.Timer(life, os.kill, [os.getpid(), signal.SIGKILL])
        killing.daemon, hurry = True, time.time() + life - random.uniform(0.05, 0.25)
        killing.start()
        while time.time() < until:
            load.step(*random.choices(list(mix), mix.values()))
            if time.time() < hurry:  # else the kill would mostly find it asleep
                time.sleep(min(random.expovariate(1 / PAUSE), max(0, hurry - time.time())))


def watch(store, folder, said, until, sabotage):
    """Gives how each process ended, and the megabytes of the one that is never killed, second by second."""

    def start(number):
        arguments = store, folder, number, said, until, sabotage
        (process := multiprocessing.get_context("spawn").Process(target=work, args=arguments, daemon=True)).start()
        return process

    running, ends, sizes = [start(number) for number in range(PROCESSES)], [], []
    while time.time() < until:
        sizes.append(psutil.Process(running[0].pid).memory_info().rss / 2**20)
        for number, process in enumerate(running):
            if not process.is_alive() and time.time() < until:
                ends.append(process.exitcode)
                running[number] = start(number)
        time.sleep(1)
    for process in running:
        process.join(60)
    return [*ends, *(process.exitcode for process in running)], sizes


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--postgres", action="store_true", help="on a throwaway PostgreSQL, in place of SQLite")
    parser.add_argument("--sabotage", action="store_true", help="do harm on purpose: every target should be missed")
    arguments, report = parser.parse_args(), common.Report()
    chat = common.rows(arguments.data, "recall/locomo")[0]
    said = [message["content"] for session in chat["sessions"] for message in session["messages"]]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        store = Path(folder, "memory.db")
        if arguments.postgres:
            stack.callback((server := postgres.Server(durable=True)).remove)
            store = server.new_database()
        seconds, embedder = 60 * arguments.minutes, Poisonable() if arguments.sabotage else None
        with Memory(store, worker=False) as memory:
            Load(memory, folder, None, said)
        ends, sizes = watch(store, folder, said, time.time() + seconds, arguments.sabotage)
        spent = os.times()
        memory = stack.enter_context(Memory(store, embedder=embedder))
        left, load = memory.settle(300), Load(memory, folder, None, said)
        for subject, mark, state in load.sql("SELECT subject, mark, state FROM people WHERE state != 'erasing'"):
            load.audit(subject, mark if state == "live" else None)
        load.fault("error", [f"a process ended with {end}" for end in ends if end not in (0, -signal.SIGKILL)])
        report.add("steps", load.sql("SELECT sum(count) FROM steps")[0][0])
        report.add("  cores that they took", (spent.children_user + spent.children_system) / seconds)
        report.add("processes killed", ends.count(-signal.SIGKILL))
        report.add("turns acknowledged", load.sql("SELECT sum(acknowledged) FROM turns")[0][0])
        report.add("people erased", len(load.sql("SELECT 1 FROM people WHERE state = 'erased'")))
        for kind, measure in FAULTS.items():
            details = load.sql("SELECT DISTINCT detail FROM faults WHERE kind = ?", kind)
            report.add(measure, len(details), at_most=0)
            print(*(f"  {detail}\n" for (detail,) in details[:3]), sep="", end="")
        report.add("jobs left or parked", left.pending + left.parked, at_most=0)
        quarter = len(sizes) // 4
        early, late = median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
        report.add("memory of the process that lived throughout, in the second quarter", early, "MB")
        report.add("  in the last", late, "MB", at_most=1.05 * early)
    report.finish()


if __name__ == "__main__":
    main()
