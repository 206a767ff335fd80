"""Importing 100,000 short messages: the rate to words, the rate to vectors, and memory. Run it on a quiet machine."""

import itertools
import json
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks import common
from bethink import Memory
from bethink.importers import import_files
from bethink.models.minilm import MiniLM

MARK = "zqxjk"


def messages(data, count):
    """LoCoMo's, over and over, as a user's and an assistant's in turn. The user's last is a word of its own."""
    chats = common.rows(data, "recall/locomo")
    texts = [message["content"] for chat in chats for session in chat["sessions"] for message in session["messages"]]
    for number, text in enumerate(itertools.islice(itertools.cycle(texts), count)):
        yield {
            "role": ("user", "assistant")[number % 2],
            "content": MARK if number == (count - 1) // 2 * 2 else text,
            "user_id": f"person {number // 1_000}",
            "conversation_id": f"chat {number // 20}",
            "created_at": 1_700_000_000 + 60 * number,
        }


def bare_rate(texts):
    started = time.perf_counter()
    MiniLM()(texts)
    return len(texts) / (time.perf_counter() - started)


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--store", help="the URL of an empty PostgreSQL database; the targets are for SQLite")
    parser.add_argument("--messages", type=int, default=100_000)
    arguments = parser.parse_args()
    count, report, process = arguments.messages, common.Report(), psutil.Process()
    sample = [message["content"] for message in messages(arguments.data, min(count, 6_000))]
    with tempfile.TemporaryDirectory() as folder, Memory(arguments.store or Path(folder, "memory.db")) as memory:
        file = Path(folder, "chats.jsonl")
        with file.open("w", encoding="utf-8") as lines:
            lines.writelines(json.dumps(message) + "\n" for message in messages(arguments.data, count))
        memory.observe([{"role": "user", "content": "I load the models."}], subject="someone")
        memory.settle()
        bare, sizes = [bare_rate(sample[::2])], [process.memory_info().rss]

        started = time.perf_counter()
        tally = import_files(memory, file, progress=lambda _: sizes.append(process.memory_info().rss))
        stored = time.perf_counter() - started
        assert tally.new == count
        assert any(MARK in found.text for found in memory.search(MARK, subject=f"person {(count - 1) // 1_000}"))
        report.add(f"{count:,} messages, findable by words", count / stored, "/s", at_least=5_000)
        report.add("  growth of the process", (max(sizes) - sizes[0]) / 2**20, "MiB")
        half = len(sizes) // 2
        report.add("  of which in the second half", (max(sizes) - max(sizes[:half])) / 2**20, "MiB", at_most=10)

        assert not memory.settle().parked
        embedded = count / (time.perf_counter() - started)
        bare.append(bare_rate(sample[1::2]))  # before and after, since a machine's speed drifts
        report.add("embedded and read for facts, from the start of the import", embedded, "/s")
        report.add("  the bare embedder", fmean(bare), "/s")
        report.add("  as a share of that", embedded / fmean(bare), at_least=0.8)

        started = time.perf_counter()
        assert import_files(memory, file).held == count
        report.add("the same file again", count / (time.perf_counter() - started), "/s")
    report.finish()


if __name__ == "__main__":
    main()
