"""A claim: one thing that one message says, once the gate has passed it."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from bethink.indexing.words import fold
from bethink.turns.messages import Role

UNNAMED = "speaker"
"""The entity that "I" stands for in a message without a name."""

EDIT = "edit"
"""The extractor of a claim that a person made."""

PATTERNS = "patterns"
NEVER = datetime.min.replace(tzinfo=UTC)

Closure = Literal["retracted", "corrected", "reinterpreted", "removed"]

_DETERMINER = re.compile(r"^(?:(?:the|an?|my|our) )+")
_PLURAL = re.compile(r"\w\w[^aiosu\W]s")  # not of "Lucas", who is not "Luca"


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """Stored as JSON under these names."""

    id: str
    about: str
    called: str
    """What its statement calls that."""
    predicate: str
    object: str
    statement: str
    detail: str = ""
    own: bool = False
    """Whether it is about whoever spoke."""
    standing: bool = False
    ends: bool = False
    """Whether it says that this is not so, or no longer."""
    replaces: bool = False
    """Whether it ends the other values of its predicate."""
    change: bool = False
    """Whether its words tell of a change, as "moved" and "now" do."""
    said_at: datetime
    since: datetime | None = None
    """When the words say that it began or ended."""

    turn: int
    turn_id: str
    ordinal: int
    passage: int
    """The number in its turn of the passage where its quote starts."""
    start: int
    stop: int
    quote: str
    role: Role
    extractor: str

    author: str | None = None
    """The id of the token that stated it, on a server."""
    closed_by: str | None = None
    known_from: datetime = NEVER
    known_until: datetime | None = None
    closure: Closure | None = None
    pins: tuple[datetime, ...] = ()
    """When it was pinned, unpinned, and so on."""
    barred: str = ""
    """For a claim that a person took out: the `digest` of what no turn up to `barred_through` may say again."""
    barred_through: int = -1
    ended: tuple[str, ...] = ()
    """For a stub: the claims that it had ended."""

    @property
    def triple(self) -> tuple[str, str, str]:
        return key(self.about), self.predicate, key(self.object)

    @property
    def meaning(self) -> tuple[int, tuple[str, str, str], bool]:
        """Equal for two claims of one turn that say the same."""
        return self.ordinal, self.triple, self.ends

    def pinned(self, at: datetime | None = None) -> bool:
        return sum(at is None or change <= at for change in self.pins) % 2 == 1


def digest(*keys: str) -> str:
    return hashlib.sha256("\0".join(keys).encode()).hexdigest()[:16]


def key(name: str) -> str:
    """What spellings of one entity share: "The Contractors" and "contractor" are one."""
    bare = _DETERMINER.sub("", " ".join(fold(name).split())).strip(".,!")
    return bare[:-1] if _PLURAL.match(bare[-4:]) else bare
