"""`memory.retention`."""

from datetime import timedelta

from bethink.arguments import Age, checked
from bethink.privacy import retention
from bethink.privacy.erasure import Erasure
from bethink.runtime import View


class Retention(View):
    """How long the project keeps what it stores. It is kept in the store, and every process's worker enforces it."""

    def get(self) -> timedelta | None:
        """None, as at first, means for ever."""
        with self._runtime.database.read() as connection:
            return retention.age_of(connection, self.name)

    @checked
    def set(self, age: Age | None) -> list[Erasure]:
        """From now on, erases what has been held for longer than this. Sweeps at once, and gives the receipts."""
        with self._runtime.database.write(self.name) as connection:
            retention.limit(connection, self.name, age)
        return self.sweep()

    def sweep(self) -> list[Erasure]:
        """Erases what has expired, without waiting for the worker."""
        age = self.get()
        return retention.sweep(self._runtime.database, self._runtime.cache, self.name, age) if age else []
