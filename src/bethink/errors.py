"""Everything that Bethink raises. No message quotes what a person said."""

from collections.abc import Callable
from typing import Any, ClassVar


class BethinkError(Exception):
    """The root of the tree. Branch on the class or on `code`; the wording may change."""

    code: ClassVar[str] = "error"


class InvalidArgumentError(BethinkError, ValueError):
    """An argument is missing or wrong. Nothing was stored."""

    code = "invalid_argument"


class LimitError(InvalidArgumentError):
    """An argument is larger than `bethink.limits` allows. Nothing was stored."""

    code = "limit_exceeded"


class NotFoundError(BethinkError, LookupError):
    """An id names nothing in this project and scope."""

    code = "not_found"


class IdempotencyError(BethinkError):
    """The key already belongs to a turn with another subject or other messages."""

    code = "idempotency_conflict"


class ErasedError(IdempotencyError):
    """The key belongs to a turn that was erased."""

    code = "erased"


class InvalidExportError(InvalidArgumentError):
    """An export is damaged, or is not one. Nothing was stored."""

    code = "invalid_export"


class ConflictError(BethinkError):
    """A record has changed since it was read, or is no longer in a state that allows this. Read it again."""

    code = "conflict"


class RedactionError(BethinkError):
    """The `redact` callable failed, so nothing was stored."""

    code = "redaction_failed"


class MissingExtraError(BethinkError, ImportError):
    """A feature needs packages that are not installed."""

    code = "missing_extra"

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtraError":
        return cls(f'{feature} needs the "{extra}" extra: pip install "bethink[{extra}]"')


class StoreError(BethinkError):
    """The database could not do what was asked."""

    code = "store_error"


class NotAStoreError(StoreError):
    """The file or database belongs to something else, or is damaged. It was left untouched."""

    code = "not_a_store"


class StoreTooNewError(StoreError):
    """A later release wrote this store. It was left untouched."""

    code = "store_too_new"


class StoreUnavailableError(StoreError):
    """The database is unreachable, busy, full or read-only. The call can be repeated once that has passed."""

    code = "store_unavailable"


class RateLimitedError(StoreUnavailableError):
    """The server has too much to do for this project, and did nothing. Try again in a second."""

    code = "rate_limited"


class AuthenticationError(BethinkError):
    """The token is missing, unknown, expired or revoked."""

    code = "unauthenticated"


class ForbiddenError(BethinkError):
    """The token does not allow this."""

    code = "forbidden"


class ClosedError(StoreError):
    """The memory was closed."""

    code = "closed"

    def __init__(self, message: str = "This memory is closed. Open a new one.") -> None:
        super().__init__(message)


class ModelUnavailableError(BethinkError):
    """A model cannot be loaded or reached, or refuses every request."""

    code = "model_unavailable"


class BadReplyError(BethinkError):
    """A chat model refused one request, or its reply was of no use. The job is tried again, and then parked."""

    code = "bad_reply"


class DeadlineError(BethinkError, TimeoutError):
    """A wait ran out. The work itself may still finish."""

    code = "timeout"


class SaveError(BethinkError):
    """The model answered, but the turn could not be saved. The reason is in `__cause__`.

    Attributes:
        answer: The text of the model's answer.
        response: The framework's own result of the run.
        retry: Repeats only the save, and stores the turn once however often it is called.
            Await it where the run was awaited.
    """

    code = "save_failed"

    def __init__(self, message: str, *, answer: str, response: Any, retry: Callable[[], Any]) -> None:
        super().__init__(message)
        self.answer = answer
        self.response = response
        self.retry = retry


def describe(error: BaseException) -> str:
    """A line about `error` that is safe to log: other libraries' messages may quote their input."""
    return str(error) if isinstance(error, BethinkError) else type(error).__name__
