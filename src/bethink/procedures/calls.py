"""A transcript's tool calls, each with its result."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bethink.errors import InvalidArgumentError
from bethink.procedures.graph import is_identifier
from bethink.turns.messages import Message, ToolCall

Signatures = Mapping[str, Collection[str]]
"""The names of each tool's arguments."""

_LOOKUPS = ("find_procedure", "search_memory")

_FAILURE = re.compile(
    r"""[\s\[]*(?: [\w.]*(?:error|exception)\s*(?:[:\]]|-\ |\d|\Z) | error\ (?:\w+ing|occurred|while|in)\b
                 | an\ error\ occurred | (?:\w+\ ){0,2}failed(?::|\ to\b|\ with\b|\.?\Z) | traceback\ \( )""",
    re.IGNORECASE | re.VERBOSE,
)
_VALUE_LIKE = re.compile(r"\d{3}")  # in a key of a map, such as an account's number
_ARGUMENTS_KEPT = 64


@dataclass(slots=True)
class Call:
    batch: int
    """The place of its message."""
    tool: str
    names: tuple[str, ...]
    """Those of its arguments that may be shown to others."""
    values: dict[str, Any]
    is_step: bool
    result: Message | None = None
    failed: bool = False

    @property
    def shape(self) -> tuple[str, tuple[str, ...]]:
        return self.tool, self.names


def paired(task: Sequence[Message], signatures: Signatures | None) -> list[Call]:
    """A result settles the oldest open call with its id, since some models use an id again."""
    calls: list[Call] = []
    unanswered: defaultdict[str, deque[Call]] = defaultdict(deque)
    for place, message in enumerate(task):
        if message.role == "assistant":
            for call in message.tool_calls:
                calls.append(_read(place, call, signatures))
                unanswered[call.id].append(calls[-1])
        elif message.role == "tool" and (waiting := unanswered[message.tool_call_id or ""]):
            answered = waiting.popleft()
            answered.result, answered.failed = message, message.is_error or _reads_as_error(message.content)
    return calls


def signatures_of(tools: Iterable[Mapping[str, Any]]) -> Signatures:
    """From tool definitions in either of OpenAI's formats."""
    try:
        functions = [tool.get("function", tool) for tool in tools]
        return {
            function["name"]: set((function.get("parameters") or {}).get("properties") or ())
            for function in functions
            if "name" in function
        }
    except (AttributeError, TypeError):
        raise InvalidArgumentError("tools: must be a list of tool definitions in OpenAI's format") from None


def leaves(value: Any) -> Iterator[str]:
    pending = deque([value])
    while pending:
        item = pending.popleft()
        if isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
        elif item is not None and not isinstance(item, bool):
            yield str(item)


def _read(place: int, call: ToolCall, signatures: Signatures | None) -> Call:
    """Without the tools' definitions, a name is believed unless it looks like a value."""
    values = _parsed(call.arguments)
    if signatures is None:
        is_defined, real = True, [name for name in values if not _VALUE_LIKE.search(name)]
    else:
        is_defined, real = call.name in signatures, [name for name in values if name in signatures.get(call.name, ())]
    names = tuple(sorted(filter(is_identifier, real))[:_ARGUMENTS_KEPT])
    return Call(place, call.name, names, values, is_defined and is_identifier(call.name) and call.name not in _LOOKUPS)


def _reads_as_error(result: str) -> bool:
    fields = _parsed(result) if result.lstrip()[:1] == "{" else {}
    status = str(fields.get("status")).lower() if len(fields) < 4 else ""  # a larger record's status is its own
    return bool(
        _FAILURE.match(result[:300])
        or any(fields.get(name) for name in ("error", "errors", "is_error", "isError"))
        or any(fields.get(name) is False for name in ("ok", "success"))
        or status in ("error", "failed", "failure")
    )


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        values = json.loads(arguments)
    except (ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}
