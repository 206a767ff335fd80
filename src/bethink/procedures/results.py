"""What the procedure calls return."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bethink.procedures.graph import Step

Outcome = Literal["new_procedure", "new_version", "execution_only"]


@dataclass(frozen=True, slots=True)
class Match:
    """A procedure that worked on requests like this one."""

    id: str
    steps: tuple[Step, ...]
    version: str
    parent: str | None
    """The procedure that it is a new version of."""
    runs: int
    success_rate: float
    """The share of its runs that succeeded."""
    similarity: float
    """Of the nearest request that it served, from 0 to 1."""

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(step.tool for step in self.steps)

    @property
    def name(self) -> str:
        return " → ".join(self.tools)[:200]

    @property
    def text(self) -> str:
        """The suggestion, for a model's instructions."""
        runs = "1 run" if self.runs == 1 else f"{self.runs} runs"
        return "\n".join(
            [
                "These steps worked on a similar request. Follow them only if they fit this one.",
                f"{self.name} (similarity {self.similarity:.2f}, {self.success_rate:.0%} success, {runs})",
                *(f"{number}. {step}" for number, step in enumerate(self.steps, 1)),
            ]
        )

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Run:
    """One captured run, once the worker has filed it."""

    id: str
    procedure_id: str
    outcome: Outcome
    subject: str | None
    success: bool
    source: str
    duration: float | None
    occurred_at: datetime
