"""Evidence recall at 10. A peer's figure is its best over the forms and depths below."""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks import common, recall
from benchmarks.peers.forms import Form, shaped
from benchmarks.peers.systems import NAMES
from benchmarks.peers.worker import Worker

SETS = {"locomo": "LoCoMo", "longmemeval": "LongMemEval"}
FORMS = {  # LoCoMo has no message long enough to cut, and LongMemEval no names
    "locomo": [Form(passages=False, names=True), Form(passages=False, names=False)],
    "longmemeval": [Form(passages=False, names=False), Form(passages=True, names=False)],
}
DEPTHS = {"mem0": (10, 200), "langgraph": (10,), "lancedb": (10, 50)}
"""Results to ask for, of which ten are scored. A hybrid search then fuses longer lists, which may help or harm."""


def measure(run):
    """For each system and set, the recall of each way in which it was tried."""
    return {system: (of_bethink if system == "bethink" else of_peer)(run, system) for system in run.systems}


def of_bethink(run, system):
    scores, _ = recall.cross_validate(run.data, run.vectors)
    return {name: {"held out": score.at_ten} for name, score in scores.items()}


def of_peer(run, system):
    with Worker(system, run.keep) as worker:
        return {name: of_set(run, worker, name) for name in SETS}


def of_set(run, worker, name):
    shares = defaultdict(list)
    for history in common.rows(run.data, f"recall/{name}"):
        for form in FORMS[name]:
            for depth, found in answers(run, worker, history, form).items():
                shares[f"{form}, asked for {depth}"] += [
                    recall.share_hit(history, *pair) for pair in zip(history["questions"], found, strict=True)
                ]
    return {way: mean(values) for way, values in shares.items()}


def answers(run, worker, history, form):
    """For each depth, each question's ten best pieces, from a store of this history alone."""
    turns, pieces = shaped(common.turns(history), form)
    with tempfile.TemporaryDirectory() as folder:
        worker.open(Path(folder), run.vectors)
        worker.time("fill", turns)
        found = {depth: worker.search(history["questions"], depth) for depth in DEPTHS[worker.system]}
        worker.close()
    return {depth: [[pieces[place] for place in ids[:10]] for ids in lists] for depth, lists in found.items()}


def misses(results, name):
    return {system: 1 - max(sets[name].values()) for system, sets in results.items()}


def show(report, results):
    for name, title in SETS.items():
        for system, sets in results.items():
            for way, share in sets[name].items():
                report.add(f"{title} at 10: {NAMES[system]}, {way}", share)
        peers = misses(results, name)
        if (ours := peers.pop("bethink", None)) is not None and peers:
            report.add("  Bethink's misses, as a multiple of the best peer's", ours / min(peers.values()), at_most=0.5)
