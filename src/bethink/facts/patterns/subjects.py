"""Whom a clause is about: the speaker, one of the speaker's people or pets, or someone named."""

from dataclasses import dataclass

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.lexicon import among
from bethink.facts.patterns.phrases import name_end, time_at
from bethink.facts.patterns.tokens import Tokens

_TIES = (
    (lexicon.KIN, "related_to"),
    (lexicon.FRIENDS, "knows"),
    (lexicon.COLLEAGUES, "works_with"),
    (lexicon.ANIMALS - {"lab", "chicken", "fish"}, "has_pet"),
)
_OPENERS = lexicon.ADVERBS | {"and", "but", "because", "since", "as", "though", "although", "cause", "then", "anyway"}
_GREETINGS = frozenset(
    ("hi", "hey", "hello", "yes", "yeah", "no", "oh", "ok", "okay", "well", "btw", "fyi", "lol", "thanks", "please")
)
_INTRODUCERS = frozenset(("remember", "note", "mention", "mind", "know", "forget", "given", "considering", "now"))


@dataclass(frozen=True, slots=True)
class Companion:
    """Someone called "my sister", "our old dog Rex" or "my friend, Ana,"."""

    predicate: str
    noun: int
    name: tuple[int, int]
    end: int


def companion(tokens: Tokens, at: int) -> Companion | None:
    if tokens[at] not in ("my", "our"):
        return None
    noun = at + 1
    while noun - at < 4 and (tokens[noun] in lexicon.OF_COMPANIONS or tokens[noun].endswith("-old")):
        noun += 1
    predicate = next((predicate for nouns, predicate in _TIES if among(tokens[noun], nouns)), None)
    if predicate is None:
        return None
    start = noun + 1
    if tokens.ahead(start, 3) == "'s name is ":
        start += 3
    elif tokens.ahead(start, 2) in ("is called ", "is named "):
        start += 2
    elif tokens[start] in ("named", "called"):
        start += tokens.is_capitalised(start + 1)
    end = name_end(tokens, start)
    if end == start > noun + 1 and tokens[start].isalpha() and tokens[start] not in lexicon.ENDS_PHRASE:
        end += 1
    if tokens[start] == "," and tokens[end := name_end(tokens, start + 1)] in (",", ".", "") and end > start + 1:
        return Companion(predicate, noun, (start + 1, end), end + (tokens[end] == ","))
    if tokens[start] == "," or end == start or among(tokens[start], lexicon.TIMES - {"april", "may", "june"}):
        return Companion(predicate, noun, (0, 0), noun + 1)
    return Companion(predicate, noun, (start, end), end)


def opens_clause(tokens: Tokens, at: int) -> bool:
    """Whether a main clause may begin here, as it cannot in "the book I love" or "maybe I"."""
    before = tokens[at - 1]
    if before == "that":
        return tokens[at - 2] in _INTRODUCERS
    return (
        not before[:1].isalnum() or before in _OPENERS or before in _GREETINGS or leading_time(tokens, at) is not None
    )


def leading_time(tokens: Tokens, at: int) -> tuple[int, int] | None:
    """The "Last month" of "Last month, I moved"."""
    end = at - (tokens[at - 1] == ",")
    start = int(tokens[0] in _OPENERS and tokens[0] != "since")
    return (start, end) if start < end < 9 and time_at(tokens, start) == end - start else None


def named_person(tokens: Tokens, at: int) -> int:
    """Where a name that may be a subject ends. Any word has a capital at the start of a sentence."""
    end = name_end(tokens, at)
    word = tokens[at]
    common = word in _GREETINGS or word in lexicon.COMMON_OPENERS or word in lexicon.VERBS or word.endswith("ing")
    return at if common or among(word, lexicon.VAGUE) or among(word, lexicon.ANIMALS) else end
