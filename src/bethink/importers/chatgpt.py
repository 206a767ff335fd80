"""A conversation of ChatGPT's export: a tree of messages, with a branch for each edit and each retry."""

import re
from typing import Any

from bethink.errors import InvalidArgumentError
from bethink.importers.fields import Fields
from bethink.importers.said import Said, Setting, Source, spoken
from bethink.turns.messages import Message

# A citation or a widget, whose content the export leaves out; or a name that was shown as a link.
_MARKER = re.compile(r'\ue200(?:entity\ue202\["[^"]*", ?"([^"\ue200\ue201]*)")?[^\ue200\ue201]*\ue201')


def read(conversation: Fields, around: Setting) -> list[Said | None]:
    """The messages of the branch that was last on screen, and None for each other."""
    mapping = conversation.get("mapping")
    if not isinstance(mapping, dict) or not all(isinstance(node, dict) for node in mapping.values()):
        raise InvalidArgumentError("mapping: must be an object of nodes, as in ChatGPT's conversations.json.")
    nodes = {name: Fields(node) for name, node in mapping.items()}
    setting = Setting(
        around.subject,
        conversation.name("conversation_id", "id"),
        conversation.time("create_time"),
        Fields({"title": conversation.get("title")}).metadata("title", under={}),
        Source(),
    )
    found: list[Said | None] = []
    for position, name in enumerate(_live_branch(nodes, conversation.get("current_node"))):
        try:
            message = Fields(nodes[name].get("message") or {})
            if words := _shown(message):
                setting = setting._replace(time=message.time("create_time") or setting.time)
                found.append(Said(words, setting, name))
        except InvalidArgumentError as error:
            raise type(error)(f"node {position} of the live branch: {error}") from None
    return found + [None] * (sum(bool(node.get("message")) for node in nodes.values()) - len(found))


def _live_branch(nodes: dict[str, Fields], current: Any) -> list[str]:
    if current is None:  # with one branch only, there is no doubt
        leaves = nodes.keys() - {str(node.get("parent")) for node in nodes.values()}
        if nodes and len(leaves) != 1:
            raise InvalidArgumentError("current_node: missing, so the live branch is not known.")
        current = next(iter(leaves), None)
    branch: list[str] = []
    while current not in (None, ""):
        if str(current) not in nodes:
            raise InvalidArgumentError(f"{'a parent' if branch else 'current_node'} is not in the mapping.")
        if len(branch) == len(nodes):
            raise InvalidArgumentError("mapping: a node is its own ancestor.")
        branch.append(str(current))
        current = nodes[str(current)].get("parent")
    return branch[::-1]


def _shown(message: Fields) -> Message | None:
    """What the person saw, without custom instructions, reasoning, and words addressed to a tool."""
    content, about = Fields(message.get("content") or {}), Fields(message.get("metadata") or {})
    if (
        not content.get("parts")
        or str(about.get("is_visually_hidden_from_conversation")).lower() == "true"
        or str(message.get("recipient") or "all").lower() != "all"
    ):
        return None
    parts = content["parts"]
    if isinstance(parts, list):
        parts = [_MARKER.sub(r"\1", part) if isinstance(part, str) else part for part in parts if part is not None]
    return spoken(Fields(message.get("author") or {}).get("role"), parts)
