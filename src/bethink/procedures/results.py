"""What the procedure calls return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bethink.procedures.graph import Step, numbered

Outcome = Literal["new_procedure", "new_version", "execution_only"]
Status = Literal["active", "pending_review"]
VerdictBy = Literal["agent", "judge", "person"]


@dataclass(frozen=True, slots=True)
class Procedure:
    id: str
    steps: tuple[Step, ...]
    version: str
    parent: str | None
    """The procedure that it is a new version of."""
    lineage: str
    """The id of its first ancestor."""
    status: Status
    runs: int
    judged_runs: int
    """Those on which a judge or a person gave the verdict."""
    success_rate: float

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(step.tool for step in self.steps)

    @property
    def name(self) -> str:
        return " → ".join(self.tools)[:200]


@dataclass(frozen=True, slots=True)
class Match(Procedure):
    """A procedure that worked on requests like this one."""

    similarity: float
    """Of the nearest request that it served, from 0 to 1."""
    lessons: tuple[str, ...]

    @property
    def text(self) -> str:
        """The suggestion, for a model's instructions."""
        runs = "1 run" if self.runs == 1 else f"{self.runs} runs"
        return "\n".join(
            [
                "These steps worked on a similar request. Follow them only if they fit this one.",
                f"{self.name} (similarity {self.similarity:.2f}, {self.success_rate:.0%} success, {runs})",
                *numbered(self.steps),
                *(f"Note: {lesson}." for lesson in self.lessons),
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
    verdict_by: VerdictBy
    """The last of these to have given one decides."""
    judge_score: float | None
    ratings: Mapping[str, float] = field(hash=False)
    source: str
    duration: float | None
    occurred_at: datetime


@dataclass(frozen=True, slots=True)
class Captured:
    """What a guard or a judge is shown of a run."""

    request: str
    """With the run's argument values taken out."""
    answer: str
    steps: tuple[Step, ...]
    scope: str
    subject: str | None
    source: str


@dataclass(frozen=True, slots=True)
class Pruned:
    runs: int
    procedures: int
