"""What each verb says, and what its object must be for it to say that."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.lexicon import among
from bethink.facts.patterns.phrases import DATE, Phrase
from bethink.facts.patterns.tokens import Tokens

Check = Callable[[Tokens, Phrase], bool]


@dataclass(frozen=True, slots=True)
class Rule:
    """A pattern over the words after a subject, in lower case and without adverbs before the verb.

    The object is the group `object` if there is one, and otherwise the noun phrase that follows.
    """

    pattern: str
    predicate: str
    accepts: Check = lambda tokens, phrase: True
    ends: bool = False
    """Whether the verb says that the fact is over."""
    replaces: bool | None = None


def _one_of(words: frozenset[str], endings: tuple[str, ...] = ()) -> Check:
    return lambda tokens, phrase: among(phrase.head, words) or phrase.head.removesuffix("s").endswith(endings)


def _capitalised(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name


def is_name(tokens: Tokens, phrase: Phrase) -> bool:
    """A name, or in a message without capitals what stands as a name would: with no article."""
    if tokens.is_capitalised(phrase.end - 1):
        return True
    bare = tokens[phrase.start - 1] not in lexicon.DETERMINERS and phrase.end - phrase.start < 3
    return bare and not tokens.has_capitals and not among(phrase.head, lexicon.NOT_NAMES)


def is_employer(tokens: Tokens, phrase: Phrase) -> bool:
    return is_name(tokens, phrase) or among(phrase.head, lexicon.WORKPLACES)


def _school(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name or phrase.head in ("university", "college", "school")


def _role(tokens: Tokens, phrase: Phrase) -> bool:
    is_role = phrase.head in lexicon.ROLES or phrase.head.endswith(lexicon.ROLE_ENDINGS)
    return is_role and tokens[phrase.start] not in ("good", "bad", "terrible", "great", "former", "aspiring", "big")


def _thing(tokens: Tokens, phrase: Phrase) -> bool:
    """ "The layout" is something in the conversation, which means nothing later."""
    return tokens[phrase.start - 1] != "the" or phrase.is_name or tokens[phrase.end] in ("", ".", "!", "and")


_BE = "(?:am|is|are|'s|(?:have|has|'s) been)"
_DID = "(?:(?:have|has|'s) )?"
_HAVE = "(?:(?:have|has) got|have|has)"
_LATELY = "(?:(?:have|has|'s) been|am|is|are|'s)"
_DIET = "|".join(sorted(lexicon.DIETS)).replace("-", "[- ]")
_END = r"(?=[^\w\s]|$|and |but |so |now |today )"
_PLAN = "(?:(?:am|is|are) planning (?:to|on)|plans? to|intends? to|(?:have |has )?decided to)"

_RULES = (
    Rule(f"(?:{_BE} (?:called|named)|go(?:es)? by|prefer to be called)", "has_name", is_name),
    Rule(rf"(?:{_BE}|{_DID}turned) (?P<object>\d\d?)(?= years? old | yo | {_END})", "has_age"),
    Rule(rf"{_BE} an? (?P<object>\d\d?)(?=[- ]years?[- ]old)\S*", "has_age"),
    Rule(f"was born on (?:the )?(?P<object>{DATE})", "has_birthday"),
    Rule("was born (?:and raised )?in", "born_in", is_name),
    Rule(f"(?:{_BE} (?:originally )?from|comes? from|grew up in|was raised in)", "comes_from", is_name),
    Rule(
        f"(?:lives?|resides?|{_BE} (?:living|based|located)|(?:have|has) lived)(?: here| alone)? in",
        "lives_in",
        is_name,
    ),
    Rule(r"lives? in an? (?:\w+ ){1,3}in", "lives_in", is_name),
    Rule(rf"{_DID}(?:moved|relocated)(?: back| here| house)?(?: from (?:\w+ ){{1,3}}?| )to", "lives_in", is_name),
    Rule(f"{_DID}moved (?:out of|away from)", "lives_in", is_name, ends=True),
    Rule(f"(?:(?:can )?speaks?(?: fluent)?|{_BE} fluent in)", "speaks", _one_of(lexicon.LANGUAGES)),
    Rule(f"{_BE}(?= an? | the )", "has_role", _role),
    Rule(f"(?:works?|{_BE} (?:working|employed)|{_DID}(?:got a (?:new )?job|started(?: working)?)) as", "has_role"),
    Rule("(?:was|got|(?:have|has) been) promoted to", "has_role", replaces=True),
    Rule("(?:became|(?:have|has) become)", "has_role", _role, replaces=True),
    Rule(
        f"(?:works?|{_BE} (?:working|employed)|(?:have|has) worked)(?: \\w+-time| remotely)? (?:at|for|by)",
        "works_at",
        is_employer,
    ),
    Rule("(?:works?|teach|teaches) (?:in(?= an? )|at)", "works_at", is_employer),
    Rule(
        f"{_DID}(?:started(?: work| working)?|(?:got|started|took) an? (?:new )?job) (?:at|with)",
        "works_at",
        is_employer,
        replaces=True,
    ),
    Rule(f"{_DID}(?:quit|left|lost) (?:my|his|her) job at", "works_at", is_employer, ends=True),
    Rule(
        f"(?:{_DID}(?:quit|left|lost) (?:my|his|her) job|(?:was|got) (?:fired|laid off)(?! from))(?P<object>)",
        "works_at",
        ends=True,
    ),
    Rule(
        f"(?:{_DID}(?:left|quit|resigned from|stopped working (?:at|for))|(?:was|got) (?:fired|laid off) from)",
        "works_at",
        is_name,
        ends=True,
    ),
    Rule(f"{_DID}left", "lives_in", is_name, ends=True),
    Rule(
        f"(?:{_BE} (?:a member|part) of|belongs? to|{_DID}joined|(?:sing|play)s? in|{_BE} in)",
        "member_of",
        _one_of(lexicon.GROUPS),
    ),
    Rule(f"{_BE} a member of", "member_of"),
    Rule(f"{_DID}joined", "works_at", _capitalised, replaces=True),
    Rule("(?:manages?|leads?)", "manages", _one_of(frozenset(("team", "department", "store", "shop")))),
    Rule(f"{_BE} (?:responsible for|in charge of)", "responsible_for"),
    Rule(
        f"(?:{_BE}|{_DID}got) (?P<object>married|single|engaged|divorced|widowed)(?! in (?!\\d)| with)",
        "has_marital_status",
    ),
    Rule(f"{_BE} (?:married|engaged) to", "related_to", _capitalised),
    Rule(f"{_BE} (?P<object>retired|unemployed)", "has_status"),
    Rule(_HAVE, "related_to", _one_of(lexicon.KIN)),
    Rule(f"(?:{_HAVE}|owns?|{_DID}(?:adopted|got|rescued))", "has_pet", _one_of(lexicon.ANIMALS)),
    Rule(
        f"(?:{_BE} (?:allergic|intolerant)|{_HAVE} (?:an? )?(?:\\w+ )?(?:allergy|allergies|intolerance)) to",
        "allergic_to",
    ),
    Rule(
        f"{_HAVE} an? (?:severe |mild |serious |bad )?(?P<object>\\w+(?: \\w+)?) (?:allergy|intolerance)", "allergic_to"
    ),
    Rule(f"{_BE} (?P<object>lactose|gluten) intolerant", "allergic_to"),
    Rule(
        f"(?:{_BE}|{_DID}(?:gone|went|become|became|turned)|eats?|keeps?)(?: an?)?(?: strict)? (?P<object>{_DIET})",
        "has_diet",
    ),
    Rule(
        f"(?:{_BE} (?:on|following)|follows?|eats?) (?:an?|the) (?:strict )?(?P<object>{_DIET}|mediterranean) diet",
        "has_diet",
    ),
    Rule(
        f"(?:{_BE}|{_HAVE}|suffers? from|(?:was|got|{_BE}) diagnosed with)",
        "has_condition",
        _one_of(lexicon.CONDITIONS),
    ),
    Rule(f"(?:takes?|{_BE} (?:taking|on))", "takes_medication", _one_of(lexicon.MEDICINES, lexicon.MEDICINE_ENDINGS)),
    Rule(
        f"(?:(?:like|love|enjoy|adore|prefer)s?(?: to)?|{_BE} (?:an? (?:big |huge )?fan of|fond of))", "prefers", _thing
    ),
    Rule("(?:(?:hate|dislike|detest|loathe)s?(?: to)?)", "dislikes", _thing),
    Rule(f"{_BE} (?:interested in|into|passionate about|fascinated by)", "interested_in", _thing),
    Rule(f"(?:plays?|{_LATELY} playing)", "practises", _one_of(lexicon.GAMES)),
    Rule(
        f"(?:do|does|go|goes|practi[cs]es?|{_LATELY} (?:doing|practi[cs]ing)|{_DID}(?:started|taken up|took up))",
        "practises",
        _one_of(lexicon.PASTIMES),
    ),
    Rule(
        f"{_DID}(?:stopped|quit|gave up|given up)(?: playing| doing)?",
        "practises",
        _one_of(lexicon.PASTIMES | lexicon.GAMES),
        ends=True,
    ),
    Rule(
        f"{_DID}(?:attended|went to|participated in|took part in|ran|completed)",
        "participated_in",
        _one_of(lexicon.GATHERINGS),
    ),
    Rule(
        r"(?:(?:have |has )?visited|went to|(?:have|has) been to|travell?ed to|(?:got|came) back from(?: a (?:\S+ )?trip to)?)",
        "visited",
        _capitalised,
    ),
    Rule(
        f"(?:{_LATELY} (?:learning|studying)|study|studies|started learning)(?: how)?(?: to play| to| about)?",
        "learning",
    ),
    Rule(f"(?:study|studies|{_BE} studying)(?: \\w+){{0,2}} at", "studies_at", _school),
    Rule(r"(?:graduated from|studied(?: \w+){0,2} at)", "studied_at", _school),
    Rule(f"(?:owns?|drives?(?= an? )|{_DID}(?:bought|purchased))", "owns"),
    Rule(f"(?:{_HAVE}|got)", "owns", _one_of(lexicon.BELONGINGS)),
    Rule(f"{_DID}(?:sold|gave away|got rid of)", "owns", ends=True),
    Rule(f"(?:uses?|{_LATELY} using)", "uses", _thing),
    Rule(f"{_DID}stopped using", "uses", ends=True),
    Rule(f"(?:{_PLAN}|(?:am|is|are) planning(?= an? )|(?:am|is|are)(?= (?:moving|relocating) to ))", "intends_to"),
)


@cache
def compiled() -> list[tuple[re.Pattern[str], Rule]]:
    """In order: the first rule that matches and accepts its object is the one that holds."""
    return [(re.compile(f"(?:{rule.pattern}) "), rule) for rule in _RULES]
