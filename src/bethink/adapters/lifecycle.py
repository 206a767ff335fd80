"""The life of one turn, in any framework: say whose it is, recall both memories, save, and capture."""

import asyncio
import inspect
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakValueDictionary

from bethink import limits, telemetry
from bethink.adapters.deadline import Deadline
from bethink.adapters.options import Placement, Settings, check_value
from bethink.adapters.transcripts import fitted, newest, spoken, without
from bethink.aio import AsyncProject
from bethink.arguments import clip
from bethink.errors import ErasedError, IdempotencyError, InvalidArgumentError, NotFoundError, SaveError, describe
from bethink.memory import Project
from bethink.models.embedding import embedding_once
from bethink.procedures.transcript import request_of
from bethink.recall.frame import without_frames
from bethink.recall.results import Recall
from bethink.storage.schema import now
from bethink.turns.messages import Message

R = TypeVar("R")

RECENT = 200  # messages; an older one that the model still sees may be recalled as well


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a run left in memory."""

    turn_id: str | None = None
    run_id: str | None = None
    """The captured run, for `memory.procedures`."""


def project_of(memory: Project | AsyncProject) -> Project:
    if not isinstance(memory, Project | AsyncProject):
        raise InvalidArgumentError(f"memory: must be a Memory or an AsyncMemory, not {type(memory).__name__}")
    return memory.sync if isinstance(memory, AsyncProject) else memory


class Claims(dict[object, "Lifecycle"]):
    """Which hook serves each memory of one run."""

    @staticmethod
    def of(run: Hashable) -> "Claims":
        """For a framework whose hooks share only an id of the run. They last while a turn holds them."""
        return _claims.setdefault(run, Claims())


_claims: WeakValueDictionary[Hashable, Claims] = WeakValueDictionary()


def _from_framework() -> None:
    """Stands for an option that was not given, and that the framework may know."""


class Lifecycle:
    """Serves every run of an adapter at once, and keeps nothing between them."""

    def __init__(self, memory: Project | AsyncProject, subject: object, options: Mapping[str, Any]) -> None:
        self.memory = project_of(memory)
        self.settings = Settings(subject, {"scope": _from_framework, "conversation": _from_framework, **options})
        self._warned = False

    async def begin(
        self, messages: Sequence[Message], *run: object, agent: str | None = None, conversation: object = None
    ) -> "Exchange":
        """Starts a turn from a run's input. `run` is passed to the resolvers, and the rest are the defaults."""
        deadline = Deadline()
        known = {"scope": agent, "conversation": conversation}
        values: dict[str, Any] = {"project": self.memory.name}
        for name, option in self.settings.per_run.items():
            if option is not _from_framework:
                values[name] = await self._resolve(name, option, run, deadline) if callable(option) else option
            elif known[name]:
                values[name] = await self._resolve(name, str, [known[name]], deadline)
            elif name == "scope" and not self._warned:
                self._warned = True
                telemetry.log.warning("an agent without a name keeps no procedures: name it, or pass scope=")
        return Exchange(self, Placement(**values), newest(messages), await self._time(), deadline=deadline)

    def stand_down(self, exchange: "Exchange", claims: Claims) -> None:
        """Leaves to another hook on the same run whichever memory it has already claimed, and claims the rest."""
        place = exchange.place
        taken: dict[str, Any] = {}
        for part, wanted in (("subject", place.has_person), ("scope", place.has_scope)):
            claim = self.memory.location, place.project, part, getattr(place, part)
            if claims.get(claim, self) is not self:
                taken[part] = None
            elif wanted:
                claims[claim] = self
        exchange.place = place = replace(place, **taken)
        exchange.is_idle = bool(taken) and not (place.has_person or place.has_scope)

    def refuse_trim(self, reason: str) -> None:
        if self.settings.compaction and self.settings.compaction.trim:
            raise InvalidArgumentError(f"compaction: cannot trim, since {reason}")

    async def report(self, stage: str, error: Exception) -> None:
        telemetry.report(stage, error)
        on_error = self.settings.on_error
        try:
            if on_error is not None and inspect.isawaitable(result := on_error(stage, error)):
                await result
        except Exception as second:  # noqa: BLE001  # memory never breaks a run
            telemetry.report("on_error", second)

    async def _resolve(self, name: str, resolver: Callable[..., Any], run: Sequence[object], deadline: Deadline) -> Any:
        try:
            value = resolver(*run)
            if inspect.isawaitable(awaited := value):
                value = await deadline.wait(self.settings.recall_timeout, lambda: awaited)
            if value is None:
                raise InvalidArgumentError(f"{name}: its callable gave None, so the run goes without what needs it")
            return check_value(name, value)
        except Exception as error:  # noqa: BLE001  # memory never breaks a run
            await self.report(name, error)
            return None

    async def _time(self) -> datetime:
        try:
            moment = (self.settings.clock or now)()
            if not isinstance(moment, datetime) or moment.tzinfo is None:
                raise InvalidArgumentError("clock: must give a datetime with a time zone")
            return moment
        except Exception as error:  # noqa: BLE001  # memory never breaks a run
            await self.report("clock", error)
            return now()


