"""Running blocking calls from an event loop."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bethink import forks
from bethink.errors import ClosedError

R = TypeVar("R")

_EMBEDDING = ("recall", "search", "find", "forget")
calling_loop: contextvars.ContextVar[asyncio.AbstractEventLoop | None] = contextvars.ContextVar("loop", default=None)
"""In one of our threads, the event loop that awaits it."""


class Threads(forks.Participant):
    """Pools of our own, so that calls which wait on a slow store do not use up the application's.

    A call that outlasts its caller's deadline keeps its thread. So calls that embed have a pool apart from the
    rest: a stalled embedder must not stop a save, nor a locked store a recall.
    """

    def reset(self) -> None:
        self._pools = {embeds: ThreadPoolExecutor(32, "bethink") for embeds in (False, True)}

    async def run(self, name: str, call: Callable[[], R]) -> R:
        context = contextvars.copy_context()
        context.run(calling_loop.set, asyncio.get_running_loop())
        try:
            future = self._pools[name in _EMBEDDING].submit(context.run, call)
        except RuntimeError:
            raise ClosedError from None
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False)
