"""Noun phrases, names and dates among the words of a statement."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.lexicon import among
from bethink.facts.patterns.tokens import Tokens

_LONGEST = 7  # words
_PARTICIPLE = re.compile(r"\w+[^s']s \w+(?:ing|ed) ")  # after a plural, it begins a clause
_NO_ACTIVITY = lexicon.ENDS_PHRASE - {"do", "be"} | lexicon.EMPTY_VERBS
_EXAMPLES = re.compile("(?:, )?(?:like|such as|including) ")
_NAME_BEARERS = lexicon.PEOPLE | lexicon.ANIMALS | lexicon.ROLES
_POINTERS = ("this", "that", "these", "those")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
DATE = rf"(?:(?:{_DAY} (?:of )?{MONTH}|{MONTH} (?:the )?{_DAY})(?: (?:, )?{_YEAR})?|\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}})"
_AMOUNT = rf"(?:about |over |almost |around )?(?:\d+|an?|a few|a couple(?: of)?|{'|'.join(sorted(lexicon.NUMBERS))})"
_UNIT = r"(?:day|week|month|year)s?"
_WHEN = re.compile(
    rf"(?:yesterday|today|tomorrow|{_AMOUNT} {_UNIT} ago|for (?:the (?:past|last) )?{_AMOUNT} {_UNIT}"
    rf"|(?:since )?(?:last|this|next) (?:{_UNIT}|weekend|night|spring|summer|autumn|fall|winter|\w+day|{MONTH})"
    rf"|(?:in|on|since) (?:the )?(?:{DATE}|{MONTH}(?: {_YEAR})?|{_YEAR})) "
)
_STAY = re.compile(rf"(?:spend|stay)(?:ing)? (?:for )?{_AMOUNT} (?:{_UNIT}|nights?) (?:in|at) ")
_MEASURE = re.compile(
    r"(?:(?:all|new|different|various|many|whole|big|huge) )?"
    r"(?:pair|set|couple|lot|bunch|piece|ton|kind|type|sort|variety|mix|batch|pack|bit|bottle|box)s? (?:of|more) "
    r"|(?:\w+ ){0,2}(?:season|episode)s? (?:\d+ )?of |(?:topic|field) of "
)


@dataclass(frozen=True, slots=True)
class Phrase:
    start: int
    """After any article."""
    end: int
    head: str
    is_name: bool


def noun_phrase(tokens: Tokens, at: int) -> Phrase | None:
    """The phrase that begins here, unless it is a pronoun or too vague to remember."""
    is_introduced = tokens[at + 1] == "new" or tokens[at - 1] in ("bought", "got", "attended", "joined", "visited")
    at += tokens[at] == "both" or (tokens[at] in _POINTERS and is_introduced)
    at += tokens[at] in lexicon.DETERMINERS or tokens[at] == "another"
    at += tokens.ahead(at - 1, 2) in ("my own ", "of their ", "bought their ", "buying their ")
    at += 2 * (tokens[at] == "$" and tokens[at - 1] == "a")
    at += tokens[at] in ("few", "several", "more", "really", "pretty") or (
        tokens[at] == "little" and tokens[at + 1] in lexicon.LANGUAGES
    )
    if measure := _MEASURE.match(tokens.ahead(at, 4)):
        at += measure[0].count(" ")
    if tokens[at] in ('"', "“", "'", "‘"):
        closing = [end for end in range(at + 2, at + 12) if tokens[end] in ('"', "”", "'", "’")]
        if not closing or among(tokens[closing[0] + 1], lexicon.VAGUE):
            return None
        kind = tokens[closing[0] + 1]  # as in 'the "Page Turners" group'
        return Phrase(at + 1, closing[0], kind if tokens[at - 1] == "the" else tokens[closing[0] - 1], True)
    at += 2 * (tokens[at] in lexicon.ADJECTIVES and tokens[at + 1] in (",", "and") and tokens[at - 1] in ("a", "an"))
    end = _end(tokens, at)
    if end == at or end - at > _LONGEST or tokens[end - 1] == "'s" or tokens[end - 1] in lexicon.ADJECTIVES:
        return None
    is_name = tokens.is_capitalised(at) and tokens.is_capitalised(end - 1)
    head = tokens[end - 1]
    is_style = end - at > 1 and among(head, lexicon.OF_ANSWERS) and tokens[at - 1] in ("prefer", "like", "hate")
    is_specified = end - at > 1 and among(head, lexicon.SPECIFIABLE) and tokens[end - 2] not in lexicon.VAGUE
    is_vague = among(head, lexicon.VAGUE) and not (is_name or is_style or is_specified)
    is_time = among(head, lexicon.TIMES) and not (head == "night" and tokens[at - 1] in ("a", "the") and end - at > 1)
    if is_vague and (examples := _EXAMPLES.match(tokens.ahead(end, 3))):
        return noun_phrase(tokens, end + examples[0].count(" "))
    if is_vague or is_time or head in lexicon.NUMBERS:
        return None
    if (
        tokens[end] == "of"
        and not is_name
        and tokens[end + 1] != "one"
        and end + 1 < (rest := _end(tokens, end + 1)) <= end + 4
    ):
        end = rest
    elif tokens[end] == "called" and tokens.is_capitalised(end + 1) and not among(head, _NAME_BEARERS):
        end = name_end(tokens, end + 1)
    return Phrase(at, end, head, is_name)


def _end(tokens: Tokens, start: int) -> int:
    end = start
    while end - start <= _LONGEST and _continues(tokens, start, end):
        end += 1
    return end


def phrase_before(tokens: Tokens, end: int) -> Phrase | None:
    """The phrase that ends here, if an article or its like shows where it begins."""
    for at in range(end - 2, max(end - _LONGEST - 2, -1), -1):
        if tokens[at] in lexicon.DETERMINERS or tokens[at] in _POINTERS:
            phrase = noun_phrase(tokens, at + (tokens[at] in _POINTERS))
            return phrase if phrase and phrase.end == end else None
    return None


def _continues(tokens: Tokens, start: int, at: int) -> bool:
    word = tokens[at]
    if at > start and word in ("of", "&", "to") and (word != "to" or tokens[start - 1] not in ("from", "to", "took")):
        return tokens.is_capitalised(at - 1) and tokens.is_capitalised(at + 1)
    if at > start and word == "and":
        # "Unique and authentic flavours" and "the Data and Design course" are each one thing.
        in_title = tokens[start - 1] == "the" and tokens.is_capitalised(at - 1) and tokens.is_capitalised(at + 1)
        joins = in_title or tokens[at - 1].endswith(("ique", "ous", "ful", "tive", "sive", "less", "nable", "ical"))
        return joins and tokens[at + 1].isalpha() and tokens[at + 1] not in lexicon.ENDS_PHRASE | lexicon.VERBS
    if (
        at > start
        and word in ("living", "working", "based", "looking")
        and tokens[at + 1] in ("in", "at", "as", "for", "with", "on")
    ):
        return False
    if at > start and word == "online":
        return tokens[at + 1].isalpha() and tokens[at + 1] not in lexicon.ENDS_PHRASE
    if at > start and (tokens[at - 1] == "stuff" or _PARTICIPLE.fullmatch(tokens.ahead(at - 1, 2))):
        return False
    if word in ("all", "one", "no", "up", "us") and tokens.is_capitalised(at) and at > 0:
        return True
    if word in ("daily", "weekly", "very", "super", "part-time", "full-time") and at == start:
        return tokens[at - 1] in lexicon.DETERMINERS or (word.endswith("ly") and tokens[at - 1].endswith("ing"))
    if word in ("'", "’") and tokens[at - 1].endswith("s"):
        return at > start and tokens.is_capitalised(at + 1) and tokens[start - 1].isalpha()
    if word == "'s":
        return at > start
    if at > start and tokens.is_capitalised(at - 1) and word.endswith(("ed", "ing")) and not tokens.is_capitalised(at):
        return word in lexicon.PASTIMES or word in ("wedding", "seasoning", "dressing", "ring", "bed", "training")
    return word[:1].isalnum() and word not in lexicon.ENDS_PHRASE and (at == start or not time_at(tokens, at))


def activity(tokens: Tokens, at: int) -> Phrase | None:
    """A verb with its object or place: "visit Oslo", "listening to jazz", "hike"."""
    at += tokens[at] in ("start", "continue") and tokens[at + 1].endswith("ing")
    if not tokens[at][:1].isalpha() or tokens[at] in _NO_ACTIVITY:
        return None
    if tokens[at] in ("be", "getting") and tokens[at + 1] not in ("a", "an", "into"):
        return None
    after = at + 1
    after += tokens[after] in ("out", "up", "back", "down")
    after += tokens[after] in ("to", "on", "in", "into", "for", "at", "about", "with")
    after += 2 * (tokens.ahead(after, 2) in ("time with ", "more about ", "care of "))
    if stay := _STAY.match(tokens.ahead(at, 7)):
        after = at + stay[0].count(" ")
    thing = None if time_at(tokens, at + 1) else noun_phrase(tokens, after)
    if thing:
        is_whole = not tokens[thing.start - 1].isalnum() or tokens[thing.start - 1] in ("like", "as", "including")
        return thing if is_whole or tokens[at] in lexicon.LIGHT_VERBS else replace(thing, start=at, is_name=False)
    stands_alone = (tokens[at] in lexicon.PASTIMES and tokens[at + 1] not in lexicon.DETERMINERS) or (
        tokens[at].endswith("ing") and not tokens[at + 1].isalpha()
    )
    return Phrase(at, at + 1, tokens[at], False) if stands_alone else None


def thing_or_activity(tokens: Tokens, at: int) -> Phrase | None:
    if tokens[at] == "to":
        return activity(tokens, at + 1)
    is_gerund = tokens[at].endswith("ing") and len(tokens[at]) > 4 and not tokens.is_capitalised(at)
    if is_gerund and tokens[at + 1] not in ("and", "or"):
        return activity(tokens, at)
    return noun_phrase(tokens, at)


def listed(tokens: Tokens, first: Phrase, activities: bool) -> list[Phrase]:
    """A phrase and those that follow it in a list such as "nuts, eggs and shellfish"."""
    items = [first]
    sure = 1
    while len(items) < 10:
        at = items[-1].end
        if tokens[at] in ("named", "called"):
            at = max(name_end(tokens, at + 1), at + 2)
        if tokens[at] == "from" and tokens[name_end(tokens, at + 1)] == "and":
            at = name_end(tokens, at + 1)
        at += 2 * (tokens.ahead(at, 3) == "as well as ")
        after_comma = tokens[at] == ","
        at += after_comma
        if tokens[at] == "like" and not items[-1].head.endswith("s"):
            break
        joined = (
            tokens[at] in ("and", "or", "&", "especially", "including", "particularly", "like")
            or tokens.ahead(at - 1, 2) == "well as "
        )
        item = thing_or_activity(tokens, at + joined) if (joined or after_comma) and tokens[at] != "to" else None
        if item is None or _is_clause(tokens, item) or (tokens[item.start].endswith("ing") and not activities):
            break
        items.append(item)
        if joined:
            sure = len(items)
    return items[:sure]


def separated(tokens: Tokens, start: int, end: int) -> list[Phrase]:
    """The items of a list whose bounds are known."""
    bounds = pairwise([start - 1, *(at for at in range(start, end) if tokens[at] in ("and", ",")), end])
    return [Phrase(left + 1, right, "", False) for left, right in bounds if left + 1 < right]


def _is_clause(tokens: Tokens, item: Phrase) -> bool:
    after = tokens[item.end]
    return (
        among(tokens[item.start], lexicon.VERBS)
        or tokens[item.start] in lexicon.PAST_FORMS
        or (tokens[item.start] in lexicon.PASSING_VERBS | {"play", "watch", "drive", "listen"} and not item.is_name)
        or (tokens[item.start].endswith("ed") and not item.is_name)
        or any(among(word, lexicon.VERBS) for word in tokens.words[item.start + 1 : item.end])
        or after in lexicon.AUXILIARIES
        or after in lexicon.DETERMINERS
        or after in ("it", "them", "me", "to", "you", "that", "how")
    )


def name_end(tokens: Tokens, at: int) -> int:
    """Where the capitalised name that begins here ends: `at` if there is none."""
    end = at
    while end - at < 3 and tokens.is_capitalised(end):
        if tokens[end] in lexicon.ENDS_PHRASE or (end > at and tokens[end] in lexicon.TIMES):
            break
        end += 1
    return end


def given_name(tokens: Tokens, at: int, is_object: bool = False) -> tuple[int, int]:
    """The name in "my dog Rex", "my dog, Rex," or "my dog is called Rex". Empty if there is none.

    "Called" gives a name only after an object: "my sister called Sam" may be a phone call.
    """
    at += is_object and tokens.ahead(at, 2) in (", named ", ", called ")
    if told := re.match("(?:(?:'?s )?name (?:is|'s)|(?:is |'s )?(?:called|named)) ", tokens.ahead(at, 3)):
        start = at + told[0].count(" ")
        is_bare = tokens[start].isalpha() and tokens[start] not in lexicon.ENDS_PHRASE
        end = max(name_end(tokens, start), start + (is_bare and (is_object or tokens[at] != "named")))
        return (start, end) if end > start and (tokens[at] != "called" or is_object) else (at, at)
    start = at + (tokens[at] == ",")
    end = max(name_end(tokens, start), start + (tokens[start] in lexicon.GIVEN_NAMES and not tokens.has_capitals))
    is_set_off = start == at or tokens[end] in (",", ".", "!", "")
    is_time = among(tokens[start], lexicon.TIMES - {"april", "may", "june"})
    return (start, end) if end > start and is_set_off and not is_time else (at, at)


def time_at(tokens: Tokens, at: int) -> int:
    """How many words from here tell a time."""
    found = _WHEN.match(tokens.ahead(at, 8))
    return found[0].count(" ") if found else 0
