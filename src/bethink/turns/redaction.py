"""The application's say over what is stored."""

from collections.abc import Callable
from typing import Any

from bethink.arguments import well_formed
from bethink.errors import RedactionError, describe

Redact = Callable[[str], str]


def guarded(redact: Redact | None) -> Redact:
    """`redact`, raising `RedactionError` if it fails, so that the text is not stored as it was."""
    if redact is None:
        return str

    def apply(text: str) -> str:
        try:
            result = redact(text)
        except Exception as error:
            raise RedactionError(f"redact raised {describe(error)}, so nothing was stored.") from error
        if not isinstance(result, str):
            raise RedactionError(f"redact must return a string, not {type(result).__name__}. Nothing was stored.")
        return well_formed(result)

    return apply


def redact_values(value: Any, redact: Redact) -> Any:
    """JSON data with each string value redacted."""
    if isinstance(value, dict):
        return {key: redact_values(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_values(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
