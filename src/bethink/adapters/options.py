"""The options that every adapter takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypedDict

from pydantic import Field

from bethink.adapters.compaction import Compaction
from bethink.arguments import Budget, Flag, Hops, Metadata, Moment, Name, Owner, Similarity, check, checked
from bethink.errors import InvalidArgumentError
from bethink.procedures.results import Match
from bethink.recall.results import Surfaces
from bethink.subjects import Subject
from bethink.turns.messages import Roles

Resolver = Callable[..., Any]
"""Gives a value for one run, from what the framework knows of it. It may be async."""

Wait = Annotated[float, Field(strict=True, gt=0)]


class Options(TypedDict, total=False):
    """docs/adapters.md describes each."""

    project: str | Resolver
    scope: str | Resolver | None
    conversation: str | Resolver
    metadata: Mapping[str, Any] | Resolver
    where: Mapping[str, Any] | Resolver
    recall: bool
    observe: bool
    capture: bool
    max_characters: int
    source_roles: Roles | None
    surfaces: Surfaces | None
    hops: int
    themes: bool
    as_of: datetime | None
    as_known_at: datetime | None
    include_shared: bool
    tools: bool
    search_memory: bool
    compaction: Compaction | None
    min_similarity: float | None
    explore: bool
    find_procedure: bool
    formatter: Callable[[Match], str] | None
    source: str
    timeout: float
    recall_timeout: float | None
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


def check_value(name: str, value: object) -> Any:
    """A part of a `Placement` in its plain form. Raises `InvalidArgumentError`."""
    return check(name, _KINDS.get(name, Name), value)


class Settings:
    """Options, checked and with their defaults."""

    @checked
    def __init__(
        self,
        *,
        subject: Any,
        project: Any = None,
        scope: Any = None,
        conversation: Any = None,
        metadata: Any = None,
        where: Any = None,
        recall: Flag = True,
        observe: Flag = True,
        capture: Flag = True,
        max_characters: Budget = 4_000,
        source_roles: Roles | None = None,
        surfaces: Surfaces | None = None,
        hops: Hops = 2,
        themes: Flag = False,
        as_of: Moment | None = None,
        as_known_at: Moment | None = None,
        include_shared: Flag = True,
        tools: Flag = False,
        search_memory: Flag = False,
        compaction: Compaction | None = None,
        min_similarity: Similarity | None = None,
        explore: Flag = False,
        find_procedure: Flag = False,
        formatter: Callable[[Match], str] | None = None,
        source: Name = "bethink.agent",
        timeout: Wait = 5.0,
        recall_timeout: Wait | None = None,
        clock: Callable[[], datetime] | None = None,
        on_error: Callable[[str, Exception], object] | None = None,
    ) -> None:
        given = dict(zip(Placement.__slots__, (project, subject, scope, conversation, metadata, where), strict=True))
        self.per_run: dict[str, Subject | Mapping[str, Any] | Resolver] = {
            name: value if callable(value) else check_value(name, value)
            for name, value in given.items()
            if value is not None
        }
        if subject is None and scope is None:
            raise InvalidArgumentError("subject and scope are both None, which leaves nothing to remember")
        for name, wanted in (("tools", tools), ("search_memory", search_memory), ("compaction", compaction)):
            if wanted and subject is None:
                raise InvalidArgumentError(f"{name}: needs a subject")
        if scope is None and find_procedure:
            raise InvalidArgumentError("find_procedure: the tool needs a scope")
        if recall_timeout is not None and recall_timeout > timeout:
            raise InvalidArgumentError(f"recall_timeout: must not exceed timeout, the run's whole wait ({timeout:g} s)")
        self.recall, self.observe, self.capture, self.tools = recall, observe, capture, tools
        self.reading: dict[str, Any] = {
            "max_characters": max_characters,
            "source_roles": source_roles,
            "surfaces": surfaces,
            "hops": hops,
            "themes": themes,
            "as_of": as_of,
            "as_known_at": as_known_at,
            "include_shared": include_shared,
        }
        self.finding: dict[str, Any] = {"min_similarity": min_similarity, "explore": explore}
        self.find_procedure, self.search_memory, self.compaction = find_procedure, search_memory, compaction
        self.formatter = formatter or str
        self.source = source
        self.timeout = timeout
        # A slow recall must leave the save enough time to succeed.
        self.recall_timeout = min(recall_timeout or timeout, timeout - min(0.5, timeout / 2))
        self.clock = clock
        self.on_error = on_error
