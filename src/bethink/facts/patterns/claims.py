"""Finds the subjects in a message: the speaker, what is theirs, and people who are named."""

import re
from collections.abc import Iterator

from bethink.facts.patterns import kinds, lexicon, pronouns
from bethink.facts.patterns.asides import in_relative_clause, whereabouts
from bethink.facts.patterns.clauses import Clause, is_doubted, opens_clause
from bethink.facts.patterns.phrases import name_end, noun_phrase
from bethink.facts.patterns.possessives import possessed, said_backwards
from bethink.facts.patterns.predicates import predicated
from bethink.facts.patterns.tokens import Tokens, tokenise
from bethink.facts.proposals import SPEAKER, Proposal
from bethink.facts.statements import own_statements

_LONGEST_STATEMENT = 2000  # characters; more without a full stop is data, not speech
_INTRODUCTION = re.compile(r"(?:(?:you can|please|just|everyone|people|friends) )?calls? me |(?:the )?name 's ")
# Chat leaves out "I", but only these could not as well be a command.
_UNSPOKEN_I = re.compile(
    r"(?:(?:actually|also) )?(?:(?:just|recently|finally|currently) (?:\w+ed|\w+ing|bought|got|made|took|went|had)"
    r"|love|live in|really into|been|went|bought|adopted|am an?) "
)
_TIME_OR_PLACE = ("when", "while", "after", "where")
_AS_A = re.compile(r"as an? ")
_OF_OTHERS = frozenset(("lives_in", "works_at", "has_role", "allergic_to", "born_in", "studies_at"))
_NOT_OF_A_PERSON = re.compile(r"(?:live|work|are|have|is based|is located|works for|joined|left) ")


def extract(text: str, ordinal: int = 0) -> list[Proposal]:
    """What one message says about its writer and their people. Text that is not English gives nothing."""
    found: dict[tuple[str, str, str, str], Proposal] = {}
    before: list[Proposal] = []
    for start, end in own_statements(text):
        tokens = tokenise(text[start:end] if end - start <= _LONGEST_STATEMENT else "")
        said: list[Proposal] = []
        for at in range(len(tokens.words)):
            if tokens[at] in pronouns.PERSONAL and opens_clause(tokens, at):
                said += pronouns.resolved(Clause(tokens, ordinal, SPEAKER, at), said or before, text, start)
            else:
                said += _starting_at(tokens, at, ordinal)
        for proposal in said:
            key = (proposal.subject.lower(), proposal.predicate, proposal.object.lower(), proposal.polarity)
            found.setdefault(key, proposal)
        before = said
    named = {(one.predicate, one.detail.lower()) for one in found.values() if one.detail and one.polarity == "asserted"}
    return [one for one in found.values() if (one.predicate, one.object.lower().removeprefix("one ")) not in named]


def _starting_at(tokens: Tokens, at: int, ordinal: int) -> Iterator[Proposal]:
    word = tokens[at]
    if word in ("my", "our"):
        yield from possessed(Clause(tokens, ordinal, SPEAKER, at))
    elif word in ("i", "we"):
        yield from _of_the_speaker(Clause(tokens, ordinal, SPEAKER, at))
    elif word[0].isalpha() and opens_clause(tokens, at):
        yield from _without_i(Clause(tokens, ordinal, SPEAKER, at))


def _of_the_speaker(clause: Clause) -> Iterator[Proposal]:
    tokens, at = clause.tokens, clause.start
    if relative := list(in_relative_clause(clause)):
        yield from relative
    elif opens_clause(tokens, at):
        yield from predicated(clause, at + 1)
        yield from whereabouts(clause)
        yield from _self_introduction(clause)
    elif tokens[at - 1] in _TIME_OR_PLACE and not is_doubted(tokens, at, _TIME_OR_PLACE):
        # "When I live in Oslo" may never be, but "when I visited Oslo" was.
        yield from (found for found in predicated(clause, at + 1) if found.tense == "past")
        yield from whereabouts(clause)


def _self_introduction(clause: Clause) -> Iterator[Proposal]:
    """For "I'm Dara", which only a list of words tells from "I'm Irish"."""
    tokens, at = clause.tokens, clause.start
    end = max(name_end(tokens, at + 2), at + 2 + (tokens[at + 2] in lexicon.GIVEN_NAMES))
    if tokens.ahead(at, 2) != "i am " or end == at + 2 or tokens[end] not in ("", ".", ",", "!", "and", "by"):
        return
    word = tokens[at + 2]
    is_adjective = word in lexicon.LANGUAGES or word in lexicon.DIETS or word in lexicon.PEOPLES
    if not is_adjective and not tokens.written(at + 2, end).isupper() and not word.endswith(("ese", "ish", "ing")):
        yield clause.propose("has_name", at + 2, end)


def _without_i(clause: Clause) -> Iterator[Proposal]:
    tokens, at = clause.tokens, clause.start
    ahead = tokens.ahead(at, 4)
    if found := _INTRODUCTION.match(ahead):
        name = noun_phrase(tokens, at + found[0].count(" "))
        if name and kinds.name(tokens, name) and tokens[at - 1] not in ("and", "then"):
            yield clause.propose("has_name", name.start, name.end)
    elif _UNSPOKEN_I.match(ahead):
        follows_i = tokens[at - 1] == "," and (tokens[0] == "i" or tokens[0] in lexicon.INTERJECTIONS)
        if at == 0 or (follows_i and tokens[at] not in ("love", "live") and not is_doubted(tokens, at - 1)):
            yield from predicated(clause, at, elided="have" if tokens[at] == "been" else "am")
    elif ahead.startswith("as someone who ") and "i" in tokens.words[at : at + 25]:
        yield from predicated(clause, at + 3)
    elif _AS_A.match(ahead):
        role = noun_phrase(tokens, at + 1)
        if role and tokens[role.end + (tokens[role.end] == ",")] == "i" and "would" not in tokens.ahead(role.end, 3):
            if role.head in lexicon.DIETS:
                yield clause.propose("has_diet", role.end - 1, role.end)
            elif kinds.role(tokens, role) and not tokens[role.end + 2].endswith(("ed", "was")):
                yield clause.propose("has_role", role.start, role.end)
    else:
        yield from said_backwards(clause)
        yield from _of_someone_named(clause)


def _of_someone_named(clause: Clause) -> Iterator[Proposal]:
    """Any word has a capital at the start of a sentence, so only what is said of people alone is taken."""
    tokens, at = clause.tokens, clause.start
    end, word = name_end(tokens, at), tokens[at]
    is_common = any(lexicon.among(word, words) for words in lexicon.COMMON_WORDS) or word.endswith(("ing", "ally"))
    if end == at or is_common or _NOT_OF_A_PERSON.match(tokens.ahead(end)):
        return
    for proposal in predicated(Clause(tokens, clause.ordinal, tokens.written(at, end), at), end):
        is_place = proposal.predicate not in ("has_role", "allergic_to")
        if proposal.predicate in _OF_OTHERS and not (is_place and proposal.object.islower()):
            yield proposal
