"""What a question asks for. The cues are English; in other languages a question is its words and its vector."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from bethink.arguments import clip
from bethink.indexing import words
from bethink.indexing.english import STOP_WORDS
from bethink.indexing.words import Terms
from bethink.periods import Period, periods
from bethink.recall.traits import Trait
from bethink.turns.messages import Message

_WANTS = {
    Trait.TELLS_TIME: re.compile(
        r"\b(?:when|ago|how long|(?:what|which) (?:year|month|day|date|time)|how many (?:days|weeks|months|years))\b"
    ),
    Trait.TELLS_NUMBER: re.compile(r"\bhow (?:many|much|long|old|often)\b"),
    Trait.TELLS_NAME: re.compile(r"\b(?:where|which|who|names?|called)\b"),
    Trait.RECOUNTS: re.compile(  # a count or a list, whose items were told on different occasions
        r"\b(?:how (?:many|much|often)|all|total|order|list"
        r"|(?:what|which) (?:\w+ )?\w+s (?:has|have|did|does|do|are|were))\b"
    ),
}
_POLITE_YOU = re.compile(r"\b(?:can|could|would|will|do|thank|if) you\b")
_EARLIER_YOU = re.compile(r"\b(?:you|your|we (?:discuss|talk|spoke|decid|agree)\w*)\b")
# "How do I..." and "tell me" are how anyone asks about anything.
_ANYONE = re.compile(
    r"\bhow (?:do|can|could|would|should) (?:i|we)\b|\b(?:tell|give|show|help|teach|write) (?:me|us)\b"
)
_SELF = re.compile(r"\b(?:i|my|me|mine|myself|we|our|us)\b")
_ADVICE = re.compile(r"\b(?:suggest|recommend)")
_OVERVIEW = re.compile(
    r"\b(?:know|remember|recall|learn\w*|tell me|have|everything|facts?)\b[\w ]{0,20} (?:about|of|on) (?:me|myself|us)"
    r"(?: so far)?\W*$|\b(?:who am i|describe me|what do you remember|my profile)\W*$"
)
_PERSON_MEANT = frozenset(("he", "she", "him", "her", "his", "hers", "they", "them", "their"))
_THING_MEANT = frozenset(("it", "its", "that", "this", "those", "these", "there", "one", "and"))

_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")

_ASIDE = 0.2  # the emphasis of a term in the body of a long message, or in the messages before a follow-up
_LONG = 400  # characters
_ENDS = 160


@dataclass(frozen=True, slots=True)
class Query:
    terms: Terms
    """Sorted and distinct."""
    emphasis: NDArray[np.float64]
    """Of each term: 1 for the question's own."""
    is_code: NDArray[np.bool_]
    is_meant: NDArray[np.bool_]
    """Whether it is a name for which a follow-up has a pronoun."""
    speakers: frozenset[int]
    """Those whom it names."""
    periods: Sequence[Period]
    wants: Sequence[Trait]
    """The kinds of answer that it asks for."""
    asks_assistant: bool
    """Whether it refers to something that the assistant said."""
    topicless: bool
    """Whether it names nothing itself, like "Thanks!" or "Why is that?", so that its meaning is no guide."""
    about_everything: bool
    """Whether it asks what is known of the person, and not about one thing."""
    personal: bool
    """Whether its answer depends on who is asking."""


def read_question(
    question: str, recent: Sequence[Message], asked_at: datetime, known_speakers: Sequence[Mapping[str, set[int]]]
) -> Query:
    folded = words.fold(question)
    spoken = words.words(folded)
    bare = [word.partition("'")[0] for word in spoken]
    names = {word for known in known_speakers for word in bare if word in known and word not in STOP_WORDS}
    speakers = frozenset(speaker for known in known_speakers for name in names for speaker in known.get(name, ()))
    # People say "I", not their own name: a name in a message mostly means that someone else is speaking.
    stems = words.stems(word for word, name in zip(spoken, bare, strict=True) if name not in names) or words.stems(
        spoken
    )
    stems = [] if words.SMALL_TALK.issuperset(stems) else stems
    codes = words.codes(folded)
    before = _last_exchange(recent) if _is_follow_up(set(bare), len(stems)) else ""

    emphasis = dict.fromkeys(words.hashed(stems).tolist() + words.terms(before).tolist(), _ASIDE)
    central = words.hashed(stems) if len(question) <= _LONG else words.terms(clip(question, _ENDS))
    named = words.term_set(" ".join(_NAME.findall(before)))  # "she" is whoever was just named
    meant = named or words.term_set(before)
    emphasis |= dict.fromkeys([*central.tolist(), *words.hashed(codes).tolist(), *meant], 1.0)
    terms, coded = sorted(emphasis), set(words.hashed(codes).tolist())
    asks_assistant = bool(_EARLIER_YOU.search(_POLITE_YOU.sub("", folded)))
    about_self = _SELF.search(_ANYONE.sub("", folded)) or _ADVICE.search(folded)
    foreign = any(word[0].isalpha() and not word.isascii() for word in spoken)  # no cue can be read, so assume it
    overview = bool(_OVERVIEW.search(folded))
    return Query(
        terms=np.array(terms, words.TERM),
        emphasis=np.array([emphasis[term] for term in terms]),
        is_code=np.array([term in coded for term in terms], bool),
        is_meant=np.array([term in named for term in terms], bool),
        speakers=speakers,
        periods=periods(folded, asked_at.date()),
        wants=[trait for trait, cue in _WANTS.items() if cue.search(folded)],
        asks_assistant=asks_assistant,
        topicless=not (stems or codes or about_self),
        about_everything=overview,
        personal=bool(speakers or asks_assistant or about_self or foreign or overview),
    )


def _is_follow_up(spoken: set[str], stems: int) -> bool:
    return stems <= (6 if spoken & _PERSON_MEANT else 3 if spoken & _THING_MEANT else 0)


def _last_exchange(recent: Sequence[Message]) -> str:
    """What was just said, which tells whom or what a follow-up is about."""
    said = [message.content for message in recent if message.role in ("user", "assistant") and message.content]
    return "\n".join(clip(text, 200) for text in said[-2:])
