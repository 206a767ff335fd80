"""How often the procedure that `find` suggests is right, and how often wrong."""

import json
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from benchmarks import common
from bethink import Memory


def transcript(request, calls):
    messages = [{"role": "user", "content": request}]
    for number, call in enumerate(calls):
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        messages.append({"role": "assistant", "tool_calls": [{"id": str(number), "function": function}]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": "done"})
    return [*messages, {"role": "assistant", "content": "Done."}]


def teach(memory, scope, rows):
    for row in rows:
        if row["phase"] == "learn":
            memory.procedures.capture(transcript(row["request"], row["calls"]), scope=scope, success=row["success"])
    memory.settle()


def examine(memory, scope, rows):
    """The shares of requests whose best match is right, and wrong."""
    verdicts = Counter()
    for row in rows:
        if row["phase"] == "ask":
            matches = memory.procedures.find(row["request"], scope=scope)
            verdicts[[tool for tool, _ in groupby(matches[0].tools)] in row["accept"] if matches else None] += 1
    return verdicts[True] / verdicts.total(), verdicts[False] / verdicts.total()


def main():
    arguments = common.parser(__doc__).parse_args()
    report = common.Report()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        for name in ("workbench", "sgd"):
            rows = common.rows(arguments.data, f"procedures/{name}")
            teach(memory, name, rows)
            right, wrong = examine(memory, name, rows)
            report.add(f"{name}: right", right)
            report.add(f"{name}: wrong", wrong)
    report.finish()


if __name__ == "__main__":
    main()
