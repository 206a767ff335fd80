"""Which of a run's messages make its turn."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bethink import limits, telemetry
from bethink.arguments import clip
from bethink.indexing.words import term_set
from bethink.recall.frame import without_frames
from bethink.turns.messages import Message

_CLAUSE_END = re.compile(r"(?<=[.!?;]\s)|(?<=\n)|(?<=\s)(?=(?:and|but) (?:I|my|we|our|the|that)\b)")


def newest(messages: Sequence[Message]) -> list[Message]:
    """The input from the person's latest words on. What comes before is history that the caller keeps."""
    start = max((place for place, message in enumerate(messages) if message.role == "user"), default=0)
    while start and messages[start - 1].role == "user":
        start -= 1
    return list(messages[start:])


def spoken(transcript: Sequence[Message]) -> list[Message]:
    """The person's words and the replies to them, without the tool loop."""
    return [
        message
        for message in transcript
        if message.role in ("user", "assistant") and not message.tool_calls and without_frames(message.content).strip()
    ]


def clauses(text: str) -> list[str]:
    """`text` in pieces that join up to it again."""
    return _CLAUSE_END.split(text)


def without(said: Sequence[Message], forgotten: Sequence[Sequence[int]], earlier: int) -> list[Message]:
    """The messages less each clause that repeats something forgotten, which is given by its terms.

    What was forgotten in the first `earlier` requests the person is free to say again; the assistant is not.
    """
    kept = []
    for message in said:
        barred = [set(terms) for terms in forgotten[earlier if message.role == "user" else 0 :]]
        if barred:
            pieces = ((clause, term_set(clause)) for clause in clauses(message.content))
            left = (
                clause
                for clause, held in pieces
                if not any(2 * len(held & terms) >= max(1, len(terms)) for terms in barred)
            )
            message = replace(message, content="".join(left).strip())
        kept += [message] * bool(message.content)
    return kept


def fitted(said: Sequence[Message]) -> Sequence[Message]:
    """Cuts the middle out of the longest messages of a turn that is above the limits."""
    kept, room = said[-limits.TURN_MESSAGES :], limits.TURN_CHARACTERS
    longest = room
    for done, size in enumerate(sorted(len(message.content) for message in kept)):
        if size > (share := room // (len(kept) - done)):
            longest = share
            break
        room -= size
    cut = [replace(message, content=clip(message.content, longest)) for message in kept]
    if cut != said:
        telemetry.log.warning("a turn was above the limits, and is stored in part")
    return cut
