"""Reads each statement as subject, verb and object, and proposes what the rules make of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bethink.facts.patterns import lexicon, rules, subjects
from bethink.facts.patterns.phrases import DATE, Phrase, listed, name_end, noun_phrase, time_at
from bethink.facts.patterns.rules import Rule
from bethink.facts.patterns.tokens import Tokens, tokenise
from bethink.facts.proposals import SPEAKER, Proposal
from bethink.facts.statements import own_statements
from bethink.facts.vocabulary import BUILT_IN

_LONGEST_STATEMENT = 2000  # characters; more without a full stop is data, not speech
_ENDS_CLAUSE = frozenset(
    ("and", "but", "so", "because", "which", "that", "who", "when", "where", "while", "after", "before", "i", "we")
)
_OF_OTHERS = frozenset(("lives_in", "works_at", "has_role", "allergic_to", "has_diet", "born_in", "studies_at"))
_ATTRIBUTES = (
    (re.compile(r"(?:first |full )?name (?:is|'s) "), "has_name"),
    (re.compile(rf"(?:birthday|date of birth) (?:is|'s) (?:on )?(?:the )?(?P<object>{DATE}) "), "has_birthday"),
    (
        re.compile(
            r"(?:\w+ )?(?:e-?mail|phone|number)(?: address| number)? is (?P<object>\S+@\S+|(?:\+ )?\d[-\d ]{6,}\d) "
        ),
        "has_contact",
    ),
    (re.compile(r"time ?zone is "), "has_timezone"),
    (re.compile(r"home ?town is "), "comes_from"),
    (re.compile(r"(?:hobby is|hobbies (?:are|include)) "), "practises"),
    (re.compile(r"(?:native|first) language is "), "speaks"),
    (re.compile(r"(?P<detail>favou?rite(?: \w+){1,3}?) (?:is|are) "), "prefers"),
)


@dataclass(frozen=True, slots=True)
class _Clause:
    tokens: Tokens
    ordinal: int
    subject: str
    start: int

    def propose(self, predicate: str, start: int, end: int, detail: str = "", through: int = 0) -> Proposal:
        """With the words from `start` to `end` as the object, and a quote that runs to the end of the clause."""
        tokens = self.tokens
        last = _clause_end(tokens, max(end, through))
        leading = subjects.leading_time(tokens, self.start)
        quote = tokens.written(leading[0] if leading else self.start, last)
        return Proposal(self.ordinal, self.subject, predicate, tokens.written(start, end), quote, detail=detail)


@dataclass(frozen=True, slots=True)
class _Verb:
    """The words after a subject, without the adverbs and negation that the rules do not see."""

    words: str
    places: list[int]
    adverbs: frozenset[str]
    negated: bool


def extract(text: str, ordinal: int = 0) -> list[Proposal]:
    """What one message says about its writer and their people. Text that is not English gives nothing."""
    found: dict[tuple[str, str, str, str], Proposal] = {}
    for start, end in own_statements(text):
        if end - start <= _LONGEST_STATEMENT:
            for proposal in _read(tokenise(text[start:end]), ordinal):
                key = (proposal.subject.lower(), proposal.predicate, proposal.object.lower(), proposal.polarity)
                found.setdefault(key, proposal)
    return list(found.values())


def _read(tokens: Tokens, ordinal: int) -> Iterator[Proposal]:
    for at, word in enumerate(tokens.words):
        if word in ("my", "our"):
            yield from _possessed(_Clause(tokens, ordinal, SPEAKER, at))
        elif not (word in ("i", "we", "call") or tokens.is_capitalised(at)) or not subjects.opens_clause(tokens, at):
            continue
        elif word in ("i", "we"):
            yield from _predicates(_Clause(tokens, ordinal, SPEAKER, at), at + 1)
        elif word == "call":
            if tokens[at + 1] == "me" and (name := noun_phrase(tokens, at + 2)) and rules.is_name(tokens, name):
                yield _Clause(tokens, ordinal, SPEAKER, at).propose("has_name", name.start, name.end)
        elif (end := subjects.named_person(tokens, at)) > at:
            clause = _Clause(tokens, ordinal, tokens.written(at, end), at)
            yield from (proposal for proposal in _predicates(clause, end) if proposal.predicate in _OF_OTHERS)


def _possessed(clause: _Clause) -> Iterator[Proposal]:
    """What follows "my": a person or pet, or an attribute such as a birthday."""
    tokens, at = clause.tokens, clause.start
    opens = subjects.opens_clause(tokens, at)
    other = subjects.companion(tokens, at)
    if other is None:
        yield from _attribute(clause, at + 1) if opens else ()
        return
    name = tokens.written(*other.name)
    if name:
        yield clause.propose(other.predicate, *other.name, detail=tokens.written(other.noun, other.noun + 1))
    theirs = replace(
        clause,
        subject=name or "my" + tokens.written(at, other.end)[2:]
        if tokens[at] == "my"
        else name or tokens.written(at, other.end),
    )
    said = list(_predicates(theirs, other.end)) if opens else []
    if opens and tokens[other.end] == "'s":
        said += _attribute(theirs, other.end + 1)
    if not name and (said or other.predicate == "related_to"):
        yield clause.propose(other.predicate, other.noun, other.noun + 1)
    yield from said


def _attribute(clause: _Clause, at: int) -> Iterator[Proposal]:
    tokens = clause.tokens
    ahead = tokens.ahead(at)
    for pattern, predicate in _ATTRIBUTES:
        if not (found := pattern.match(ahead)):
            continue
        groups = {name: _covered(found, name) for name in found.groupdict()}
        detail = tokens.written(at + groups["detail"][0], at + groups["detail"][1]) if "detail" in groups else ""
        if "object" in groups:
            yield clause.propose(predicate, at + groups["object"][0], at + groups["object"][1])
        elif first := noun_phrase(tokens, at + found[0].count(" ")):
            if predicate == "has_name" and not rules.is_name(tokens, first):
                return
            items = listed(tokens, first) if BUILT_IN[predicate].cardinality == "many" else [first]
            yield from (clause.propose(predicate, item.start, item.end, detail) for item in items)


def _covered(found: re.Match[str], group: str) -> tuple[int, int]:
    """Which words a group matched."""
    first = found.string.count(" ", 0, found.start(group))
    return first, first + len(found[group].split())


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


def _predicates(clause: _Clause, at: int) -> Iterator[Proposal]:
    """What is said of one subject, through "and": "I live in Cork and work at Fenwick"."""
    tokens = clause.tokens
    for _ in range(4):
        verb = _verb(tokens, at)
        proposals, end = _apply_rules(clause, verb)
        yield from proposals
        at = _clause_end(tokens, end)
        at += tokens[at] == ","
        if tokens[at] not in ("and", "but") or not proposals or (verb.negated and tokens[at] == "and"):
            return
        at += 1


def _apply_rules(clause: _Clause, verb: _Verb) -> tuple[list[Proposal], int]:
    tokens = clause.tokens
    if verb.negated and verb.words.startswith("can stand "):
        verb = replace(verb, words=verb.words.replace("can stand", "like", 1), places=verb.places[1:])
    for pattern, rule in rules.compiled():
        if not (found := pattern.match(verb.words)):
            continue
        after = verb.places[found[0].count(" ") - 1] + 1
        items = _objects(tokens, rule, verb, found, after)
        if items:
            end = max(after, items[-1].end)
            return [proposal for item in items for proposal in _proposals(clause, verb, rule, item, end)], end
    return [], verb.places[0]


def _objects(tokens: Tokens, rule: Rule, verb: _Verb, found: re.Match[str], after: int) -> list[Phrase]:
    if "object" in found.groupdict():
        first, last = _covered(found, "object")
        return [Phrase(verb.places[first], verb.places[first] + last - first, "", False)]
    if rule.predicate == "intends_to":
        return _plan(tokens, after)
    phrase = noun_phrase(tokens, after)
    if phrase is None or not rule.accepts(tokens, phrase):
        return []
    if BUILT_IN[rule.predicate].cardinality in ("one", "usually_one"):
        return [phrase]
    return [item for item in listed(tokens, phrase) if rule.accepts(tokens, item)]


def _plan(tokens: Tokens, at: int) -> list[Phrase]:
    """A verb and its object, or a thing planned: "visit Oslo", "trip to Oslo"."""
    start = at + (tokens[at] in lexicon.DETERMINERS)
    phrase = noun_phrase(tokens, at if start > at else at + 1 + (tokens[at + 1] in ("to", "for", "in")))
    if phrase is None or tokens[start] in lexicon.ENDS_PHRASE:
        return []
    place = noun_phrase(tokens, phrase.end + 1) if tokens[phrase.end] in ("to", "in") else None
    return [replace(place if place and place.is_name else phrase, start=start)]


def _proposals(clause: _Clause, verb: _Verb, rule: Rule, item: Phrase, end: int) -> Iterator[Proposal]:
    tokens = clause.tokens
    tail = tokens.ahead(end, _clause_end(tokens, end) - end)
    cues = verb.adverbs | {*tail.split(), tokens[clause.start - 1]}
    predicate, denied = rule.predicate, verb.negated or rule.ends
    if verb.negated and (rule.ends or BUILT_IN[predicate].event):
        return
    if predicate == "prefers" and denied and not cues & {"used to", "no longer", "always", "just"}:
        predicate, denied = "dislikes", False
    proposal = clause.propose(predicate, item.start, item.end, through=end)
    if predicate in ("has_pet", "related_to") and (name := _given_name(tokens, item.end)):
        proposal = clause.propose(predicate, *name, detail=proposal.object)
    also = "also" in cues or "too" in cues or "as well" in tail
    proposal = replace(
        proposal,
        polarity="denied" if denied else "asserted",
        tense="past" if BUILT_IN[predicate].event else "present",
        when=_when(clause, end),
        replaces=False if also else True if cues & {"now", "instead"} else rule.replaces,
    )
    yield proposal
    employer = noun_phrase(tokens, end + 1) if predicate == "has_role" and tokens[end] in ("at", "for") else None
    if employer and not denied and rules.is_employer(tokens, employer):
        tie = "studies_at" if item.head in ("student", "undergraduate", "freshman", "sophomore") else "works_at"
        stated = clause.propose(tie, employer.start, employer.end)
        yield replace(stated, when=proposal.when, replaces=proposal.replaces)


def _given_name(tokens: Tokens, at: int) -> tuple[int, int] | None:
    if tokens[at] not in ("called", "named") or not tokens[at + 1].isalpha():
        return None
    return at + 1, max(name_end(tokens, at + 1), at + 2)


def _clause_end(tokens: Tokens, at: int) -> int:
    limit = at + 12
    while at < limit and tokens[at][:1].isalnum() and tokens[at] not in _ENDS_CLAUSE:
        at += time_at(tokens, at) or 1
    return at


def _when(clause: _Clause, end: int) -> str:
    tokens = clause.tokens
    for at in range(end, _clause_end(tokens, end)):
        if length := time_at(tokens, at):
            return tokens.written(at, at + length)
        if tokens[at] == "to":
            break  # a purpose follows, with a time of its own
    leading = subjects.leading_time(tokens, clause.start)
    return tokens.written(*leading) if leading else ""
