"""A clause: who it is about, where it ends, and what time it names."""

from dataclasses import dataclass

from bethink.facts.patterns import lexicon
from bethink.facts.patterns.phrases import time_at
from bethink.facts.patterns.tokens import Tokens
from bethink.facts.proposals import Proposal

_OPENERS = lexicon.ADVERBS | lexicon.INTERJECTIONS | lexicon.CONJUNCTIONS
_CLOSERS = lexicon.CONJUNCTIONS - {"as", "since"} | lexicon.SUBORDINATORS


@dataclass(frozen=True, slots=True)
class Clause:
    tokens: Tokens
    ordinal: int
    subject: str
    start: int

    def propose(self, predicate: str, start: int, end: int, detail: str = "", through: int = 0) -> Proposal:
        """With the words from `start` to `end` as the object, and a quote that runs to the end of the clause."""
        first = min(start, (_leading_time(self.tokens, self.start) or (self.start,))[0])
        quote = self.tokens.written(first, self.end(max(end, through)))
        return Proposal(self.ordinal, self.subject, predicate, self.tokens.written(start, end), quote, detail=detail)

    def end(self, at: int) -> int:
        at += self.tokens[at] in ('"', "”")
        limit = at + 12
        while at < limit and self.tokens[at][:1].isalnum() and self.tokens[at] not in _CLOSERS:
            at += time_at(self.tokens, at) or 1
        return at

    def when(self, after: int) -> str:
        """The words that date the clause, before its subject or from `after` on."""
        for at in range(after, self.end(after)):
            if length := time_at(self.tokens, at):
                return self.tokens.written(at, at + length)
            if self.tokens[at] == "to":
                break  # a purpose follows, with a time of its own
        return self.tokens.written(*_leading_time(self.tokens, self.start) or (0, 0))


def opens_clause(tokens: Tokens, at: int) -> bool:
    """Whether a main clause may begin here, as it cannot in "the book I love" or "maybe I"."""
    before = tokens[at - 1]
    if before == "that":
        return tokens[at - 2] in lexicon.INTRODUCERS and "not" not in tokens.words[max(0, at - 5) : at]
    if " ".join(tokens.words[max(0, at - 3) : at]).endswith(("by the way", "so you know", "turns out")):
        return True
    if not before[:1].isalnum() or before in _OPENERS or _leading_time(tokens, at) is not None:
        return True
    # Chat without capitals runs its sentences together.
    may_open = before in lexicon.INTRODUCERS or (tokens.text.islower() and before not in lexicon.AUXILIARIES)
    return tokens[at] == "i" and may_open and not is_doubted(tokens, at)


def is_doubted(tokens: Tokens, at: int, ignored: tuple[str, ...] = ()) -> bool:
    """Whether the words that lead up to here, such as "I doubt" or "until", keep what follows from being a claim."""
    if tokens[at - 2] in ("free", "spare"):
        return False
    for word in reversed(tokens.words[max(0, at - 12) : at]):
        if not word[0].isalnum() or word in ("but", "because", "since"):
            break
        if word in lexicon.DOUBTING and word not in ignored:
            return True
    return False


def _leading_time(tokens: Tokens, at: int) -> tuple[int, int] | None:
    """The "Last month" of "Last month, I moved"."""
    end = at - (tokens[at - 1] == ",")
    start = int(tokens[0] in _OPENERS and tokens[0] != "since")
    return (start, end) if start < end < 9 and time_at(tokens, start) == end - start else None
