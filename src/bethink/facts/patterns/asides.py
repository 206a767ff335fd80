"""What is told in passing: "the lamp I bought", "I met her at a pottery workshop"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bethink.facts.patterns import kinds, lexicon
from bethink.facts.patterns.clauses import Clause
from bethink.facts.patterns.phrases import noun_phrase, phrase_before, time_at
from bethink.facts.proposals import Proposal
from bethink.facts.vocabulary import BUILT_IN

_RELATIVE_VERBS: tuple[tuple[str, str, kinds.Check], ...] = (
    ("bought|purchased|own|inherited|acquired|had(?= since| for)", "owns", kinds.concrete),
    ("got|ordered|picked up|received", "owns", kinds.belonging),
    ("(?:got|ordered|picked up)(?= from| at| on| last| recently)", "owns", kinds.concrete),
    ("joined|belong to", "member_of", kinds.one_of(lexicon.GROUPS)),
    ("attended|participated in|took part in|volunteered at", "participated_in", kinds.anything),
    ("did|went to|took|ran|completed|hosted|threw|organi[sz]ed", "participated_in", kinds.gathering),
    ("visited|went to", "visited", kinds.destination),
    ("made|baked|built|wrote|painted|knitted", "created", kinds.concrete),
    ("use|been using|am using", "uses", kinds.concrete),
)
_BEFORE_VERB = r"(?:have )?(?:(?:\w+ly|just|also|already) )*"
_BREAKS = ("", ",", "-", "but", "so", "i", "we", "he", "she", "they", "that", "about", "will", "would", "am")
_JOURNEY = re.compile(
    r"(?:(?:on|during|from|took) (?:an?|my|our) (?:\S+ ){0,2}(?:trips?|travels|holiday|vacation|visit|honeymoon)"
    r" (?:to|in)|(?:stayed|was|were|hiked|camped|hiking|camping|days|weeks?|weekend) (?:in|at)) "
)


def in_relative_clause(clause: Clause) -> Iterator[Proposal]:
    """For a clause that starts at "I", and whose object went before."""
    tokens, end = clause.tokens, clause.start
    end -= tokens[end - 1] in ("that", "which")
    end -= tokens[end - 1] == "," and tokens[end] == "which"
    if (thing := phrase_before(tokens, end)) is None or not lexicon.LOSSES.isdisjoint(tokens.words[: end + 9]):
        return
    for pattern, predicate, accepts in _RELATIVE_VERBS:
        if found := re.match(f"{_BEFORE_VERB}(?:{pattern}) ", tokens.ahead(clause.start + 1)):
            after = clause.start + 1 + found[0].count(" ")
            has_gap = not tokens[after].isalnum() or tokens[after] in lexicon.LINKS | lexicon.ADVERBS | {"is", "was"}
            is_given = tokens.ahead(after, 2) in ("for my ", "for her ", "for him ")
            if (has_gap or time_at(tokens, after)) and not is_given and accepts(tokens, thing):
                proposal = clause.propose(predicate, thing.start, thing.end, through=after)
                yield replace(proposal, tense="past" if BUILT_IN[predicate].event else "present")


def whereabouts(clause: Clause) -> Iterator[Proposal]:
    """Whatever someone did at a gathering or on a journey, they were there."""
    tokens, verb = clause.tokens, clause.start + 1
    while tokens[verb] in lexicon.ADVERBS:
        verb += 1
    is_past = tokens[verb] in lexicon.PAST_FORMS or (tokens[verb].endswith("ed") and not tokens[verb].endswith("eed"))
    for at in range(verb, verb + 16 * is_past):
        word = tokens[at]
        is_purpose = word == "to" and not (tokens[at + 1] in lexicon.DETERMINERS or tokens.is_capitalised(at + 1))
        if is_purpose or word in lexicon.NOT_DONE or (word in _BREAKS and at != verb + 1):
            return
        if found := _JOURNEY.match(tokens.ahead(at, 6)):
            predicate, accepts, place = "visited", kinds.destination, noun_phrase(tokens, at + found[0].count(" "))
        elif word in ("at", "during") or (word == "to" and tokens[verb] in ("went", "wore", "took", "brought")):
            place = noun_phrase(tokens, at + 1 + (tokens[at + 1] in ("his", "her", "their", "this", "that")))
            is_venue = place and word != "during" and tokens[at + 1] == "the" and not kinds.gathering(tokens, place)
            predicate, accepts = ("visited", kinds.destination) if is_venue else ("participated_in", kinds.gathering)
        else:
            continue
        if place and accepts(tokens, place) and lexicon.NOT_DONE.isdisjoint(tokens.words[at : clause.end(at)]):
            yield replace(clause.propose(predicate, place.start, place.end), tense="past", when=clause.when(place.end))
