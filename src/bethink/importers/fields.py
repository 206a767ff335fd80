"""The fields of a JSON object, however their names are spelt."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from bethink import limits
from bethink.arguments import Metadata, Name, check
from bethink.errors import InvalidArgumentError
from bethink.importers.times import read_time

_COMPOUNDS = """
    actor_id agent_id app_id attributed_to chat_id conversation_id create_time created_at current_node
    expiration_date function_call is_visually_hidden_from_conversation occurred_at run_id session_id thread_id
    tool_calls updated_at user_id
"""
_SPELLINGS = {name.replace("_", ""): name for name in _COMPOUNDS.split()}


class Fields(dict[str, Any]):
    """`userId`, `User ID` and `user-id` are all found as `user_id`. Errors name the field, and never its value."""

    def __init__(self, value: object) -> None:
        if not isinstance(value, dict):
            raise InvalidArgumentError("must be a JSON object.")
        super().__init__({spelt(key): item for key, item in value.items()})

    def name(self, *keys: str) -> str | None:
        """The first of these that is given, as an id."""
        for key in keys:
            if (value := self.get(key)) is None or not str(value).strip():
                continue
            if isinstance(value, str) and len(value) <= limits.NAME and value.isprintable():  # quicker than `check`
                return value
            whole = isinstance(value, int | float) and value % 1 == 0
            return str(check(key, Name, str(int(value)) if whole else value))
        return None

    def time(self, *keys: str) -> datetime | None:
        """The first of these that is given. It is naive if the file has no zone for it."""
        for key in keys:
            if (value := self.get(key)) not in (None, "", 0):
                try:
                    return read_time(value)
                except ValueError as error:
                    raise InvalidArgumentError(f"{key}: {error}") from None
        return None

    def metadata(self, *keys: str, under: Mapping[str, Any]) -> Mapping[str, Any]:
        """`under`, with those of these fields that are given, and then the object's own `metadata`."""
        own = self.get("metadata") or {}
        if not isinstance(own, dict):
            raise InvalidArgumentError("metadata: must be a JSON object.")
        added = {key: self[key] for key in keys if self.get(key) not in (None, "", [])} | own
        return check("metadata", Metadata, {**under, **added}) if added else under


@lru_cache(256)
def spelt(key: str) -> str:
    plain = key.lower()
    if not plain.isalpha():
        plain = plain.replace("_", "").replace("-", "").replace(" ", "")
    return _SPELLINGS.get(plain, plain)
