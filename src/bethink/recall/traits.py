"""What kind of thing a passage says, worked out once when it is stored. The cues are English."""

import re
from enum import IntFlag


class Trait(IntFlag):
    """Stored with each passage: never renumber."""

    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    TELLS_NUMBER = 8
    TELLS_NAME = 16
    FIRST_PERSON = 32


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


def traits(text: str, folded: str, words: set[str]) -> int:
    found = {
        Trait.ASKS: "?" in folded or "؟" in text,
        Trait.ENDS_ASKING: folded.endswith(("?", "؟")),
        Trait.TELLS_TIME: words & _TIMES or (words & _POINTERS and _DATED.search(folded)),
        Trait.TELLS_NUMBER: words & _NUMBERS or _DIGIT.search(text),
        Trait.TELLS_NAME: _NAME.search(text),
        Trait.FIRST_PERSON: words & _SELF,
    }
    return sum(trait for trait, present in found.items() if present)
