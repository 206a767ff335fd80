"""What the server can be asked, and how it answers when it will not. HTTP and MCP both serve from these."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bethink import errors, limits, telemetry
from bethink.server.callers import Caller
from bethink.tokens import Access

_STATUSES: dict[type[BaseException], int] = {
    errors.InvalidArgumentError: 400,
    errors.AuthenticationError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.IdempotencyError: 409,
    errors.ConflictError: 409,
    errors.RedactionError: 422,
    errors.RateLimitedError: 429,
    errors.StoreUnavailableError: 503,
    errors.ClosedError: 503,
    errors.ModelUnavailableError: 503,
    errors.DeadlineError: 408,
}


class Refusal(Exception):
    """An answer other than success. Its message quotes no input."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(f"{status} {code}: {message}")
        self.status, self.code, self.message = status, code, message

    @classmethod
    def of(cls, error: Exception, codes: Mapping[type[Exception], str]) -> "Refusal":
        """`codes` are a route's own names for our errors."""
        if isinstance(error, Refusal):
            return error
        kinds = type(error).__mro__
        status = next((_STATUSES[kind] for kind in kinds if kind in _STATUSES), None)
        if status is None or not isinstance(error, errors.BethinkError):
            frames = traceback.extract_tb(error.__traceback__)[-3:]  # where, but not the message, which may quote
            telemetry.report("request", error, [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames])
            return cls(500, "internal", "The server failed. Its log says how.")
        code = next((codes[kind] for kind in kinds if kind in codes), error.code)
        if status == 503 and isinstance(error, errors.StoreError):  # whose message has the store's address
            telemetry.report("request", error)
            return cls(status, code, "The server's store is unavailable. Try again.")
        return cls(status, code, str(error))


@dataclass(frozen=True, slots=True)
class Route:
    name: str
    path: str
    access: Access
    request: type[BaseModel] | None
    result: Any
    """The type of its answer."""
    answer: Callable[[Caller, bytes], bytes]
    """From a request's JSON to the answer's."""
    summary: str
    method: str = "POST"
    status: int = 200
    large: bool = False
    slow: bool = False
    of_contract: bool = False
    codes: Mapping[type[Exception], str] = field(default_factory=dict)

    def serve(self, caller: Caller, body: bytes) -> bytes:
        """The one way in: no transport calls `answer` itself."""
        with caller.acting(self.access):
            return self.answer(caller, body)

    @property
    def limit(self) -> int:
        return limits.LARGE_BODY if self.large else limits.BODY

    @property
    def lane(self) -> str:
        """Requests of one lane wait for each other, so that an erasure or a stalled write holds up no read."""
        return "slow" if self.slow else "read" if self.access == "read_only" else "write"
