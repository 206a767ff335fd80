"""Which of a run's messages make its turn."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic_core import to_json

from bethink import limits, telemetry
from bethink.arguments import clip, well_formed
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


def substantial(messages: Sequence[Message]) -> list[Message]:
    """Without those that only hold the place of something that we do not read, such as reasoning."""
    return [
        message
        for message in messages
        if message.role in ("user", "tool") or message.tool_calls or (message.role == "assistant" and message.content)
    ]


def unanswered(messages: Sequence[Message]) -> list[str]:
    """The ids of the calls in the last reply that have no result."""
    last = max((place for place, message in enumerate(messages) if message.tool_calls), default=len(messages))
    ending = messages[last:]
    if any(message.role == "assistant" and message.content for message in ending[1:]):
        return []
    answered = {message.tool_call_id for message in ending}
    return [call.id for message in ending for call in message.tool_calls if call.id not in answered]


def as_text(value: object) -> str:
    """A run's output, or a call's arguments, whatever their type."""
    if value is None or isinstance(value, str):
        return well_formed(value or "")
    try:
        return to_json(value, fallback=str, bytes_mode="base64").decode()
    except ValueError:
        return well_formed(str(value))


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
