"""Evidence recall on LoCoMo and LongMemEval. Each history is scored with weights fitted without it."""

import json
import random
import tempfile
from collections import defaultdict, namedtuple
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks import common, fit
from bethink import Memory
from bethink.recall import ranking

FOLDS = 5
TARGETS = {"locomo": (0.82, 0.84), "longmemeval": (0.92, 0.88)}
IMPORTANCE = {"locomo": 1, "longmemeval": 3}  # of a question in the fit; LongMemEval has an eighth as many
SCATTERED = 0.25

Score = namedtuple("Score", "at_ten without_facts in_budget silent")


def evidence_of(history, question, metadata, ordinal, text):
    """Which piece of the question's evidence a passage hits, or -1."""
    place = [metadata["session"], metadata["first"] + ordinal]
    if place not in question["evidence"]:
        return -1
    whole = history["sessions"][place[0]]["messages"][place[1]]["content"].strip()
    return question["evidence"].index(place) if len(text) >= min(150, len(whole)) else -1


def share_hit(history, question, passages):
    hit = {evidence_of(history, question, found.metadata, found.ordinal, found.text) for found in passages}
    return len(hit - {-1}) / len({tuple(place) for place in question["evidence"]})


def load(memory, history):
    """Stores a history as it was, and again with its turns shuffled out of their conversations.

    Many applications store unrelated notes one after another. Weights fitted on flowing talk alone would trust
    a passage's neighbours more than the passage.
    """
    turns = common.turns(history)
    memory.observe_many(turns, subject=history["subject"])
    random.Random(0).shuffle(turns)
    scattered = [turn | {"conversation": None} for turn in turns]
    memory.observe_many(scattered, subject=f"{history['subject']} scattered")
    memory.settle()


def examples(memory, name, history, fold):
    def of_entry(question, entry):
        return evidence_of(history, question, entry.source.metadata, entry.ordinal, entry.text)

    for suffix, importance in (("", IMPORTANCE[name]), (" scattered", SCATTERED * IMPORTANCE[name])):
        for question in history["questions"]:
            asked = question["question"], datetime.fromisoformat(question["asked_at"])
            yield fit.example(
                memory, history["subject"] + suffix, *asked, partial(of_entry, question), fold, importance
            )


def score(memory, history, question):
    asking = {"subject": history["subject"], "asked_at": datetime.fromisoformat(question["asked_at"])}
    found = memory.search(question["question"], limit=10, **asking)
    shares = [share_hit(history, question, found)]
    for surfaces in (["passages"], None):
        recalled = memory.recall(question["question"], max_characters=4000, surfaces=surfaces, **asking)
        assert len(recalled.text) <= 4000
        shares.append(
            share_hit(history, question, [shown for shown in recalled.passages if shown.text in recalled.text])
        )
    return Score(*shares, not recalled)


def cross_validate(data, vectors):
    """Gives each set's mean `score`, and the examples of both."""
    histories = [
        (name, history, number % FOLDS)
        for name in TARGETS
        for number, history in enumerate(common.rows(data, f"recall/{name}"))
    ]
    embedder = common.KeptVectors(vectors or ":memory:")
    scores, known = defaultdict(list), []
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db"), embedder=embedder) as memory:
        for name, history, fold in histories:
            load(memory, history)
            known += filter(None, examples(memory, name, history, fold))
        for held_out in range(FOLDS):
            with patch.dict(ranking.WEIGHTS, fit.fit([example for example in known if example.fold != held_out])):
                for name, history, fold in histories:
                    if fold == held_out:
                        scores[name] += [score(memory, history, question) for question in history["questions"]]
    return {name: Score(*map(mean, zip(*found, strict=True))) for name, found in scores.items()}, known


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--vectors", help="a file in which to keep vectors for the next run")
    parser.add_argument("--write", action="store_true", help="replace the default weights with a fit on all the data")
    arguments = parser.parse_args()
    scores, known = cross_validate(arguments.data, arguments.vectors)
    if arguments.write:
        ranking.WEIGHTS_FILE.write_text(json.dumps(fit.fit(known), indent=2) + "\n")
    report = common.Report()
    for name, (at_ten, in_budget) in TARGETS.items():
        found = scores[name]
        report.add(f"{name}: recall at 10", found.at_ten, at_least=at_ten)
        report.add(f"{name}: recall in 4,000 characters", found.in_budget, at_least=in_budget)
        report.add(f"{name}:   less than with facts off, by", found.without_facts - found.in_budget, at_most=0.02)
        report.add(f"{name}: questions for which nothing was injected", found.silent)
    report.finish()


if __name__ == "__main__":
    main()
