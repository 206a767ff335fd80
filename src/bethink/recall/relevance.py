"""Whether memory has anything to do with a question. A ranking always has a best passage; this may say "none"."""

import math

import numpy as np

from bethink.recall.ranking import Ranking

_MARGIN = 8.0  # points below the best score at which a passage is no longer worth its characters


def closeness(ranking: Ranking) -> float:
    """How near the nearest eligible passage is, in meaning and in words."""
    near = ranking.measures.similarity + 0.3 * ranking.measures.coverage
    if "exact_code" in ranking.measures.signals:
        near += ranking.measures.signals["exact_code"]
    return float(np.max(near, where=ranking.eligible, initial=0))


def relevant(ranking: Ranking, limit: int) -> list[int]:
    """The passages worth showing, best first."""
    if closeness(ranking) < 0.15 + 0 * math.log(len(ranking.scores)):
        return []
    return ranking.best(limit, ranking.scores.max(where=ranking.eligible, initial=-np.inf) - _MARGIN)
