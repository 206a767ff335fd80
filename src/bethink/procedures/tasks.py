"""Where one task in a conversation ends and the next begins. The cues are English, but for the question mark."""

import re
from collections.abc import Sequence

from bethink.indexing.words import term_set
from bethink.turns.messages import Message

_READ = 1_500  # characters at each end of a message
_OPEN_DOOR = re.compile(
    r"[^.!?\n]{0,120}\b(?:anything else|something else|further (?:help|assist|question)|other (?:question|request)"
    r"|how (?:can|may) i (?:help|assist)|what can i (?:do|help)|feel free|if you (?:need|have) any)[^.!?\n]*[.!?]?"
)
_NEEDS = re.compile(
    r"\b(?:(?:please|(?:could|can|would|will) you)(?: \w+){0,2}? (?:provide|confirm|tell me|share|specify|choose|select"
    r"|clarify|verify|reply|let me know (?:which|what|the|your|how))"
    r"|i(?:'ll| will)? need (?:you|your|the|a few|some)|(?:shall|should|may) i|do you (?:want me|confirm)"
    r"|(?:to|before i|before we|i can) proceed|(?:which|what|when|where|how many)\b[^.!?\n]{0,200}\?)"
)
_DONE = re.compile(
    r"\b(?:(?:has|have) (?:now )?been (?:\w+ly )?\w+ed|successfully|all set|done|on its way"
    r"|is (?:now )?(?:booked|confirmed|complete|refunded|scheduled|cancell?ed))\b"
    r"|(?:^\W*|\bi(?:'ve| have)? )(?!found|located|verified|checked|looked|pulled|based|\w*eed\b)"
    r"(?:\w{2,}ed|sent|made)\b"
)
_YES = re.compile(r"\W*(?:yes|yeah|yep|sure|ok|okay|please do|go ahead|confirm\w*|correct|proceed|do it)\b")
_NO = re.compile(r"\W*(?:no|nope|don't|do not|stop|not now|cancel that)\b")
_MOVING_ON = re.compile(
    r"\b(?:never ?mind|forget (?:it|that)|something else|another (?:thing|question)|unrelated|separately)\b"
)
_REQUEST = re.compile(
    r"\W*(?:(?:also|now|next|and|actually|thanks|thank you|great|ok|okay)\W+)*"
    r"(?:(?:can|could|would) you|how (?:do|can)|(?:what|where|when)(?:'s| is| will)"
    r"|i(?: need| want|'d like| would like) to"
    r"|(?:please )?(?:book|find|send|cancel|show|tell|check|create|schedule|change|update|delete|add|refund|set|get))\b"
)
_SHORT_ANSWER = 8  # words


def tasks(messages: Sequence[Message]) -> list[Sequence[Message]]:
    """The transcript from its first request on, cut before each message that begins a new task."""
    starts: list[int] = []
    reply = None
    for place, message in enumerate(messages):
        if message.role == "assistant":
            reply = message
        elif message.role == "user" and message.content.strip():
            if not (starts and reply and _continues(messages[starts[-1]], reply, message)):
                starts.append(place)
            reply = None
    return [messages[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False)]


def may_go_on(reply: Message) -> bool:
    """Whether the person's next message may belong to the same task."""
    return _asks(_OPEN_DOOR.sub("", _folded(reply)))


def awaits_reply(reply: Message) -> bool:
    """Whether the assistant cannot finish without the person's answer."""
    return _waits(_OPEN_DOOR.sub("", _folded(reply)))


def was_declined(task: Sequence[Message]) -> bool:
    """Whether it ends with the person saying no to a step that the assistant was waiting to take."""
    last = max(place for place, message in enumerate(task) if message.role == "user" and message.content.strip())
    stopped = last > 0 and not any(message.tool_calls for message in task[last:])
    return stopped and bool(_NO.match(_folded(task[last]))) and awaits_reply(task[last - 1])


def _continues(request: Message, reply: Message, message: Message) -> bool:
    said, replied = _folded(message), _folded(reply)
    to_the_point = _OPEN_DOOR.sub("", replied)
    if not _asks(to_the_point) or (_MOVING_ON.search(said[:100]) and not _YES.match(said)):
        return False
    if _REQUEST.match(said):  # still an answer, if one is awaited and it keeps to the topic
        return _waits(to_the_point) and bool(term_set(said) & term_set(f"{_folded(request)} {replied}"))
    # After a mere offer, only a yes or a short answer carries on.
    is_short = len(said.split()) <= _SHORT_ANSWER
    return is_short or bool(_YES.match(said) or _NEEDS.search(replied)) or _waits(to_the_point)


def _asks(text: str) -> bool:
    return any(mark in text for mark in "?？؟") or bool(_NEEDS.search(text))


def _waits(text: str) -> bool:
    return bool(_NEEDS.search(text)) and not _DONE.search(text)


def _folded(message: Message) -> str:
    text = message.content if len(message.content) <= 2 * _READ else message.content[:_READ] + message.content[-_READ:]
    return text.lower().replace("’", "'")
