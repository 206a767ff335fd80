"""Text to search terms, in any script.

Terms are stored with each passage, so a change here needs a migration that analyses stored text again.
"""

import unicodedata
import zlib
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from bethink.indexing.english import BASE_FORMS, PLEASANTRIES, STOP_WORDS

Terms = NDArray[np.uint32]
TERM = np.dtype("<u4")

# Scripts whose words are not set apart by spaces, or (Hangul) carry their particles with them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_RUN = regex.compile(rf"[[{UNSPACED}]&&\w]+", regex.V1)
_GRAPHEME = regex.compile(r"\X")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:'[a-z]+)?|\p{Emoji_Presentation}")
_ASCII_WORD = regex.compile(r"[a-z0-9]+(?:'[a-z]+)?")
_COMPOUND = regex.compile(r"\b[a-z0-9]++(?:[-_./@#][a-z0-9]++)*+")
_DIGIT = regex.compile(r"[0-9]")
_OPTIONAL_MARKS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_PLAIN = str.maketrans({"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_THAI = "\u0e00"  # no script from here on has a stemmer
_STEMMERS = {"ARABIC": "arabic", "CYRILLIC": "russian", "DEVANAGARI": "hindi", "GREEK": "greek", "TAMIL": "tamil"}


def fold(text: str) -> str:
    """`text` without the differences of case, width and accent that people do not type consistently."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def words(folded: str) -> list[str]:
    """The words of folded text, in order. Unspaced scripts give each pair of characters."""
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    return _WORD.findall(_RUN.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", folded))


def stems(found: Iterable[str]) -> list[str]:
    """The stems of the words that carry meaning."""
    english = Stemmer.Stemmer("english", 0)  # one per call and no cache: it is not thread-safe, and keeps no words
    kept = [word.partition("'")[0] for word in found if not word.endswith("n't")]
    return [
        english.stemWord(BASE_FORMS.get(word, word))
        if word.isascii()
        else word
        if word >= _THAI
        else _foreign_stem(word)
        for word in kept
        if word not in STOP_WORDS
    ]


def codes(folded: str) -> list[str]:
    """Identifiers such as `qx-7741-b`, without their punctuation. They match whole or not at all."""
    if not _DIGIT.search(folded):
        return []
    joined = ("".join(filter(str.isalnum, found)) for found in _COMPOUND.findall(folded) if not found.isalpha())
    return [f"#{code}" for code in joined if len(code) > 4 and len(_DIGIT.findall(code)) > 1]


def hashed(tokens: Iterable[str]) -> Terms:
    return np.array([zlib.crc32(token.encode()) for token in tokens], TERM)


def terms(text: str) -> Terms:
    """What a text is indexed under."""
    folded = fold(text)
    return hashed(stems(words(folded)) + codes(folded))


def term_set(text: str) -> set[int]:
    return set(terms(text).tolist())


def _pairs(run: str) -> list[str]:
    letters = _GRAPHEME.findall(run)
    return ([first + second for first, second in pairwise(letters)] + _IDEOGRAPH.findall(run)) or letters


def _foreign_stem(word: str) -> str:
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    return str(Stemmer.Stemmer(language, 0).stemWord(word)) if language else word


SMALL_TALK = frozenset(stems(PLEASANTRIES))
"""Stems that give a message no topic."""
