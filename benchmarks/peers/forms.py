"""The forms in which a peer can be given messages. Bethink takes them as they are."""

from typing import NamedTuple

from bethink.indexing.splitting import split


class Form(NamedTuple):
    passages: bool
    """Whether long messages are cut as Bethink cuts them."""
    names: bool
    """Whether a text starts with its speaker's name, where there is one."""

    def __str__(self):
        return ("passages" if self.passages else "whole messages") + (" with names" if self.names else "")


class Piece(NamedTuple):
    """What the hit rule reads of a passage."""

    metadata: dict
    ordinal: int
    text: str


TIMED = Form(passages=False, names=True)
"""The fewest rows and the fewest texts to embed."""


def shaped(turns, form):
    """The turns for a peer, and the pieces of text in them. A message's `id` is its piece's place in that list."""
    given, pieces = [], []
    for turn in turns:
        messages = []
        for ordinal, message in enumerate(turn["messages"]):
            whole = message["content"].strip()
            prefix = f"{message['name']}: " if form.names and message.get("name") else ""
            for text in filter(None, [whole[start:stop] for start, stop in split(whole)] if form.passages else [whole]):
                messages.append({"id": len(pieces), "role": message["role"], "content": prefix + text})
                pieces.append(Piece(turn["metadata"], ordinal, text))
        given.append({"messages": messages})
    return given, pieces


def for_timing(system, turns):
    return turns if system == "bethink" else shaped(turns, TIMED)[0]
