"""The turn's life is written once, to await. This runs it for callers that cannot."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

from bethink.errors import SaveError

R = TypeVar("R")


def blocking(work: Coroutine[Any, Any, R]) -> R:
    """Runs `work` on a loop of its own. Nothing outlives the call, so there is nothing for a fork to break."""
    try:
        if not _in_loop():
            return _run(work)
        with ThreadPoolExecutor(1, "bethink") as aside:  # a thread has room for one loop
            return aside.submit(contextvars.copy_context().run, _run, work).result()
    except SaveError as error:
        retry = error.retry
        error.retry = lambda: blocking(retry())
        raise


def retry_either_way(error: SaveError) -> None:
    """For a framework whose plain calls start a loop, so that a hook cannot tell whether its run is awaited."""
    retry = error.retry
    error.retry = lambda: retry() if _in_loop() else blocking(retry())


def _run(work: Coroutine[Any, Any, R]) -> R:
    with closing(asyncio.new_event_loop()) as loop:  # asyncio.run would also unset the thread's own loop
        return loop.run_until_complete(work)


def _in_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
