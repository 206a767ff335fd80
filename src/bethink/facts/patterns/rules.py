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

    The object is the group `object` if there is one, and otherwise the phrase that follows, or that begins at the
    empty group `verb`.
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
    if tokens[phrase.start] == "united" or phrase.head in ("uk", "usa", "netherlands"):
        return True
    bare = tokens[phrase.start - 1] not in lexicon.DETERMINERS and phrase.end - phrase.start < 3
    return bare and not tokens.has_capitals and not among(phrase.head, lexicon.NOT_NAMES)


def is_employer(tokens: Tokens, phrase: Phrase) -> bool:
    return is_name(tokens, phrase) or among(phrase.head, lexicon.WORKPLACES)


def _place(tokens: Tokens, phrase: Phrase) -> bool:
    """People also move to tools and join websites."""
    return is_name(tokens, phrase) and tokens[phrase.start] not in lexicon.PLATFORMS and not phrase.head.isdigit()


def _joined(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name and _place(tokens, phrase)


def _belonging(tokens: Tokens, phrase: Phrase) -> bool:
    return among(phrase.head, lexicon.BELONGINGS) or is_product(tokens, phrase)


def is_product(tokens: Tokens, phrase: Phrase) -> bool:
    """A make and a model: "Nikon D750"."""
    named = [at for at in range(phrase.start, phrase.end) if tokens.is_capitalised(at)]
    return len(named) > 1 and named[-1] == phrase.end - 1 and not among(phrase.head, lexicon.GATHERINGS)


def _school(tokens: Tokens, phrase: Phrase) -> bool:
    return phrase.is_name or phrase.head in ("university", "college", "school")


def is_role(tokens: Tokens, phrase: Phrase) -> bool:
    named = among(phrase.head, lexicon.ROLES) or phrase.head.endswith(lexicon.ROLE_ENDINGS)
    return named and tokens[phrase.start] not in lexicon.NOT_BY_TRADE


def _thing(tokens: Tokens, phrase: Phrase) -> bool:
    """Not "the layout" and its like: something in the conversation, which means nothing later."""
    if tokens[phrase.start - 1] == "my" and among(phrase.head, lexicon.KIN):
        return False
    if tokens[phrase.start - 1] != "the" or tokens.is_capitalised(phrase.start):
        return True
    return tokens[phrase.end] in ("", ".", "!", "and")


_BE = "(?:am|is|are|'s|(?:have|has|'s) been)"
_DID = "(?:(?:have|has|'s) )?"
_HAVE = "(?:(?:have|has) got|have|has)"
_DIET = f"(?P<object>{'|'.join(sorted(lexicon.DIETS)).replace('-', '[- ]')})"
_END = r"(?=[.,!;] |$|and |but |so |now |today )"
_WORKS = rf"(?:works?|{_BE} (?:working|employed)|(?:have|has) worked)(?: \w+[- ]time| remotely)?"
_NEW_JOB = f"{_DID}(?:started(?: work| working)?|(?:got|started|took|accepted|landed) (?:an?|my) (?:new )?job)"
_QUIT = f"(?:{_DID}(?:quit|left|lost) (?:my|his|her) job|(?:was|got|have been) (?:fired|laid off|made redundant))"
_HOME = f"(?:lives?|resides?|{_BE} (?:living|based|located)|(?:have|has) lived)(?: here| alone)?"
_MOVED = rf"{_DID}(?:moved|relocated)(?: back| here| house| over)?(?: from(?: \w+){{1,3}}?)?"
_ALLERGY = "(?:allergy|allergies|intolerance)"
_TAKEN_UP = f"{_DID}(?:started|taken up|took up)"
_TRIP = r"(?:an?|my|our) (?:\S+ ){0,2}(?:trip|holiday|vacation) (?:to|in)"
_STATUS = "married|single|engaged|divorced|widowed|separated"
_LIKES = "(?:like|love|enjoy|adore|prefer)s?"
_HABITS = "(?:collect|volunteer|knit|sew|crochet|paint|bake|meditate|surf|ski|dance|sing|swim|jog|hike|cycle)s?"
_PASTIME = _one_of(lexicon.PASTIMES)
_GAME = _one_of(lexicon.GAMES)
_GATHERING = _one_of(lexicon.GATHERINGS)
_MEDICINE = _one_of(lexicon.MEDICINES, lexicon.MEDICINE_ENDINGS)
_CONDITION = _one_of(lexicon.CONDITIONS)

_RULES = (
    Rule(f"{_BE} (?:called|named)|go(?:es)? by|prefer to be called", "has_name", is_name),
    Rule(rf"(?:am|is|'s|{_DID}turned)(?: only)? (?P<object>1?\d?\d)(?= years? old | yo | {_END})", "has_age"),
    Rule(rf"{_BE} an? (?P<object>\d\d?)(?=[- ]years?[- ]old)\S*", "has_age"),
    Rule(f"was born on (?:the )?(?P<object>{DATE})", "has_birthday"),
    Rule("was born (?:and raised )?in", "born_in", _place),
    Rule(f"{_BE} from|comes? from|grew up in|was raised in", "comes_from", _place),
    Rule(f"{_HOME} in|{_MOVED} to|{_DID}settled in", "lives_in", _place),
    Rule(rf"(?:{_HOME} (?:in|on|with)|{_MOVED} (?:to|into)) (?:an?|my) (?:\w+ ){{1,3}}?in", "lives_in", _place),
    Rule(f"{_DID}moved (?:out of|away from)", "lives_in", _place, ends=True),
    Rule(f"(?:can )?speaks?(?: fluent)?|{_BE} fluent in", "speaks", _one_of(lexicon.LANGUAGES)),
    Rule(f"{_BE}(?= an? | the )|are", "has_role", is_role),
    Rule(f"{_WORKS} as", "has_role"),
    Rule(f"(?:was|got|(?:have|has) been) promoted to|{_NEW_JOB} as", "has_role", replaces=True),
    Rule("became|(?:have|has) become", "has_role", is_role, replaces=True),
    Rule(f"{_WORKS} (?:at|for|by)|teach(?:es)? at", "works_at", is_employer),
    Rule(f"{_WORKS} (?:in|on)|{_BE} in(?= the (?:army|navy|military) )", "works_at", _one_of(lexicon.WORKPLACES)),
    Rule(f"{_NEW_JOB} at|{_HAVE} a (?:new )?job at", "works_at", is_employer, replaces=True),
    Rule(f"(?:{_QUIT}|{_DID}(?:resigned|stopped working)) (?:at|from|for)", "works_at", is_employer, ends=True),
    Rule(f"{_QUIT}(?P<object>)", "works_at", ends=True),
    Rule(f"{_DID}(?:left|quit)", "works_at", is_name, ends=True),
    Rule(f"{_BE} (?:part of|in|on)|belongs? to|{_DID}joined|(?:sing|play)s? in", "member_of", _one_of(lexicon.GROUPS)),
    Rule(f"{_BE} a member of", "member_of"),
    Rule(f"{_DID}joined", "works_at", _joined, replaces=True),
    Rule("manages?|leads?", "manages", _one_of(frozenset(("team", "department", "store", "shop")))),
    Rule(f"{_BE} (?:responsible for|in charge of)", "responsible_for"),
    Rule(f"{_BE} (?:married|engaged) to|married", "related_to", _capitalised),
    Rule(rf"(?:{_BE}|{_DID}got) (?P<object>{_STATUS})(?! in \D| with | to | by | from )", "has_marital_status"),
    Rule(f"(?:{_BE} |been |{_DID})(?P<object>retired|unemployed)(?! my | the | an? )", "has_status"),
    Rule(_HAVE, "related_to", _one_of(lexicon.KIN)),
    Rule(f"{_HAVE}|owns?|{_DID}(?:adopted|got|rescued)", "has_pet", _one_of(lexicon.ANIMALS - {"lab", "chicken"})),
    Rule(rf"(?:{_BE} (?:\w+ly )?(?:allergic|intolerant)|{_HAVE} (?:an? )?(?:\w+ )?{_ALLERGY}) to", "allergic_to"),
    Rule(rf"{_HAVE} an? (?:severe |mild |serious |bad )?(?P<object>\w+(?: \w+)?) {_ALLERGY}", "allergic_to"),
    Rule(rf"{_BE} (?P<object>lactose|gluten)[- ]intolerant", "allergic_to"),
    Rule(f"(?:{_BE}|{_DID}(?:gone|went|become|became|turned)|eats?|keeps?)(?: an?)?(?: strict)? {_DIET}", "has_diet"),
    Rule(f"(?:{_BE} (?:on|following)|follows?|eats?)(?: an?| the)?(?: strict)? {_DIET}", "has_diet"),
    Rule(f"{_DID}(?:stopped|quit|gave up) (?:being|eating)(?: an?)? {_DIET}", "has_diet", ends=True),
    Rule(f"{_DID}stopped taking", "takes_medication", _MEDICINE, ends=True),
    Rule(f"{_BE}|{_HAVE}|suffers? from|(?:was|got|{_BE}) diagnosed with", "has_condition", _CONDITION),
    Rule(f"takes?|{_BE} (?:taking|on)", "takes_medication", _MEDICINE),
    Rule(f"{_LIKES}|{_BE} (?:loving|enjoying)|have (?:loved|liked|enjoyed)", "prefers", _thing),
    Rule(
        f"{_BE} (?:an? (?:big |huge )?fan of|fond of|obsessed with)|listens? to|have been listening to",
        "prefers",
        _thing,
    ),
    Rule("(?:hate|dislike|detest|loathe)s?(?! to )", "dislikes", _thing),
    Rule(
        f"{_BE} (?:more )?(?:interested in|(?:getting )?into|drawn to|passionate about|fascinated by)",
        "interested_in",
        _thing,
    ),
    Rule(f"plays?|{_BE} playing|{_TAKEN_UP}(?: playing)?", "practises", _GAME),
    Rule(
        f"do|does|go|goes|practi[cs]es?|have been (?:doing|practi[cs]ing)|have been(?! reading| writing)|{_TAKEN_UP}",
        "practises",
        _PASTIME,
    ),
    Rule(f"(?P<object>{_HABITS})(?= (?:at|on|in|every|as|a lot|for|[.,!]) | $)", "practises"),
    Rule("(?P<verb>)collects?", "practises"),
    Rule(
        f"{_DID}(?:stopped|quit|gave up)(?: playing)?",
        "practises",
        _one_of(lexicon.PASTIMES | lexicon.GAMES),
        ends=True,
    ),
    Rule(rf"(?:{_BE}|started) taking (?P<object>\w+) (?:lessons|classes)", "learning"),
    Rule(rf"{_DID}(?:attended|participated in|took part in|volunteered at)", "participated_in"),
    Rule(f"(?:went on|took|(?:got|came) back from|returned from) {_TRIP}", "visited", _capitalised),
    Rule(f"{_DID}(?:went (?:to|on)|ran|completed|finished|took|(?:got|came) back from)", "participated_in", _GATHERING),
    Rule("have taken|tried", "participated_in", _one_of(frozenset(("class", "course", "workshop")))),
    Rule("majored in|(?:have|has) a degree in", "knows_about"),
    Rule(f"{_DID}(?:visited|went to|been to|travell?ed to|(?:got|came) back from)", "visited", _capitalised),
    Rule(rf"(?:study|studies|{_BE} studying)(?: \w+){{0,2}} at|attends?", "studies_at", _school),
    Rule(f"(?:{_BE} (?:learning|studying)|study|studies|started learning)(?: how)?(?: to play| about)?", "learning"),
    Rule(r"graduated from|studied(?: \w+){0,2} at", "studied_at", _school),
    Rule(f"owns?|drives?(?= an? )|{_DID}(?:bought|purchased|acquired|inherited|got(?= (?:an?|my) new ))", "owns"),
    Rule(f"{_HAVE}|got|picked up|rides?", "owns", _belonging),
    Rule(f"{_DID}(?:sold|gave away|got rid of)", "owns", ends=True),
    Rule(f"uses?(?! to )|{_BE} using|{_DID}started using", "uses", _thing),
    Rule(f"{_DID}stopped using", "uses", ends=True),
    Rule("(?:am|is|are) planning(?: on)?|plans?(?: on)?|intends?|(?:have |has )?decided(?= to )", "intends_to"),
    Rule(
        "(?:am|is|are) (?P<verb>)(?:moving|relocating|flying|travell?ing|training)(?= (?:to|into|for) )", "intends_to"
    ),
    Rule("(?:am|is|are) going(?= to )", "intends_to"),
    Rule(
        "(?:am|is|are) (?P<verb>)going(?= to )",
        "intends_to",
        lambda tokens, phrase: tokens.is_capitalised(phrase.end - 1),
    ),
)


@cache
def compiled() -> list[tuple[re.Pattern[str], Rule]]:
    """In order: the first rule that matches and accepts its object is the one that holds."""
    return [(re.compile(f"(?:{rule.pattern}) "), rule) for rule in _RULES]
