"""Whose memory a call is about."""

from enum import Enum
from typing import Final, Literal


class Pool(Enum):
    """A subject that is not one person."""

    SHARED = "shared"
    EVERYONE = "everyone"

    def __repr__(self) -> str:
        return self.name


SHARED: Final = Pool.SHARED
"""The project's common pool, such as documents. Every person's recall reads it."""

EVERYONE: Final = Pool.EVERYONE
"""All the subjects of a project at once. For reads only."""

Subject = str | Literal[Pool.SHARED]

SHARED_COLUMN = ""
"""How a table spells `SHARED`. No person's id is blank."""


def to_column(subject: Subject) -> str:
    return SHARED_COLUMN if subject is SHARED else subject


def from_column(value: str) -> Subject:
    return SHARED if value == SHARED_COLUMN else value


def narrowing(subject: str | Pool) -> str | None:
    """The column that a read is narrowed to, or None for all."""
    return None if subject is EVERYONE else to_column(subject)
