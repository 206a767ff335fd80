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
    r"\b(?:please (?:\w+ )?(?:provide|confirm|tell|share|send|give|specify|choose|select|reply|let me know|verify)"
    r"|(?:could|can|would|will|do) you (?:please )?(?:provide|confirm|tell|share|send|give|specify|clarify|want me)"
    r"|i(?:'ll| will)? need (?:you|your|the|a few|some)|(?:shall|should|may) i|to proceed|go ahead|to confirm"
    r"|(?:which|what(?:'s| is| are)|when|where|how many)\b[^.!?\n]*\?)"
)
_DONE = re.compile(
    r"\b(?:(?:has|have) (?:now )?been (?:\w+ly )?\w+ed|successfully|all set|done"
    r"|is (?:now )?(?:booked|confirmed|complete|refunded|cancell?ed)"
    r"|i(?:'ve| have) (?!found|located|verified|checked|looked|pulled)(?:\w+ed|sent|set|made))\b"
)
_YES = re.compile(r"\W*(?:yes|yeah|yep|sure|ok|okay|please do|go ahead|confirm\w*|correct|proceed|do it)\b")
_MOVING_ON = re.compile(
    r"\b(?:never ?mind|forget (?:it|that)|something else|another (?:thing|question)|unrelated|separately)\b"
)
_REQUEST = re.compile(
    r"\W*(?:(?:also|now|next|and|actually|thanks|thank you|great)\W+)*"
    r"(?:(?:can|could|would) you|how (?:do|can)|what(?:'s| is)|i(?: need| want|'d like| would like) to"
    r"|(?:please )?(?:book|find|send|cancel|show|tell|check|create|schedule|order))\b"
)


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
    text = _OPEN_DOOR.sub("", _folded(reply))
    return any(mark in text for mark in "?？؟") or bool(_NEEDS.search(text))


def awaits_reply(reply: Message) -> bool:
    """Whether the assistant cannot finish without the person's answer."""
    text = _OPEN_DOOR.sub("", _folded(reply))
    return bool(_NEEDS.search(text)) and not _DONE.search(text)


def _continues(request: Message, reply: Message, message: Message) -> bool:
    said = _folded(message)
    if not may_go_on(reply) or (_MOVING_ON.search(said[:100]) and not _YES.match(said)):
        return False
    if _YES.match(said):
        return True
    if not _REQUEST.match(said):
        return not _DONE.search(_folded(reply)) or bool(_NEEDS.search(_folded(reply)))
    # Put as a request, it is still an answer if one is awaited and it keeps to the topic.
    return awaits_reply(reply) and bool(term_set(said) & term_set(f"{_folded(request)} {_folded(reply)}"))


def _folded(message: Message) -> str:
    text = message.content if len(message.content) <= 2 * _READ else message.content[:_READ] + message.content[-_READ:]
    return text.lower().replace("’", "'")
