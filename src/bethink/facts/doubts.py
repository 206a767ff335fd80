"""Signs, in English, that a model has misread a sentence that it quoted correctly."""

import re

from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import Predicate

_POINTER = re.compile(r"\b(?:it|there|them|him|her|that|this|one|so|too|same|yes|yeah|yep)\b", re.IGNORECASE)
_NEGATED = re.compile(
    r"(?:\b(?:not|never|no longer|used to)|n['’]t) (?:(?!and |but |only )[\w'’]+ ){0,4}$", re.IGNORECASE
)
_REFUSES_FOOD = re.compile(r"\b(?:eat|drink|have) ", re.IGNORECASE)
_ENDING = re.compile(
    r"n['’]t\b|\b(?:not?|never|used to|former\w*|ex|left|leav\w+|quit|sold|stopp\w+|gave|given|died|passed|lost|moved"
    r"|fired|laid|retired|resigned|broke|split|divorced|finished|ended|cancell?ed|dropped|rid|outgr\w+|over|was)\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(?:I|my|the|is|and)\b", re.IGNORECASE)
_SOMEONE_ELSE = re.compile(
    r"\W*(?:he|she|they|his|her|their|my (?:\w+ )?(?:sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son"
    r"|daughter|friend|boss|colleague|cousin|aunt|uncle|neighbou?r|\w+friend))\b",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"\b(?:I|me|we|us)\b", re.IGNORECASE)


def points_back(quote: str) -> bool:
    """Whether the quote may mean something that was named earlier."""
    return bool(_POINTER.search(quote)) or not _ENGLISH.search(quote)


def contradicts(proposal: Proposal, predicate: Predicate, own: bool, sentence: str, at: int) -> bool:
    """`at` is where in the sentence the object is."""
    if own and predicate.theme != "family" and _SOMEONE_ELSE.match(sentence) and not _SPEAKER.search(sentence):
        return True
    if proposal.polarity == "denied":
        return bool(_ENGLISH.search(sentence)) and not _ENDING.search(sentence)
    negation = _NEGATED.search(sentence[max(0, at - 80) : at])
    if not negation or predicate.name in ("dislikes", "prohibits"):
        return False
    return not (predicate.theme == "health" and _REFUSES_FOOD.search(negation[0]))
