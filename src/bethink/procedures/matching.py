"""From the vote to what is suggested, if anything: a wrong suggestion is worse than none."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bethink.models.embedding import Space
from bethink.procedures.graph import Step
from bethink.procedures.index import Known, ScopeIndex
from bethink.procedures.results import Match
from bethink.procedures.voting import Candidate, candidates
from bethink.storage.schema import now

MIN_SIMILARITY = 0.42
_YOUNG_SCOPE = 0.16
_SUPPORT = 0.36
_AGREEMENT = 0.35
_LEAD = 1.1  # over the best that shares no tool with it
_OWN_VOTES = 0.3
_MERIT = 0.2  # an exponent: verdicts choose between near equals, and do not outweigh similarity
_LESSONS = 3


@dataclass(frozen=True, slots=True)
class Exploration:
    """Lets each version of a lineage be tried as often as it may be the best."""

    min_trials: int = 0
    seed: int | None = None


def find(
    index: ScopeIndex,
    request: str,
    space: Space | None,
    vector: bytes | None,
    limit: int,
    floor: float | None,
    exploring: Exploration | None,
) -> list[Match]:
    if floor is None:  # in a young scope a request has no rivals, and would win however loose its likeness
        floor = MIN_SIMILARITY + _YOUNG_SCOPE * math.exp(-len(index) / 30)
    with index.lock:
        ranked = sorted(
            candidates(index, request, space, vector, floor, now()), key=lambda found: (-_score(found), found.known.id)
        )
        if not _is_sure(ranked, floor):
            return []
        near = [found for found in ranked if found.similarity >= floor]
        chosen = _explored(index, near, request, exploring) if exploring else near
        return [_match(index, found, near) for found in chosen[:limit]]


def _score(found: Candidate) -> float:
    return float((found.support + _OWN_VOTES * found.votes) * found.merit**_MERIT)


def _is_sure(ranked: Sequence[Candidate], floor: float) -> bool:
    if not ranked:
        return False
    best = ranked[0]
    rivals = [found for found in ranked if not set(found.known.tools) & set(best.known.tools)]
    leads = not rivals or _score(best) >= _LEAD * _score(rivals[0])
    supported = best.support >= _SUPPORT * min(1, floor / MIN_SIMILARITY) and best.agreement >= _AGREEMENT
    near = any(found.similarity >= floor for found in ranked if found.known.tools == best.known.tools)
    return near and supported and leads


def _explored(index: ScopeIndex, near: Sequence[Candidate], request: str, exploring: Exploration) -> list[Candidate]:
    """One version for each lineage, by Thompson sampling among those that are near enough."""
    chosen = []
    for lineage in dict.fromkeys(found.known.lineage for found in near):
        versions = sorted(
            (found for found in near if found.known.lineage == lineage), key=lambda found: found.known.version
        )
        least = min(versions, key=lambda found: found.known.record.runs)
        chance = random.Random(None if exploring.seed is None else f"{exploring.seed} {request}")
        draws = [chance.betavariate(*found.known.record.odds(_prior(index, found.known))) for found in versions]
        chosen.append(least if least.known.record.runs < exploring.min_trials else versions[draws.index(max(draws))])
    return chosen


def _prior(index: ScopeIndex, known: Known) -> float:
    """A new version starts from its parent's record."""
    parent = index.procedures.get(known.parent or "")
    return max(0.5, parent.record.rate()) if parent else 0.5


def _match(index: ScopeIndex, found: Candidate, near: Sequence[Candidate]) -> Match:
    known, record = found.known, found.known.record
    others = [other.known.tools for other in near if other.similarity >= found.similarity - 0.1]
    steps = _with_optional(known.steps, others)
    return Match(
        known.id,
        steps,
        f"1.{known.version}",
        known.parent,
        known.lineage,
        known.status,
        record.runs,
        record.judged,
        record.successes / record.runs,
        found.similarity,
        _lessons(index, steps),
    )


def _with_optional(steps: Sequence[Step], others: Sequence[tuple[str, ...]]) -> tuple[Step, ...]:
    """A step is optional if a similar request was served by the same steps without it, to the same last one."""
    skipped: set[str] = set()
    for tools in others:
        remaining = iter(step.tool for step in steps)
        if tools[-1] == steps[-1].tool and all(tool in remaining for tool in tools):
            skipped |= {step.tool for step in steps} - set(tools)
    return tuple(replace(step, optional=step.tool in skipped) for step in steps)


def _lessons(index: ScopeIndex, steps: Sequence[Step]) -> tuple[str, ...]:
    """For each step that has failed without an earlier one, the nearest such earlier step."""
    found = {}
    for at, step in enumerate(steps):
        needed = [
            earlier.tool for earlier in reversed(steps[:at]) if not earlier.optional and earlier.tool != step.tool
        ]
        failures = index.failures.get(step.tool, ())
        if lacked := next((tool for tool in needed if any(tool not in done for done in failures)), None):
            found[step.tool] = f"{step.tool} failed when called before {lacked}"
    return tuple(found.values())[:_LESSONS]
