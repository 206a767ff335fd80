"""The shape of a procedure: names of tools and arguments, and never a value."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z0-9_.:/-]{0,127}")

Failure = tuple[str, tuple[str, ...]]
"""A tool that failed, and those that had succeeded before it."""


@dataclass(frozen=True, slots=True)
class Step:
    """One call of a tool. Steps are numbered from 1."""

    tool: str
    arguments: tuple[str, ...]
    """Their names, sorted."""
    sources: tuple[tuple[str, int], ...] = ()
    """Data flow: an argument, and the step whose result held its value."""
    parallel: bool = False
    """Whether it was called together with the step before."""
    loops_to: int | None = None
    """The step, perhaps this one, from which a run has gone round again."""
    optional: bool = False
    """In a match: whether similar requests have been served without it."""

    def __str__(self) -> str:
        sources = dict(self.sources)
        names = [f"{name} from step {step}" for name, step in sources.items()]
        return f"{self.tool}({', '.join(names + [name for name in self.arguments if name not in sources])})"


def is_identifier(name: str) -> bool:
    """Names come from a model and reach other people's instructions, so one that could be prose is dropped."""
    return _IDENTIFIER.fullmatch(name) is not None


def identity(steps: Sequence[Step]) -> str:
    """Equal for the same tools, with the same argument names, in the same order.

    The rest differs by chance: one person typed a value that another's run looked up, or had three items to return.
    """
    return hashlib.sha256(json.dumps([[step.tool, step.arguments] for step in steps]).encode()).hexdigest()


def merged(known: Sequence[Step], seen: Sequence[Step]) -> tuple[Step, ...]:
    """A procedure with what one more run of it has shown."""
    steps = []
    for number, (old, new) in enumerate(zip(known, seen, strict=True), 1):
        sources = tuple(sorted((dict(new.sources) | dict(old.sources)).items()))
        parallel = (old.parallel or new.parallel) and all(step != number - 1 for _, step in sources)
        steps.append(replace(old, sources=sources, parallel=parallel, loops_to=old.loops_to or new.loops_to))
    return tuple(steps)


def is_variant(one: Sequence[Step], other: Sequence[Step]) -> bool:
    """Whether they share half their tools. A run that shares less with its suggestion ignored it."""
    ours, theirs = {step.tool for step in one}, {step.tool for step in other}
    return 2 * len(ours & theirs) >= max(len(ours), len(theirs))


def numbered(steps: Sequence[Step]) -> list[str]:
    lines = []
    for number, step in enumerate(steps, 1):
        again = "repeat as needed" if step.loops_to == number else f"repeat from step {step.loops_to} as needed"
        notes = ["optional"] * step.optional + [f"together with step {number - 1}"] * step.parallel
        lines.append(", ".join([f"{number}. {step}", *notes, *[again] * bool(step.loops_to)]))
    return lines


def to_json(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return [asdict(step) | {"arguments": list(step.arguments), "sources": dict(step.sources)} for step in steps]


def from_json(steps: Iterable[dict[str, Any]]) -> tuple[Step, ...]:
    return tuple(
        Step(step["tool"], tuple(step["arguments"]), tuple(step["sources"].items()), step["parallel"], step["loops_to"])
        for step in steps
    )
