"""Whose memory a call is about."""

from enum import Enum
from typing import Annotated, Any, Final, Literal


class Pool(Enum):
    """A subject that is not one person."""

    SHARED = "shared"
    ANONYMOUS = "anonymous"
    EVERYONE = "everyone"

    def __repr__(self) -> str:
        return self.name


SHARED: Final = Pool.SHARED
"""The project's common pool, such as documents. Every person's recall reads it."""

ANONYMOUS: Final = Pool.ANONYMOUS
"""Where a server puts turns that come without a subject. No person's recall reads it."""

EVERYONE: Final = Pool.EVERYONE
"""All the subjects of a project at once. For reads only."""


def to_json(subject: str | Pool) -> str | dict[str, str]:
    """A pool is an object, since any string may be a person's id."""
    return {"pool": subject.value} if isinstance(subject, Pool) else subject


def from_json(value: Any) -> Any:
    """What is not a pool is left as it is."""
    return next((pool for pool in Pool if value == to_json(pool)), value) if isinstance(value, dict) else value


class InJson:
    """Marks a field of a result as a subject, without loading pydantic before it is needed."""

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema as schema

        pool = schema.typed_dict_field(schema.literal_schema([pool.value for pool in Pool]))
        plain = schema.union_schema([schema.str_schema(), schema.typed_dict_schema({"pool": pool})])
        writing = schema.plain_serializer_function_ser_schema(to_json, return_schema=plain)
        return schema.no_info_plain_validator_function(from_json, json_schema_input_schema=plain, serialization=writing)


Subject = Annotated[str | Literal[Pool.SHARED, Pool.ANONYMOUS], InJson()]

SHARED_COLUMN, ANONYMOUS_COLUMN = "", " "
"""How a table spells the pools. No person's id is blank."""


def to_column(subject: Subject) -> str:
    return subject if isinstance(subject, str) else SHARED_COLUMN if subject is SHARED else ANONYMOUS_COLUMN


def from_column(value: str) -> Subject:
    return SHARED if value == SHARED_COLUMN else ANONYMOUS if value == ANONYMOUS_COLUMN else value


def narrowing(subject: str | Pool) -> str | None:
    """The column that a read is narrowed to, or None for all."""
    return None if subject is EVERYONE else to_column(subject)
