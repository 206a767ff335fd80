"""What every group of calls is: one project of an open memory, here or on a server."""

from collections.abc import Callable
from typing import TypeVar

from bethink.errors import InvalidArgumentError
from bethink.remote import Remote
from bethink.runtime import Runtime
from bethink.turns.redaction import Redact

R = TypeVar("R")


class View:
    def __init__(self, backend: Runtime | Remote, name: str) -> None:
        self._backend = backend
        self.name = name
        """The project's."""

    @property
    def location(self) -> str:
        """The store's path, or its URL without the password."""
        return self._backend.location

    @property
    def redact(self) -> Redact:
        """What the memory was opened with, or else `str`."""
        return self._backend.redact

    async def in_thread(self, name: str, call: Callable[[], R]) -> R:
        """Runs a blocking call, which has the `name` of a public one, on this memory's own threads."""
        return await self._backend.threads.run(name, call)

    @property
    def _runtime(self) -> Runtime:
        return runtime_of(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.location}>"


def runtime_of(view: View) -> Runtime:
    if not isinstance(view._backend, Runtime):
        raise InvalidArgumentError("This needs the store itself, and not a server's URL. Do it where the server runs.")
    return view._backend
