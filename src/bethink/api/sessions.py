"""`memory.sessions`."""

from bethink.arguments import Audience, Bytes, Name, Owner, PageSize, SessionId, Text, checked
from bethink.history import sessions
from bethink.history.sessions import Kind, LoadedSession, SavedSession
from bethink.paging import Page
from bethink.runtime import View
from bethink.subjects import narrowing, to_column
from bethink.telemetry import operation


class Sessions(View):
    """Versioned bytes that belong to a subject and are erased with them. Another's look exactly like none."""

    @operation("sessions.save")
    @checked
    def save(
        self,
        id: SessionId,
        data: Bytes,
        *,
        subject: Owner,
        expected_version: Name | None = None,
        kind: Kind | None = None,
        name: Name | None = None,
        conversation: Name | None = None,
    ) -> SavedSession:
        """Stores a session or a file.

        Args:
            id: Any string. Each subject has their own, and one that was deleted can be used again.
            data: Stored as it is: `redact` does not see it.
            subject: Whose it is.
            expected_version: The one that was loaded, or None for a new id.
            kind: "state", as a new one is by default, or "file".
            name: A label to list it by.
            conversation: It is erased with any turn of this conversation, or of the one that has its id.

        Raises:
            ConflictError: It is not at `expected_version`: something else saved or deleted it first.
        """
        columns = {"data": data, "kind": kind, "name": name, "conversation": conversation}
        with self._runtime.database.write(self.name) as connection:
            return sessions.save(connection, self.name, to_column(subject), id, expected_version, **columns)

    @operation("sessions.load")
    @checked
    def load(self, id: SessionId, *, subject: Audience) -> LoadedSession | None:
        """The subject's session with this id, or None."""
        with self._runtime.database.read() as connection:
            return sessions.load(connection, self.name, narrowing(subject), id)

    @operation("sessions.delete")
    @checked
    def delete(self, id: SessionId, *, subject: Owner, expected_version: Name | None = None) -> bool:
        """Gives whether there was one. Raises `ConflictError` if it is at another version than one that is given."""
        with self._runtime.database.write(self.name) as connection:
            return sessions.remove(connection, self.name, to_column(subject), id, expected_version)

    @checked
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
