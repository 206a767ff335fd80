"""Reads what follows a subject as verb and object, and proposes what the rules make of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bethink.facts.patterns import kinds, lexicon, phrases, rules
from bethink.facts.patterns.clauses import Clause
from bethink.facts.patterns.phrases import Phrase, activity, listed, noun_phrase, separated, thing_or_activity, time_at
from bethink.facts.patterns.rules import Rule
from bethink.facts.patterns.tokens import Tokens, covered
from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import BUILT_IN

_OF_ACTIVITIES = frozenset(("prefers", "dislikes", "interested_in", "intends_to", "learning", "responsible_for"))
_COMPANY = re.compile(r"(?:for|at) (?:breakfast|lunch|dinner|coffee|drinks) ")
_FOR_ANOTHER = re.compile(r"(?:for (?:my|our|her|him|them|a friend)|as a (?:gift|present)) ")
_NOT_EATEN = re.compile(r"(?:can )?(?:eat|drink)s? ")
_GIVEN_UP = re.compile(r"(?:have |has )?(?:(?:stopped|quit|gave up|given up)(?: eating| drinking)?|avoids?|cut out) ")
_FOR_GOOD = ("", "anymore", "any more", "at all", "now", "either", "altogether", "completely")
_LIKED_IT = re.compile(
    r" (?:and (?:i )?(?:\w+ly )?(?:loved|enjoyed) (?:it|them)|which i (?:\w+ly )?(?:loved|enjoyed)"
    r"|and it (?:was|is|'s) (?:\w+ly |so )?(?:amazing|incredible|fantastic|brilliant|hilarious|wonderful)) "
)
_HABITUALLY = frozenset(("usually", "regularly", "often", "typically", "normally", "frequently"))
_REPEATEDLY = re.compile(
    r" (?:every ?(?:day|\w+ )|(?:times|once|twice) a |on (?:the )?(?:weekends|\w+days)|daily|regularly|a lot (?!of)"
    r"|all the time|often|for fun|as a hobby|in my (?:free|spare) time)"
)


@dataclass(frozen=True, slots=True)
class _Verb:
    """The words after a subject, without the adverbs and negation that the rules do not see."""

    start: int
    words: str
    places: list[int]
    adverbs: frozenset[str]
    negated: bool


def _verb(tokens: Tokens, at: int) -> _Verb:
    start, negated = at, False
    places: list[int] = []
    adverbs = set()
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
        elif word in lexicon.ADVERBS or (word == "more" and places):
            adverbs.add(word)
        elif word in ("do", "does") and tokens[at + 1] in lexicon.VERBS | {"have", "play", "sing"}:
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
    return _Verb(start, words, places, frozenset(adverbs), negated)


def predicated(clause: Clause, at: int, elided: str = "") -> Iterator[Proposal]:
    """What is said of one subject, through "and": "I live in Cork and work at Fenwick"."""
    tokens = clause.tokens
    for _ in range(4):
        verb = _verb(tokens, at)
        proposals, end = _apply_rules(clause, verb)
        if not proposals and elided and (elided != "have been" or tokens[verb.places[0]].endswith("ing")):
            # "I'm vegan and allergic to soy" says "am" only once.
            in_full = replace(verb, words=f"{elided} {verb.words}", places=[at] * len(elided.split()) + verb.places)
            proposals, end = _apply_rules(clause, in_full)
        elided = "am" if verb.words.startswith(("am ", "is ", "are ")) else elided
        elided = "have been" if verb.words.startswith("have been ") else elided
        at = clause.end(end)
        if not lexicon.HEDGES.isdisjoint(tokens.words[end : at + 2 * (tokens[at] == ",")]):
            return
        yield from proposals
        joint = at + (tokens[at] == ",")
        joint += tokens[joint] in ("and", "but")
        # "Not" may reach over "and", and after a comma alone comes a command as often as not.
        reaches = verb.negated and tokens[joint - 1] != "but"
        # After "I want to", a bare verb may be a second thing wanted.
        is_plain = tokens[verb.places[0]] not in lexicon.DOUBTING and "to" not in tokens.words[verb.places[0] : at]
        is_joined = tokens[joint - 1] in ("and", "but") or (joint > at and tokens[joint] in ("live", "love", "been"))
        is_told = any(found.predicate != "intends_to" for found in proposals)
        if not (is_told or is_plain or tokens[joint - 1] == "but") or reaches or not is_joined:
            return
        elided = "" if verb.negated or not proposals else elided
        at = joint


def _apply_rules(clause: Clause, verb: _Verb) -> tuple[list[Proposal], int]:
    tokens = clause.tokens
    if verb.negated and verb.words.startswith("can stand "):
        verb = replace(verb, words=verb.words.replace("can stand", "like", 1), places=verb.places[1:])
    if diets := list(_abstentions(clause, verb)):
        return diets, verb.places[0]
    for pattern, rule in rules.compiled():
        if not (found := pattern.match(verb.words)) or (rule.given and not _holds(rule.given, clause, verb)):
            continue
        after = verb.places[found[0].count(" ")]
        items = _objects(tokens, rule, verb, found, after)
        if items:
            end = max(after, items[-1].end)
            return [proposal for item in items for proposal in _proposals(clause, verb, rule, item, end)], end
    return [], verb.places[0]


def _abstentions(clause: Clause, verb: _Verb) -> Iterator[Proposal]:
    """The object keeps its "not", as "the diet: meat" would say the opposite."""
    tokens = clause.tokens
    found = (_NOT_EATEN if verb.negated else _GIVEN_UP).match(verb.words)
    if not found or verb.adverbs - {"no longer", "also", "really", "actually", "recently", "now", "completely"}:
        return
    first = noun_phrase(tokens, verb.places[found[0].count(" ")])
    if first and lexicon.among(first.head, lexicon.FOODS) and tokens[first.start - 1] not in lexicon.DETERMINERS:
        start, end = verb.start + (tokens[verb.start] == "have"), listed(tokens, first, False)[-1].end
        if tokens.ahead(end, clause.end(end) - end).strip() in _FOR_GOOD or (time_at(tokens, end) and not verb.negated):
            yield replace(clause.propose("has_diet", start, end), replaces=False)


def _holds(given: str, clause: Clause, verb: _Verb) -> bool:
    if given == "no longer":
        return given in verb.adverbs or (verb.negated and bool(re.search(r" any ?more ", verb.words)))
    if given == "no denial":
        return not verb.negated
    if given == "liked it":
        return not verb.negated and bool(_LIKED_IT.search(clause.tokens.ahead(verb.start, 30)))
    tail = clause.tokens.ahead(verb.places[0], clause.end(verb.places[0]) - verb.places[0] + 3)
    return not verb.negated and bool(verb.adverbs & _HABITUALLY or _REPEATEDLY.search(tail))


def _objects(tokens: Tokens, rule: Rule, verb: _Verb, found: re.Match[str], after: int) -> list[Phrase]:
    if "object" in found.groupdict():
        first, last = covered(found, "object")
        start, end = verb.places[first], verb.places[first] + last - first
        return separated(tokens, start, end) if rule.predicate == "allergic_to" else [Phrase(start, end, "", False)]
    if "verb" in found.groupdict():
        phrase = activity(tokens, verb.places[covered(found, "verb")[0]])
    elif rule.predicate in _OF_ACTIVITIES or rule.accepts is kinds.pursuit:
        phrase = thing_or_activity(tokens, after)
    else:
        phrase = noun_phrase(tokens, after)
    if phrase is None or not rule.accepts(tokens, phrase):
        return []
    if rule.predicate in ("owns", "works_at", "created") and _is_recipient(tokens, phrase):
        return []
    if rule.predicate == "intends_to":
        place = noun_phrase(tokens, phrase.end + 1) if tokens[phrase.end] in ("to", "in") else None
        if place and (place.is_name or (phrase.head == "trip" and place.start > phrase.end + 1)):
            return [replace(phrase, end=place.end)]
        is_whole = phrase.end - phrase.start > 1 or phrase.head in lexicon.PASTIMES or kinds.gathering(tokens, phrase)
        return [phrase] if is_whole else []
    if BUILT_IN[rule.predicate].cardinality in ("one", "usually_one") or "verb" in found.groupdict():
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
    name = phrases.given_name(tokens, item.end, is_object=True)
    if predicate in ("has_pet", "related_to", "knows") and name[1] > name[0]:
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
    if rule.also_ends and not cues & {"today", "yesterday", "this", "for", "at", "early"}:
        yield replace(proposal, predicate=rule.also_ends)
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
        if (predicate == "has_age" or tokens[end] == "as") and kinds.role(tokens, more):
            yield clause.propose("has_role", more.start, more.end)
    elif tokens[end] in ("at", "for") and kinds.employer(tokens, more):
        studies = item.head in ("student", "undergraduate", "freshman", "sophomore")
        yield clause.propose("studies_at" if studies else "works_at", more.start, more.end)
