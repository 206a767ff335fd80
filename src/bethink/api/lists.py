"""`memory.turns`, `memory.subjects` and `memory.ledger`."""

from bethink import ledger
from bethink.arguments import Audience, Name, Offset, PageSize, checked
from bethink.ledger import LedgerEntry
from bethink.paging import Page
from bethink.runtime import View
from bethink.turns import listing
from bethink.turns.listing import Person
from bethink.turns.log import Turn


class Turns(View):
    @checked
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
    @checked
    def list(self, *, after: Name | None = None, limit: PageSize = 100) -> Page[Person, str]:
        """A page of the people who have turns, in order of id."""
        with self._runtime.database.read() as connection:
            return listing.list_people(connection, self.name, after, limit)


class Ledger(View):
    @checked
    def list(self, *, after: Offset | None = None, limit: PageSize = 100) -> Page[LedgerEntry, int]:
        """A page of the project's edits, exports and erasures, oldest first."""
        with self._runtime.database.read() as connection:
            return ledger.entries(connection, self.name, after, limit)
