"""A statement as words, with contractions spelled out and the way back to the text kept."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(r"(?:dr|mrs?|ms|st)\.|\w+(?:(?:[-'’.@/&+]|(?<=\d)[,:](?=\d))\w+)*[+#]*|\S", re.IGNORECASE)
_CONTRACTION = re.compile(r"(.+?)(n't|'m|'ve|'re|'ll|'d|'s)|(i)(m|ve)|(do|does|did|is|have|are)(nt)|(ca)(nt|nnot)")
_CAPITAL = re.compile(r"\b[A-Z][a-z]")
_IN_FULL = {
    **dict.fromkeys(("n't", "nt", "nnot"), "not"),
    "m": "am",
    "ve": "have",
    "re": "are",
    "ll": "will",
    "d": "would",
    "ca": "can",
    "wo": "will",
}
_LOOSE_ENDINGS = {("i", "m"), ("i", "ve"), ("we", "ve"), ("we", "re"), ("i", "ll"), ("i", "d")}
_LOOSE_NEGATIVES = {"don": "do", "doesn": "does", "didn": "did", "can": "can", "haven": "have", "isn": "is"}


@dataclass(frozen=True, slots=True)
class Tokens:
    text: str
    words: list[str]
    """In lower case."""
    spans: list[tuple[int, int]]
    has_capitals: bool
    """Whether the writer capitalises, so that a word in lower case is no name."""

    def __getitem__(self, at: int) -> str:
        """The word, or "" beyond either end."""
        return self.words[at] if 0 <= at < len(self.words) else ""

    def written(self, start: int, end: int) -> str:
        return self.text[self.spans[start][0] : self.spans[end - 1][1]] if start < end else ""

    def ahead(self, start: int, count: int = 12) -> str:
        """The next words, each followed by a space, for a pattern to match."""
        return " ".join(self.words[start : start + count]) + " "

    def is_capitalised(self, at: int) -> bool:
        return self[at] not in ("", "i") and self.text[self.spans[at][0]].isupper()


def tokenise(text: str) -> Tokens:
    words: list[str] = []
    spans: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        word = token[0].lower().replace("’", "'")
        previous = words[-1] if words else ""
        if len(word) < 30 and (parts := _CONTRACTION.fullmatch(word)):
            stem, ending = filter(None, parts.groups())
            middle = token.end() - len(ending)
            words += [_IN_FULL.get(stem, stem), _IN_FULL.get(ending.lstrip("'"), ending)]
            spans += [(token.start(), middle), (middle, token.end())]
            continue
        if (previous, word) in _LOOSE_ENDINGS:
            word = _IN_FULL[word]
        elif word == "t" and previous in _LOOSE_NEGATIVES:
            words[-1], word = _LOOSE_NEGATIVES[previous], "not"
        words.append(word)
        spans.append(token.span())
    return Tokens(text, words, spans, bool(_CAPITAL.search(text, 1)))


def covered(found: re.Match[str], group: str) -> tuple[int, int]:
    """Which words a group matched, counted from the first that the pattern was given."""
    first = found.string.count(" ", 0, found.start(group))
    return first, first + len(found[group].split())
