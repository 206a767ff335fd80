"""Reducing a transcript to its request and its steps."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import regex

from bethink import limits
from bethink.arguments import clip
from bethink.indexing.words import UNSPACED, term_set
from bethink.procedures.graph import Step, is_identifier
from bethink.turns.messages import Message, ToolCall
from bethink.turns.redaction import Redact

Skip = Literal["no_question", "no_tool_calls", "pending_tool_calls", "too_many_steps"]

_OUR_TOOLS = ("find_procedure", "remember", "forget")
_FAILURE = re.compile(
    r"""\s*(?: \w*(?:error|exception)\s*: | traceback\ \(
             | \{\s*["']error["']\s*:\s*+(?!null|none|false|""|''|0|\[\]|\{\}) )""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN = regex.compile(rf"[\w--[{UNSPACED}]]+|\w", regex.V1)
_SPECIFIC = re.compile(r"\d|^[A-Z]")
_RESULT_READ = 20_000  # characters of each result that are searched for values
_RESULTS_BACK = 20  # steps
_ARGUMENTS_KEPT = 64


@dataclass(frozen=True, slots=True)
class Reduced:
    request: str
    """With the run's argument values taken out, so that it says what was asked and not of what."""
    steps: tuple[Step, ...]
    answered: bool
    """Whether it ends in an answer, and its last call did not fail."""


@dataclass(slots=True)
class _Call:
    batch: int
    tool: str
    names: tuple[str, ...]
    values: dict[str, Any]
    result: Message | None = None

    @property
    def failed(self) -> bool:
        return self.result is not None and (self.result.is_error or bool(_FAILURE.match(self.result.content[:200])))


def reduce(messages: Sequence[Message], redact: Redact) -> Reduced | Skip:
    """The run is whatever follows the last user message that has text."""
    asked = [place for place, message in enumerate(messages) if message.role == "user" and message.content.strip()]
    if not asked:
        return "no_question"
    request, run = messages[asked[-1]].content, messages[asked[-1] + 1 :]
    calls = _paired(run)
    last_reply = max((place for place, message in enumerate(run) if message.role == "assistant"), default=-1)
    if any(call.result is None and call.batch == last_reply for call in calls):
        return "pending_tool_calls"
    usable = [call for call in calls if call.tool not in _OUR_TOOLS and is_identifier(call.tool)]
    groups = [list(group) for _, group in groupby(_successes(usable), lambda call: (call.tool, call.names))]
    if not groups:
        return "no_tool_calls"
    if len(groups) > limits.PROCEDURE_STEPS:
        return "too_many_steps"
    answered = not run[last_reply].tool_calls and bool(run[last_reply].content.strip()) and not usable[-1].failed
    # Redacted first: masking would break up the patterns that a redactor looks for.
    masked = _masked(clip(redact(request), limits.QUESTION_READ), calls)
    return Reduced(masked, tuple(_steps(groups, clip(request, _RESULT_READ))), answered)


def _paired(run: Sequence[Message]) -> list[_Call]:
    """A result settles the oldest open call with its id, since some models use an id again."""
    calls: list[_Call] = []
    unanswered: defaultdict[str, deque[_Call]] = defaultdict(deque)
    for place, message in enumerate(run):
        if message.role == "assistant":
            for call in message.tool_calls:
                values = _arguments(call)
                names = tuple(sorted(filter(is_identifier, values))[:_ARGUMENTS_KEPT])
                calls.append(_Call(place, call.name, names, values))
                unanswered[call.id].append(calls[-1])
        elif message.role == "tool" and (waiting := unanswered[message.tool_call_id or ""]):
            waiting.popleft().result = message
    return calls


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        values = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return values if isinstance(values, dict) else {}


def _successes(calls: Sequence[_Call]) -> list[_Call]:
    """In a fixed order. A retry takes the place of its first failure, and calls made together are sorted."""
    failed_in: dict[tuple[str, tuple[str, ...]], int] = {}
    placed = []
    for call in calls:
        step = call.tool, call.names
        if call.result is None:
            continue
        if call.failed:
            failed_in.setdefault(step, call.batch)
        else:
            placed.append(((failed_in.pop(step, call.batch), step), call))
    return [call for _, call in sorted(placed, key=lambda pair: pair[0])]


def _steps(groups: Sequence[Sequence[_Call]], request: str) -> Iterator[Step]:
    given = _spaced(request)
    results: deque[tuple[int, int, str]] = deque(maxlen=_RESULTS_BACK)
    for number, group in enumerate(groups, 1):
        call, sources = group[0], {}
        for name in call.names:
            value = _spaced(next(_leaves(call.values[name]), ""))
            if len(value.strip()) > 2 and value not in given:  # a shorter one turns up anywhere by chance
                earlier = (step for step, batch, text in results if batch < call.batch and value in text)
                if source := next(earlier, None):
                    sources[name] = source
        yield Step(call.tool, call.names, tuple(sources.items()))
        returned = " ".join(repeat.result.content[:_RESULT_READ] for repeat in group[:8] if repeat.result)
        results.append((number, call.batch, _spaced(returned)))


def _masked(request: str, calls: Sequence[_Call]) -> str:
    """Words go one by one, so a value is masked however the model respelled or extended it.

    A tool that takes free text, such as a search, is passed the request's very topic. Where masking would take
    most of the request, it takes only numbers and names.
    """
    used = {token for call in calls for leaf in _leaves(call.values) for token in _TOKEN.findall(leaf.casefold())}

    def without(wanted: Callable[[str], object]) -> str:
        masked = _TOKEN.sub(lambda token: "" if token[0].casefold() in used and wanted(token[0]) else token[0], request)
        return " ".join(masked.replace("\0", " ").split())  # PostgreSQL's text holds no NUL

    fully, lightly = without(bool), without(_SPECIFIC.search)
    return fully if 2 * len(term_set(fully)) > len(term_set(lightly)) else lightly


def _leaves(value: Any) -> Iterator[str]:
    pending = deque([value])
    while pending:
        item = pending.popleft()
        if isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
        elif item is not None and not isinstance(item, bool):
            yield str(item)


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text.casefold()))} "
