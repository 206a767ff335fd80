"""How often the procedure that `find` suggests is right, and how often wrong."""

import json
import tempfile
from collections import Counter
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks import common
from bethink import Memory
from bethink.models.minilm import MiniLM

TARGETS = {"workbench": (0.50, 0.18), "sgd": (0.82, 0.08)}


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


def reference(rows):
    """Mnemosyne's published rules, with our embedder: one vector for each procedure, and no abstaining above 0.5."""
    held = {}
    for row in rows:
        if row["phase"] == "learn" and row["calls"]:
            steps = tuple(
                step for step, _ in groupby((call["name"], *sorted(call["arguments"])) for call in row["calls"])
            )
            held.setdefault(steps, (row["request"], []))[1].append(row["success"])
    known, vectors = list(held), units([request for request, _ in held.values()])
    rates = np.array([(sum(verdicts) / 2 + 2.5) / (len(verdicts) / 2 + 5) for _, verdicts in held.values()])

    def find(request):
        similarity = vectors @ units([request])[0]
        pool = [place for place in np.argsort(-similarity)[:20] if similarity[place] >= 0.5]
        best = max(pool, key=lambda place: 0.5 * similarity[place] + 0.3 * rates[place], default=None)
        return best is not None and [step[0] for step in known[best]]

    return find


def units(texts):
    vectors = MiniLM()(texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def best_tools(memory, scope, request):
    return next((match.tools for match in memory.procedures.find(request, scope=scope)), None)


def examine(find, rows):
    """The shares of requests whose best match is right, and wrong."""
    verdicts = Counter()
    for row in rows:
        if row["phase"] == "ask":
            tools = find(row["request"])
            verdicts[[tool for tool, _ in groupby(tools)] in row["accept"] if tools else None] += 1
    return verdicts[True] / verdicts.total(), verdicts[False] / verdicts.total()


def main():
    arguments = common.parser(__doc__).parse_args()
    report = common.Report()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        for name, (at_least, at_most) in TARGETS.items():
            rows = common.rows(arguments.data, f"procedures/{name}")
            teach(memory, name, rows)
            right, wrong = examine(partial(best_tools, memory, name), rows)
            report.add(f"{name}: right", right, at_least=at_least)
            report.add(f"{name}: wrong", wrong, at_most=at_most)
            for label, share in zip(("right", "wrong"), examine(reference(rows), rows), strict=True):
                report.add(f"{name}:   by the reference rules, {label}", share)
    report.finish()


if __name__ == "__main__":
    main()
