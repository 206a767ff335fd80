"""How long one run may wait on memory."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from bethink.errors import DeadlineError

R = TypeVar("R")


class Deadline:
    """Counts the time that a run has waited on memory, and not the model's time in between."""

    def __init__(self) -> None:
        self._waited = 0.0

    async def wait(self, total: float, work: Callable[[], Awaitable[R]]) -> R:
        """Waits for `work` until the run has waited `total` seconds in all. Waits that overlap count once."""
        before, started = self._waited, time.monotonic()
        try:
            if before < total:
                return await asyncio.wait_for(work(), total - before)
        except TimeoutError:
            pass
        finally:
            self._waited = max(self._waited, min(total, before + time.monotonic() - started))
        raise DeadlineError("Memory did not answer within the run's deadline.")
