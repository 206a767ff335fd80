"""What is said of "he" or "she", when that can only be the one relative or pet just named."""

import re
from dataclasses import replace

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.clauses import Clause
from bethink.facts.patterns.phrases import given_name
from bethink.facts.patterns.predicates import predicated
from bethink.facts.proposals import SPEAKER, Proposal

PERSONAL = ("he", "she", "his", "her")
_REACH = 200  # characters
_TIES = ("related_to", "has_pet", "knows", "works_with")


def resolved(clause: Clause, earlier: list[Proposal], text: str, offset: int) -> list[Proposal]:
    """For a clause that starts at the pronoun, in a statement that is at `offset` in the message."""
    tokens, at = clause.tokens, clause.start
    named = [found for found in earlier if found.predicate in _TIES and found.polarity == "asserted"]
    if len({found.object for found in named}) != 1 or named[0].subject != SPEAKER:
        return []
    one, here = named[0], offset + tokens.spans[at][0]
    start = text.rfind(one.quote, max(0, here - _REACH), here + len(one.quote))
    kind = (one.detail or one.object).split()[-1]
    other_sex = lexicon.FEMALE if tokens[at] in ("he", "his") else lexicon.MALE
    if start < 0 or kind.endswith(("s", "ren")) or kind.lower() in other_sex or _has_rival(text[start:here], one):
        return []
    first, last = given_name(tokens, at + 1)
    if last > first and tokens[at + 1] in ("name", "is", "'s"):
        quote = text[start : offset + tokens.spans[last - 1][1]]
        return [] if one.detail else [replace(one, object=tokens.written(first, last), detail=kind, quote=quote)]
    theirs = replace(clause, subject=one.object if one.detail else f"my {kind}")
    return list(predicated(theirs, at + 1)) if tokens[at] in ("he", "she") else []


def _has_rival(between: str, one: Proposal) -> bool:
    """Whether the words since might name someone else."""
    others = between.replace(one.object, "", 1).replace(one.detail, "", 1)
    words = re.findall(r"\w+", others.lower())
    return any(word in lexicon.PEOPLE for word in words) or bool(
        re.search(r"(?:with|met|to|by|and) [A-Z][a-z]", others)
    )
