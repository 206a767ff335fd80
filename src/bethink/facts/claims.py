"""A claim: one thing that one message says, once the gate has passed it."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from bethink.indexing.words import fold
from bethink.turns.messages import Role

SPEAKER = "speaker"
"""The entity that "I" stands for in a message without a name."""

EDIT = "edit"
"""The extractor of a claim that a person made."""

NEVER = datetime.min.replace(tzinfo=UTC)

Closure = Literal["retracted", "corrected", "reinterpreted", "removed"]

_DETERMINER = re.compile(r"^(?:(?:the|an?|my|our) )+")
_PLURAL = re.compile(r"(?<=\w\w[^s\W])s$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """Stored as JSON under these names."""

    id: str
    about: str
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

    known_from: datetime = NEVER
    known_until: datetime | None = None
    closure: Closure | None = None
    pinned_at: datetime | None = None

    @property
    def meaning(self) -> tuple[int, str, str, str, bool]:
        """Equal for two claims of one turn that say the same."""
        return self.ordinal, key(self.about), self.predicate, key(self.object), self.ends

    def removed(self, entity: str = "") -> "Claim":
        """A stub without its words. It keeps what it superseded closed, and keeps its quote from forming again."""
        about = "" if key(self.about) == key(entity) else self.about
        return replace(
            self, about=about, object="", statement="", detail="", quote="", closure="removed", pinned_at=None
        )


def key(name: str) -> str:
    """What spellings of one entity share: "The Contractors" and "contractor" are one."""
    return _PLURAL.sub("", _DETERMINER.sub("", " ".join(fold(name).split())).strip(".,!"))
