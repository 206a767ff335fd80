"""What reads return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from bethink.arguments import bounded
from bethink.facts.results import Fact, Outdated, Report
from bethink.subjects import Subject
from bethink.turns.messages import Role

Degradation = Literal["embedder", "backlog"]
Surface = Literal["facts", "reports", "passages"]
SURFACES: tuple[Surface, ...] = get_args(Surface)
Surfaces = Annotated[Sequence[Surface], Field(min_length=1), bounded(100)]
LeftOut = Literal["irrelevant", "repeat", "budget"]


@dataclass(frozen=True, slots=True)
class Passage:
    """A message, or a piece of a long one."""

    text: str
    role: Role
    name: str | None
    occurred_at: datetime
    score: float
    """Higher is better. Scores compare within one answer only."""
    similarity: float = field(repr=False)
    """How near it is to the question in meaning, up to 1."""
    outdated: Outdated | None
    """Set if a fact that it states no longer holds."""
    subject: Subject
    turn_id: str
    ordinal: int
    """Which message of its turn it is from."""
    start: int = field(repr=False)
    """Where in that message it starts."""
    whole: bool = field(repr=False)
    """Whether it is all of that message."""
    offset: int = field(repr=False)
    """Its turn's place in the log."""
    conversation: str | None = field(repr=False)
    metadata: Mapping[str, Any] = field(repr=False, hash=False)
    signals: Mapping[str, float] | None = field(repr=False, hash=False)
    """With `explain=True`: what each signal adds to `score`."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a recall came out as it did."""

    closeness: float
    """How near the nearest passage is to the question."""
    needed: float
    """Below this, nothing is relevant."""
    left_out: tuple[tuple[LeftOut, Passage | Fact | Report], ...]
    """The best of what is not in the text, each with the reason."""


@dataclass(frozen=True, slots=True)
class Recall:
    """What memory has to say to a question. False when that is nothing."""

    text: str = ""
    """What the model reads."""
    facts: tuple[Fact, ...] = ()
    """Those in `text`: the standing ones, and then the best first."""
    passages: tuple[Passage, ...] = ()
    """Those in `text`, best first."""
    reports: tuple[Report, ...] = ()
    degraded: tuple[Degradation, ...] = ()
    """Why some passages could be matched by their words alone: the embedder is down, or has yet to reach them."""
    explanation: Explanation | None = None

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)
