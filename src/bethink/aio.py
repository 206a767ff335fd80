"""The same calls as `bethink.memory`, to await. Each runs in a thread, so the event loop is never held."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from bethink import settings
from bethink.api.facts import Facts
from bethink.api.lists import Ledger, Subjects, Turns
from bethink.api.procedures import Procedures
from bethink.api.retention import Retention
from bethink.api.sessions import Sessions
from bethink.api.view import View
from bethink.arguments import Location
from bethink.memory import Memory, Project

P = ParamSpec("P")
R = TypeVar("R")
ViewT = TypeVar("ViewT", bound=View)


class _Awaitable(Generic[ViewT]):
    def __init__(self, sync: ViewT) -> None:
        self.sync = sync
        """The same memory, with calls that block."""

    def __repr__(self) -> str:
        return f"<Async{repr(self.sync)[1:]}"


def _in_thread(
    method: Callable[Concatenate[ViewT, P], R],
) -> Callable[Concatenate[_Awaitable[ViewT], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Awaitable[ViewT], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self.sync.in_thread(method.__name__, lambda: method(self.sync, *args, **kwargs))

    return call


class AsyncTurns(_Awaitable[Turns]):
    list = _in_thread(Turns.list)


class AsyncSubjects(_Awaitable[Subjects]):
    list = _in_thread(Subjects.list)


class AsyncLedger(_Awaitable[Ledger]):
    list = _in_thread(Ledger.list)


class AsyncSessions(_Awaitable[Sessions]):
    save = _in_thread(Sessions.save)
    load = _in_thread(Sessions.load)
    delete = _in_thread(Sessions.delete)
    list = _in_thread(Sessions.list)


class AsyncRetention(_Awaitable[Retention]):
    get = _in_thread(Retention.get)
    set = _in_thread(Retention.set)
    sweep = _in_thread(Retention.sweep)


class AsyncFacts(_Awaitable[Facts]):
    list = _in_thread(Facts.list)
    add = _in_thread(Facts.add)
    correct = _in_thread(Facts.correct)
    retract = _in_thread(Facts.retract)
    pin = _in_thread(Facts.pin)
    history = _in_thread(Facts.history)
    cite = _in_thread(Facts.cite)
    feedback = _in_thread(Facts.feedback)
    list_feedback = _in_thread(Facts.list_feedback)
    promote = _in_thread(Facts.promote)
    entities = _in_thread(Facts.entities)
    purge = _in_thread(Facts.purge)
    reports = _in_thread(Facts.reports)
    refusals = _in_thread(Facts.refusals)
    rebuild = _in_thread(Facts.rebuild)


class AsyncProcedures(_Awaitable[Procedures]):
    capture = _in_thread(Procedures.capture)
    find = _in_thread(Procedures.find)
    run = _in_thread(Procedures.run)
    feedback = _in_thread(Procedures.feedback)
    list = _in_thread(Procedures.list)
    scopes = _in_thread(Procedures.scopes)
    pending = _in_thread(Procedures.pending)
    approve = _in_thread(Procedures.approve)
    reject = _in_thread(Procedures.reject)
    prune = _in_thread(Procedures.prune)
    export = _in_thread(Procedures.export)


class AsyncProject(_Awaitable[Project]):
    """`Project`, to await."""

    observe = _in_thread(Project.observe)
    observe_many = _in_thread(Project.observe_many)
    recall = _in_thread(Project.recall)
    search = _in_thread(Project.search)
    context = _in_thread(Project.context)
    erase = _in_thread(Project.erase)
    export = _in_thread(Project.export)
    import_ = _in_thread(Project.import_)
    forget = _in_thread(Project.forget)
    retry_parked = _in_thread(Project.retry_parked)
    settle = _in_thread(Project.settle)
    status = _in_thread(Project.status)
    freshness = _in_thread(Project.freshness)

    def project(self, name: str) -> "AsyncProject":
        return AsyncProject(self.sync.project(name))

    @property
    def name(self) -> str:
        return self.sync.name

    @property
    def turns(self) -> AsyncTurns:
        return AsyncTurns(self.sync.turns)

    @property
    def subjects(self) -> AsyncSubjects:
        return AsyncSubjects(self.sync.subjects)

    @property
    def facts(self) -> AsyncFacts:
        return AsyncFacts(self.sync.facts)

    @property
    def procedures(self) -> AsyncProcedures:
        return AsyncProcedures(self.sync.procedures)

    @property
    def sessions(self) -> AsyncSessions:
        return AsyncSessions(self.sync.sessions)

    @property
    def retention(self) -> AsyncRetention:
        return AsyncRetention(self.sync.retention)

    @property
    def ledger(self) -> AsyncLedger:
        return AsyncLedger(self.sync.ledger)


class AsyncMemory(AsyncProject):
    """`Memory`, to await, with the same arguments. Opening blocks, so do it when the application starts."""

    sync: Memory

    def __init__(self, store: Location, **options: Any) -> None:
        super().__init__(Memory(store, **options))

    @classmethod
    def from_env(cls, **options: Any) -> Self:
        return cls(**settings.from_env(options))

    async def backup(self, destination: Location) -> None:
        await self.sync.in_thread("backup", lambda: self.sync.backup(destination))

    async def close(self) -> None:
        await asyncio.to_thread(self.sync.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
