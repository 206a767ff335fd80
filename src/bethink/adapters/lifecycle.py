"""The life of one turn, in any framework: say whose it is, recall both memories, save, and capture."""

import asyncio
import inspect
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from uuid import uuid4

from bethink import limits, telemetry
from bethink.adapters.deadline import Deadline
from bethink.adapters.options import Settings, check_value
from bethink.adapters.transcripts import fitted, newest, spoken
from bethink.aio import AsyncProject
from bethink.arguments import clip
from bethink.errors import InvalidArgumentError, SaveError, describe
from bethink.memory import Project
from bethink.models.embedding import embedding_once
from bethink.recall.frame import without_frames
from bethink.recall.results import Recall
from bethink.storage.schema import now
from bethink.subjects import from_column, to_column
from bethink.turns.messages import Message, read_message

R = TypeVar("R")

RECENT = 200  # messages; an older one that the model still sees may be recalled as well


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a run left in memory."""

    turn_id: str | None = None
    run_id: str | None = None
    """The captured run, for `memory.procedures`."""


class Lifecycle:
    """Serves every run of an adapter at once, and keeps nothing between them."""

    def __init__(self, memory: Project | AsyncProject, settings: Settings) -> None:
        if not isinstance(memory, Project | AsyncProject):
            raise InvalidArgumentError(f"memory: must be a Memory or an AsyncMemory, not {type(memory).__name__}")
        self.memory = memory.sync if isinstance(memory, AsyncProject) else memory
        self.settings = settings

    async def begin(self, messages: Sequence[Message], *run: object, skip: Sequence[str] = ()) -> "Exchange":
        """Starts a turn from a run's input. `run` is passed to the resolvers, except those named in `skip`."""
        values: dict[str, Any] = {}
        for name, option in self.settings.per_run.items():
            values[name] = None if name in skip else await self._resolve(name, option, run)
        if any(name in values and values[name] is None for name in ("metadata", "where")):
            values["subject"] = None
        if values.setdefault("project", self.memory.name) is None:
            values = {}
        return Exchange(self, values, newest(messages), await self._time())

    async def report(self, stage: str, error: Exception) -> None:
        telemetry.report(stage, error)
        on_error = self.settings.on_error
        try:
            if on_error is not None and inspect.isawaitable(result := on_error(stage, error)):
                await result
        except Exception as second:  # noqa: BLE001  # memory never breaks a run
            telemetry.report("on_error", second)

    async def _resolve(self, name: str, option: Any, run: Sequence[object]) -> Any:
        if not callable(option):
            return option
        try:
            value = option(*run)
            value = await value if inspect.isawaitable(value) else value
            if value is None:
                raise InvalidArgumentError(f"{name}: its callable gave None, so the run goes without what needs it")
            return check_value(**{name: value})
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
    """One turn in progress. It can span runs: see `dump`."""

    lifecycle: Lifecycle
    values: dict[str, Any]
    """The per-run options, resolved. One that is missing or None switches off the memory that needs it."""
    transcript: list[Message]
    at: datetime
    key: str = field(default_factory=lambda: str(uuid4()))
    started: float = field(default_factory=time.time)
    parent: str | None = None
    saved: int = 0
    """How much of the transcript is in an earlier turn."""
    deadline: Deadline = field(default_factory=Deadline)
    _vectors: dict[str, bytes] = field(default_factory=dict)

    @property
    def question(self) -> str:
        """The person's newest words, or "" if the run began without any."""
        said = (without_frames(message.content) for message in reversed(self.transcript) if message.role == "user")
        return clip(next((text for text in said if text.strip()), ""), limits.QUESTION_READ)

    async def suggest(self) -> str:
        """The text of the best procedure, for the instructions, or ""."""
        settings, question, scope = self.lifecycle.settings, self.question, self.values.get("scope")
        if not (settings.recall and question and scope):
            return ""

        def find() -> tuple[str | None, str]:
            matches = self._memory.procedures.find(
                question, scope=scope, limit=1, min_similarity=settings.min_similarity
            )
            text = settings.formatter(matches[0]) if matches else ""
            if not isinstance(text, str):
                raise InvalidArgumentError("formatter: must return a string")
            return (matches[0].id, text) if text.strip() else (None, "")

        self.parent, text = await self._tolerating("find", find, settings.recall_timeout) or (None, "")
        return text

    async def recall(self, seen: Sequence[Message]) -> Recall:
        """What is remembered of the person, less what the model has already `seen`."""
        settings, question, subject = self.lifecycle.settings, self.question, self.values.get("subject")
        if not (settings.recall and question and subject):
            return Recall()
        asking: dict[str, Any] = {
            "asked_at": self.at,
            "recent": seen[-RECENT:],
            "where": self.values.get("where"),
            **settings.reading,
        }
        found = await self._tolerating(
            "recall", lambda: self._memory.recall(question, subject=subject, **asking), settings.recall_timeout
        )
        return found or Recall()

    async def finish(self, response: object, *, failed: bool = False) -> Receipt:
        """Saves the turn and captures the run. `failed` overrules an ending that looks like an answer.

        Raises:
            SaveError: The turn is not known to be stored.
        """
        capturing = asyncio.ensure_future(self._capture(failed))
        try:
            turn_id = await self.save(response, self.deadline)
        finally:
            run_id = await capturing
        return Receipt(turn_id, run_id)

    async def save(self, response: object, deadline: Deadline) -> str | None:
        """Stores the person's words and the replies. Repeating it stores nothing more."""
        said = spoken(self.transcript[self.saved :])
        if not (self.lifecycle.settings.observe and said and self.values.get("subject")):
            return None
        details: dict[str, Any] = {name: self.values.get(name) for name in ("subject", "conversation", "metadata")}
        details |= {"occurred_at": self.at, "key": f"{self.key}/{self.saved}"}
        try:
            turn = await deadline.wait(
                self.lifecycle.settings.timeout,
                lambda: self._in_thread(lambda: self._memory.observe(fitted(said), **details)),
            )
        except Exception as error:
            await self.lifecycle.report("observe", error)
            raise SaveError(
                f"The model answered, but the turn was not saved: {describe(error)} Await retry() to save it.",
                answer="\n".join(message.content for message in said if message.role == "assistant"),
                response=response,
                retry=lambda: self.save(response, Deadline()),
            ) from error
        return turn.id

    def dump(self) -> str:
        """The turn as text, to keep with a session while a tool call waits for an answer. It holds no memory."""
        subject = self.values.get("subject")
        return json.dumps(
            {
                "values": self.values | {"subject": subject and to_column(subject)},
                "transcript": [message.to_dict() for message in self.transcript],
                "at": self.at.isoformat(),
                **{name: getattr(self, name) for name in ("key", "started", "parent", "saved")},
            }
        )

    @classmethod
    def load(cls, lifecycle: Lifecycle, dumped: str) -> "Exchange":
        held = json.loads(dumped)
        if held["values"]["subject"] is not None:
            held["values"]["subject"] = from_column(held["values"]["subject"])
        held |= {"transcript": list(map(read_message, held["transcript"])), "at": datetime.fromisoformat(held["at"])}
        return cls(lifecycle, **held)

    @property
    def _memory(self) -> Project:
        return self.lifecycle.memory.project(self.values["project"])

    async def _capture(self, failed: bool) -> str | None:
        settings, scope = self.lifecycle.settings, self.values.get("scope")
        if not (settings.capture and scope and any(message.tool_calls for message in self.transcript)):
            return None
        details: dict[str, Any] = {
            "subject": self.values.get("subject"),
            "parent": self.parent,
            "source": settings.source,
        }
        details |= {"success": False if failed else None, "duration": max(0.0, time.time() - self.started)}
        return await self._tolerating(
            "capture",
            lambda: self._memory.procedures.capture(self.transcript, scope=scope, **details),
            settings.timeout,
        )

    async def _tolerating(self, stage: str, call: Callable[[], R], seconds: float) -> R | None:
        try:
            return await self.deadline.wait(seconds, lambda: self._in_thread(call))
        except Exception as error:  # noqa: BLE001  # memory never breaks a run
            await self.lifecycle.report(stage, error)
            return None

    async def _in_thread(self, call: Callable[[], R]) -> R:
        with embedding_once(self._vectors):
            return await self.lifecycle.memory.in_thread(call)
