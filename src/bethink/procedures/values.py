"""What is done with argument values before they are thrown away: tracing them, and masking them."""

import re
from collections.abc import Iterable, Sequence

import regex

from bethink.indexing.words import UNSPACED, term_set
from bethink.procedures.calls import Call, leaves
from bethink.turns.messages import Message

_TOKEN = regex.compile(rf"[\w--[{UNSPACED}]]+|\w", regex.V1)
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]+")
_NAMES_AN_ID = re.compile(r"(?:^|[_.-])(?:ids?|key|ref|token|name)$|[a-z]Ids?$")
_READ = 20_000  # characters of each message that are searched for values
_LOOK_BACK = 80  # arguments and results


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
            if _is_distinctive(name, value) and (source := next((step for _, step, text in heard if value in text), 0)):
                sources.append((name, source))
        found.append(tuple(sources))
        # A result that only repeats what its call was passed is no origin, so the arguments sort before it.
        returned += [(repeat.batch, 0, _spaced(" ".join(leaves(repeat.values)))) for repeat in group[:8]]
        returned += [(repeat.batch, number, _spaced(repeat.result.content)) for repeat in group[:8] if repeat.result]
    return found


def masked(request: str, calls: Iterable[Call]) -> str:
    """The request without the run's values, so that it says what was asked and not of what.

    A tool that takes free text, such as a search, is passed the request's very topic. Where masking would take
    most of the request, it takes only numbers, addresses and names.
    """
    values = {leaf for call in calls for leaf in leaves(call.values)}
    tokens = list(_TOKEN.finditer(request))
    specific, whole = _specific(request, tokens, values), _whole_values(tokens, values)

    def without(places: set[int]) -> str:
        starts = {tokens[at].start() for at in places}
        left = _TOKEN.sub(lambda token: "" if token.start() in starts else token[0], request)
        return " ".join(left.replace("\0", " ").split())  # PostgreSQL's text holds no NUL

    fully, lightly = without(specific | whole), without(specific)
    return fully if 2 * len(term_set(fully)) > len(term_set(lightly)) else lightly


def _specific(request: str, tokens: Sequence[regex.Match[str]], values: set[str]) -> set[int]:
    """The places of numbers and addresses, and of capitalised words that the run used."""
    used = {word for value in values for word in _spaced(value).split()}
    names = {word for value in values if value.istitle() and 1 < len(value.split()) < 4 for word in value.split()}
    addresses = [found.span() for found in _ADDRESS.finditer(request)]
    return {
        at
        for at, token in enumerate(tokens)
        if any(map(str.isdigit, token[0]))
        or any(start <= token.start() < stop for start, stop in addresses)
        # Any first word has a capital, so it goes only as part of a full name.
        or (token[0][0].isupper() and (token[0].casefold() in used if at else token[0] in names))
    }


def _whole_values(tokens: Sequence[regex.Match[str]], values: set[str]) -> set[int]:
    """The places where a value stands whole, or the name in an email address that is one."""
    names = {part for value in values if _ADDRESS.fullmatch(value) for part in value.partition("@")[0].split(".")}
    folded = [token[0].casefold() for token in tokens]
    spaced, places = f" {' '.join(folded)} ", set[int]()
    for phrase in {phrase for phrase in map(_spaced, values | names) if phrase.strip() and phrase in spaced}:
        words = phrase.split()
        for at in (at for at in range(len(folded)) if folded[at : at + len(words)] == words):
            places.update(range(at, at + len(words)))
    return places


def _is_distinctive(argument: str, value: str) -> bool:
    """A plain word such as "basic_economy", or a small number, turns up in a result by chance, unless it is an id."""
    bare = value.strip()
    return len(bare) > 2 and (bool(_NAMES_AN_ID.search(argument)) or not bare.replace("_", "").isalpha())


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(text[:_READ].casefold()))} "
