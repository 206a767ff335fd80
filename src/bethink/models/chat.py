"""Chat models, which only background work calls."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from bethink.errors import BadReplyError

T = TypeVar("T")

ChatModel = Callable[[str, str, Mapping[str, Any]], str]
"""Takes instructions, data, and the JSON schema of the reply that is wanted. Gives the reply's text.

It raises `ModelUnavailableError` when any request would fail, which uses up none of a job's attempts.
"""

_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_SPECIFIC = re.compile(r"(?<=[\w,] )[A-Z]\w+|\d+")
_LONGEST = 200_000  # characters
_STARTS = 200


def strictly(**properties: Any) -> dict[str, Any]:
    """The schema of an object with just these properties, as structured output requires."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def invents(summary: str, source: str) -> bool:
    """Whether a summary names someone, or gives a number, that its source does not."""
    return any(word.lower() not in source.lower() for word in _SPECIFIC.findall(summary))


def json_in(reply: str, key: str, kind: type[T]) -> T:
    """The value under `key` of the last such JSON object in a reply, past thinking, fences and prose.

    Raises:
        BadReplyError: There is none. A reply that was cut short has none.
    """
    text = _THINKING.sub("", reply[-_LONGEST:])
    for start in [match.start() for match in re.finditer(rf'\{{(?=[^{{}}]*"{key}")', text)][::-1][:_STARTS]:
        try:
            found = json.JSONDecoder(strict=False).raw_decode(text, start)[0].get(key)
        except (ValueError, RecursionError):
            continue
        if isinstance(found, kind):
            return found
    try:  # without structured output, some models leave out the object round a list
        bare = json.loads(text.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        bare = None
    if isinstance(bare, list) and isinstance(bare, kind):
        return bare
    raise BadReplyError(f'The model\'s reply holds no JSON object with "{key}".')
