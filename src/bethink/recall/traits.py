"""What kind of thing a passage says, worked out once when it is stored. The cues are English."""

import re
from enum import IntFlag

from bethink.indexing.english import BASE_FORMS
from bethink.indexing.words import fold


class Trait(IntFlag):
    """Stored with each passage: never renumber."""

    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    TELLS_NUMBER = 8
    TELLS_NAME = 16
    FIRST_PERSON = 32
    RECOUNTS = 64


_TIME_WORDS = """
    yesterday today tonight tomorrow ago recently since weekend monday tuesday wednesday thursday friday saturday
    sunday january february march april june july august september october november december
"""
_NUMBER_WORDS = "once twice two three four five six seven eight nine ten eleven twelve dozen twenty hundred"
_TIMES, _NUMBERS = frozenset(_TIME_WORDS.split()), frozenset(_NUMBER_WORDS.split())
_SELF = frozenset(("i", "i'm", "i've", "i'll", "i'd", "my", "me", "we", "we're", "we've", "our"))
_POINTERS = frozenset(("last", "next", "this"))
_DATED = re.compile(r"(?:last|next|this) (?:night|morning|week|month|year|spring|summer|autumn|fall|winter)")
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r"""[a-z] ["“']?[A-Z][a-z]""")
_DID = re.compile(
    r"\b(?:i|we)(?:'ve|'d| have| had)?(?: (?:just|recently|also|finally|actually|even|already|once|really)){0,3}"
    rf" (?:[a-z]+ed|was|were|had|did|been|{'|'.join(BASE_FORMS)})\b"
)
_REQUEST = re.compile(
    r"\b(?:looking for|wondering|(?:'d|would) (?:like|love) to|need (?:some )?(?:help|advice)|thanks|thank you"
    r"|i'll|i will|think i)\b"
)
_RAMBLING = 140  # characters
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b[MS][st]\.)\s+(?![a-z])|\n+")


def traits(text: str, folded: str, words: set[str]) -> int:
    found = {
        Trait.ASKS: "?" in folded or "؟" in text,
        Trait.ENDS_ASKING: folded.endswith(("?", "؟")),
        Trait.TELLS_TIME: words & _TIMES or (words & _POINTERS and _DATED.search(folded)),
        Trait.TELLS_NUMBER: words & _NUMBERS or _DIGIT.search(text),
        Trait.TELLS_NAME: _NAME.search(text),
        Trait.FIRST_PERSON: words & _SELF,
        Trait.RECOUNTS: words & _SELF and _DID.search(folded),
    }
    return sum(trait for trait, present in found.items() if present)


def story(text: str) -> str | None:
    """The sentences that tell what the speaker did, or else anything of themselves, if the text has others too.

    People mention such things in passing, on the way to asking for something else, which is then what the whole
    seems to be about.
    """
    if len(text) < _RAMBLING:
        return None
    sentences = [(sentence, fold(sentence)) for sentence in _SENTENCE_END.split(text)]
    telling = [(sentence, folded) for sentence, folded in sentences if not _REQUEST.search(folded)]
    told = [sentence for sentence, folded in telling if _DID.search(folded)] or [
        sentence for sentence, folded in telling if _SELF.intersection(folded.split()) and not folded.endswith("?")
    ]
    return " ".join(told) if 0 < len(told) < len(sentences) else None
