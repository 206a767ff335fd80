"""`memory.retention`."""

from datetime import timedelta

from bethink.api.operations import call
from bethink.api.view import View
from bethink.arguments import Age
from bethink.privacy import retention
from bethink.privacy.erasure import Erasure


class Retention(View):
    """How long the project keeps what it stores. It is kept in the store, and every process's worker enforces it."""

    @call("retention.get", "read_only", reach="impersonal")
    def get(self) -> timedelta | None:
        """None, as at first, means for ever."""
        with self._runtime.database.read() as connection:
            return retention.age_of(connection, self.name)

    @call("retention.set", "read_write", reach="project", slow=True)
    def set(self, age: Age | None) -> list[Erasure]:
        """From now on, erases what has been held for longer than this. Sweeps at once, and gives the receipts."""
        with self._runtime.database.write(self.name) as connection:
            retention.limit(connection, self.name, age)
        return self.sweep()

    @call("retention.sweep", "read_write", reach="project", slow=True)
    def sweep(self) -> list[Erasure]:
        """Erases what has expired, without waiting for the worker."""
        age = self.get()
        return retention.sweep(self._runtime.database, self._runtime.cache, self.name, age) if age else []
