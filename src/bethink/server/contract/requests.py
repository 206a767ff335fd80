"""The contract's rules for every request, and the way that its routes are declared."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError, to_json

from bethink import errors, limits
from bethink.arguments import Moment, Text, at_most, faults, refusal
from bethink.server.callers import Caller
from bethink.server.contract.shapes import Paged
from bethink.server.routes import Refusal, Route
from bethink.tokens import Access

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])

ROUTES: list[Route] = []
BUDGET = 16_000  # characters

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII)
_UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
NAMES: dict[type[Exception], str] = {
    errors.IdempotencyError: "idempotency_conflict",
    errors.RateLimitedError: "rate_limited",
    errors.StoreError: "no_database_capacity",
}


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_absent(cls, given: Any) -> Any:
        """Null is the same as left out, and so is "" for an optional text."""
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        if len(given) > len(fields):
            raise PydanticCustomError("extra_forbidden", "has a field that is not known")
        texts = {
            name for name, field in fields.items() if field.default is None and field.annotation != StrictInt | None
        }
        return {
            name: value
            for name, value in given.items()
            if name not in fields or not (value is None or (value == "" and name in texts))
        }


def words(most: int) -> AfterValidator:
    """Not blank, and at most this many bytes."""

    def check(text: str) -> str:
        at_most(most, len(text.encode()), "bytes")
        if not text.strip():
            raise ValueError("must not be blank")
        return text

    return AfterValidator(check)


def _time(value: object) -> datetime:
    try:
        if isinstance(value, str) and _RFC_3339.fullmatch(value):
            return datetime.fromisoformat(value)
    except ValueError:
        pass
    raise PydanticCustomError("datetime_type", "must be an RFC 3339 time")


def _string(value: object) -> object:
    """For a choice among strings, where another type is a fault of the body and not a wrong choice."""
    if not isinstance(value, str):
        raise PydanticCustomError("string_type", "must be a string")
    return value


Choice = Annotated[T, BeforeValidator(_string)]
Time = Annotated[Moment, BeforeValidator(_time)]
Uuid = Annotated[str, Field(pattern=_UUID), AfterValidator(lambda text: text.lower())]
SubjectId = Annotated[Text, words(limits.SUBJECT)]
PoolName = Annotated[
    Choice[Literal["shared", "everyone"]], Field(description="In place of a subject. It needs a token's right.")
]
Limit = Annotated[StrictInt, Field(ge=1, le=100)]
Budget = Annotated[StrictInt, Field(ge=1, le=BUDGET)]


class After(Request):
    id: Uuid


def is_uuid(text: str) -> bool:
    return re.fullmatch(_UUID, text) is not None


def paged(items: Iterable[T], limit: int, cursor: Callable[[T], dict[str, Any]]) -> tuple[list[T], Paged]:
    """The first items, and the field that says where the rest begin if there are more."""
    first = list(islice(items, limit + 1))
    return first[:limit], {"next": cursor(first[limit - 1])} if len(first) > limit else {}


def route(
    path: str, name: str, access: Access, invalid: str | Mapping[str, str], conflict: str = "conflict", **traits: Any
) -> Callable[[Handler], Handler]:
    """Declares a handler of a caller and, unless it takes none, a request.

    `invalid` is the code for a field that breaks a rule: one for all, or by field, with "" for the rest.
    """
    by_field = {"": invalid} if isinstance(invalid, str) else invalid

    def declare(handler: Handler) -> Handler:
        types = get_type_hints(handler)
        model = types.get("request")

        def answer(caller: Caller, body: bytes) -> bytes:
            if model is None:
                _parsed(Request, body if body.strip() else b"{}", by_field)
            return to_json(handler(caller, *([_parsed(model, body, by_field)] if model else [])))

        codes = NAMES | {errors.InvalidArgumentError: by_field[""], errors.ConflictError: conflict}
        summary = (inspect.getdoc(handler) or "").partition("\n")[0]
        ROUTES.append(
            Route(
                name,
                f"/v1/{path}",
                access,
                model,
                types["return"],
                answer,
                summary,
                codes=codes,
                of_contract=True,
                **traits,
            )
        )
        return handler

    return declare


def _parsed(model: type[Request], body: bytes, codes: Mapping[str, str]) -> Request:
    try:
        given = json.loads(body.decode(), object_pairs_hook=_once_each, parse_constant=int)
        json.dumps(given, ensure_ascii=False).encode()  # which refuses a lone surrogate
    except (ValueError, RecursionError):
        raise Refusal(400, "invalid_body", "The body is not one JSON object of UTF-8, with each key once.") from None
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = faults(error)
        message = str(refusal(error, ["body"]))
    if not found or any(fault["type"] == "extra_forbidden" for fault in found):
        raise Refusal(400, "invalid_body", "The body has a field that is not known." if found else message)
    if mistyped := next((fault for fault in found if fault["type"].endswith("_type")), None):
        raise Refusal(400, "invalid_body", f"{'.'.join(map(str, mistyped['loc'])) or 'body'}: {mistyped['msg']}")
    raise Refusal(400, codes.get(str(next(iter(found[0]["loc"]), "")), codes[""]), message)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields
