"""`memory.turns`, `memory.subjects` and `memory.ledger`."""

from bethink import ledger
from bethink.api.operations import call
from bethink.api.view import View
from bethink.arguments import Audience, Name, Offset, PageSize, PersonId
from bethink.ledger import LedgerEntry
from bethink.paging import Page
from bethink.turns import listing
from bethink.turns.listing import Person
from bethink.turns.log import Turn


class Turns(View):
    @call("turns.list", "read_only")
    def list(
        self,
        *,
        subject: Audience,
        conversation: Name | None = None,
        after: Offset | None = None,
        limit: PageSize = 100,
    ) -> Page[Turn, int]:
        """A page of turns, in the order in which they were stored."""
        with self._runtime.database.read() as connection:
            return listing.list_turns(connection, self.name, subject, conversation, after, limit)


class Subjects(View):
    @call("subjects.list", "read_only", reach="everyone")
    def list(self, *, after: PersonId | None = None, limit: PageSize = 100) -> Page[Person, str]:
        """A page of the people who have turns, in order of id."""
        with self._runtime.database.read() as connection:
            return listing.list_people(connection, self.name, after, limit)


class Ledger(View):
    @call("ledger.list", "read_only", reach="project")
    def list(self, *, after: Offset | None = None, limit: PageSize = 100) -> Page[LedgerEntry, int]:
        """A page of the project's edits, exports and erasures, oldest first."""
        with self._runtime.database.read() as connection:
            return ledger.entries(connection, self.name, after, limit)
