"""The shape of a procedure: names of tools and arguments, and never a value."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_IDENTIFIER = re.compile(r"[\w$][\w.:/-]{0,127}")


@dataclass(frozen=True, slots=True)
class Step:
    """One call of a tool."""

    tool: str
    arguments: tuple[str, ...]
    """Their names, sorted."""
    sources: tuple[tuple[str, int], ...] = ()
    """Data flow: an argument, and the number (from 1) of the step whose result held its value."""

    def __str__(self) -> str:
        sources = dict(self.sources)
        names = (f"{name} from step {sources[name]}" if name in sources else name for name in self.arguments)
        return f"{self.tool}({', '.join(names)})"


def is_identifier(name: str) -> bool:
    """Names come from a model and reach other people's instructions, so one that could be prose is dropped."""
    return _IDENTIFIER.fullmatch(name) is not None


def identity(steps: Sequence[Step]) -> str:
    """Equal for the same tools, with the same argument names, in the same order.

    Data flow is left out, since a value that one person typed is one that another's run had to look up.
    """
    return hashlib.sha256(json.dumps([[step.tool, step.arguments] for step in steps]).encode()).hexdigest()


def to_json(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return [{"tool": step.tool, "arguments": step.arguments, "sources": dict(step.sources)} for step in steps]


def from_json(steps: Iterable[dict[str, Any]]) -> tuple[Step, ...]:
    return tuple(Step(step["tool"], tuple(step["arguments"]), tuple(step["sources"].items())) for step in steps)
