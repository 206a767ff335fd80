"""Whether memory has anything to do with a question. A ranking always has a best passage; this may say "none"."""

import math

import numpy as np

from bethink.indexing.vectors import Floats
from bethink.recall.ranking import Ranking

_SAME_QUESTION = 0.9


def closeness(ranking: Ranking) -> Floats:
    """How near each shortlisted passage is to the question, in meaning and in words. 0 for one that only asks it."""
    signals = ranking.signals
    if ranking.query.topicless:
        return ranking.coverage
    near = signals["meaning"] + 0.3 * ranking.coverage + signals.get("exact_code", 0)
    asked_before = signals["ends_asking"] & (signals["meaning"] > _SAME_QUESTION)
    return np.asarray(np.where(asked_before, 0, near))


def needed(ranking: Ranking) -> float:
    """How near the nearest passage must be.

    The bar rises with the size of the history, where something is always near by chance. It is lower for a
    personal question, which only memory can answer, than for one that anyone could ask.
    """
    return (0.18 if ranking.query.personal else 0.30) + 0.016 * math.log(min(len(ranking.corpus), 5_000))


def relevant(ranking: Ranking) -> list[int]:
    """The rows of the passages worth showing, best first."""
    near = closeness(ranking)
    passes = near >= needed(ranking)
    if not passes.any():
        return []
    # A passage that is far off itself is shown for its context if it scores near the best. In a long history
    # the best is less sure, so the margin is wider.
    best, margin = ranking.scores[passes].max(), max(0, math.log(len(ranking.corpus)) - 2)
    return ranking.best(len(near), passes | ((near != 0) & (ranking.scores >= best - margin)))
