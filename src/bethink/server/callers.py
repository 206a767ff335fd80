"""Who is asking, and whose memory that opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bethink import ledger
from bethink.api.project import Project
from bethink.errors import ForbiddenError, InvalidArgumentError
from bethink.runtime import Runtime
from bethink.subjects import ANONYMOUS, ANONYMOUS_COLUMN, EVERYONE, SHARED, SHARED_COLUMN, Pool, Subject, to_column
from bethink.tokens import Access, Token


@dataclass(frozen=True, slots=True)
class Caller:
    runtime: Runtime
    token: Token

    @property
    def project(self) -> str:
        return self.token.project

    @property
    def memory(self) -> Project:
        return Project(self.runtime, self.token.project)

    def require(self, access: Access) -> None:
        if not self.token.has(access):
            raise ForbiddenError(f"This needs a token with {access} access.")

    @contextmanager
    def acting(self, access: Access) -> Iterator[None]:
        """Requires this access, and has the ledger put what is done in the block down to this token."""
        self.require(access)
        before = ledger.actor.set(self.token.id)
        try:
            yield
        finally:
            ledger.actor.reset(before)

    def permit(self, subject: str | Pool, writes: bool) -> None:
        if subject is SHARED:
            if writes and not self.token.writes_shared:
                raise ForbiddenError("This token may not write to the shared pool.")
        elif self.token.subject not in (None, subject):
            raise ForbiddenError("This token opens one person's memory, and no other.")
        elif subject is EVERYONE and not self.token.reads_everyone:
            raise ForbiddenError("This token may not read everyone at once.")

    def reading(self, subject: str | None, pool: str | None = None) -> str | Pool:
        """Whom a request means that may leave its subject out."""
        if subject and pool:
            raise InvalidArgumentError("data_subject_id, pool: pass only one of these")
        meant = Pool(pool) if pool else subject or self.token.subject or ANONYMOUS
        self.permit(meant, writes=False)
        return meant

    def writing(self, subject: str | None, pool: str | None = None) -> Subject:
        meant = self.reading(subject, pool)
        if meant is EVERYONE:
            raise InvalidArgumentError("pool: everyone is for reads only")
        self.permit(meant, writes=True)
        return meant

    def listing(self, subject: str | None = None) -> list[str] | None:
        """The subjects that a list covers, as tables spell them. None for all."""
        if subject is None and self.token.reads_everyone:
            return None
        meant = self.reading(subject)
        return [ANONYMOUS_COLUMN, SHARED_COLUMN] if isinstance(meant, Pool) else [to_column(meant)]

    def finding(self) -> list[str] | None:
        """The subjects among whom an id is looked for. Whoever can name any subject can use any id."""
        return None if self.token.subject is None else [self.token.subject, SHARED_COLUMN]
