"""Erasing a person with 10,000 turns from a store of 200,000, while others are recalled; and exporting them."""

import itertools
import random
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from benchmarks import common
from bethink import Memory

MARK = "zqxjk"
PERSON = f"{MARK}-person"


def fill(memory, turns, total):
    """One turn in twenty is the person's, among those of 380 others. Each of theirs has a word that no other has."""
    chance, cycle = random.Random(0), itertools.cycle(turns)
    for _ in range(total // 2_000):
        batch = []
        for number, turn in zip(range(2_000), cycle, strict=False):
            if number % 20:
                batch.append(turn | {"subject": f"person {chance.randrange(380)}"})
            else:
                batch.append(turn | {"subject": PERSON, "metadata": {"mark": MARK}, "key": f"{MARK} {chance.random()}"})
        memory.observe_many(batch)
        memory.settle()


def timed(function, *arguments, **options):
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--store", help="an empty store; by default a temporary SQLite file")
    parser.add_argument("--turns", type=int, default=200_000)
    arguments = parser.parse_args()
    chats, report = common.rows(arguments.data, "recall/locomo"), common.Report()
    with tempfile.TemporaryDirectory() as folder:
        store = arguments.store or str(Path(folder, "memory.db"))
        with Memory(store, embedder=common.KeptVectors(":memory:")) as memory:
            if not memory.subjects.list():
                fill(memory, [turn for chat in chats for turn in common.turns(chat)], arguments.turns)
            export, seconds = timed(memory.export, subject=PERSON)
            report.add(f"export of {export['rows']['turns']:,} turns", seconds, "s")
            waits, done = [], threading.Event()

            def recall():
                for question in itertools.cycle(chats[0]["questions"]):
                    waits.append(timed(memory.recall, question["question"], subject="person 1")[1] * 1000)
                    if done.wait(0.005):
                        return

            memory.recall("Anything?", subject="person 1")
            (reader := threading.Thread(target=recall)).start()
            receipt, seconds = timed(memory.erase, subject=PERSON)
            done.set()
            reader.join()
            report.add(f"erasure of {receipt.deleted['turns']:,} turns", seconds, "s", at_most=2)
            report.add("  rows left", sum(receipt.residual.values()), at_most=0)
            report.add(f"  another person's {len(waits)} recalls meanwhile: p50", median(waits), "ms")
            report.add("  the slowest", max(waits), "ms")
            if files := list(Path(store).parent.glob(f"{Path(store).name}*")):
                found = subprocess.run(["grep", "-acF", MARK, *files], capture_output=True, text=True, check=False)
                report.add(
                    "  files that hold their id or mark",
                    sum(not line.endswith(":0") for line in found.stdout.split()),
                    at_most=0,
                )
                report.add("  size of the store", sum(file.stat().st_size for file in files) / 2**20, "MiB")
            report.add("import of the same", timed(memory.import_, export)[1], "s")
            memory.settle()
    report.finish()


if __name__ == "__main__":
    main()
