"""Signs, in English, that a model has misread a sentence that it quoted correctly."""

import re

from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import Predicate
from bethink.indexing import words
from bethink.indexing.english import STOP_WORDS

_ALSO_FOREIGN = {"a", "am", "an", "as", "do", "has", "he", "in", "me", "no", "on", "or", "s", "so", "was", "will"}
_POINTER = re.compile(r"\b(?:it|there|them|him|her|that|this|one|so|too|same)\b", re.IGNORECASE)
_AGREEMENT = re.compile(r"\W*(?:yes|yeah|yep|correct|that's right)\b", re.IGNORECASE)
_NEGATED = re.compile(
    r"(?:\b(?:not|never|no longer|used to|cannot)|n['’]t) (?:(?!and |but |only )[\w'’]+ ){0,4}$", re.IGNORECASE
)
_NOT_A_DENIAL = re.compile(r"\b(?:wait|without|enough|stop)\b", re.IGNORECASE)  # "I can't live without coffee"
_REFUSES_FOOD = re.compile(r"\b(?:eat|drink|tolerate|digest)\b", re.IGNORECASE)
_ENDING = re.compile(
    r"n['’]t\b|\b(?:not?|never|used to|former\w*|ex|left|leav\w+|quit|sold|stopp\w+|gave|given|died|passed|lost|moved"
    r"|fired|laid|retired|resigned|broke|split|divorced|finished|ended|cancell?ed|dropped|rid|outgr\w+|over|was)\b",
    re.IGNORECASE,
)
_DOER = re.compile(
    r"\b(?:(?P<speaker>(?i:i|we|me|im|ive))"
    r"|(?i:he|she|they|his|her|their|my (?:\w+ )?(?:sister|brother|mother|mum|mom|father|dad|wife|husband|partner|son"
    r"|daughter|boss|colleague|cousin|aunt|uncle|neighbou?r|\w*friend))"
    r"|(?!My |Our |It |This |That )[A-Z]\w+ (?:is|has|lives|works|likes|loves|hates|owns|speaks|studies|uses|moved))\b"
)


def points_back(quote: str) -> bool:
    """Whether the quote may mean something that was named before it."""
    return not _is_english(quote) or bool(_AGREEMENT.match(quote) or (_POINTER.search(quote) and _DOER.search(quote)))


def contradicts(proposal: Proposal, predicate: Predicate, own: bool, sentence: str, at: int) -> bool:
    """`at` is where in the sentence the object is."""
    denied, english = proposal.polarity == "denied", _is_english(sentence)
    if denied and not proposal.object.strip():  # ending every value takes words that name their kind
        kind = words.term_set(f"{predicate.phrase} {predicate.asked_as}")
        if not kind & words.term_set(sentence) or (predicate.standing and predicate.cardinality == "many"):
            return True
    doers = list(_DOER.finditer(sentence, 0, at))
    if own and predicate.theme != "family" and doers and not doers[-1]["speaker"]:
        return True
    if not english:
        return False
    if denied:
        return not _ENDING.search(sentence)
    negation = _NEGATED.search(sentence[max(0, at - 80) : at])
    if not negation or predicate.name in ("dislikes", "prohibits") or _NOT_A_DENIAL.search(negation[0]):
        return False
    return not (predicate.theme == "health" and _REFUSES_FOOD.search(negation[0]))


def _is_english(text: str) -> bool:
    """Where it cannot be told, as of "Thanks!", it is taken to be."""
    found = [word.partition("'")[0] for word in words.words(words.fold(text))]
    return bool(STOP_WORDS.intersection(found) - _ALSO_FOREIGN) or (text.isascii() and len(found) < 4)
