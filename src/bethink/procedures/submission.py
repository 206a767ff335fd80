"""A run as it is queued, sent to a server and exported: its graph and its masked request, and no value."""

import functools
import hashlib
from dataclasses import dataclass, field
from typing import Annotated, Any
from uuid import uuid4

from pydantic import AfterValidator, Field, TypeAdapter

from bethink import limits
from bethink.arguments import Duration, Flag, Moment, Name, Similarity, Text
from bethink.procedures import graph
from bethink.procedures.graph import Step


def _identifier(name: str) -> str:
    if not graph.is_identifier(name):
        raise ValueError("must be the name of a tool")
    return name


def _sound(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Steps reach other people's instructions, so those from outside may hold names and nothing else."""
    for number, step in enumerate(steps, 1):
        names = [step.tool, *step.arguments, *(name for name, _ in step.sources)]
        earlier = [step.loops_to or 1, *(source for _, source in step.sources)]
        if len(names) > 200 or not all(map(graph.is_identifier, names)) or not all(0 < at <= number for at in earlier):
            raise ValueError(f"step {number} must hold names, and point only to the steps before it")
    return steps


Tool = Annotated[str, AfterValidator(_identifier)]
Tools = Annotated[tuple[Tool, ...], Field(max_length=limits.PROCEDURE_STEPS)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    id: Name = field(default_factory=lambda: str(uuid4()))
    scope: Name
    request: Annotated[Text, Field(max_length=limits.QUESTION_READ)]
    origin: Name | None = None
    """See `origin_of`."""
    conversation: Name | None = None
    answer: Annotated[str, Field(max_length=limits.ANSWER_READ)] = ""
    steps: Annotated[tuple[Step, ...], Field(max_length=limits.PROCEDURE_STEPS), AfterValidator(_sound)]
    """Empty for a run that is queued for its lessons alone."""
    failures: Annotated[tuple[tuple[Tool, Tools], ...], Field(max_length=100)] = ()
    task: Annotated[Text, Field(max_length=64)]
    length: Annotated[int, Field(ge=0, le=limits.TRANSCRIPT_MESSAGES)]
    suggested: Name | None = None
    review: Flag = False
    source: Name
    duration: Duration | None = None
    occurred_at: Moment
    agent_verdict: Flag
    judge_score: Similarity | None = None
    human_verdict: Flag | None = None
    ratings: dict[Name, Similarity] = field(default_factory=dict)

    @classmethod
    def of(cls, payload: Any) -> "Submission":
        return _adapter().validate_python(payload)

    @property
    def payload(self) -> Any:
        return _adapter().dump_python(self, mode="json")


def origin_of(message: str) -> str:
    """A digest of the message that asked for a run, by which the run is erased with that message's turn."""
    return hashlib.sha256(message.strip()[:1_000].encode()).hexdigest()[:32]


@functools.cache
def _adapter() -> TypeAdapter[Submission]:
    return TypeAdapter(Submission)
