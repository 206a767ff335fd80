"""Fitting the ranker's weights: logistic loss of each piece of evidence against the passages that are not."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bethink.recall import reading
from bethink.recall.ranking import FITTED, Ask

NAMES = list(FITTED)
DECAY = 1e-4


@dataclass
class Example:
    fold: int
    importance: float
    signals: np.ndarray
    evidence: np.ndarray
    """For each row of `signals`, which piece of evidence it hits, or -1."""


def example(memory, subject, question, asked_at, evidence_of, fold, importance):
    """`evidence_of` takes an entry of the index. Gives None if no shortlisted passage hits any evidence."""
    with reading.read(memory._runtime, memory.name, Ask(question, subject, asked_at)) as (read, _):
        ranking = read.ranking
    rows = range(len(ranking.shortlist))
    evidence = np.array([evidence_of(ranking.entry(row)) for row in rows])
    if (evidence < 0).all():
        return None
    signals = np.array([ranking.signals.get(name, np.zeros(len(rows))) for name in NAMES], np.float32).T
    return Example(fold, importance, signals, evidence)


def fit(examples):
    signals = np.concatenate([example.signals for example in examples])
    evidence = np.concatenate([example.evidence for example in examples])
    question = np.repeat(np.arange(len(examples)), [len(example.evidence) for example in examples])
    hits = np.flatnonzero(evidence >= 0)
    pieces, piece = np.unique(np.c_[question[hits], evidence[hits]], axis=0, return_inverse=True)
    asked_by = pieces[:, 0]
    share = np.array([example.importance for example in examples])[asked_by] / np.bincount(asked_by)[asked_by]
    share /= share.sum()

    def loss(weights):
        odds = np.exp((signals @ weights.astype(np.float32)).astype(np.float64))
        rivals = odds * (evidence < 0)
        right = np.bincount(piece, odds[hits])
        total = right + np.bincount(question, rivals)[asked_by]
        slope = rivals * np.bincount(asked_by, share / total)[question]
        slope[hits] = odds[hits] * (share / total - share / right)[piece]
        value = share @ np.log(total / right) + DECAY * weights @ weights
        return value, slope.astype(np.float32) @ signals + 2 * DECAY * weights

    weights = minimize(loss, np.zeros(len(NAMES)), jac=True, method="L-BFGS-B").x
    return dict(zip(NAMES, weights.round(2).tolist(), strict=True))
