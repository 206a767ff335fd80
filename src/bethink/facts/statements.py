"""Where in a message someone states something in their own voice.

The cues are English. In other languages only questions, quotations and code are left out.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# Stands in for what is not the speaker's, so that offsets stay as they were.
_HIDDEN = "\0"

_CODE_OR_BLOCK_QUOTE = re.compile(r'(```|~~~|""")(?s:.*?)(?:\1|\Z)|^[ \t]{0,3}>.*|(?<=\n\n)(?: {4}|\t).*', re.MULTILINE)
_QUOTATION = re.compile(
    r'(?<!\d)"[^"]*"?|“[^“”]*”?|„[^„“”]*[“”]|«[^«»]*»|「[^「」]*」|『[^『』]*』|`[^`\n]*`'
    r"|(?<![\w'’])['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w))*+['’]"
)
_CLAUSE_CUE = re.compile(r"\b(?:i|im|ive|we|my|our|is|are|was|has|me|\w+s (?:in|at|for))\b", re.IGNORECASE)
_BEFORE_TITLE = re.compile(r"\b(?:called|titled|named|read|reading|watch\w*|book|song|film|movie|novel|show|album) $")
_WRITING = (
    r"(?:text|e-?mail|message|letter|note|essay|paragraph|passage|sentence|post|review|story|poem|article|draft|bio"
    r"|transcript|script|excerpt|lyrics|tweet|comment|reply|dialogue|conversation|speech|quote|example|joke)s?"
)
_EDIT = (
    r"(?:translat|proofread|rewrit|rephras|paraphras|reword|summari[sz]|correct|edit|polish|shorten|classif|fix)"
    r"(?:e|y|ing)?"
)
_PASTE = re.compile(
    r"\b(?!note:|edit:|story short)"
    rf"(?:{_EDIT}|{_WRITING}|the following|wrote|writes|said|says|sent me|reads|repeat after me|how do (?:you|i) say)"
    r"\b[^.!:\n]{0,80}:(?!//|\d|[()])"
    rf"|\b(?:{_EDIT} (?:this|these|the|my)|(?:this|following|here(?: is|['’]?s) (?:the|an?|my)) {_WRITING})"
    r"\b.{0,80}\n"
    r"|(?:^|(?<=[.!?] ))(?:please )?(?:translate|proofread|rephrase|paraphrase)\b"
    r"|\b(?:let['’]?s (?:pretend|role-?\s?play|imagine)|role-?\s?play(?: as|:)|(?:stay|speaking) in character)"
    r"|(?:^|(?<=[.!?,] ))(?:pretend|imagine|suppose|in this (?:story|game|scenario))\b"
    r"|^you(?: are|['’]re) (?:an?|my) [\w ]{1,40}[,.]?(?: and)? i(?: am|['’]m) (?:an?|your) "
    r"|(?:^|(?<=[.!?,] )|(?<=please )|(?<=you )|(?<=you to )|(?<=you will )|(?<=now ))"
    r"(?:(?:act|behave|respond|speak) (?:as|like)|pretend|play the (?:role|part)|take on the role)\b"
    r"|^(?:from|subject):"
    r"|(?:^|(?<=[.!?:] ))[ \t]{0,8}(?:dear \w|to whom it may concern)|^-+ ?(?:forwarded|original) message",
    re.IGNORECASE | re.MULTILINE,
)
_GREETING = re.compile(
    r"^[ \t]{0,8}(?:hi|hello|hey|good \w+|greetings) (?!there\b)[\w .]{1,40},", re.IGNORECASE | re.MULTILINE
)
_SIGN_OFF = re.compile(
    r"\b(?:(?<!in )(?<!with )regards|sincerely,|yours (?:faithfully|sincerely|truly)|best wishes)"
    r"|^(?:best|cheers|(?:many )?thanks|love),[ \r]*\n",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE = re.compile(
    r"(?:[^.!?\n。！？؟\0]|\.(?=\w)|(?<=\b(?:dr|mr|ms|st))\.|(?<=\bmrs)\.|(?<=(?-i:\b[A-HJ-Z]))\.)++[.!?。！？؟\0 ]*+",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(
    r"\b(?:(?:just|only|i['’]?m|i am|i was) (?:kidding|joking)|jk|j/k|yeah,? right|said no one|in my dreams|as if\W*$)"
    r"|^\W*(?:kidding|not|not really|i wish|i lied)\W*$|(?<!\S)/s\b",
    re.IGNORECASE,
)
_JOINT = re.compile(r"[,;，—–]|\s-\s|\s(?=(?:but|so|because|and)\s)", re.IGNORECASE)
_ASKING = re.compile(
    r"\W*+(?:(?:and|but|so|or|also|then|please) )?(?:¿|(?:what|where|which|who|why|how)(?:['’]?s)?\b"
    r"|(?:when )?(?:(?:do|does|did|is|are|was|were|would|could|should|have|has)(?:n['’]?t)?|am|can|will|shall|may)"
    r" (?:i|you|u|we|my|there|anyone)\b|(?:is|does|would|will) (?:it|that|this)\b"
    r"|any (?:\w+ )?(?:tips|ideas|advice|suggestions|recommendations)\b)",
    re.IGNORECASE,
)
_ASKING_WITHIN = re.compile(
    r"\s(?=(?:(?:what|where|how|which) (?:\w+ )?)?(?:can|could|should|would) (?:i|you)\b"
    r"|(?:what|where|how) (?:do|is|are)\b|do you\b|any (?:tips|ideas|advice|suggestions)\b)",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r", (?:(?:which|where) (?:i|we|he|she|they)|(?:which|who) (?:is an?|was|has|\w+ed))\b", re.IGNORECASE
)
_UNREAL = re.compile(
    r"\b(?:if|unless|whether|suppose|supposing|assuming|assume|imagine|pretend(?:ing)?|hypothetical(?:ly)?|wish"
    r"|in case|as though|let['’]?s say|(?:dreamt|dreamed)|in (?:my|a|the) (?:dream|novel|story|game)|were i|had i"
    r"|in (?:an ideal|a perfect|another) (?:world|life)|(?:not true|false|a lie) that)\b|^\W*say (?:i|we|my)\b",
    re.IGNORECASE,
)
_REPORTED = re.compile(
    r"(?<!\bi )(?<!\bto )\b(?:says|said|claims|claimed|thinks|believes|insists|reckons|told \w+|tells \w+|wrote that"
    r"|according to|rumou?r has it|(?:people|they|friends) (?:say|think))\b|\bi (?:heard|told \w+|never said|lied)\b",
    re.IGNORECASE,
)
_OWN_WONDER = re.compile(
    r"\b(?:wonder\w*|sure|know|see|ask\w*|check\w*|curious|(?:consider|decid|debat)\w+) $", re.IGNORECASE
)
_COURTESY = re.compile(r"wish|if (?:that|it) (?:helps|matters)|if (?:you|possible)|in case", re.IGNORECASE)
_RESUMING = re.compile(r"\W+(?:because )?(?:i|im|my)\b", re.IGNORECASE)
_NEW_CLAUSE = re.compile(r"\W*(?:and|but|so|because)\b|\s*[;—–]", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|we|our)\b", re.IGNORECASE)


def own_statements(text: str) -> list[Span]:
    """The start and end of each stretch of `text` that its writer asserts or denies, in order.

    Left out are questions, conditions, wishes, reported speech, quoted clauses, jokes that are taken back, role-play,
    code and pasted text.
    """
    visible = _QUOTATION.sub(_hide_clause, _CODE_OR_BLOCK_QUOTE.sub(_hide, text))
    if pasted := _PASTE.search(visible):
        visible = visible[: pasted.start()]
    if (greeting := _GREETING.search(visible)) and _SIGN_OFF.search(visible, greeting.end()):
        visible = visible[: greeting.start()]
    spans: list[Span] = []
    before = 0
    for sentence in _SENTENCE.finditer(visible):
        words = sentence[0]
        if joke := _TAKEN_BACK.search(words):
            if not _FIRST_PERSON.search(words, 0, joke.start()):
                del spans[before:]
            continue
        before = len(spans)
        for start, end in _stated(words):
            stated = words[start:end].rstrip(" \t\r,;\0")
            if any(character.isalnum() for character in stated):
                end = sentence.start() + start + len(stated)
                spans.append((end - len(stated.lstrip(" \t,;")), end))
    return spans


def _hide(found: re.Match[str]) -> str:
    return _HIDDEN * len(found[0])


def _hide_clause(found: re.Match[str]) -> str:
    inside = found[0][1:-1]
    if len(inside) < 60 and _BEFORE_TITLE.search(found.string[max(0, found.start() - 12) : found.start()]):
        return found[0]
    words = inside.split()
    is_title = (
        len(inside) < 60
        and not _CLAUSE_CUE.search(inside)
        and (len(words) < 3 or sum(word[0].islower() for word in words) * 2 < len(words))
        and found[0][0] not in "「『"
        and not inside.endswith((".", "!", "。"))
    )
    return found[0] if is_title else _hide(found)


def _clauses(sentence: str) -> Iterator[Span]:
    start = 0
    for joint in _JOINT.finditer(sentence):
        yield start, joint.start()
        start = joint.start()
    yield start, len(sentence)


def _stated(sentence: str) -> Iterator[Span]:
    """The parts of a sentence that are stated. A condition governs all that follows it."""
    open_question = any(mark in sentence for mark in "?？؟")
    since: int | None = 0  # None within a question
    last_joined = 0
    for start, end in _clauses(sentence):
        clause = sentence[start:end]
        if _NEW_CLAUSE.match(clause):
            last_joined = start
        if since is None and not open_question and _RESUMING.match(clause):
            since = last_joined = start
        unreal = _UNREAL.search(clause) or _REPORTED.search(clause)
        is_relative = not open_question and _RELATIVE.match(clause)
        asking = (None if is_relative else _ASKING.match(clause)) or _ASKING_WITHIN.search(clause)
        if asking and not (unreal and unreal.start() < asking.start()):
            if since is not None:
                yield since, start + asking.start()
            since = None
        if unreal:
            # "I live in Oslo, if the visa comes" takes back what went before; "I'm wondering if" does not.
            aside = _OWN_WONDER.search(clause[: unreal.start()][-13:]) or _COURTESY.match(clause, unreal.start())
            if since is not None:
                yield since, start if aside else last_joined
            return
    if since is not None:
        yield since, last_joined if open_question else len(sentence)
