"""A server's tokens. Each opens one project. Only a hash is kept, and it is looked up at every request."""

import hashlib
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args
from uuid import uuid4

from sqlalchemy import Boolean, Column, Connection, Index, Table, Text, bindparam, insert, select, update

from bethink import ledger
from bethink.errors import InvalidArgumentError, NotFoundError
from bethink.storage.holdings import holds
from bethink.storage.schema import Id, Time, metadata, now

Access = Literal["read_only", "agent", "read_write"]
LEVELS: tuple[Access, ...] = get_args(Access)
RIGHTS = ("writes_shared", "reads_everyone", "reads_metrics")
LIFETIME = timedelta(days=365)

tokens = Table(
    "bethink_tokens",
    metadata,
    Column("id", Id, primary_key=True),
    Column("digest", Id, nullable=False),
    Column("prefix", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("project", Id, nullable=False),
    Column("access", Text, nullable=False),
    Column("subject", Id),
    *(Column(right, Boolean, nullable=False) for right in RIGHTS),
    Column("created_at", Time, nullable=False),
    Column("expires_at", Time),
    Column("revoked_at", Time),
    Index("bethink_tokens_by_digest", "digest", unique=True),
    info=holds("tokens", section=None, personal=lambda table: table.c.subject.is_not(None)),
)


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    prefix: str
    """Its first characters, to know it by."""
    name: str
    project: str
    access: Access
    subject: str | None
    """The one person whose memory it opens, if it is bound."""
    writes_shared: bool
    reads_everyone: bool
    reads_metrics: bool
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None = None

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now() < self.expires_at)

    def has(self, access: Access) -> bool:
        return LEVELS.index(self.access) >= LEVELS.index(access)


_READ = select(*tokens.c[Token.__slots__])
_BY_DIGEST = _READ.filter_by(digest=bindparam("digest"))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def of_own(name: str, project: str, access: Access, subject: str | None = None) -> Token:
    """For a process that serves whoever started it. It is not stored."""
    whole = subject is None
    return Token(name, "", name, project, access, subject, whole, whole, False, now(), None)


def new_secret() -> str:
    return f"tsk_{secrets.token_urlsafe(32)}"


def issue(
    connection: Connection,
    project: str,
    *,
    name: str = "",
    access: Access = "agent",
    subject: str | None = None,
    writes_shared: bool = False,
    reads_everyone: bool = False,
    reads_metrics: bool = False,
    lifetime: timedelta | None = LIFETIME,
) -> tuple[Token, str]:
    """Gives the token, and its secret. One that may erase anyone may also write the shared pool and read everyone."""
    if subject is not None and (writes_shared or reads_everyone or reads_metrics):
        raise InvalidArgumentError("subject: a token that is bound to one person can have no further rights")
    secret, whole = new_secret(), access == "read_write" and subject is None
    rights = writes_shared or whole, reads_everyone or whole, reads_metrics
    token = Token(
        str(uuid4()),
        secret[:12],
        name,
        project,
        access,
        subject,
        *rights,
        now(),
        now() + lifetime if lifetime else None,
    )
    connection.execute(insert(tokens), asdict(token) | {"digest": digest_of(secret)})
    ledger.record(connection, project, "tokens.create", tokens=1)
    return token, secret


def live(connection: Connection, digest: str) -> Token | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest}).first()
    return token if row and (token := Token(*row)).is_live else None


def listed(connection: Connection, project: str | None = None) -> list[Token]:
    query = _READ if project is None else _READ.filter_by(project=project)
    return [Token(*row) for row in connection.execute(query.order_by(tokens.c.created_at))]


def revoke(connection: Connection, which: str) -> Token:
    """By its id, its prefix, or the secret itself."""
    named = (tokens.c.id == which) | (tokens.c.prefix == which) | (tokens.c.digest == digest_of(which))
    rows = connection.execute(_READ.where(named)).all()
    if len(rows) != 1:
        raise NotFoundError("No one token has that id or prefix. `bethink tokens list` shows them.")
    connection.execute(update(tokens).filter_by(id=rows[0].id, revoked_at=None).values(revoked_at=now()))
    ledger.record(connection, rows[0].project, "tokens.revoke", tokens=1)
    return Token(*connection.execute(_READ.filter_by(id=rows[0].id)).one())
