"""What each verb says, and what its object must be for it to say that."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from bethink.facts.patterns import kinds, lexicon
from bethink.facts.patterns.kinds import one_of
from bethink.facts.patterns.phrases import DATE


@dataclass(frozen=True, slots=True)
class Rule:
    """A pattern over the words after a subject, in lower case and without adverbs before the verb.

    The object is the group `object` if there is one, and otherwise the phrase that follows, or that begins at the
    empty group `verb`.
    """

    pattern: str
    predicate: str
    accepts: kinds.Check = kinds.anything
    ends: bool = False
    """Whether the verb says that the fact is over."""
    replaces: bool | None = None
    also_ends: str = ""
    """A second predicate, where a name could be of either: "I left Leeds". Only a fact that stands can end."""
    given: Literal["habit", "no longer", "liked it", "no denial"] | None = None
    """What else the clause must say."""


_BE = "(?:am|is|are|'s|(?:have|has|'s) been)"
_DID = "(?:(?:have|has|'s) )?"
_HAVE = "(?:(?:have|has) got|have|has)"
_DIET = f"(?P<object>{'|'.join(sorted(lexicon.DIETS)).replace('-', '[- ]')})"
_END = r"(?=[.,!;] |$|and |but |so |now |today |yesterday |last |recently )"
_WORKS = rf"(?:works?|{_BE} (?:working|employed)|(?:have|has) worked)(?: \w+[- ]time| remotely)?"
_NEW_JOB = f"{_DID}(?:started(?: work| working)?|(?:got|started|took|taken|accepted|landed) (?:an?|my) (?:\\S+ )?job)"
_QUIT = f"(?:{_DID}(?:quit|left|lost) (?:my|his|her) job|(?:was|got|have been) (?:fired|laid off|made redundant))"
_HOME = f"(?:lives?|resides?|{_BE} (?:living|based|located)|(?:have|has) lived)(?: here| alone)?"
_MOVED = rf"{_DID}(?:moved|relocated)(?: back| here| house| over)?(?: from(?: \w+){{1,3}}?)?"
_ALLERGY = "(?:allergy|allergies|intolerance)"
_ALLERGEN = r"(?!(?:no|an?|some|any|bad|severe|mild|seasonal|food|have|has|with|of|my) )\w+"
_ALLERGENS = f"{_ALLERGEN}(?: {_ALLERGEN})?(?: (?:,|and|, and) {_ALLERGEN}){{0,4}}"
ALLERGY_NAMED = f"(?:severe |mild |serious |bad )?(?P<object>{_ALLERGENS}) {_ALLERGY}"
_TAKEN_UP = f"{_DID}(?:started|taken up|took up|(?:got|gotten) (?:back )?into)"
_LATELY = "(?:have|has|'s) been"
_TRIP = r"(?:an?|my|our) (?:\S+ ){0,2}(?:trip|holiday|vacation) (?:to|in)"
_TAKING = f"(?:(?:{_BE}|{_DID}started) taking|takes?|(?:{_BE} |{_DID})enrolled in)"
_BACK_FROM = "(?:got|came|gotten|come) back from|returned from"
_WENT = f"went to|been to|{_BACK_FROM}"
_NOW = "(?:am|is|are)"
_GOT = f"(?:was|got|{_BE})"
_TRYING = f"{_BE} (?:trying|looking|wanting)"
_FOND = r"an? (?:\w+ )?fan of|fond of|obsessed with|in love with|hooked on|addicted to|partial to"
_FONDNESS = r"(?:\w+ )?(?:passion|weakness|soft spot|preference)"
_KEEN = "interested in|(?:getting )?(?:more |back )?into|drawn to|intrigued by|passionate about|fascinated (?:by|with)"
_MADE = "made|baked|built|wrote|written|cooked|painted|knitted|created|launched|founded|published|designed"
_GOT_TO = f"{_DID}(?:got|managed|had (?:a|the) (?:chance|opportunity)|(?:was|were) (?:able|lucky enough)) to"
_ERRANDS = "sell|buy|purchase|book|renew|replace|upgrade|schedule|organi[sz]e|declutter|redecorate|renovate|repaint"
_GOALS = "reduce|limit|cut|lose|quit|save|grow|improve|increase|expand|complete|establish|eat|start an?|launch|build"
_ARRANGED = "attending|hosting|organi[sz]ing|throwing|visiting|heading|staying|moving|flying|travell?ing"
_SCHOOL = "(?:high |middle |elementary |grad |law |medical )?(?:school|college|university)"
_HOW_TO = "(?: how| a lot| more)?(?: to play| about)?"
_LIGHT = "|".join(sorted(lexicon.LIGHT_VERBS))
_STATUS = "married|single|engaged|divorced|widowed|separated"
_LIKES = "(?:like|love|enjoy|adore|prefer)s?"
_HABITS = "(?:commute|volunteer|knit|sew|crochet|paint|bake|meditate|surf|ski|dance|sing|swim|jog|hike|cycle)s?"
_CONSUMED = r"\S*watched|saw|seen|read|finished(?: \S*watching| reading| listening to| playing)?"
_PASTIME = one_of(lexicon.PASTIMES | lexicon.GAMES)
_GROUP = one_of(lexicon.GROUPS)
_MEDICINE = one_of(lexicon.MEDICINES, lexicon.MEDICINE_ENDINGS)
_AILMENT = one_of(lexicon.CONDITIONS, ("ache", "pain", "fatigue", "cough"))
_ACQUAINTANCE = one_of(lexicon.PEOPLE - lexicon.KIN | lexicon.ROLES)
_CONDITION = one_of(lexicon.CONDITIONS)

_RULES = (
    Rule(f"{_BE} (?:called|named)|go(?:es)? by|prefer to be called", "has_name", kinds.name),
    Rule(rf"(?:am|is|'s|{_DID}turned)(?: only)? (?P<object>1?\d?\d)(?= years? old | yo | {_END})", "has_age"),
    Rule(rf"{_BE} an? (?P<object>\d\d?)(?=[- ]years?[- ]old)\S*", "has_age"),
    Rule(f"was born on (?:the )?(?P<object>{DATE})", "has_birthday"),
    Rule("was born (?:and raised )?in", "born_in", kinds.place),
    Rule(f"{_BE} from|comes? from|grew up in|was raised in", "comes_from", kinds.place),
    Rule(f"{_HOME} in|{_MOVED} to|{_DID}settled in", "lives_in", kinds.place),
    Rule(rf"(?:{_HOME} (?:in|on|with)|{_MOVED} (?:to|into)) (?:an?|my) (?:\w+ ){{1,3}}?in", "lives_in", kinds.place),
    Rule(f"{_DID}moved (?:out of|away from)", "lives_in", kinds.place, ends=True),
    Rule(f"(?:can )?speaks?(?: fluent)?|{_BE} fluent in", "speaks", one_of(lexicon.LANGUAGES)),
    Rule(f"{_BE}(?= an? | the | head )|are", "has_role", kinds.role),
    Rule(f"{_WORKS} as", "has_role"),
    Rule(rf"{_BE} an? (?P<object>stay[- ]at[- ]home \w+)", "has_role"),
    Rule(r"(?P<verb>)(?=(?:\w+ ){2,4}for a living )\w+", "has_role"),
    Rule(f"(?:was|got|(?:have|has) been) promoted to|{_NEW_JOB} as", "has_role", replaces=True),
    Rule("became|(?:have|has) become", "has_role", kinds.role, replaces=True),
    Rule(f"{_WORKS} (?:at|for|by)|teach(?:es)? at", "works_at", kinds.employer),
    Rule(f"{_WORKS} (?:in|on)|(?:{_BE} in|joined)(?= the (?:army|navy) )", "works_at", one_of(lexicon.WORKPLACES)),
    Rule(f"(?:{_NEW_JOB}|{_HAVE} a (?:new )?job) (?:at|in(?= an? ))", "works_at", kinds.employer, replaces=True),
    Rule(f"(?:{_QUIT}|{_DID}(?:resigned|stopped working)) (?:at|from|for)", "works_at", kinds.employer, ends=True),
    Rule(f"{_QUIT}(?P<object>)", "works_at", ends=True),
    Rule(f"{_DID}(?:left|quit)", "works_at", kinds.name, ends=True, also_ends="lives_in"),
    Rule(f"{_BE} (?:at|with)", "works_at", kinds.capitalised, also_ends="studies_at", given="no longer"),
    Rule(f"{_BE} in", "lives_in", kinds.capitalised, given="no longer"),
    Rule(f"{_WORKS} (?:for|with)", "works_with", one_of(lexicon.GIVEN_NAMES)),
    Rule("(?P<verb>)(?:teach|coach)(?:es)?(?! my| at| the)", "has_role"),
    Rule(f"{_BE} (?:part of|in|on(?! the topic))|belongs? to|(?:sing|play)s? in", "member_of", _GROUP),
    Rule(f"{_DID}(?:(?:re)?joined|signed up for)", "member_of", _GROUP),
    Rule(f"{_BE} an? (?:\\w+ )?member (?:of|at|with)", "member_of"),
    Rule(f"{_DID}joined", "works_at", kinds.destination, replaces=True),
    Rule("manages?|leads?", "manages", one_of(frozenset(("team", "department", "store", "shop")))),
    Rule(f"{_BE} (?:responsible for|in charge of)", "responsible_for"),
    Rule(f"{_BE} (?:married|engaged) to|married", "related_to", kinds.capitalised),
    Rule(rf"(?:{_BE}|{_DID}got) (?P<object>{_STATUS})(?! in \D| with | to | by | from )", "has_marital_status"),
    Rule(f"(?:{_BE} |been |{_DID})(?P<object>retired|unemployed|self[- ]employed)(?! my | the | an? )", "has_status"),
    Rule(rf"(?:met|{_HAVE})(?= an? (?:\w+ ){{1,3}}named | an? friend )", "knows", _ACQUAINTANCE),
    Rule(_HAVE, "related_to", one_of(lexicon.KIN)),
    Rule(f"{_DID}(?:adopted|got|rescued)|{_HAVE}|owns?", "has_pet", one_of(lexicon.ANIMALS - {"lab", "chicken"})),
    Rule(rf"(?:{_BE} (?:\w+ly )?(?:allergic|intolerant)|{_HAVE} (?:an? )?(?:\w+ )?{_ALLERGY}) to", "allergic_to"),
    Rule(f"{_HAVE} (?:an? )?{ALLERGY_NAMED}", "allergic_to"),
    Rule(rf"{_BE} (?P<object>lactose|gluten)[- ]intolerant", "allergic_to"),
    Rule(f"(?:{_BE}|{_DID}(?:gone|went|become|became|turned)|eats?|keeps?)(?: an?)?(?: strict)? {_DIET}", "has_diet"),
    Rule(f"(?:{_BE} (?:on|following)|follows?|eats?)(?: an?| the)?(?: strict)? {_DIET}", "has_diet"),
    Rule(f"{_DID}(?:stopped|quit|gave up) (?:being|eating)(?: an?)? {_DIET}", "has_diet", ends=True),
    Rule(f"{_DID}stopped taking", "takes_medication", _MEDICINE, ends=True),
    Rule(f"{_BE} (?:dealing|struggling|living) with|{_BE}|{_HAVE}|suffers? from", "has_condition", _CONDITION),
    Rule(f"{_LATELY} (?:having|getting|experiencing|dealing with|struggling with)", "has_condition", _AILMENT),
    Rule(f"{_GOT} diagnosed with", "has_condition"),
    Rule(f"{_DID}(?P<verb>)(?:twisted|sprained|injured|fractured)(?= my )", "has_condition"),
    Rule(rf"{_BE} on an? (?:bit of an? )?(?P<object>\w+(?: \w+)?) kick", "interested_in"),
    Rule(rf"{_HAVE} an? (?P<object>\w+(?: \w+)?) (?:membership|subscription)", "uses"),
    Rule(f"takes?|{_BE} (?:taking|on)|{_DID}started(?: taking)?|{_GOT} prescribed", "takes_medication", _MEDICINE),
    Rule(f"{_LIKES}|{_LATELY} (?:loving|enjoying)|am loving|have (?:loved|liked|enjoyed)", "prefers", kinds.thing),
    Rule(f"loved|liked|enjoyed|{_BE} impressed (?:with|by)", "prefers", kinds.capitalised),
    Rule(rf"{_BE} an? (?:big |huge )?(?!big|huge)(?P<object>\w+(?: \w+)?) (?:fan|lover|buff)(?! of)", "prefers"),
    Rule(f"{_BE} (?:{_FOND})|listens? to|{_LATELY} listening to|{_HAVE} a {_FONDNESS} for", "prefers", kinds.thing),
    Rule(f"{_LATELY} (?:loving|enjoying)(?= the )", "prefers", kinds.concrete),
    Rule(f"{_DID}(?:{_CONSUMED}|tried|played)", "prefers", kinds.thing, given="liked it"),
    Rule("(?:hate|dislike|detest|loathe)s?(?! to )", "dislikes", kinds.thing),
    Rule(f"(?:{_BE}|{_DID}(?:become|became|got|gotten)) (?:{_KEEN})", "interested_in", kinds.thing),
    Rule(f"{_LATELY} reading (?:a lot )?about|(?:{_TRYING}|wants?) to learn (?:more )?about", "interested_in"),
    Rule(f"(?:{_LATELY}|{_DID}started) (?:reading|\\S*watching|following)", "interested_in", kinds.capitalised),
    Rule(f"{_NOW} (?:reading|\\S*watching)", "interested_in", kinds.capitalised),
    Rule(f"(?:would (?:love|like)|{_NOW} (?:excited|eager|keen)) to learn more about(?! the )", "interested_in"),
    Rule(f"plays?|{_BE} playing|{_TAKEN_UP}(?: playing)?", "practises", one_of(lexicon.GAMES)),
    Rule(f"plays?|{_LATELY} playing|{_TAKEN_UP} playing", "practises", kinds.capitalised),
    Rule(f"{_LATELY} (?:doing|practi[cs]ing)|practi[cs]es?|{_TRYING} to get back into", "practises", kinds.thing),
    Rule(f"(?:{_LATELY}|{_DID}started) going (?:for|on|to)(?! bed)", "practises", kinds.thing),
    Rule(f"do|does|go|goes|have been(?! reading| writing)|{_TAKEN_UP}(?! reading)", "practises", _PASTIME),
    Rule(f"(?P<object>{_HABITS})(?= (?:at|on|in|every|as|a lot|for|[.,!]) | $)", "practises"),
    Rule("(?P<verb>)(?:collect|sing|ride|grow|paint|knit|bake|breed|race|write|sew)s?", "practises", kinds.pursuit),
    Rule(f"{_DID}(?:stopped|quit|gave up)(?: playing)?", "practises", _PASTIME, ends=True),
    Rule(rf"{_TAKING} (?:some )?(?!online|some|\w+ly)(?P<object>\w+(?: \w+)?) (?:lessons|classes)", "learning"),
    Rule(rf"{_TAKING} (?:an? |some )?(?:\w+ )?(?:course|class|lesson|workshop)(?:e?s)? (?:on|in|about)", "learning"),
    Rule(f"{_TAKING}|{_BE} (?:attending|participating in|involved in)|attends?", "participated_in", kinds.gathering),
    Rule(f"{_DID}(?:(?:signed up|registered) for|booked)|{_BE} preparing for", "intends_to", kinds.gathering),
    Rule(f"{_DID}(?:signed up for|subscribed to)|shops? at|{_LATELY} posting on", "uses", kinds.capitalised),
    Rule(rf"{_DID}(?:attended|participated in|took part in|volunteered at|competed in)", "participated_in"),
    Rule(f"{_DID}(?:went on|took|had|{_BACK_FROM}) {_TRIP}", "visited", kinds.destination),
    Rule(f"{_DID}(?:{_WENT}|went on|ran|did|completed|finished|took|taken|hosted)", "participated_in", kinds.gathering),
    Rule(f"{_DID}(?:played|ran|performed|presented|spoke|walked) (?:in|at)|was at", "participated_in", kinds.gathering),
    Rule(f"{_GOT_TO} (?:attend|participate in|take part in)", "participated_in"),
    Rule(f"{_GOT_TO} (?:visit|explore|tour)|{_DID}explored", "visited", kinds.destination),
    Rule(f"{_DID}(?:{_BACK_FROM})(?= an? )", "participated_in"),
    Rule("remember (?:attending|participating in|going to)", "participated_in", kinds.gathering),
    Rule(r"majored in|(?:have|has|graduated with) an? (?:\S+ ){0,2}degree in", "knows_about"),
    Rule(rf"{_HAVE} (?:an? |some )?(?!no |little |zero )(?:\w+ )?(?:background|experience) in", "knows_about"),
    Rule(rf"{_BE} (?:pursuing|doing|getting) (?:an?|my) (?:\S+ ){{0,2}}(?:degree|'s|masters|phd) in", "learning"),
    Rule(rf"{_DID}(?:donated(?: \S+){{0,4}}? to|raised(?: \w+)? \$ \S+ for)", "contributed_to"),
    Rule("(?:had|organi[sz]ed|threw|started)(?= an? (?!good|great|few|succ))", "participated_in", kinds.gathering),
    Rule(r"went(?=(?: \w+)? (?!shopping)\w+ing )", "participated_in", _PASTIME),
    Rule(f"{_DID}(?:started|opened)(?= an? | my own )", "created", one_of(lexicon.VENTURES)),
    Rule(f"{_DID}(?:{_WENT}|visited|travell?ed to|flew to|toured)", "visited", kinds.destination),
    Rule(f"(?:{_BE} in|go(?:es)? to)(?= {_SCHOOL} )", "studies_at"),
    Rule(rf"(?:study|studies|{_BE} studying)(?: \w+){{0,2}} at|attends?", "studies_at", kinds.school),
    Rule(f"(?:{_BE} (?:learning|studying|majoring in)|stud(?:y|ies)|started learning){_HOW_TO}", "learning"),
    Rule(f"{_TRYING} to learn(?! more){_HOW_TO}", "learning"),
    Rule(r"graduated from|studied(?: \w+){0,2} at|went to(?= college | university )", "studied_at", kinds.school),
    Rule(rf"{_DID}(?:got|earned|completed|finished) my (?:\S+ ){{0,2}}degree (?:from|at)", "studied_at", kinds.school),
    Rule(f"owns?|drives?(?= an? | my )|{_DID}(?:bought|purchased|acquired|inherited)(?: myself)?", "owns"),
    Rule("(?:ended? up|remember) (?:buying|purchasing)|(?:did )?splurged? on|invested in(?= an? )", "owns"),
    Rule(r"got an? (?:\w+ )?(?:deal|discount) on(?= an? )|planted", "owns", kinds.concrete),
    Rule(f"(?:{_DID}(?:got|ordered|picked up|installed|upgraded to)|{_HAVE})(?: myself)?", "owns", kinds.acquired),
    Rule(f"have had(?= my )|(?:got|{_DID}(?:picked up|ordered))(?= an? | some | the new )", "owns", kinds.concrete),
    Rule(f"{_DID}(?:snagged|scored|won|received)|{_GOT_TO} (?:get|snag|buy)", "owns", kinds.belonging),
    Rule("set up|upgraded|fixed|repaired|assembled|treated myself to", "owns", kinds.belonging, given="no denial"),
    Rule(r"(?:replaced|upgraded|swapped) (?:my|our|the|it)(?: \w+){0,5}? (?:with|to|for)", "owns", kinds.concrete),
    Rule(f"(?:{_BE}|{_DID}started) working on|{_DID}(?:finished|completed)", "created", kinds.work),
    Rule(
        f"{_DID}(?:{_MADE}|(?:finished|tried) (?:making|building|writing|painting|knitting))", "created", kinds.concrete
    ),
    Rule(f"{_DID}(?:sold|gave away|got rid of)", "owns", ends=True),
    Rule(f"uses?(?! to )|have used|{_BE} using|{_DID}(?:started using|switched to)", "uses", kinds.thing),
    Rule(r"(?:takes?|rides?) the (?:\S+ ){0,2}(?P<object>bus|train|subway|metro|tram|tube)", "uses"),
    Rule(f"{_BE} using(?= the (?!app ))|{_DID}downloaded", "uses", one_of(frozenset(("app",)))),
    Rule(f"{_BE} (?:active )?on|posts? on", "uses", one_of(lexicon.SOCIAL_MEDIA)),
    Rule(f"{_DID}stopped using", "uses", ends=True),
    Rule(f"(?:{_NOW} planning|plans?)(?: on)?|intends?|{_DID}decided(?= to )|aspires?", "intends_to", kinds.plan),
    Rule(f"{_NOW} (?:in the process of|saving(?: up)? for|(?:about|determined)(?= to ))", "intends_to", kinds.plan),
    Rule(f"(?:{_TRYING}|{_NOW} aiming|try)(?= to (?:{_ERRANDS}|{_GOALS}) )", "intends_to"),
    Rule(f"(?:needs?|{_NOW} going)(?= to (?:{_ERRANDS}) )", "intends_to"),
    Rule(f"{_TRYING} to plan|{_NOW} (?:hosting|throwing|going (?:on|to)(?= an? ))", "intends_to", kinds.gathering),
    Rule(f"will(?: be)? (?P<verb>)(?:{_ARRANGED}|book|schedule|buy|renew)", "intends_to"),
    Rule(rf"{_HAVE}(?= an upcoming | an? (?:\S+ ){{1,5}}(?:coming up|planned|scheduled|next \w+) )", "intends_to"),
    Rule(f"{_DID}booked", "intends_to", one_of(frozenset(("flight", "ticket", "stay", "hotel", "appointment")))),
    Rule(f"(?:wants?|{_TRYING}|{_BE} (?:studying|training))(?= to (?:become|be) )", "intends_to", kinds.role),
    Rule(f"(?:{_LATELY} trying|{_NOW} going)(?= to )", "intends_to", kinds.pursuit),
    Rule(f"(?:{_NOW} (?:excited|going)|{_TRYING}) to (?:start|get into)", "intends_to", kinds.pursuit),
    Rule(f"{_NOW} (?P<verb>)(?:moving|relocating|flying|travell?ing|training)(?= (?:to|into|for) )", "intends_to"),
    Rule(f"{_NOW} (?P<verb>)going(?= to )", "intends_to", lambda tokens, phrase: tokens.is_capitalised(phrase.end - 1)),
    Rule(rf"(?:{_LATELY}|{_DID}started) (?P<verb>)(?!{_LIGHT})\S+ing", "practises", kinds.pursuit),
    Rule(f"(?:{_LATELY}|{_DID}started) (?P<verb>)(?:making|keeping|taking|eating)", "practises", kinds.routine),
    Rule(f"{_LATELY} (?P<verb>)working(?= on my )", "practises", kinds.concrete),
    Rule(rf"(?:{_LATELY} |{_DID}started )?(?P<object>(?:wak|get)(?:e|t?ing)? up (?:at|around) \d\S*)", "practises"),
    Rule(f"{_NOW} (?P<verb>)(?:making|building|designing|writing|developing)(?= an? )", "intends_to", kinds.work),
    Rule(rf"{_LATELY} (?P<object>(?:meal|bird|rock|weight|scuba|live) \w+ing)", "practises"),
    Rule(r"spends? (?:\w+ ){0,4}(?:time|days|weekends|evenings)(?= \w+ing )", "practises", kinds.pursuit),
    Rule("(?:go(?:es)? to|hits?)(?= the gym | church )", "practises"),
    Rule("go(?:es)? (?:to|for|on)(?! bed)|visits?|sees?", "practises", kinds.thing, given="habit"),
    Rule(r"(?P<verb>)(?!\w+ed )\w+", "practises", kinds.pursuit, given="habit"),
)


@cache
def compiled() -> list[tuple[re.Pattern[str], Rule]]:
    """In order: the first rule that matches and accepts its object is the one that holds."""
    return [(re.compile(f"(?:{rule.pattern}) "), rule) for rule in _RULES]
