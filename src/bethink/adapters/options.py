"""The options that every adapter takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypedDict

from pydantic import Field

from bethink.adapters.compaction import Compaction
from bethink.arguments import Budget, Flag, Hops, Metadata, Moment, Name, Owner, Similarity, check
from bethink.errors import InvalidArgumentError
from bethink.procedures.results import Match
from bethink.recall.results import Surfaces
from bethink.subjects import Subject
from bethink.turns.messages import Roles

Resolver = Callable[..., Any]
"""Gives a value for one run, from what the framework knows of it. It may be async."""

Wait = Annotated[float, Field(strict=True, gt=0)]


class _Reading(TypedDict, total=False):
    max_characters: Budget
    source_roles: Roles | None
    surfaces: Surfaces | None
    hops: Hops
    themes: Flag
    as_of: Moment | None
    as_known_at: Moment | None
    include_shared: Flag


class _Finding(TypedDict, total=False):
    min_similarity: Similarity | None
    explore: Flag


class Options(_Reading, _Finding, total=False):
    """docs/adapters.md describes each."""

    project: str | Resolver
    scope: str | Resolver | None
    conversation: str | Resolver
    metadata: Mapping[str, Any] | Resolver
    where: Mapping[str, Any] | Resolver
    recall: Flag
    observe: Flag
    capture: Flag
    tools: Flag
    search_memory: Flag
    find_procedure: Flag
    compaction: Compaction | None
    formatter: Callable[[Match], str] | None
    source: Name
    timeout: Wait
    recall_timeout: Wait | None
    clock: Callable[[], datetime] | None
    on_error: Callable[[str, Exception], object] | None


@dataclass(frozen=True, slots=True)
class Placement:
    """Where one run's memory is. A part that is None switches off the memory that needs it."""

    project: str | None = None
    subject: Subject | None = None
    scope: str | None = None
    conversation: str | None = None
    metadata: Mapping[str, Any] | None = field(default_factory=dict)
    where: Mapping[str, Any] | None = field(default_factory=dict)

    @property
    def has_person(self) -> bool:
        return None not in (self.project, self.subject, self.metadata, self.where)

    @property
    def has_scope(self) -> bool:
        return None not in (self.project, self.scope)


_KINDS = {"subject": Owner, "metadata": Metadata, "where": Metadata}
_NEEDS = {"tools": "subject", "search_memory": "subject", "compaction": "subject", "find_procedure": "scope"}


def check_value(name: str, value: object) -> Any:
    """A part of a `Placement` in its plain form. Raises `InvalidArgumentError`."""
    return check(name, _KINDS.get(name, Name), value)


class Settings:
    """`Options`, checked and with their defaults. Those of a recall or a search are passed on as they were given."""

    recall = observe = capture = True
    tools = search_memory = find_procedure = False
    compaction: Compaction | None = None
    formatter: Callable[[Match], str] | None = None
    clock: Callable[[], datetime] | None = None
    on_error: Callable[[str, Exception], object] | None = None
    source = "bethink.agent"
    timeout = 5.0

    def __init__(self, subject: object, options: Mapping[str, Any]) -> None:
        self.per_run: dict[str, Subject | Mapping[str, Any] | Resolver] = {}
        self.reading: dict[str, Any] = {"max_characters": 4_000}
        self.finding: dict[str, Any] = {}
        for name, value in {"subject": subject, **options}.items():
            if name in Placement.__slots__:
                if value is not None:
                    self.per_run[name] = value if callable(value) else check_value(name, value)
            elif (kind := Options.__annotations__.get(name)) is None:
                raise InvalidArgumentError(f"{name}: there is no such option")
            elif name in _Reading.__annotations__:
                self.reading[name] = check(name, kind, value)
            elif name in _Finding.__annotations__:
                self.finding[name] = check(name, kind, value)
            else:
                setattr(self, name, check(name, kind, value))
        if not self.per_run.keys() & {"subject", "scope"}:
            raise InvalidArgumentError("subject and scope are both None, which leaves nothing to remember")
        for name, needed in _NEEDS.items():
            if getattr(self, name) and needed not in self.per_run:
                raise InvalidArgumentError(f"{name}: needs a {needed}")
        timeout, wanted = self.timeout, options.get("recall_timeout") or self.timeout
        if wanted > timeout:
            raise InvalidArgumentError(f"recall_timeout: must not exceed timeout, the run's whole wait ({timeout:g} s)")
        # A slow recall must leave the save enough time to succeed.
        self.recall_timeout: float = min(wanted, timeout - min(0.5, timeout / 2))
