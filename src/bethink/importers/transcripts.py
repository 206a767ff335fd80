"""Messages in OpenAI's format."""

from bethink.errors import InvalidArgumentError
from bethink.importers.fields import Fields
from bethink.importers.said import Said, Setting, Source, spoken

_CONVERSATION = ("conversation_id", "conversation", "session_id", "thread_id", "chat_id")
_TIME = ("occurred_at", "created_at", "create_time", "created", "timestamp", "datetime", "date", "time")
_BODY = frozenset(("content", "tool_calls", "function_call", "refusal", "audio"))


def setting_of(wrapper: Fields) -> Setting:
    """What a conversation says of all its messages."""
    conversation = wrapper.name(*_CONVERSATION) or (wrapper.name("id") if "messages" in wrapper else None)
    return Setting(_user(wrapper), conversation, wrapper.time(*_TIME), wrapper.metadata("title", under={}), Source())


def is_aside(item: Fields) -> bool:
    """Whether it is an item of the Responses API that is no message."""
    return "role" not in item and str(item.get("type")).endswith(("reasoning", "_call", "_call_output"))


def read(message: Fields, around: Setting) -> list[Said | None]:
    if is_aside(message):
        return [None]
    if "role" not in message or _BODY.isdisjoint(message):
        raise InvalidArgumentError("a message needs a role and content.")
    words = spoken(message["role"], message.get("content"), message.get("name"))
    assert around.source is not None
    subject, people = _user(message) or around.subject, around.source.people
    conversation = message.name(*_CONVERSATION) or around.conversation
    if subject:
        people[conversation] = subject if people.get(conversation, subject) == subject else None
    if words is None:
        return [None]
    if words.role == "assistant":  # many a log names the person on their own messages only
        subject = subject or people.get(conversation)
    setting = Setting(
        subject,
        conversation,
        message.time(*_TIME) or around.time,
        message.metadata(under=around.metadata),
        around.source,
    )
    return [Said(words, setting, setting.conversation and message.name("id"))]


def _user(fields: Fields) -> str | None:
    return fields.name("user_id") or (fields.name("user") if isinstance(fields.get("user"), str) else None)
