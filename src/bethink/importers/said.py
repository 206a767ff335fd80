"""A message from a file, in whichever format it came."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from bethink.importers.fields import Fields
from bethink.recall.frame import without_frames
from bethink.subjects import Subject
from bethink.turns.messages import Message, read_message

_OTHER_NAMES = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant"}


class Source:
    """Stands for the list that a message is in. A conversation starts anew in each."""

    def __init__(self) -> None:
        self.people: dict[str | None, Subject | None] = {}
        """By conversation: the one person who was named in it, or None if several were."""


class Setting(NamedTuple):
    """Whose a message is, and where and when it was said."""

    subject: Subject | None
    conversation: str | None
    time: datetime | None
    metadata: Mapping[str, Any]
    source: Source | None = None


class Said(NamedTuple):
    message: Message
    setting: Setting
    id: str | None
    """Its own, in its conversation."""


def spoken(role: object, content: object, name: object = None) -> Message | None:
    """The message, if it has words of a person's or of the assistant's: those are what an agent remembers too."""
    role = str(role).strip().lower()
    if role in ("system", "developer", "tool", "function"):
        return None
    if isinstance(content, list):
        content = [Fields(part) if isinstance(part, dict) else part for part in content]
    elif isinstance(content, int | float):
        content = str(content)
    if role in ("user", "assistant") and isinstance(content, str) and name is None:  # most are, with nothing to check
        message = Message("user" if role == "user" else "assistant", content)
    else:
        message = read_message({"role": _OTHER_NAMES.get(role, role), "content": content, "name": name})
    return message if without_frames(message.content).strip() else None
