"""Finding what a person means by "forget that", and keeping it out of every later recall."""

from collections.abc import Iterable

import numpy as np

from bethink.facts.claims import Claim, key
from bethink.facts.editing import Editor
from bethink.facts.results import Forgotten
from bethink.facts.vocabulary import Vocabulary, predicate_of
from bethink.indexing import words
from bethink.indexing.words import term_set
from bethink.recall import passages
from bethink.recall.index import SubjectIndex
from bethink.recall.ranking import Ask, Ranking
from bethink.recall.reading import read
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import Subject, to_column

_FRAMING = term_set("forget remember user said told mentioned fact information")
_MOST_WORDS = 0.7  # the share of the description's terms that a passage must hold
_SAME_MEANING = 0.55


def forget(runtime: Runtime, project: str, subject: Subject, what: str) -> Forgotten:
    with read(runtime, project, Ask(what, subject, now(), include_shared=False)) as (reading, _):
        if reading is None:
            return Forgotten(0, 0)
        ranking = reading.ranking
    index, asked = ranking.indexes[0], term_set(what) - _FRAMING
    with Editor(runtime, project, subject).edit() as edit, index.lock:
        claims = [
            claim for claim in edit.index.claims if claim.closure != "removed" and claim.turn in index.first_of_turn
        ]
        meant = [claim for claim in claims if _is_meant(claim, asked, runtime.vocabulary)]
        places = _holding(index, asked, _MOST_WORDS) if len(asked) > 1 or not meant else set()
        if not meant:
            places = places or _paraphrased(ranking)
            meant = [claim for claim in claims if _place(index, claim) in places and term_set(claim.object) & asked]
        triples = set(map(_triple, meant))
        doomed = [claim for claim in claims if _triple(claim) in triples]
        places |= {_place(index, claim) for claim in doomed}
        for claim in {_triple(claim): claim for claim in doomed}.values():
            places |= _retellings(index, claim, runtime.vocabulary)
        places |= _replies(index, places)
        facts = {edit.index.spell(edit.index.numbers[claim.id]) for claim in doomed} - {None}
        edit.remove(doomed)
        hidden = [(index.entries[place].source.turn, index.entries[place].number) for place in places]
        return Forgotten(len(facts), passages.hide(edit.ledger.connection, project, to_column(subject), hidden))


def _is_meant(claim: Claim, asked: set[int], vocabulary: Vocabulary) -> bool:
    """Either the description has the fact's object and its kind, or the fact has all of the description."""
    thing, kind = term_set(claim.object), _kind(claim, vocabulary) | term_set(claim.detail)
    about = set() if claim.own else term_set(claim.about)
    if not asked or not (claim.own or about & asked or asked == thing):
        return False
    if asked <= thing | kind | about:
        return True
    if claim.predicate in ("related_to", "knows", "has_pet"):  # "my sister lives in Graz" is not about having a sister
        return False
    beyond = asked - thing
    return bool(thing) and thing <= asked and 2 * len(beyond & (kind | term_set(claim.quote))) >= len(beyond)


def _retellings(index: SubjectIndex, claim: Claim, vocabulary: Vocabulary) -> set[int]:
    """Where the assistant names the object, or the person names it together with its kind."""
    kind = _holding(index, _kind(claim, vocabulary), 0)
    named = _holding(index, term_set(claim.object), 1)
    return {place for place in named if index.entries[place].role != "user" or place in kind}


def _replies(index: SubjectIndex, places: Iterable[int]) -> set[int]:
    turns = {index.entries[place].source.turn for place in places if index.entries[place].role == "user"}
    return {place for place, entry in enumerate(index.entries) if entry.source.turn in turns and entry.role != "user"}


def _paraphrased(ranking: Ranking) -> set[int]:
    meaning = np.where(ranking.eligible, ranking.measures.signals["meaning"], 0)
    return set(np.flatnonzero(meaning >= max(_SAME_MEANING, meaning.max() - 0.05)).tolist())


def _holding(index: SubjectIndex, terms: set[int], share: float) -> set[int]:
    """The passages that hold at least one of the terms, and at least this share of them."""
    held = np.bincount(index.postings.find(np.array(sorted(terms), words.TERM)).document)
    return set(np.flatnonzero(held >= max(1, share * len(terms))).tolist())


def _kind(claim: Claim, vocabulary: Vocabulary) -> set[int]:
    predicate = predicate_of(vocabulary, claim.predicate)
    return term_set(f"{predicate.phrase} {predicate.asked_as}")


def _place(index: SubjectIndex, claim: Claim) -> int:
    return index.first_of_turn[claim.turn] + claim.passage


def _triple(claim: Claim) -> tuple[str, str, str]:
    return key(claim.about), claim.predicate, key(claim.object)
