"""Reads what follows a subject as verb and object, and proposes what the rules make of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bethink.facts.patterns import lexicon, rules
from bethink.facts.patterns.clauses import Clause
from bethink.facts.patterns.phrases import Phrase, activity, listed, name_end, noun_phrase, thing_or_activity, time_at
from bethink.facts.patterns.rules import Rule
from bethink.facts.patterns.tokens import Tokens, covered
from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import BUILT_IN

_OF_ACTIVITIES = frozenset(("prefers", "dislikes", "interested_in", "intends_to", "learning", "responsible_for"))
_COMPANY = re.compile(r"(?:for|at) (?:breakfast|lunch|dinner|coffee|drinks) ")
_FOR_ANOTHER = re.compile(r"(?:for (?:my|our|her|him|them|a friend)|as a (?:gift|present)) ")


@dataclass(frozen=True, slots=True)
class _Verb:
    """The words after a subject, without the adverbs and negation that the rules do not see."""

    words: str
    places: list[int]
    adverbs: frozenset[str]
    negated: bool


def _verb(tokens: Tokens, at: int) -> _Verb:
    places: list[int] = []
    adverbs = set()
    negated = False
    while True:
        word, pair = tokens[at], tokens.ahead(at, 2)
        if pair in ("no longer ", "used to ") and not (places and pair == "used to "):
            negated = True
            adverbs.add(pair.strip())
            at += 1
        elif word in ("not", "never"):
            negated = True
            if places and tokens[places[-1]] in ("do", "does"):
                places.pop()
        elif word in lexicon.ADVERBS:
            adverbs.add(word)
        elif word in ("do", "does") and tokens[at + 1] in lexicon.VERBS | {"have"}:
            pass  # emphasis
        elif word in lexicon.AUXILIARIES or word == "'s":
            places.append(at)
        else:
            break
        at += 1
    places += range(at, at + 14)
    words = " ".join(filter(None, (tokens[place] for place in places))) + " "
    if "used to" in adverbs:
        words = re.sub("^be ", "am ", words)
    return _Verb(words, places, frozenset(adverbs), negated)


def predicated(clause: Clause, at: int) -> Iterator[Proposal]:
    """What is said of one subject, through "and": "I live in Cork and work at Fenwick"."""
    tokens = clause.tokens
    after_be = False
    for _ in range(4):
        verb = _verb(tokens, at)
        proposals, end = _apply_rules(clause, verb)
        if not proposals and after_be:
            # "I'm vegan and allergic to soy" says "am" only once.
            proposals, end = _apply_rules(clause, replace(verb, words=f"am {verb.words}", places=[at, *verb.places]))
        after_be = not verb.negated and (after_be or verb.words.startswith(("am ", "is ", "are ")))
        at = clause.end(end)
        if not lexicon.HEDGES.isdisjoint(tokens.words[end : at + 2 * (tokens[at] == ",")]):
            return
        yield from proposals
        joint = at + (tokens[at] == ",")
        joint += tokens[joint] in ("and", "but")
        # "Not" may reach over "and", and after a comma alone comes a command as often as not.
        reaches = verb.negated and tokens[joint - 1] != "but"
        is_joined = tokens[joint - 1] in ("and", "but") or (joint > at and tokens[joint] in ("live", "love", "been"))
        if not proposals or reaches or not is_joined:
            return
        at = joint


def _apply_rules(clause: Clause, verb: _Verb) -> tuple[list[Proposal], int]:
    tokens = clause.tokens
    if verb.negated and verb.words.startswith("can stand "):
        verb = replace(verb, words=verb.words.replace("can stand", "like", 1), places=verb.places[1:])
    for pattern, rule in rules.compiled():
        if not (found := pattern.match(verb.words)):
            continue
        after = verb.places[found[0].count(" ")]
        items = _objects(tokens, rule, verb, found, after)
        if items:
            end = max(after, items[-1].end)
            return [proposal for item in items for proposal in _proposals(clause, verb, rule, item, end)], end
    return [], verb.places[0]


def _objects(tokens: Tokens, rule: Rule, verb: _Verb, found: re.Match[str], after: int) -> list[Phrase]:
    if "object" in found.groupdict():
        first, last = covered(found, "object")
        return [Phrase(verb.places[first], verb.places[first] + last - first, "", False)]
    if "verb" in found.groupdict():
        phrase = activity(tokens, verb.places[covered(found, "verb")[0]])
    elif rule.predicate in _OF_ACTIVITIES:
        phrase = thing_or_activity(tokens, after)
    else:
        phrase = noun_phrase(tokens, after)
    if phrase is None or not rule.accepts(tokens, phrase):
        return []
    if rule.predicate in ("owns", "works_at") and _is_recipient(tokens, phrase):
        return []
    if rule.predicate == "intends_to":
        place = noun_phrase(tokens, phrase.end + 1) if tokens[phrase.end] in ("to", "in") else None
        if place and place.is_name:
            return [replace(phrase, end=place.end)]
        return [phrase] if phrase.end - phrase.start > 1 or phrase.head == "wedding" else []
    if BUILT_IN[rule.predicate].cardinality in ("one", "usually_one"):
        return [phrase]
    activities = rule.predicate in _OF_ACTIVITIES or rule.predicate == "practises"
    return [item for item in listed(tokens, phrase, activities) if rule.accepts(tokens, item)]


def _is_recipient(tokens: Tokens, phrase: Phrase) -> bool:
    """As Sam is in "I bought Sam a bike" and "I joined Sam for lunch"."""
    if lexicon.among(phrase.head, lexicon.KIN | lexicon.FRIENDS | lexicon.COLLEAGUES):
        return True
    follows = tokens[phrase.end] in ("a", "an", "some", "my") or _COMPANY.match(tokens.ahead(phrase.end, 2))
    return bool(follows) and not time_at(tokens, phrase.end)


def _proposals(clause: Clause, verb: _Verb, rule: Rule, item: Phrase, end: int) -> Iterator[Proposal]:
    tokens = clause.tokens
    tail = tokens.ahead(end, clause.end(end) - end)
    cues = verb.adverbs | {*tail.split(), tokens[clause.start - 1]}
    predicate, denied = rule.predicate, verb.negated or rule.ends
    if verb.negated and (rule.ends or BUILT_IN[predicate].event or verb.adverbs & {"just", "only", "always", "simply"}):
        return
    if predicate in ("owns", "has_pet") and not denied and _FOR_ANOTHER.search(tail):
        return
    if predicate == "has_role" and tokens.ahead(end, 2) in ("at heart ", "by nature "):
        return
    if predicate == "prefers" and denied and not cues & {"used to", "no longer"} and "listen" not in verb.words:
        predicate, denied = "dislikes", False
    proposal = clause.propose(predicate, item.start, item.end, through=end)
    if predicate in ("has_pet", "related_to") and (name := _given_name(tokens, item.end)):
        proposal = clause.propose(predicate, *name, detail=proposal.object)
    also = "also" in cues or "too" in cues or "as well" in tail
    proposal = replace(
        proposal,
        polarity="denied" if denied else "asserted",
        tense="past" if BUILT_IN[predicate].event else "present",
        when=clause.when(end),
        replaces=False if also else True if cues & {"now", "instead"} else rule.replaces,
    )
    yield proposal
    if not denied and predicate in ("has_age", "has_role", "works_at"):
        for more in _about_work(clause, predicate, item, end):
            yield replace(more, when=proposal.when, replaces=proposal.replaces)


def _about_work(clause: Clause, predicate: str, item: Phrase, end: int) -> Iterator[Proposal]:
    """The second fact in "a nurse at Mercy", "at Mercy as a nurse" and "a 34-year-old nurse"."""
    tokens = clause.tokens
    more = noun_phrase(tokens, end + (predicate != "has_age"))
    if more is None:
        return
    if predicate != "has_role":
        if (predicate == "has_age" or tokens[end] == "as") and rules.is_role(tokens, more):
            yield clause.propose("has_role", more.start, more.end)
    elif tokens[end] in ("at", "for") and rules.is_employer(tokens, more):
        studies = item.head in ("student", "undergraduate", "freshman", "sophomore")
        yield clause.propose("studies_at" if studies else "works_at", more.start, more.end)


def _given_name(tokens: Tokens, at: int) -> tuple[int, int] | None:
    if tokens[at] == "," and (end := name_end(tokens, at + 1)) > at + 1 and tokens[end] in (",", ".", ""):
        return at + 1, end
    if tokens[at] not in ("called", "named") or not tokens[at + 1].isalpha():
        return None
    return at + 1, max(name_end(tokens, at + 1), at + 2)
