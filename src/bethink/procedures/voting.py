"""The vote of the past requests that are nearest to a new one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.indexing import words
from bethink.indexing.vectors import pairwise
from bethink.models.embedding import Space
from bethink.procedures.index import Known, Record, ScopeIndex

Array = NDArray[Any]

_MEANING = 0.65  # its part in similarity; shared words are the rest
_UNKNOWN_WORD = 0.3  # past requests lost their values, so a word that none of them holds is likely one too
_VOTERS = 40
_RIDGE = 0.15
_WITNESSES, _WITNESS_PART, _WITNESS_SHARPNESS = 10, 0.2, 20.0
_HALF_LIFE = timedelta(days=30)
_CHANCE = 0.01  # a run of failures less likely than this is no accident


@dataclass(frozen=True, slots=True)
class Candidate:
    known: Known
    similarity: float
    """Of the nearest request that it served."""
    votes: float
    """For these very tools, in this order."""
    support: float
    """The votes for any tools, as far as they overlap with its own. Near 1 when all agree and are close."""
    agreement: float
    """Its support as a share of all the votes."""
    merit: float
    """From 0 to 1, by its verdicts on requests like this, and by how lately it worked."""


def candidates(
    index: ScopeIndex, request: str, space: Space | None, vector: bytes | None, floor: float, now: datetime
) -> list[Candidate]:
    """Empty if no request that was served is as near as `floor`."""
    similarity = _similarities(index, request, space, vector)
    voters = _nearest(np.where(index.served[: len(index)], similarity, -1), _VOTERS)
    if not voters or similarity[voters[0]] < floor:
        return []
    # Regression in place of a count: ten wordings of one request say little more than one does.
    kernel = np.exp(_between(index, voters, space) - 1) + _RIDGE * np.eye(len(voters))
    say = np.linalg.solve(kernel, np.exp(similarity[voters] - 1))
    votes: defaultdict[tuple[str, ...], float] = defaultdict(float)
    nearest: dict[Known, float] = {}
    nearby: defaultdict[Known, Record] = defaultdict(Record)
    for voter, weight in zip(voters, say.tolist(), strict=True):
        ballot = {
            known: record for known, record in index.ballots[voter].items() if record.successes and _stands(known)
        }
        shares = {known: record.good * record.rate() * _freshness(record, now) for known, record in ballot.items()}
        for known, share in shares.items():
            votes[known.tools] += weight * share / sum(shares.values())
            nearest.setdefault(known, float(similarity[voter]))
        for known, record in index.ballots[voter].items():
            nearby[known].add(record)
    backed = [known for known in nearest if votes[known.tools] > 0]
    if not backed:
        return []
    cast = {tools: count for tools, count in votes.items() if count > 0}
    support = _overlap([known.tools for known in backed], list(cast)) @ list(cast.values())
    support = (1 - _WITNESS_PART) * support + _WITNESS_PART * _witnessed(index, similarity, backed)
    return [
        Candidate(
            known, nearest[known], cast[known.tools], held, held / sum(cast.values()), _merit(known, nearby[known], now)
        )
        for known, held in zip(backed, support.tolist(), strict=True)
    ]


def _similarities(index: ScopeIndex, request: str, space: Space | None, vector: bytes | None) -> Array:
    terms = np.unique(words.terms(request))
    hits = index.postings.find(terms)
    known = len(set(hits.term.tolist()))
    sizes = index.lengths[: len(index)] * (known + _UNKNOWN_WORD * (len(terms) - known))
    shared = np.bincount(hits.document, minlength=len(index)) / np.sqrt(np.maximum(sizes, 1))
    return _blend(index.vectors.cosines(vector, len(index)), shared, space)


def _between(index: ScopeIndex, voters: list[int], space: Space | None) -> Array:
    lengths = index.lengths[voters]
    _, column = np.unique(
        np.concatenate([np.zeros(0, words.TERM), *(index.terms[voter] for voter in voters)]), return_inverse=True
    )
    holds = np.zeros((len(voters), column.max(initial=0) + 1), np.float32)
    holds[np.arange(len(voters)).repeat(lengths), column] = 1 / np.sqrt(lengths.repeat(lengths))
    between = _blend(index.vectors.among(voters), pairwise(holds), space)
    np.fill_diagonal(between, 1)
    return between


def _blend(cosines: Array, shared: Array, space: Space | None) -> Array:
    meaning = space.similarity(cosines) if space else cosines
    return np.where(np.isnan(meaning), shared, _MEANING * meaning + (1 - _MEANING) * shared).clip(0, 1)


def _nearest(similarity: Array, count: int) -> list[int]:
    near = np.argpartition(-similarity, count)[:count] if len(similarity) > count else np.arange(len(similarity))
    return [place for place in near[np.argsort(-similarity[near], kind="stable")].tolist() if similarity[place] >= 0]


def _witnessed(index: ScopeIndex, similarity: Array, backed: list[Known]) -> Array:
    """Even a run that failed shows which tools a request calls for."""
    tried: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for witness in _nearest(similarity, _WITNESSES):
        ballot = {known: record for known, record in index.ballots[witness].items() if known.status == "active"}
        weight = np.exp(_WITNESS_SHARPNESS * (similarity[witness] - 1)) / (
            sum(record.runs for record in ballot.values()) or 1
        )
        for known, record in ballot.items():
            tried[known.tools] += weight * record.runs
    if not tried:
        return np.zeros(len(backed))
    return np.asarray(
        _overlap([known.tools for known in backed], list(tried)) @ list(tried.values()) / (sum(tried.values()) or 1)
    )


def _overlap(ours: list[tuple[str, ...]], theirs: list[tuple[str, ...]]) -> Array:
    """1 for the same tools in the same order, and otherwise a little under the share of tools in common."""
    names = sorted({tool for tools in (*ours, *theirs) for tool in tools})
    one, other = (np.array([[name in tools for name in names] for tools in side], float) for side in (ours, theirs))
    common = one @ other.T
    share = common / (one.sum(axis=1)[:, None] + other.sum(axis=1) - common)
    return np.where([[tools == rival for rival in theirs] for tools in ours], 1, share / 1.2)


def _stands(known: Known) -> bool:
    return known.status == "active" and _surprise(known) > _CHANCE


def _surprise(known: Known) -> float:
    """The chance of its latest run of failures, had it gone on as before."""
    record = known.record
    return float((1 - (record.successes + 1) / (record.runs - known.streak + 2)) ** known.streak)


def _freshness(record: Record, now: datetime) -> float:
    """Only a success renews it."""
    age = max(timedelta(0), now - (record.last_success_at or now))
    return float(0.25 + 0.75 * 0.5 ** (age / _HALF_LIFE))


def _merit(known: Known, nearby: Record, now: datetime) -> float:
    return nearby.rate() * _freshness(known.record, now) * min(1, _surprise(known) / (10 * _CHANCE))
