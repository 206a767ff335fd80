"""Finding the procedure for a request: the nearest past requests vote."""

from collections import defaultdict

import numpy as np

from bethink.indexing import words
from bethink.indexing.postings import rarity
from bethink.indexing.vectors import Floats
from bethink.models.embedding import Space
from bethink.procedures.index import Procedure, ScopeIndex, current_index
from bethink.procedures.results import Match
from bethink.runtime import Runtime

MIN_SIMILARITY = 0.45
_MEANING = 0.7  # its part in similarity; shared words are the rest
_VOTERS = 30
_SHARPNESS = 15.0  # a request that is 0.1 nearer has e^1.5 times the say
_AGREEMENT = 0.5  # the share of the vote that the winning tools need


def find(runtime: Runtime, project: str, scope: str, request: str, limit: int, floor: float | None) -> list[Match]:
    space, vector = runtime.embedding.question(request)
    index = current_index(runtime.database, runtime.cache, space, project, scope)
    if index is None:
        return []
    with index.lock:
        return _elect(index, _similarities(index, request, space, vector), floor)[:limit]


def _similarities(index: ScopeIndex, request: str, space: Space | None, vector: bytes | None) -> Floats:
    count, terms = len(index), np.unique(words.terms(request))
    hits = index.postings.find(terms)
    holders = np.bincount(hits.term, minlength=len(terms))
    # Past requests lost their values. A word that none of them holds is likely a value too, and counts little.
    weight = np.where(holders > 0, rarity(holders, count), 1.0)
    of_this = np.bincount(hits.document, weight[hits.term], count) / (weight.sum() or 1)
    of_that = np.bincount(hits.document, hits.count, count) / np.maximum(index.lengths[:count], 1)
    shared = np.sqrt(of_this * of_that)
    cosines = index.vectors.cosines(vector, count)
    meaning = space.similarity(cosines) if space else cosines
    return np.clip(np.where(np.isnan(meaning), shared, _MEANING * meaning + (1 - _MEANING) * shared), 0, 1)


def _elect(index: ScopeIndex, similarities: Floats, floor: float | None) -> list[Match]:
    """Procedures that differ only in their arguments share their votes, and the best of them stands for all."""
    floor = MIN_SIMILARITY if floor is None else floor
    votes: defaultdict[tuple[str, ...], defaultdict[Procedure, float]] = defaultdict(lambda: defaultdict(float))
    nearest: dict[Procedure, float] = {}
    for run in np.argsort(-similarities, kind="stable")[:_VOTERS].tolist():
        procedure, similarity = index.followed[run], float(similarities[run])
        say = float(np.exp(_SHARPNESS * (similarity - 1)))
        votes[tuple(step.tool for step in procedure.steps)][procedure] += say if index.succeeded[run] else -say / 2
        if index.succeeded[run]:
            nearest.setdefault(procedure, similarity)
    support = sorted(((sum(ballot.values()), tools) for tools, ballot in votes.items()), reverse=True)
    support = [(total, tools) for total, tools in support if total > 0]
    if not support or support[0][0] <= _AGREEMENT * sum(total for total, _ in support):
        return []
    matches = []
    for _, tools in support:
        near = [procedure for procedure in votes[tools] if nearest.get(procedure, -1) >= floor]
        if not near:
            break
        best = max(near, key=votes[tools].__getitem__)
        runs, successes = index.runs[best.id], index.successes[best.id]
        matches.append(
            Match(best.id, best.steps, f"1.{best.version}", best.parent, runs, successes / runs, nearest[best])
        )
    return matches
