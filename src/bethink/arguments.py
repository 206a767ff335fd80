"""The types of public arguments, and the decorator that enforces them."""

import functools
import inspect
import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, ParamSpec, TypeVar
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    validate_call,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from bethink import limits
from bethink.errors import InvalidArgumentError, LimitError
from bethink.subjects import EVERYONE, Pool, Subject, from_json, to_json

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONFIG = ConfigDict(arbitrary_types_allowed=True, hide_input_in_errors=True)


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Validates and converts arguments by their annotations, raising `InvalidArgumentError`."""
    names = list(inspect.signature(function).parameters)
    # Made here and not at the first call: pydantic keeps its caller's frame, and with that the call's arguments.
    validating = validate_call(config=_CONFIG | {"defer_build": True})(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return validating(*args, **kwargs)
        except ValidationError as error:
            refused = refusal(error, names)
        raise refused  # outside the handler: the validation error holds the caller's text

    return call


def check(name: str, kind: Any, value: object) -> Any:
    """Validates and converts one value, as `checked` would an argument of this name and annotation."""
    try:
        return _adapter(kind).validate_python((value,))[0]
    except ValidationError as error:
        refused = refusal(error, [name])
    raise refused


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[kind], config=_CONFIG)


def faults(error: ValidationError) -> list[ErrorDetails]:
    """None of them if there are very many, since listing those takes far longer than finding them did."""
    return error.errors(include_input=False, include_url=False) if error.error_count() <= 1_000 else []


def bounded(most: int) -> BeforeValidator:
    """Refuses a list that is too long before any of its items is looked at."""

    def check(value: object) -> object:
        at_most(most, len(value) if isinstance(value, list | tuple) else 0, "items")
        return value

    return BeforeValidator(check)


def _texts(texts: Sequence[str]) -> Sequence[str]:
    at_most(limits.BATCH_CHARACTERS, sum(map(len, texts)), "characters")
    return texts


def refusal(error: ValidationError, names: list[str]) -> InvalidArgumentError:
    if (first := next(iter(faults(error)), None)) is None:
        return InvalidArgumentError(
            f"{names[0] if len(names) == 1 else 'arguments'}: has {error.error_count():,} faults"
        )
    head, *rest = first["loc"] or (0,)
    name = head if isinstance(head, str) else names[head] if head < len(names) else "arguments"
    path = name + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in rest)
    kind = LimitError if first["type"].endswith("too_long") else InvalidArgumentError
    return kind(f"{path}: {first['msg'].removeprefix('Value error, ')}")


def at_most(limit: int, size: int, unit: str) -> None:
    """For validators: refuses a size above its limit."""
    if size > limit:
        sizes = {"size": f"{size:,}", "limit": f"{limit:,}", "unit": unit}
        raise PydanticCustomError("too_long", "{size} {unit} is above the limit of {limit}", sizes)


def well_formed(text: str) -> str:
    """`text` with each lone surrogate, which no database or model accepts, replaced by U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _location(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("must be a file's path, such as memory.db, or a postgresql:// URL")
    return os.fsdecode(value)


def _name(value: object, limit: int = limits.NAME) -> str:
    if isinstance(value, UUID):
        return str(value)
    if not isinstance(value, str):
        raise ValueError(f"must be a string, not {type(value).__name__}")
    at_most(limit, len(value), "characters")
    if not value.strip():
        raise ValueError("must not be blank")
    return _text(value)


def _text(value: str) -> str:
    if "\0" in value or _SURROGATE.search(value):
        raise ValueError("must not hold NUL or a lone surrogate")
    return value


def _session_id(value: object) -> str:
    if not isinstance(value, str | UUID):
        raise ValueError(f"must be a string, not {type(value).__name__}")
    at_most(limits.SESSION_ID, len(str(value)), "characters")
    return _SURROGATE.sub(lambda found: f"\ufffd{ord(found[0]):x}", str(value))


def _bytes(value: object, info: ValidationInfo) -> bytes:
    if info.mode == "json" and isinstance(value, str):
        value = b64decode(value, validate=True)
    if not isinstance(value, bytes | bytearray | memoryview):
        raise ValueError(f"must be bytes, not {type(value).__name__}")
    at_most(limits.SESSION_BYTES, memoryview(value).nbytes, "bytes")
    return bytes(value)


def _person(value: object) -> str:
    name = _name(value, limits.SUBJECT)
    at_most(limits.SUBJECT, len(name.encode()), "bytes")
    return name


def _audience(value: object, info: ValidationInfo) -> str | Pool:
    if value is None:
        raise ValueError("say whose memory this is: a person's id, or SHARED")
    value = from_json(value) if info.mode == "json" else value
    return value if isinstance(value, Pool) else _person(value)


def _owner(value: object, info: ValidationInfo) -> Subject:
    subject = _audience(value, info)
    if subject is EVERYONE:
        raise ValueError("EVERYONE is for reads only; write to a person's id, or to SHARED")
    return subject


def _question(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be a string that is not blank")
    at_most(limits.QUESTION_CHARACTERS, len(value), "characters")
    return well_formed(clip(value, limits.QUESTION_READ))


def clip(text: str, size: int) -> str:
    """`text`, or else as much of its two ends as fits in `size`. People put their point first or last."""
    if len(text) <= size:
        return text
    head = (size - 3) // 2
    return f"{text[:head]}\n…\n{text[head + 3 - size :]}"


def _in_utc(moment: datetime) -> datetime:
    if not 1000 <= moment.year <= 9000:
        raise ValueError("must lie between the years 1000 and 9000")
    return moment.astimezone(UTC)


def _metadata(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("must be a dict")
    level: list[Any] = [dict(value)]
    for depth in range(1, limits.METADATA_DEPTH + 2):
        if not (level := [item for item in level if isinstance(item, dict | list | tuple)]):
            break
        at_most(limits.METADATA_DEPTH, depth, "levels of nesting")
        at_most(limits.METADATA_CHARACTERS, sum(map(len, level)), "values")
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    try:
        text = json.dumps(dict(value), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError):
        raise ValueError("must hold only strings, finite numbers, booleans, None, lists and dicts") from None
    at_most(limits.METADATA_CHARACTERS, len(text), "characters")
    return dict(json.loads(well_formed(text)))


def plain(validator: Callable[..., Any], in_json: Any = str) -> PlainValidator:
    return PlainValidator(validator, json_schema_input_type=in_json)


_ANY_SUBJECT = str | dict[Literal["pool"], Literal["shared", "anonymous", "everyone"]]
_AS_GIVEN = PlainSerializer(lambda value: value, Any)

Location = Annotated[str | os.PathLike[str], plain(_location)]
Name = Annotated[str, plain(lambda value: _name(value))]
PersonId = Annotated[str, plain(_person)]
Key = Annotated[str | UUID, plain(lambda value: _name(value, limits.KEY))]
FactPart = Annotated[str, plain(lambda value: " ".join(_name(value, limits.FACT_PART).split()))]
Statement = Annotated[str, plain(lambda value: _name(value, limits.STATEMENT).strip())]
Text = Annotated[str, AfterValidator(_text)]
Texts = Annotated[Sequence[str], bounded(limits.TRANSCRIPT_MESSAGES), AfterValidator(_texts)]
SessionId = Annotated[str, plain(_session_id)]
Bytes = Annotated[bytes, plain(_bytes), PlainSerializer(lambda value: b64encode(value).decode(), str, "json")]
"""In JSON, base64."""
Owner = Annotated[Subject, plain(_owner, _ANY_SUBJECT), PlainSerializer(to_json, Any)]
Audience = Annotated[str | Pool, plain(_audience, _ANY_SUBJECT), PlainSerializer(to_json, Any)]
Question = Annotated[str, plain(_question)]
Dicts = Annotated[T, plain(lambda value: value, list[dict[str, Any]]), _AS_GIVEN]
"""A list that its call reads itself, to say more of what is wrong with it."""
Document = Annotated[Mapping[str, Any], plain(lambda value: value, dict[str, Any]), _AS_GIVEN]
Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Metadata = Annotated[Mapping[str, Any], plain(_metadata, dict[str, Any]), _AS_GIVEN]
Flag = Annotated[bool, Field(strict=True)]
Seconds = Annotated[float, Field(strict=True, ge=0)]
Duration = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Age = Annotated[timedelta, Field(strict=True, gt=timedelta(0), le=timedelta(days=36_500))]
Offset = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
Similarity = Annotated[float, Field(strict=True, ge=0, le=1)]
Budget = Annotated[int, Field(strict=True, ge=1, le=limits.RECALL_CHARACTERS)]
Trials = Annotated[int, Field(strict=True, ge=0, le=1_000)]
Hops = Annotated[int, Field(strict=True, ge=1, le=2)]
PageSize = Annotated[int, Field(strict=True, ge=1, le=limits.PAGE)]
