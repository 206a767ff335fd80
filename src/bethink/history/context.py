"""A long conversation within a budget: summaries of its older turns, and the newest word for word."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import groupby

import numpy as np

from bethink.arguments import clip
from bethink.facts.index import FactIndex, current_facts
from bethink.history import summaries
from bethink.history.excerpts import Excerpts
from bethink.history.threads import Stretch, Thread
from bethink.recall import frame
from bethink.recall.index import Field
from bethink.recall.loading import passage_index
from bethink.runtime import Runtime
from bethink.subjects import Subject
from bethink.turns import log
from bethink.turns.log import Turn
from bethink.turns.messages import Message, Role

Label = Callable[[Turn, Message], str]
"""Gives what stands before a message on its line."""

_VERBATIM = 0.55  # the share of the budget for the newest turns, when not all of them fit
_LEAST = 160  # characters for one summary's line
_WHOLE_SENTENCES = re.compile(r".*[.!?。！？](?= |$)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Summary:
    """What a stretch of turns was about."""

    text: str
    by_model: bool
    """Else it is excerpts."""
    turns: int
    first_at: datetime
    last_at: datetime
    level: int = field(repr=False)
    first_offset: int = field(repr=False)
    last_offset: int = field(repr=False)


@dataclass(frozen=True, slots=True)
class Context:
    """Each turn is in a summary or in `turns`, unless the budget holds neither. False when there is nothing."""

    text: str = ""
    """What the model reads."""
    summaries: tuple[Summary, ...] = ()
    turns: tuple[Turn, ...] = ()
    """The newest. Like the summaries, oldest first."""
    truncated: bool = False
    """Whether the budget was too small to stand for every turn, or for all of the newest one."""
    lacking: tuple[int, ...] = ()
    """The places in `replacing` of the texts that the conversation does not have."""

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


def assemble(
    runtime: Runtime,
    project: str,
    subject: Subject,
    conversation: str | None,
    budget: int,
    recent: Sequence[str],
    replacing: Sequence[str],
) -> Context:
    with runtime.database.read() as connection:
        states = log.states(connection, project, subject, include_shared=False)
        if not states:
            return Context(lacking=tuple(range(len(replacing))))
        thread = Thread.of(passage_index(connection, runtime.cache, None, project, states[0]), conversation)
        facts = current_facts(connection, runtime.cache, runtime.vocabulary, project, states[0])
        room, stop = budget - frame.OVERHEAD, _unseen(thread, recent)
        start = _first_verbatim(thread, stop, room)
        offsets = [thread.source(turn).turn for turn in range(start, stop)]
        held = log.by_offset(connection, project, states[0].subject, offsets)
        turns = [_as_shown(held[offset], thread, start + at) for at, offset in enumerate(offsets) if offset in held]
        written = summaries.stored(connection, project, states[0].subject)
    with facts.lock:
        withdrawn = {
            (entry.source.turn, entry.role): note
            for entry in (thread.entries(start, stop) if stop else ())
            if (note := facts.outdated(entry.source.turn, entry.number)) not in (None, "outdated")
        }
    label = partial(_label, withdrawn)
    start, turns, cut = _fitted(start, turns, room, label)
    lines = [line for turn in turns for line in _lines(turn, label)]
    room -= sum(len(line) + 1 for line in lines)
    stretches = _merged(thread.stretches(start, list(written)), room // _LEAST)
    told = _summaries(thread, facts, stretches, written, room)
    lines[:0] = map(_line, told)
    lacking = np.flatnonzero(~np.isin(list(map(hash, replacing)), thread.fields[Field.MESSAGE])).tolist()
    truncated = cut or len(told) < len(stretches)
    shown = tuple(turn for turn in turns if turn.messages)
    return Context(frame.frame(lines) if lines else "", tuple(told), shown, truncated, tuple(lacking))


def _unseen(thread: Thread, recent: Sequence[str]) -> int:
    """How many turns come before those that the model already sees. A text that it sees once hides one telling."""
    stop, seen = len(thread), Counter(map(hash, recent))
    while stop:
        messages = set(thread.fields[Field.MESSAGE, thread.span(stop - 1, stop)].tolist())
        if not all(seen[message] for message in messages):
            break
        seen.subtract(messages)
        stop -= 1
    return stop


def _first_verbatim(thread: Thread, stop: int, room: int) -> int:
    """A guess that errs towards too many turns."""
    start = stop
    while start and room > 0:
        start -= 1
        span = thread.span(start, start + 1)
        sizes = (thread.fields[Field.STOP, span] - thread.fields[Field.START, span])[thread.shown[span]]
        room -= int(sizes.sum()) + 16
    return start


def _as_shown(turn: Turn, thread: Thread, number: int) -> Turn:
    """Without system messages, or anything that the person asked to have forgotten."""
    span, messages = thread.span(number, number + 1), []
    for ordinal, positions in groupby(range(span.start, span.stop), lambda at: thread.entry(at).ordinal):
        pieces, message = [(thread.shown[at], thread.entry(at).text) for at in positions], turn.messages[ordinal]
        if all(shown for shown, _ in pieces):
            messages.append(message)
        elif left := " … ".join(text for shown, text in pieces if shown):
            messages.append(replace(message, content=left))
    return replace(turn, messages=tuple(messages))


def _fitted(start: int, turns: list[Turn], room: int, label: Label) -> tuple[int, list[Turn], bool]:
    """The newest turns that fit, the number of the first, and whether one was cut."""
    sizes = [sum(len(line) + 1 for line in _lines(turn, label)) for turn in turns]
    if not start and sum(sizes) <= room:
        return start, turns, False
    fitting = int(np.searchsorted(np.cumsum(sizes[::-1]), _VERBATIM * room, "right"))
    if fitting or not turns:
        return start + len(turns) - fitting, turns[len(turns) - fitting :], False
    start += len(turns) - 1
    room -= _LEAST * (start > 0 and room > 3 * _LEAST)
    if sizes[-1] <= room:
        return start, turns[-1:], False
    newest = _shortened(turns[-1], int(room * _VERBATIM) if start else room, label)
    return (start, [newest], True) if newest.messages else (start + 1, [], True)


def _shortened(turn: Turn, room: int, label: Label) -> Turn:
    """The middles of its longest messages go, or all of it."""
    messages = dict(enumerate(turn.messages))
    for done, at in enumerate(sorted(messages, key=lambda at: len(messages[at].content))):
        overhead = len(label(turn, messages[at])) + 1
        if (size := room // (len(messages) - done) - overhead) < 12:
            return replace(turn, messages=())
        messages[at] = replace(messages[at], content=clip(messages[at].content, size))
        room -= overhead + len(messages[at].content)
    return replace(turn, messages=tuple(messages.values()))


def _merged(stretches: list[Stretch], most: int) -> list[Stretch]:
    """Joins the shortest neighbours until there is room for each."""
    while len(stretches) > max(1, most):
        at = min(range(len(stretches) - 1), key=lambda at: stretches[at + 1].stop - stretches[at].start)
        stretches[at : at + 2] = [Stretch(0, stretches[at].start, stretches[at + 1].stop)]
    return stretches


def _summaries(
    thread: Thread, facts: FactIndex, stretches: Sequence[Stretch], written: Mapping[str, str], room: int
) -> list[Summary]:
    """Each gets an equal share of what the newer ones left."""
    told: list[Summary] = []
    with facts.lock:
        excerpts = Excerpts(thread, facts) if stretches else None
        for left, stretch in reversed(list(enumerate(stretches, 1))):
            times = (thread.source(turn).occurred_at for turn in (stretch.start, stretch.stop - 1))
            blank = Summary(
                "",
                False,
                stretch.stop - stretch.start,
                next(times),
                next(times),
                stretch.level,
                *thread.offsets(stretch),
            )
            size = room // left - len(_line(blank)) - 1
            if size < 0 or excerpts is None:
                continue
            whole = frame.disarm(written.get(thread.id_of(stretch), ""))
            text = whole if len(whole) <= size else _sentences_within(whole, size)
            told.append(replace(blank, text=text or excerpts.of(stretch, size), by_model=bool(text)))
            room -= len(_line(told[-1])) + 1
    return told[::-1]


def _sentences_within(text: str, size: int) -> str:
    found = _WHOLE_SENTENCES.match(text[: size + 1])
    return found[0] if found and len(found[0]) <= size else ""


def _line(summary: Summary) -> str:
    extent = f"{summary.turns} turns" if summary.turns > 1 else "1 turn"
    until = f" to {summary.last_at.date()}" * (summary.last_at.date() != summary.first_at.date())
    return frame.entry(summary.first_at, "summary", summary.text, extent + until)


def _lines(turn: Turn, label: Label) -> list[str]:
    return [label(turn, message) + frame.disarm(message.content) for message in turn.messages]


def _label(withdrawn: Mapping[tuple[int, Role], str | None], turn: Turn, message: Message) -> str:
    note = withdrawn.get((turn.offset, message.role))
    return frame.entry(turn.occurred_at, frame.speaker(message.role, message.name), "", note)