@dataclass(eq=False)
class Exchange:
    """One turn in progress. It can span runs: see `pauses`."""

    lifecycle: Lifecycle
    place: Placement
    transcript: list[Message]
    at: datetime
    key: str = field(default_factory=lambda: str(uuid4()))
    started: float = field(default_factory=time.time)
    parent: str | None = None
    saved: int = 0
    """How much of the transcript is in an earlier turn."""
    is_idle: bool = False
    """Whether another hook does all that this one would."""
    saving: bool = True
    capturing: bool = True
    forgotten: list[list[int]] = field(default_factory=list)
    """The terms of each thing that was forgotten in this conversation."""
    forgotten_earlier: int = 0
    earlier: list[Message] = field(default_factory=list)
    """The earlier runs of the same task."""
    failed: bool = False
    """Overrules an ending that looks like an answer, for the rest of the task."""
    tools: list[dict[str, Any]] | None = None
    """The definitions of the tools that the model was given, as far as they are known."""
    looked_up: list[str] = field(default_factory=list)
    seen: Sequence[Message] = ()
    """The conversation before this turn, as far as it is known."""
    receipt: dict[str, str] = field(default_factory=dict)
    """The fields of a `Receipt`, filled in as they become known."""
    deadline: Deadline = field(default_factory=Deadline)
    _vectors: dict[str, bytes] = field(default_factory=dict)

    @property
    def question(self) -> str:
        """The person's words that began the turn, or "" if it began without any."""
        said = [without_frames(message.content) for message in self.opening]
        return clip(next((text for text in reversed(said) if text.strip()), ""), limits.QUESTION_READ)

    @property
    def opening(self) -> list[Message]:
        return list(takewhile(lambda message: message.role == "user", self.transcript))

    @property
    def task(self) -> list[Message]:
        """The task so far. A "yes, go ahead" that came with an approval is not a new request, and is left out."""
        return [*self.earlier, *self.opening, *(message for message in self.transcript if message.role != "user")]

    async def suggest(self) -> str:
        """The text of the best procedure, for the instructions, or ""."""
        settings, scope = self.lifecycle.settings, self.place.scope or ""
        question = request_of(self.earlier) if self.earlier else self.question
        if not (settings.recall and question and self.place.has_scope):
            return ""

        def find(memory: Project) -> tuple[str | None, str]:
            matches = memory.procedures.find(question, scope=scope, limit=1, **settings.finding)
            text = (settings.formatter or str)(matches[0]) if matches else ""
            if not isinstance(text, str):
                raise InvalidArgumentError("formatter: must return a string")
            return (matches[0].id, text) if text.strip() else (None, "")

        parent, text = await self.attempt("find", find, settings.recall_timeout) or (None, "")
        self.parent = self.parent or parent
        telemetry.count("suggestions", outcome="given" if text else "none")
        return text

    async def recall(self, seen: Sequence[Message]) -> Recall:
        """What is remembered of the person, less what the model has already `seen`."""
        settings, question, self.seen = self.lifecycle.settings, self.question, seen[-RECENT:]
        if not (settings.recall and question and self.place.has_person):
            return Recall()
        asking: dict[str, Any] = settings.reading | {"subject": self.place.subject, "where": self.place.where}
        asking |= {"asked_at": self.at, "recent": self.seen}
        found = await self.attempt("recall", lambda memory: memory.recall(question, **asking), settings.recall_timeout)
        return found or Recall()

    async def finish(self, response: object) -> None:
        """Saves the turn and captures the run.

        Raises:
            SaveError: The turn is not known to be stored.
        """
        capturing = asyncio.ensure_future(self._capture())
        try:
            await self.save(response, self.deadline)
        finally:
            await capturing

    async def save(self, response: object, deadline: Deadline) -> str | None:
        """Stores the person's words and the replies, and gives the turn's id. Repeating it stores nothing more."""
        settings, whole = self.lifecycle.settings, spoken(self.transcript[self.saved :])
        said = without(whole, self.forgotten, self.forgotten_earlier)
        if not (settings.observe and self.saving and said and self.place.has_person):
            return None
        details = {name: getattr(self.place, name) for name in ("subject", "conversation", "metadata")}
        details |= {"occurred_at": self.at, "key": f"{self.key}/{self.saved}"}
        try:
            turn = await self._call(
                "observe", lambda memory: memory.observe(fitted(said), **details), settings.timeout, deadline
            )
        except ErasedError:  # an earlier attempt did store it
            return None
        except IdempotencyError:  # a copy of this paused turn has already come to another end
            if whole[-1].role != "assistant":
                return None
            self.key = str(uuid4())
            return await self.save(response, deadline)
        except Exception as error:
            await self.lifecycle.report("observe", error)
            raise SaveError(
                f"The model answered, but the turn was not saved: {describe(error)} Its retry() saves it.",
                answer="\n".join(message.content for message in whole if message.role == "assistant"),
                response=response,
                retry=lambda: self.save(response, Deadline()),
            ) from error
        self.receipt["turn_id"] = turn.id
        return turn.id

    async def attempt(
        self, stage: str, action: Callable[[Project], R], seconds: float, deadline: Deadline | None = None
    ) -> R | None:
        """Does something to the run's project, within the run's deadline or another. None if it fails."""
        try:
            return await self._call(stage, action, seconds, deadline or self.deadline)
        except Exception as error:  # noqa: BLE001  # memory never breaks a run
            await self.lifecycle.report(stage, error)
            return None

    async def _capture(self) -> None:
        settings, run = self.lifecycle.settings, self.task
        if not (
            settings.capture and self.capturing and self.place.has_scope and any(message.tool_calls for message in run)
        ):
            return
        details: dict[str, Any] = {
            "scope": self.place.scope,
            "subject": self.place.subject,
            "conversation": self.place.conversation,
            "tools": self.tools,
        }
        details["parent"] = self.parent or next(iter(self.looked_up), None)
        details |= {"source": settings.source, "success": False if self.failed else None}
        details |= {"duration": max(0.0, time.time() - self.started)}

        def capture(memory: Project) -> str | None:
            try:
                return memory.procedures.capture(run, **details)
            except NotFoundError:  # the suggestion was pruned meanwhile
                del details["parent"]
                return memory.procedures.capture(run, **details)

        if id := await self.attempt("capture", capture, settings.timeout):
            self.receipt["run_id"] = id

    async def _call(self, stage: str, action: Callable[[Project], R], seconds: float, deadline: Deadline) -> R:
        memory = self.lifecycle.memory.project(self.place.project or "")
        with embedding_once(self._vectors):
            return await deadline.wait(seconds, lambda: memory.in_thread(stage, lambda: action(memory)))
