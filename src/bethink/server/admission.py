"""Letting requests in, so that no project can take what the others need."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext

from bethink import limits
from bethink.errors import RateLimitedError

IN_FLIGHT = 64
"""Requests of one project that a node has taken on, running or waiting."""
ONE_TOKEN = 48
RUNNING = 4
"""Those of them that run at once in each lane."""
ALL_IN_FLIGHT = 1_024
_ALL_RUNNING = {"write": 12, "slow": 8}  # which may wait on a lock, and so must leave the reads threads and connections


class Admission:
    """Used from one event loop. Its counts hold only the projects that have a request in flight."""

    def __init__(self) -> None:
        self._requests: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._lanes: dict[str, dict[str, asyncio.Semaphore]] = {}
        self._tokens: Counter[str] = Counter()
        self._shared = {lane: asyncio.Semaphore(most) for lane, most in _ALL_RUNNING.items()}

    @property
    def in_flight(self) -> int:
        return self._requests.total()

    @contextmanager
    def admitted(self, project: str, token: str) -> Iterator[None]:
        """As the node fills up, each project's share shrinks, so that there is always room for another."""
        share = min(IN_FLIGHT, (ALL_IN_FLIGHT - self.in_flight) // 4)
        if self._requests[project] >= share or self._tokens[token] >= ONE_TOKEN:
            raise RateLimitedError("This project has too many requests in flight. Try again in a second.")
        self._requests[project] += 1
        self._tokens[token] += 1
        try:
            yield
        finally:
            self._tokens -= Counter([token])
            self._requests[project] -= 1
            if not self._requests[project]:
                del self._requests[project]
                self._lanes.pop(project, None)

    def hold(self, project: str, size: int) -> None:
        """Counts more of the project's bodies as being in memory, or with a negative size less."""
        self._bytes[project] += size
        if not self._bytes[project]:
            del self._bytes[project]
        crowded = self._bytes.total() > 2 * limits.LARGE_BODY and self._bytes[project] > limits.BODY
        if size > 0 and (crowded or self._bytes[project] > limits.LARGE_BODY + limits.BODY):
            raise RateLimitedError("Too many large requests are in flight. Try again in a second.")

    @asynccontextmanager
    async def running(self, project: str, lane: str) -> AsyncIterator[None]:
        lanes = self._lanes.setdefault(project, {})
        async with (
            lanes.get(lane) or lanes.setdefault(lane, asyncio.Semaphore(RUNNING)),
            self._shared.get(lane) or nullcontext(),
        ):
            yield
