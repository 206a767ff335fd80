"""How long a question takes, its embedding included. No process is asked the same question twice."""

import itertools
import random
import shutil
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.peers.forms import for_timing
from benchmarks.peers.systems import NAMES, messages
from benchmarks.peers.worker import Worker

SMALL, LARGE = 600, 60_000  # messages
BLOCK = 25  # questions that one system is asked before the next has its turn
PATIENCE = 3  # seconds for a block
LABELS = NAMES | {"lancedb-indexed": "LanceDB with HNSW"}
PERCENTILES = {"p50": 50, "p95": 95}


def small(run):
    """Each LoCoMo chat that is long enough is in its turn the one person, and is asked its own questions."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        workers = {system: stack.enter_context(Worker(system, run.keep)) for system in run.systems}
        for chat in common.rows(run.data, "recall/locomo"):
            if len(messages(turns := common.turns(chat))) < SMALL:
                continue
            for system, worker in workers.items():
                folder = Path(temporary, chat["subject"], system)
                build(run, worker, folder, first(SMALL, turns))
                worker.open(folder)
            interleave(workers, distinct(chat["questions"]), times)
    return summary(times)


def large(run):
    """All of both sets as one person's. LanceDB takes part twice, with a vector index and without."""
    locomo, longmemeval = (common.rows(run.data, f"recall/{name}") for name in ("locomo", "longmemeval"))
    turns = first(LARGE, one_life(locomo + longmemeval))
    asked = [question for chat in locomo for question in chat["questions"][::4]]
    asked += [question for history in longmemeval for question in history["questions"]]
    entrants = [(system, system, {}) for system in run.systems]
    entrants += [("lancedb-indexed", "lancedb", {"indexed": True})] * ("lancedb" in run.systems)
    times, workers = defaultdict(list), {}
    with ExitStack() as stack:
        for label, system, settings in entrants:
            folder = run.keep / "large" / label
            if system in run.rebuild or not (folder / "built").exists():
                with Worker(system, run.keep) as builder:
                    build(run, builder, folder, turns, **settings)
            workers[label] = stack.enter_context(Worker(system, run.keep))
            workers[label].open(folder)
        interleave(workers, distinct(asked), times)
    return summary(times)


def one_life(histories):
    """The histories' turns, each once. The data has too few, so then they come round again as new conversations."""
    unique = {}
    for history in histories:
        for turn in common.turns(history):
            said = tuple(message["content"] for message in turn["messages"])
            unique.setdefault(said, turn | {"conversation": f"{history['subject']} {turn['conversation']}"})
    for lap in itertools.count():
        yield from (turn | {"conversation": f"{turn['conversation']} {lap}"} for turn in unique.values())


def first(count, turns):
    """The turns that hold the first `count` messages."""
    taken = []
    for turn in turns:
        taken.append(turn | {"messages": turn["messages"][:count]})
        if (count := count - len(turn["messages"])) <= 0:
            break
    return taken


def distinct(questions):
    found = list({question["question"]: question for question in questions}.values())
    random.Random(0).shuffle(found)
    return found


def build(run, worker, folder, turns, **settings):
    shutil.rmtree(folder, ignore_errors=True)
    worker.open(folder, run.vectors, **settings)
    worker.time("fill", for_timing(worker.system, turns))
    worker.close()
    (folder / "built").touch()


def interleave(workers, questions, times):
    for start in range(0, len(questions), BLOCK):
        for label, worker in random.Random(start).sample(list(workers.items()), len(workers)):
            times[label] += worker.time_searches(questions[start : start + BLOCK], PATIENCE)


def summary(times):
    return {
        label: {name: 1000 * np.percentile(times[label], rank) for name, rank in PERCENTILES.items()}
        | {"questions": len(times[label])}
        for label in LABELS
        if label in times
    }


def show_times(report, results, size, name):
    """Reports a percentile of each system. Gives Bethink's as a multiple of each peer's."""
    for label, figures in results.items():
        report.add(f"{size:,} messages, {name}: {LABELS[label]}, {figures['questions']} questions", figures[name], "ms")
    peers = results.keys() - {"bethink"} if "bethink" in results else ()
    return {label: results["bethink"][name] / results[label][name] for label in sorted(peers)}


def show_small(report, results):
    for name in PERCENTILES:
        for label, ratio in show_times(report, results, SMALL, name).items():
            target = 1 if label == "langgraph" else 0.5  # which searches by meaning alone
            report.add(f"  Bethink's, as a multiple of {LABELS[label]}'s", ratio, at_most=target)


def show_large(report, results):
    for name in PERCENTILES:
        if ratios := show_times(report, results, LARGE, name):
            fastest = max(ratios, key=ratios.get)
            report.add(f"  Bethink's, as a multiple of the fastest: {LABELS[fastest]}", ratios[fastest], at_most=0.5)
