"""`memory.sessions`."""

from collections.abc import Sequence
from typing import Annotated

from bethink.api.operations import call
from bethink.api.view import View
from bethink.arguments import Audience, Bytes, Name, Owner, PageSize, SessionId, Text, bounded
from bethink.history import sessions
from bethink.history.sessions import Kind, LoadedSession, SavedSession
from bethink.paging import Page
from bethink.subjects import narrowing, to_column


class Sessions(View):
    """Versioned bytes that belong to a subject and are erased with them. Another's look exactly like none."""

    @call("sessions.save", "agent", large=True)
    def save(
        self,
        id: SessionId,
        data: Bytes,
        *,
        subject: Owner,
        expected_version: Name | None = None,
        kind: Kind | None = None,
        name: Name | None = None,
        conversations: Annotated[Sequence[Name | None], bounded(10_000)] | None = None,
    ) -> SavedSession:
        """Stores a session or a file.

        Args:
            id: Any string. Each subject has their own, and one that was deleted can be used again.
            data: Stored as it is: `redact` does not see it.
            subject: Whose it is.
            expected_version: The one that was loaded, or None for a new id.
            kind: "state", as a new one is by default, or "file".
            name: A label to list it by.
            conversations: It is erased with any turn of these; None stands for turns that have none. By default,
                state goes with the conversation that has its id.

        Raises:
            ConflictError: It is not at `expected_version`: something else saved or deleted it first.
        """
        columns = {"data": data, "kind": kind, "name": name, "conversations": conversations and list(conversations)}
        with self._runtime.database.write(self.name) as connection:
            return sessions.save(connection, self.name, to_column(subject), id, expected_version, **columns)

    @call("sessions.load", "read_only")
    def load(self, id: SessionId, *, subject: Audience) -> LoadedSession | None:
        """The subject's session with this id, or None."""
        with self._runtime.database.read() as connection:
            return sessions.load(connection, self.name, narrowing(subject), id)

    @call("sessions.delete", "agent")
    def delete(self, id: SessionId, *, subject: Owner, expected_version: Name | None = None) -> bool:
        """Gives whether there was one. Raises `ConflictError` if it is at another version than one that is given."""
        with self._runtime.database.write(self.name) as connection:
            return sessions.remove(connection, self.name, to_column(subject), id, expected_version)

    @call("sessions.list", "read_only")
    def list(
        self,
        *,
        subject: Audience,
        kind: Kind | None = None,
        prefix: Text = "",
        after: Text | None = None,
        limit: PageSize = 100,
    ) -> Page[SavedSession, str]:
        """A page of sessions and files, without their data, of those whose `name` starts with `prefix`."""
        with self._runtime.database.read() as connection:
            return sessions.listed(connection, self.name, narrowing(subject), kind, prefix, after or "", limit)
