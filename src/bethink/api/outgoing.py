"""What a client does to a call's arguments before they go to a server: what `redact` takes out never leaves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

from bethink import limits, observing
from bethink.privacy import archive, importing
from bethink.turns.messages import read_messages
from bethink.turns.redaction import Redact, redact_values

Arguments = dict[str, Any]


def turns(given: Arguments, redact: Redact) -> Arguments:
    """Each gets a key, which makes it safe to send twice."""
    return {
        "turns": [replace(observing.cleaned(turn, redact), key=turn.key or str(uuid4())) for turn in given["turns"]]
    }


def texts(*names: str) -> Callable[[Arguments, Redact], Arguments]:
    return lambda given, redact: {name: redact_values(given[name], redact) for name in names if name in given}


def fact(given: Arguments, redact: Redact) -> Arguments:
    redacted = texts("object", "about", "detail", "statement", "speaker", "metadata")(given, redact)
    return redacted | {"key": given.get("key") or str(uuid4())}


def question(given: Arguments, redact: Redact) -> Arguments:
    return {"question": redact(given["question"]).strip() or "?"} if "question" in given else {}


def seen(given: Arguments, redact: Redact) -> Arguments:
    """Of the messages that the model sees, only the words are needed, as they were stored."""
    recent = read_messages(given.get("recent", ()), limits.RECENT_MESSAGES, "recent")
    changes: Arguments = {
        "recent": [{"role": one.role, "content": observing.as_stored(one.content, redact)} for one in recent]
    }
    if "replacing" in given:
        changes["replacing"] = [observing.as_stored(text, redact) for text in given["replacing"]]
    return changes | question(given, redact)


def export(given: Arguments, redact: Redact) -> Arguments:
    importing.require_redacted(archive.read(given["export"]), redact)
    return {}
