"""Turns saved a second, one call each, with the real embedder. Each rate is the median of its rounds."""

import random
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import common
from benchmarks.peers.forms import Form, for_timing, shaped
from benchmarks.peers.quality import SETS
from benchmarks.peers.systems import NAMES
from benchmarks.peers.worker import Worker

ROUNDS, BLOCK = 7, 100  # a block is of turns
FORMING_ROUNDS = 3
FORMING_BLOCK = {"locomo": 450, "longmemeval": 100}  # a few seconds of embedding
LABELS = NAMES | {"settled": "Bethink, with the wait for vectors and facts"}


def measure(run):
    turns = {
        name: [turn for history in common.rows(run.data, f"recall/{name}")[:5] for turn in common.turns(history)]
        for name in SETS
    }
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        workers = {system: stack.enter_context(Worker(system, run.keep)) for system in run.systems}
        results = {"saved": saved(workers, Path(temporary), turns["locomo"]), "formed": {}}
        for name in SETS if "bethink" in workers else ():
            results["formed"][name] = formed(workers["bethink"], Path(temporary, name), turns[name], name)
    return results


def saved(workers, folder, turns):
    """Of LoCoMo's short messages, which cost least to a peer that embeds before it returns."""
    given = {system: for_timing(system, turns) for system in workers}
    for system, worker in workers.items():
        worker.open(folder / system)
        worker.time("fill", given[system][-BLOCK:])
    rates = defaultdict(list)
    for start in range(0, ROUNDS * BLOCK, BLOCK):
        for system, worker in random.Random(start).sample(list(workers.items()), len(workers)):
            seconds = worker.time_saves(given[system][start : start + BLOCK])
            rates[system].append(BLOCK / seconds)
            if system == "bethink":  # whose background work must not run in a peer's time
                rates["settled"].append(BLOCK / (seconds + worker.time("settle")))
    return {label: median(rates[label]) for label in LABELS if label in rates}


def formed(worker, folder, turns, name):
    """Bethink's rate from `observe_many` until `settle` returns, over that of the embedder alone on one thread."""
    worker.open(folder)
    worker.time("fill", turns[-10:])
    ratios, size = [], FORMING_BLOCK[name]
    for start in range(0, FORMING_ROUNDS * size, size):
        block = turns[start : start + size]
        _, pieces = shaped(block, Form(passages=True, names=False))
        ratios.append(worker.time_embedder([piece.text for piece in pieces]) / worker.time("fill", block))
    return median(ratios)


def show(report, results):
    rates = results["saved"]
    for label, rate in rates.items():
        report.add(f"turns saved: {LABELS[label]}", rate, "/s")
    peers = [rate for label, rate in rates.items() if label not in ("bethink", "settled")]
    if peers and "bethink" in rates:
        report.add("  Bethink's, as a multiple of the best peer's", rates["bethink"] / max(peers), at_least=2)
    for name, ratio in results["formed"].items():
        report.add(f"forming {SETS[name]}, as a multiple of the bare embedder's rate", ratio, at_least=0.8)
