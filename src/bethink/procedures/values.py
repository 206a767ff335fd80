"""What is done with argument values before they are thrown away: tracing them, and masking them."""

import re
from collections.abc import Iterable, Sequence

import regex

from bethink.indexing.words import UNSPACED, term_set
from bethink.procedures.calls import Call, leaves
from bethink.turns.messages import Message

_TOKEN = regex.compile(rf"[\w--[{UNSPACED}]]+|\w", regex.V1)
_SPECIFIC = re.compile(r"\d|^[A-Z]")
_READ = 20_000  # characters of each message that are searched for values
_LOOK_BACK = 40  # results


def origins(groups: Sequence[Sequence[Call]], task: Sequence[Message]) -> list[tuple[tuple[str, int], ...]]:
    """For each step, the arguments whose value first turned up in an earlier step's result, with that step."""
    spoken = [(place, 0, _spaced(message.content)) for place, message in enumerate(task) if message.role == "user"]
    returned: list[tuple[int, int, str]] = []
    found = []
    for number, group in enumerate(groups, 1):
        call, sources = group[0], []
        heard = sorted(entry for entry in (*spoken[:_LOOK_BACK], *returned[-_LOOK_BACK:]) if entry[0] < call.batch)
        for name in call.names:
            value = _spaced(next(leaves(call.values[name]), ""))
            if _is_distinctive(value) and (source := next((step for _, step, text in heard if value in text), 0)):
                sources.append((name, source))
        found.append(tuple(sources))
        returned += [(repeat.batch, number, _spaced(repeat.result.content)) for repeat in group[:8] if repeat.result]
    return found


def masked(request: str, calls: Iterable[Call]) -> str:
    """The request without the run's values, so that it says what was asked and not of what.

    A tool that takes free text, such as a search, is passed the request's very topic. Where masking would take
    most of the request, it takes only numbers and names.
    """
    values = {leaf for call in calls for leaf in leaves(call.values)}
    values |= {
        part for value in values if "@" in value and " " not in value for part in value.partition("@")[0].split(".")
    }
    phrases, tokens = set(map(_spaced, values)), list(_TOKEN.finditer(request))
    used, folded = {word for phrase in phrases for word in phrase.split()}, [token[0].casefold() for token in tokens]
    specific = {
        at
        for at, token in enumerate(tokens)
        if folded[at] in used and _SPECIFIC.search(token[0], 0) and (at or not token[0].isalpha())
    }
    whole, spaced = set(), f" {' '.join(folded)} "
    for phrase in (phrase for phrase in phrases if phrase.strip() and phrase in spaced):
        words = phrase.split()
        whole |= {
            at + step
            for at in range(len(folded))
            if folded[at : at + len(words)] == words
            for step in range(len(words))
        }

    def without(places: set[int]) -> str:
        starts = {tokens[at].start() for at in places}
        left = _TOKEN.sub(lambda token: "" if token.start() in starts else token[0], request)
        return " ".join(left.replace("\0", " ").split())  # PostgreSQL's text holds no NUL

    fully, lightly = without(specific | whole), without(specific)
    return fully if 2 * len(term_set(fully)) > len(term_set(lightly)) else lightly


def _is_distinctive(value: str) -> bool:
    """A plain word such as "economy", or a small number, turns up in a result by chance."""
    bare = value.strip()
    return len(bare) > 2 and (not bare.isalpha() or len(bare) > 11)


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text[:_READ].casefold()))} "
