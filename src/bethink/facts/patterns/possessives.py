"""What "my" tells: the speaker's people and pets, belongings, and attributes such as a birthday."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bethink.facts.patterns import kinds, lexicon, phrases, rules
from bethink.facts.patterns.clauses import Clause, opens_clause
from bethink.facts.patterns.lexicon import among
from bethink.facts.patterns.phrases import given_name, listed, name_end, noun_phrase, separated, thing_or_activity
from bethink.facts.patterns.predicates import predicated
from bethink.facts.patterns.tokens import Tokens, covered
from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import BUILT_IN

_TIES = (
    (lexicon.KIN, "related_to"),
    (lexicon.FRIENDS, "knows"),
    (lexicon.COLLEAGUES, "works_with"),
    (lexicon.ANIMALS - {"chicken", "fish"}, "has_pet"),
)
_IS = "(?:is|'s|are)"
_FAVOURITE = r"(?P<detail>(?:all[- ]time |absolute )?fav(?:e|ou?rite)?s?(?: \w+){0,5}?|passion)"
_ADDRESS = r"(?P<object>\S+@\S+|(?:\+ )?\d[-\d ]{6,}\d)"
_ATTRIBUTES = (
    (rf"(?:first |full )?(?:name {_IS}|names) ", "has_name"),
    (rf"(?:birthday|bday|date of birth) (?:{_IS}|falls) (?:on )?(?:the )?(?P<object>{phrases.DATE}) ", "has_birthday"),
    (rf"birthday (?:on|is in) (?:the )?(?P<object>{phrases.DATE}|{phrases.MONTH}) ", "has_birthday"),
    (rf"(?:e-?mail|phone|mobile|number)(?: address| number)? is {_ADDRESS} ", "has_contact"),
    ("time ?zone is ", "has_timezone"),
    ("home ?town is ", "comes_from"),
    ("(?:(?:home )?city is|home is in) ", "lives_in"),
    ("(?:employer is|job is at) ", "works_at"),
    ("(?:job title|profession|occupation|trade) is |job is (?=an? )", "has_role"),
    ("(?:main )?(?:hobby is|hobbies (?:are|include)) ", "practises"),
    ("(?:native language|first language|mother tongue) is ", "speaks"),
    ("allerg(?:y is|ies are|ies include)(?: to)? ", "allergic_to"),
    ("(?:(?:main|ultimate|long-term|life) )?(?:goal|dream|ambition) is (?=to )", "intends_to"),
    (r"go-to(?: \w+){0,2} is ", "prefers"),
    ("major is ", "learning"),
    (f"{_FAVOURITE} {_IS} (?:probably |definitely )?", "prefers"),
)
_NAMED = frozenset(("has_name", "comes_from", "lives_in", "works_at"))
_SAID_BACKWARDS = (
    rf"{_IS} (?:\w+ly |still |also )?(?:one of )?my (?:name|{_FAVOURITE}|(?P<tie>\w+))(?= [^\w\s']| $| and | but )"
)
_JOURNEY = r"(?:\S+ )?(?:trip|visit|holiday|vacation) (?:to|in) "
_PRESUPPOSED: tuple[tuple[str, str, kinds.Check], ...] = (
    (
        rf"(?:recent|last|previous) {_JOURNEY}|{_JOURNEY}(?=(?:\w+ )+(?:last|ago) )|travels in ",
        "visited",
        kinds.destination,
    ),
    (f"(?:upcoming|next) {_JOURNEY}", "intends_to", kinds.destination),
    ("(?=upcoming (?!(?:\\w+ )?events))", "intends_to", kinds.gathering),
    ("(?:current |new )?(?:employer|company) , ", "works_at", kinds.capitalised),
    ("(?:new |current )?(?:job|internship) at ", "works_at", kinds.employer),
    ("(?:new |current )?(?:job|role|work|career) as ", "has_role", kinds.role),
    ("(?:love|passion) (?:for|of) ", "prefers", kinds.thing),
    ("hobbies (?:, )?(?:like|such as) ", "practises", kinds.anything),
    (r"favou?rite (?:\w+ ){1,2}, (?=(?:\S+ ){1,4}[,.!] )", "prefers", kinds.capitalised),
    ("subscription to ", "uses", kinds.capitalised),
    ("(?:background|degree|expertise) in ", "knows_about", kinds.thing),
    ("interest in ", "interested_in", kinds.thing),
    ("collection of ", "owns", kinds.concrete),
)
_MODEL = re.compile(r"\b[A-Z]\w+ [A-Za-z-]*\d")
_SESSIONS = frozenset(("practice", "routine", "class", "classes", "lesson", "session", "habit", "instructor", "game"))


def possessed(clause: Clause) -> Iterator[Proposal]:
    """For a clause that starts at "my" or "our"."""
    tokens, noun = clause.tokens, clause.start + 1
    while noun - clause.start < 4 and _describes(tokens, noun):
        noun += 1
    tie = _tie(tokens[noun])
    if tie and not among(tokens[noun + 1], lexicon.COMPOUND_HEADS) and tokens[noun + 1] != "tongue":
        yield from _companion(clause, tie, noun)
    elif opens_clause(tokens, clause.start) and (stated := list(_attribute(clause, clause.start + 1))):
        yield from stated
    else:
        yield from _mentioned(clause)


def said_backwards(clause: Clause) -> Iterator[Proposal]:
    """For "Teal is my favourite colour", "Aoife is my sister" and "Dara is my name"."""
    tokens = clause.tokens
    thing = thing_or_activity(tokens, clause.start) or noun_phrase(tokens, clause.start)
    if thing and (found := re.match(_SAID_BACKWARDS, tokens.ahead(thing.end))):
        through = thing.end + len(found[0].split())
        if found["detail"]:
            detail = tokens.written(*(thing.end + at for at in covered(found, "detail")))
            yield clause.propose("prefers", thing.start, thing.end, detail, through)
        elif found["tie"]:
            if thing.is_name and (tie := _tie(found["tie"])) and not thing.head.endswith("ing"):
                yield clause.propose(tie, thing.start, thing.end, tokens.written(through - 1, through), through)
        elif kinds.name(tokens, thing):
            yield clause.propose("has_name", thing.start, thing.end, through=through)


def _tie(noun: str) -> str | None:
    return next((predicate for nouns, predicate in _TIES if among(noun, nouns)), None)


def _describes(tokens: Tokens, at: int) -> bool:
    word = tokens[at]
    if word in ("baby", "twin") or word in lexicon.ANIMALS:
        return among(tokens[at + 1], lexicon.KIN if word in lexicon.KIN else lexicon.ANIMALS)
    return word in lexicon.OF_COMPANIONS or word in lexicon.NUMBERS or word.isdigit() or word.endswith("-old")


def _companion(clause: Clause, tie: str, noun: int) -> Iterator[Proposal]:
    tokens = clause.tokens
    start, end = given_name(tokens, noun + 1)
    name, kind = tokens.written(start, end), tokens.written(noun, noun + 1)
    if tie == "has_pet" and (_is_gone(tokens, noun) or (tokens[noun] == "lab" and not name)):
        return
    theirs = replace(clause, subject=name or f"my {tokens.written(clause.start + 1, noun + 1)}")
    said: list[Proposal] = []
    verb = end + (tokens[end] == "," and (bool(name) or tokens[end + 1] == "who"))
    if opens_clause(tokens, clause.start) or (tokens[verb] == "who" and bool(name or tie != "knows")):
        said += predicated(theirs, verb + (tokens[verb] == "who"))
        said += _attribute(theirs, end + 1) if tokens[end] == "'s" else ()
    is_telling = tie in ("related_to", "has_pet") and tokens[noun].removesuffix("s") not in (
        "pet",
        "girl",
        "boy",
        "baby",
    )
    named_before = tokens[clause.start - 1] == "is" and name_end(tokens, clause.start - 2) == clause.start - 1
    if name:
        yield clause.propose(tie, start, end, detail=kind)
    elif said or (is_telling and not named_before):
        yield clause.propose(tie, noun, noun + 1)
    yield from said


def _is_gone(tokens: Tokens, at: int) -> bool:
    near = tokens.words[max(0, at - 7) : at + 6]
    return not lexicon.LOSSES.isdisjoint(near) or tokens[at - 1].startswith("cancel")


def _attribute(clause: Clause, at: int) -> Iterator[Proposal]:
    tokens = clause.tokens
    ahead = tokens.ahead(at)
    for pattern, predicate in _ATTRIBUTES:
        if not (found := re.match(pattern, ahead)):
            continue
        parts = {name: [at + place for place in covered(found, name)] for name in found.groupdict()}
        detail = tokens.written(*parts["detail"]) if "detail" in parts else ""
        if "object" in parts:
            yield clause.propose(predicate, parts["object"][0], parts["object"][1])
            return
        first = (noun_phrase if predicate in _NAMED else thing_or_activity)(tokens, at + found[0].count(" "))
        if first and (predicate not in _NAMED or kinds.name(tokens, first)):
            items = (
                listed(tokens, first, predicate != "allergic_to")
                if BUILT_IN[predicate].cardinality == "many"
                else [first]
            )
            yield from (clause.propose(predicate, item.start, item.end, detail) for item in items)


def _mentioned(clause: Clause) -> Iterator[Proposal]:
    """What is taken for granted in passing: "my nut allergy", "my Nikon D750", "my recent trip to Peru"."""
    tokens, at = clause.tokens, clause.start
    for pattern, predicate, accepts in _PRESUPPOSED:
        if (found := re.match(pattern, tokens.ahead(at + 1, 14))) and not _is_gone(tokens, at):
            thing = thing_or_activity(tokens, at + 1 + found[0].count(" "))
            if thing and accepts(tokens, thing):
                proposal = clause.propose(predicate, at + 1 if predicate == "intends_to" else thing.start, thing.end)
                yield replace(proposal, tense="past" if BUILT_IN[predicate].event else "present")
                return
    is_over = lexicon.NOT_DONE.isdisjoint(tokens.words) and not lexicon.PAST_FORMS.isdisjoint(tokens.words)
    if is_over and (found := re.match(f"(?:during|on|from|after|since) \\w+ {_JOURNEY}", tokens.ahead(at - 1))):
        place = noun_phrase(tokens, at - 1 + found[0].count(" "))
        if place and kinds.destination(tokens, place):
            yield replace(clause.propose("visited", place.start, place.end), tense="past")
    if found := re.match(f"{rules.ALLERGY_NAMED} ", tokens.ahead(at + 1)):
        for item in separated(tokens, *(at + 1 + place for place in covered(found, "object"))):
            yield clause.propose("allergic_to", item.start, item.end, through=at + 1 + found[0].count(" "))
    if not (thing := noun_phrase(tokens, at)) or _is_gone(tokens, at):
        return
    words = tokens.words[thing.start : thing.end]
    if "'s" in words or tokens[at + 1] in lexicon.NOT_YET_OR_NO_LONGER:
        return
    # In "I take X for my Y" the condition stays in the medicine's quote, so that forgetting it takes both.
    if among(thing.head, lexicon.CONDITIONS - {"allergies", "cholesterol", "injury"}) and tokens[at - 1] != "for":
        yield clause.propose("has_condition", thing.start, thing.end)
    elif words[0] in lexicon.SOCIAL_MEDIA:
        yield clause.propose("uses", thing.start, thing.start + 1)
    elif kinds.gathering(tokens, thing) and re.search("^recent | last | ago$", f"{words[0]} {clause.when(thing.end)}"):
        attended = clause.propose("participated_in", thing.start, thing.end)
        yield replace(attended, tense="past", when=clause.when(thing.end))
    elif among(thing.head, lexicon.GROUPS - {"program", "community", "team"}) and len(words) > 1:
        yield clause.propose("member_of", thing.start, thing.end)
    elif among(thing.head, _SESSIONS) and tokens[thing.end - 2] in lexicon.PASTIMES - {"shopping"} | lexicon.GAMES:
        yield clause.propose("practises", thing.end - 2, thing.end - 1, through=thing.end)
    elif thing.head in ("course", "class") and len(words) > 1 and words[-2] not in ("main", "second"):
        yield replace(clause.propose("participated_in", thing.start, thing.end), tense="past")
    elif thing.head != "phone" and tokens.ahead(at - 2, 2) not in ("shopping for ", "saving for ", "none of "):
        is_model = _MODEL.search(tokens.written(thing.start, thing.end)) and not kinds.gathering(tokens, thing)
        is_described = words[0] in lexicon.OF_GOODS and kinds.concrete(tokens, thing)
        if is_model or is_described or kinds.belonging(tokens, thing):
            yield clause.propose("owns", thing.start, thing.end)
