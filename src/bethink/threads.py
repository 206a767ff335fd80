"""Running blocking calls from an event loop."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bethink import forks
from bethink.errors import ClosedError

R = TypeVar("R")


class Threads(forks.Participant):
    """A pool of our own: calls that wait on a slow store must not use up the application's."""

    def reset(self) -> None:
        self._pool = ThreadPoolExecutor(32, "bethink")

    async def run(self, call: Callable[[], R]) -> R:
        try:
            future = self._pool.submit(contextvars.copy_context().run, call)
        except RuntimeError:
            raise ClosedError from None
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        self._pool.shutdown(wait=False)
