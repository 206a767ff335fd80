"""Each page of the console, for a person with 10,000 turns; and the start of the command line."""

import itertools
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import common
from benchmarks.procedures import transcript
from benchmarks.speed import milliseconds
from bethink import Memory
from tests.serving import Served


def main():
    arguments = common.parser(__doc__).parse_args()
    chats, report = common.rows(arguments.data, "recall/locomo"), common.Report()
    turns = itertools.cycle([turn for chat in chats for turn in common.turns(chat)])
    helping = [
        milliseconds(subprocess.run, [sys.executable, "-m", "bethink", "--help"], capture_output=True) for _ in range(9)
    ]
    report.add("bethink --help: p50", median(helping) / 1000, "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as folder:
        with Memory(store := Path(folder, "memory.db"), embedder=common.KeptVectors(":memory:")) as memory:
            memory.observe_many(itertools.islice(turns, 10_000), subject="ann")
            for row in common.rows(arguments.data, "procedures/workbench"):
                if row["phase"] == "learn":
                    memory.procedures.capture(transcript(row["request"], row["calls"]), scope="office")
            memory.settle()
        with Memory(store) as memory, Served(memory) as server:
            server.http.post("/console/sign-in", data={"token": server.token()})
            proof = re.search(r'name="proof" value="(\w+)"', server.http.get("/console/erase?subject=ann").text)[1]
            questions = (question["question"] for question in chats[0]["questions"])

            def visit(page):
                form = {"proof": proof, "subject": "ann", "question": next(questions)} if page == "/recall" else None
                server.http.request("POST" if form else "GET", f"/console{page}", data=form).raise_for_status()

            for page in ("", "/facts?subject=ann", "/recall?subject=ann", "/recall", "/procedures", "/queue"):
                time.sleep(2)  # in which a person reads a page, or types a question
                first, *later = (milliseconds(visit, page) for _ in range(20))
                report.add(f"/console{page}: the first visit after a start", first, "ms", at_most=200)
                report.add("  the slowest of the next 19", max(later), "ms", at_most=200)
    report.finish()


if __name__ == "__main__":
    main()
