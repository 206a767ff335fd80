"""Reducing a transcript to its request and its steps."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from bethink import limits
from bethink.arguments import clip
from bethink.indexing.words import SMALL_TALK, hashed, term_set
from bethink.procedures import values
from bethink.procedures.calls import Call, Signatures, paired
from bethink.procedures.graph import Failure, Step
from bethink.procedures.submission import origin_of
from bethink.procedures.tasks import awaits_reply, tasks, was_declined
from bethink.turns.messages import Message
from bethink.turns.redaction import Redact

Skip = Literal["no_question", "no_tool_calls", "pending_tool_calls", "awaiting_reply", "too_many_steps"]

_LONGEST_LOOP = 4  # steps
_REPLIES_BACK = 50
_NO_TOPIC = set(hashed(SMALL_TALK).tolist()) | term_set("need help question problem issue")
_FAILURES_KEPT = 16


@dataclass(frozen=True, slots=True)
class Reduced:
    skipped: Skip | None = None
    failures: Sequence[Failure] = ()
    """Known even of a run in which no call succeeded."""
    request: str = ""
    """Masked."""
    origin: str | None = None
    steps: tuple[Step, ...] = ()
    answer: str = field(default="", repr=False)
    succeeded: bool = False
    """Whether it ends in an answer, and its last call did not fail."""
    task: str = ""
    """A digest of all its messages."""
    length: int = 0
    """In messages."""
    captured_as: Sequence[str] = ()
    """The digests that it had at each earlier reply, when it may already have been captured."""


def reduce(
    messages: Sequence[Message], redact: Redact, signatures: Signatures | None = None, finished: bool = False
) -> Reduced:
    """Of the last task that called a tool. `finished` overrules an ending that seems to wait for an answer."""
    found = tasks(messages)
    task = next((task for task in reversed(found) if any(message.tool_calls for message in task)), None)
    if task is None:
        return Reduced("no_tool_calls" if found else "no_question")
    calls = paired(task, signatures)
    last_reply = max((place for place, message in enumerate(task) if message.role == "assistant"), default=0)
    if any(call.result is None and call.batch == last_reply for call in calls):
        return Reduced("pending_tool_calls")
    settled = [call for call in calls if call.is_step and call.result]
    # Redacted first: masking would break up the patterns that a redactor looks for.
    asked = redact(request_of(task))
    request, origin = values.masked(clip(asked, limits.QUESTION_READ), calls), origin_of(asked)
    if not (finished or task[last_reply].tool_calls) and awaits_reply(task[last_reply]):
        return Reduced("awaiting_reply", _failures(settled), request, origin)
    groups, loops = _folded([list(group) for _, group in groupby(_successes(settled), lambda call: call.shape)])
    if not 0 < len(groups) <= limits.PROCEDURE_STEPS:
        return Reduced("too_many_steps" if groups else "no_tool_calls", _failures(settled), request, origin)
    steps = tuple(
        Step(*group[0].shape, sources, at > 0 and group[0].batch == groups[at - 1][0].batch, loops.get(at))
        for at, (group, sources) in enumerate(zip(groups, values.origins(groups, task), strict=True))
    )
    answer = "" if task[last_reply].tool_calls else task[last_reply].content.strip()
    digests = _digests(task)
    replied = [digests[place - 1] for place in range(calls[0].batch, len(task)) if task[place].role == "user"]
    return Reduced(
        failures=_failures(settled),
        request=request,
        origin=origin,
        steps=steps,
        answer=answer,
        succeeded=bool(answer) and not settled[-1].failed and not was_declined(task),
        task=digests[-1],
        length=len(task),
        captured_as=replied[-_REPLIES_BACK:] + [digests[-1]] * (task is not found[-1]),
    )


def request_of(task: Sequence[Message]) -> str:
    """The first words that say more than "Hello, I have a question"."""
    said = [message.content for message in task if message.role == "user" and message.content.strip()]
    return next((text for text in said if term_set(text[:500]) - _NO_TOPIC), said[0])


def _digests(task: Sequence[Message]) -> list[str]:
    """One for each beginning of the task."""
    running, found = hashlib.sha256(), []
    for message in task:
        running.update(repr((message.role, message.content[:200], [call.id for call in message.tool_calls])).encode())
        found.append(running.hexdigest()[:32])
    return found


def _successes(calls: Sequence[Call]) -> list[Call]:
    """In a fixed order. Calls made together are sorted, and a prompt retry of one of them takes its place.

    A retry after a later call has succeeded stays where it is, since that call may be what it lacked.
    """
    failed_in: dict[object, int] = {}
    placed, latest = [], -1
    for call in calls:
        if call.failed:
            failed_in.setdefault(call.shape, call.batch)
            continue
        first_tried = failed_in.pop(call.shape, call.batch)
        latest = first_tried if first_tried >= latest else call.batch
        placed.append(((latest, call.shape), call))
    return [call for _, call in sorted(placed, key=lambda pair: pair[0])]


def _failures(calls: Sequence[Call]) -> list[Failure]:
    done: set[str] = set()
    found: dict[Failure, None] = {}
    for call in calls:
        if not call.failed:
            done.add(call.tool)
        elif len(found) < _FAILURES_KEPT:
            found[call.tool, tuple(sorted(done)[: limits.PROCEDURE_STEPS])] = None
    return list(found)


def _folded(groups: Sequence[list[Call]]) -> tuple[list[list[Call]], dict[int, int]]:
    """Steps that go round again are kept once. Also gives each loop's first step, by the place of its last."""
    kept: list[list[Call]] = []
    loops = {}
    for group in groups:
        kept.append(group)
        if len(group) > 1:
            loops[len(kept) - 1] = len(kept)
        for size in range(2, min(_LONGEST_LOOP, len(kept) // 2) + 1):
            before, again = kept[-2 * size : -size], kept[-size:]
            if all(one[0].shape == other[0].shape for one, other in zip(before, again, strict=True)):
                for one, other in zip(before, again, strict=True):
                    one += other
                    loops.pop(len(kept) - 1, None)
                    kept.pop()
                loops[len(kept) - 1] = len(kept) - size + 1
                break
    return kept, loops
