"""Finding what a person means by "forget that", and keeping it out of every later recall."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from bethink.editing import Editor
from bethink.errors import DeadlineError
from bethink.facts.claims import Claim, key
from bethink.facts.results import Forgotten
from bethink.facts.vocabulary import Predicate, Vocabulary, predicate_of
from bethink.history import summaries
from bethink.indexing import words
from bethink.indexing.words import term_set
from bethink.recall import passages
from bethink.recall.index import Field, SubjectIndex
from bethink.recall.ranking import Ask, Ranking
from bethink.recall.reading import read
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import Subject, to_column

_FRAMING = term_set("forget remember user said told mentioned fact information")
_SPECIFIC = re.compile(r"(?<=\w )[A-Z]\w+|\w*\d\w*")
_MOST_WORDS = 0.7  # the share of the description's terms that a passage must hold
_SAME_MEANING = 0.55
_EVERY_PASSAGE = sys.maxsize  # so that no similarity is an estimate
_FORMING_WAIT = 2.0  # seconds; what was said a moment ago is easier to find once it is a fact


def forget(runtime: Runtime, project: str, subject: Subject, what: str, speaker: str | None) -> Forgotten:
    with suppress(DeadlineError):
        runtime.worker.settle(project, _FORMING_WAIT)
    ask = Ask(what, subject, now(), include_shared=False)
    with read(runtime, project, ask, depth=_EVERY_PASSAGE) as (reading, _):
        if reading is None:
            return Forgotten(0, 0)
        ranking = reading.ranking
    index, asked = ranking.corpus.indexes[0], term_set(what) - _FRAMING
    with Editor(runtime, project, subject).edit() as edit, index.lock:
        claims = [
            claim for claim in edit.index.claims if claim.closure != "removed" and claim.turn in index.first_of_turn
        ]
        meant = _meant(claims, asked, speaker, runtime.vocabulary)
        if meant is None:
            return Forgotten(0, 0)
        places = _holding(index, asked, _MOST_WORDS) if len(asked) > 1 or not meant else set()
        if not meant:
            places = places or _paraphrased(ranking)
            places &= _holding(index, names, 1) if (names := term_set(" ".join(_SPECIFIC.findall(what)))) else places
            meant = [claim for claim in claims if _place(index, claim) in places and term_set(claim.quote) & asked]
        triples = {claim.triple: claim for claim in meant}
        doomed = [claim for claim in claims if claim.triple in triples]
        places |= {_place(index, claim) for claim in doomed}
        for claim in triples.values():
            places |= _retellings(index, claim, runtime.vocabulary)
        places |= _replies(index, places)
        facts = {edit.index.spell(edit.index.numbers[claim.id]) for claim in doomed} - {None}
        edit.remove(doomed, unquoted=[claim for claim in claims if _place(index, claim) in places])
        hidden = [(entry.source.turn, entry.number) for entry in map(index.entry, places)]
        owner = edit.dossier.connection, project, to_column(subject)
        summaries.discard(*owner, (turn for turn, _ in hidden))
        gone = Forgotten(len(facts), passages.hide(*owner, hidden))
        edit.record("forget", facts=gone.facts, passages=gone.passages)
        return gone


def _meant(claims: Sequence[Claim], asked: set[int], speaker: str | None, vocabulary: Vocabulary) -> list[Claim] | None:
    """The claims that fit the description best. None if it fits several people's equally."""
    fits = [
        (fit, claim)
        for claim in claims
        if (fit := _fit(claim, asked, speaker, predicate_of(vocabulary, claim.predicate)))
    ]
    best = max((fit for fit, _ in fits), default=0)
    meant = [claim for fit, claim in fits if fit == best]
    return meant if best == 4 or len({key(claim.about) for claim in meant}) < 2 else None


def _fit(claim: Claim, asked: set[int], speaker: str | None, predicate: Predicate) -> int:
    """4 if the description names the claim's object, 3 its kind, 2 words of its quote, 1 a word for its kind."""
    thing, about = term_set(claim.object), term_set(claim.about)
    if thing and asked == thing:
        return 4
    if not (about & asked or (claim.own and (speaker is None or key(speaker) == key(claim.about)))):
        return 0
    rest, quoted = asked - about, term_set(claim.quote)
    kind = term_set(f"{predicate.name} {predicate.phrase} {claim.detail}")
    beyond, synonyms = rest - thing, term_set(predicate.asked_as)
    # "My sister lives in Graz" names the sister, but is not about having one.
    if thing & rest and predicate.theme != "family" and thing <= rest:
        return 4 * (2 * len(beyond & (kind | synonyms | quoted)) >= len(beyond))
    if not asked or rest <= thing | kind:
        return 3 * bool(asked)
    if rest <= thing | kind | quoted:
        return 2
    return int(rest <= thing | kind | synonyms and (predicate.cardinality != "many" or predicate.standing))


def _retellings(index: SubjectIndex, claim: Claim, vocabulary: Vocabulary) -> set[int]:
    """Where the assistant names the object, or the person names it together with its kind."""
    predicate = predicate_of(vocabulary, claim.predicate)
    kind = _holding(index, term_set(f"{predicate.phrase} {predicate.asked_as}"), 0)
    named = _holding(index, term_set(claim.object), 1)
    return {place for place in named if index.entry(place).role != "user" or place in kind}


def _replies(index: SubjectIndex, places: Iterable[int]) -> set[int]:
    turns = [entry.source.turn for entry in map(index.entry, places) if entry.role == "user"]
    within = np.flatnonzero(np.isin(index.fields[Field.TURN], turns)).tolist()
    return {place for place in within if index.entry(place).role != "user"}


def _paraphrased(ranking: Ranking) -> set[int]:
    meaning = np.where(ranking.eligible, ranking.similarity, 0)
    return set(np.flatnonzero(meaning >= max(_SAME_MEANING, meaning.max() - 0.05)).tolist())


def _holding(index: SubjectIndex, terms: set[int], share: float) -> set[int]:
    """The passages that hold at least one of the terms, and at least this share of them."""
    held = np.bincount(index.postings.find(np.array(sorted(terms), words.TERM)).document)
    return set(np.flatnonzero(held >= max(1, share * len(terms))).tolist())


def _place(index: SubjectIndex, claim: Claim) -> int:
    return index.first_of_turn[claim.turn] + claim.passage
