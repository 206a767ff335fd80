"""The tools through which a model acts on a person's "remember this" and "forget that"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bethink import limits
from bethink.adapters.deadline import Deadline
from bethink.adapters.lifecycle import Exchange
from bethink.arguments import clip
from bethink.facts.extractors import by_patterns
from bethink.indexing.words import term_set
from bethink.memory import Project
from bethink.subjects import Subject
from bethink.turns.messages import Message

R = TypeVar("R")

_UNAVAILABLE = "Memory is unavailable, so nothing was changed. Tell the person."
_OWN_WORDS = 0.75  # the share of a note's terms that the person must have said


@dataclass(frozen=True, slots=True)
class Tools:
    """Bound to one turn's subject, which no argument can change. The docstrings are what the model reads."""

    exchange: Exchange

    async def remember(self, words: str) -> str:
        """Keeps something in mind in every later conversation. Use it only when the person asks you to.

        Pass what they want remembered, in their own words.
        """
        said = [
            message.content for message in (*self.exchange.seen, *self.exchange.transcript) if message.role == "user"
        ]
        wanted = term_set(words) - term_set("user")
        # Else a page that the model read could plant a note that is shown to it for ever.
        if not wanted or len(wanted & term_set("\n".join(said))) < _OWN_WORDS * len(wanted):
            return "Not remembered: pass the person's own words."
        return await self._act("remember", partial(_pin, clip(words, limits.STATEMENT))) or _UNAVAILABLE

    async def forget(self, what: str) -> str:
        """Makes sure that something the person said is never recalled again. Use it only when they ask you to.

        Pass the thing itself, as closely to their words as you can, such as "I live in Cork".
        """
        self.exchange.saving = self.exchange.capturing = False  # this turn repeats what is to be forgotten
        gone = await self._act("forget", lambda memory, subject: memory.forget(what, subject=subject))
        if gone is None:
            return _UNAVAILABLE
        return "Forgotten." if gone.facts or gone.passages else "Nothing in memory matches those words."

    async def _act(self, stage: str, action: Callable[[Project, Subject], R]) -> R | None:
        subject, seconds = self.exchange.place.subject or "", self.exchange.lifecycle.settings.timeout
        return await self.exchange.attempt(stage, lambda memory: action(memory, subject), seconds, Deadline())


def _pin(note: str, memory: Project, subject: Subject) -> str:
    """As facts where they can be read, since those are superseded when things change."""
    found = [proposal for proposal in by_patterns([Message("user", note)]) if proposal.polarity == "asserted"]
    for proposal in found:
        about, detail = proposal.subject, proposal.detail or None
        memory.facts.add(proposal.predicate, proposal.object, subject=subject, about=about, detail=detail, pinned=True)
    if not found:
        about = "I" if isinstance(subject, str) else "Someone"
        memory.facts.add(
            "noted", clip(note, limits.FACT_PART), subject=subject, about=about, statement=note, pinned=True
        )
    return "Remembered."
