"""A transcript's tool calls, each with its result."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bethink.errors import InvalidArgumentError
from bethink.procedures.graph import is_identifier
from bethink.turns.messages import Message

Signatures = Mapping[str, Collection[str]]
"""The names of each tool's arguments."""

OUR_TOOLS = ("find_procedure", "remember", "forget")

_FAILURE = re.compile(
    r"""\s*(?: \w*(?:error|exception)\s*(?::|-\ |\Z) | error\ (?:executing|calling|occurred|while|invoking)
             | an\ error\ occurred | failed\ to\ | traceback\ \(
             | \{[^{}]*? (?: ["']errors?["']\s*:\s*+(?!null|none|false|""|''|0|\[\]|\{\})
                           | ["'](?:ok|success)["']\s*:\s*false | ["']is_?error["']\s*:\s*true
                           | ["']status["']\s*:\s*["']error["'] ) )""",
    re.IGNORECASE | re.VERBOSE,
)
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

    @property
    def shape(self) -> tuple[str, tuple[str, ...]]:
        return self.tool, self.names

    @property
    def failed(self) -> bool:
        return self.result is not None and (self.result.is_error or bool(_FAILURE.match(self.result.content[:300])))


def paired(task: Sequence[Message], signatures: Signatures | None) -> list[Call]:
    """A result settles the oldest open call with its id, since some models use an id again."""
    calls: list[Call] = []
    unanswered: defaultdict[str, deque[Call]] = defaultdict(deque)
    for place, message in enumerate(task):
        if message.role == "assistant":
            for call in message.tool_calls:
                values = _parsed(call.arguments)
                real = values if signatures is None else signatures.get(call.name, ())
                names = tuple(sorted(name for name in values if name in real and is_identifier(name))[:_ARGUMENTS_KEPT])
                is_step = (
                    is_identifier(call.name) and call.name not in OUR_TOOLS and call.name in (signatures or [call.name])
                )
                calls.append(Call(place, call.name, names, values, is_step))
                unanswered[call.id].append(calls[-1])
        elif message.role == "tool" and (waiting := unanswered[message.tool_call_id or ""]):
            waiting.popleft().result = message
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


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        values = json.loads(arguments)
    except (ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}
