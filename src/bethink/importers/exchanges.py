"""From messages to turns, under keys that stay the same when a later export has grown.

A message is known by its words and by its id. Without an id it is known by its words and its time, or else by all
that came before it. So "yes" said twice has two keys, and a file's name has no part in them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from bethink.importers.said import Said
from bethink.importers.storing import BATCH_CHARACTERS, Entry, digest, pieces
from bethink.subjects import to_column

_OPENING_TURNS = 20  # how far conversations without ids are compared; each such turn takes some 150 bytes


@dataclass(slots=True)
class _Thread:
    """How far a conversation has come."""

    source: object
    subject: str
    conversation: str | None
    label: str | None
    """The id that it is stored under."""
    time: datetime | None = None
    last: str = ""
    turns: int = 0
    copy: int = 0
    """How many conversations of the file have run the same way so far."""

    def take(self, said: Said) -> str:
        """Gives what the next message is known by."""
        message, time = said.message, said.setting.time
        if said.id:
            anchor = f"id {said.id}"
        elif time and time != self.time:
            anchor = (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()
        else:
            anchor = self.last
        self.time = time
        self.last = digest(self.subject, self.conversation, anchor, message.role, message.name, message.content)
        return self.last


def entries(messages: Iterable[Said], zone: tzinfo) -> Iterator[Entry]:
    """The turns of one file. An exchange has the key of its question, which an earlier export may have ended on."""
    threads: dict[tuple[str, str | None], _Thread] = {}
    openings: Counter[str] = Counter()
    for exchange in _exchanges(messages):
        setting = exchange[0].setting
        assert setting.subject is not None
        whose = to_column(setting.subject), setting.conversation
        if (thread := threads.get(whose)) is None or thread.source is not setting.source:
            thread = threads[whose] = _Thread(setting.source, *whose, label=setting.conversation)
        keys = [thread.take(said) for said in exchange]
        if setting.conversation is None and thread.turns < _OPENING_TURNS:
            if not thread.turns and setting.time is None:
                keys[0] = keys[-1]  # many a chat opens with "hi", so the reply must match too
            thread.copy = openings[keys[0]]
            openings[keys[0]] += 1
            thread.label = thread.label or f"chat-{digest(keys[0], thread.copy)}"
        thread.turns += 1
        yield from _entries(exchange, [f"import:{key}:{thread.copy}" for key in keys], thread.label, zone)


def _exchanges(messages: Iterable[Said]) -> Iterator[tuple[Said, ...]]:
    """A person's message with the reply that follows it, and each other message alone."""
    waiting = None
    for said in messages:
        if waiting and _answers(said, waiting):
            yield waiting, said
            waiting = None
            continue
        if waiting:
            yield (waiting,)
        waiting = said
    if waiting:
        yield (waiting,)


def _answers(reply: Said, question: Said) -> bool:
    return (
        (question.message.role, reply.message.role) == ("user", "assistant")
        and reply.setting._replace(time=question.setting.time) == question.setting
        and len(question.message.content) + len(reply.message.content) <= BATCH_CHARACTERS
    )


def _entries(exchange: tuple[Said, ...], keys: list[str], conversation: str | None, zone: tzinfo) -> Iterator[Entry]:
    setting, messages = exchange[0].setting, [said.message.to_dict() for said in exchange]
    time = setting.time and setting.time.replace(tzinfo=setting.time.tzinfo or zone)
    turn = {"subject": setting.subject, "conversation": conversation, "occurred_at": time, "metadata": setting.metadata}
    if len(exchange) == 2:
        reply = Entry(turn | {"messages": messages[1:], "key": keys[1]}) if keys[0] != keys[1] else None
        yield Entry(turn | {"messages": messages, "key": keys[0]}, 2, reply)
        return
    texts = pieces(exchange[0].message.content, BATCH_CHARACTERS)
    for number, text in enumerate(texts):
        key = f"{keys[0]}:{number}" if number else keys[0]
        yield Entry(turn | {"messages": [messages[0] | {"content": text}], "key": key}, int(number == len(texts) - 1))
