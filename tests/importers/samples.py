"""Files to bring in, and what a memory holds afterwards."""

import json

from bethink import EVERYONE
from tests.support import CORK, assistant, user

CHAT = [user(CORK), assistant("How do you like it?"), user("yes"), assistant("Good."), user("yes"), assistant("Good.")]
MARCH = 1_709_640_000  # 2024-03-05 12:00 UTC


def flat(texts):
    """An embedder for tests that need no meaning."""
    return [[1.0, len(text) % 7] for text in texts]


def saved(folder, data, name="chats.json"):
    (folder / name).write_text(json.dumps(data, indent=1), encoding="utf-8")
    return folder / name


def lines(folder, rows, name="chats.jsonl"):
    (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return folder / name


def turns(memory, subject=EVERYONE):
    found = list(page := memory.turns.list(subject=subject, limit=1_000))
    while page.next is not None:
        found += (page := memory.turns.list(subject=subject, after=page.next, limit=1_000))
    return found


def said(memory, subject=EVERYONE):
    return [message.content for turn in turns(memory, subject) for message in turn.messages]


def contents(messages):
    return [message["content"] for message in messages]


def counts(tally):
    assert tally.done == tally.total
    return tally.new, tally.held, tally.erased, tally.skipped


def node(parent, role, *parts, at=None, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": at, "content": content, "recipient": "all", "metadata": {}}
    return {"parent": parent, "message": message | fields}


def tree(current, **nodes):
    """A conversation of ChatGPT's export."""
    mapping = {"root": {"parent": None, "message": None}} | nodes
    return {"title": "Moving", "create_time": MARCH, "mapping": mapping, "current_node": current, "id": "c1"}
