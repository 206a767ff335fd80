"""The one check that every proposal passes, whoever made it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime, time
from functools import cached_property
from uuid import uuid4

from bethink import limits
from bethink.facts import claims, doubts
from bethink.facts.claims import Claim, key
from bethink.facts.proposals import Proposal
from bethink.facts.results import Refusal
from bethink.facts.statements import own_statements
from bethink.facts.vocabulary import Predicate, Vocabulary
from bethink.indexing import words
from bethink.indexing.splitting import split
from bethink.periods import periods
from bethink.subjects import Pool
from bethink.turns.log import Turn

_ME = frozenset(("i", "me", "myself", "user", "speaker"))
_FIRST_PERSON = _ME | set(
    map(key, ("we", "ich", "je", "yo", "eu", "io", "ik", "я", "我", "私", "僕", "나", "저", "أنا", "نفسي"))
)
_ONE_OF_MANY = ("friend", "colleague", "coworker", "neighbour", "neighbor", "cousin", "client", "customer")
_VAGUE = """
    he she it they him her them you this that these those here there someone somebody something anyone anything
    everyone everything who what one none null nothing unknown n/a assistant the a an
"""
_UNRESOLVED = frozenset(map(key, _VAGUE.split()))
_POSSESSIVE = re.compile(r"(?:my|our|(?:the )?(?:user|speaker)['’]s) (.+)", re.IGNORECASE)
_CHANGE = re.compile(r"\b(?:mov|relocat|start|join|switch|bec[ao]m|promot|chang|turned|now\b|new\b)", re.IGNORECASE)


class RefusedError(Exception):
    """Its argument is the reason."""


class Gate:
    """For one turn.

    Args:
        earlier: The text that the extractor saw of the turns before, where a pronoun's meaning may be found.
        wary: Whether to doubt that a quote asserts what is proposed. The default extractor has seen to that.
    """

    def __init__(
        self, turn: Turn, vocabulary: Vocabulary, extractor: str, earlier: str = "", wary: bool = True
    ) -> None:
        self._turn, self._vocabulary, self._extractor = turn, vocabulary, extractor
        self._earlier, self._wary = earlier, wary
        self._heard: dict[int, set[str]] = {}
        self._statements: dict[int, list[tuple[int, int]]] = {}

    def sift(self, proposed: Sequence[Proposal]) -> tuple[list[Claim], list[Refusal]]:
        passed: dict[object, Claim] = {}
        refused = []
        for proposal in proposed[: limits.FACTS_PER_TURN]:
            try:
                claim = self._admit(proposal)
                if passed.setdefault(claim.meaning, claim) is not claim:
                    raise RefusedError("duplicate_claim")
            except RefusedError as reason:
                refused.append(Refusal(self._turn.offset, str(reason), proposal.predicate[:64], proposal.quote[:200]))
        return list(passed.values()), refused

    def _admit(self, proposal: Proposal) -> Claim:
        predicate = self._vocabulary.get(proposal.predicate)
        ends, thing = proposal.polarity == "denied", " ".join(proposal.object.split())
        if predicate is None:
            raise RefusedError("unmapped_relation")
        if max(map(len, (proposal.subject, thing, proposal.detail))) > limits.FACT_PART:
            raise RefusedError("entity_name_limit")
        if not names_something(proposal.subject):
            raise RefusedError("unresolvable_subject")
        if not (names_something(thing) or (ends and not thing)):
            raise RefusedError("unresolvable_object")
        ordinal, start, stop = self._locate(proposal)
        if proposal.polarity not in ("asserted", "denied"):
            raise RefusedError("not_asserted")
        if proposal.tense != "present" and not (proposal.tense == "past" and (predicate.event or ends)):
            raise RefusedError("not_current")
        message = self._turn.messages[ordinal]
        quote = message.content[start:stop]
        about, called, own = self._about(proposal.subject, ordinal)
        if self._wary:
            self._doubt(proposal, predicate, own, ordinal, start, stop)
        if thing.lower() in _ME:
            thing = self._about(thing, ordinal)[0]
        detail = " ".join(proposal.detail.split()) if self._said(proposal.detail, ordinal) else ""
        return Claim(
            id=str(uuid4()),
            about=about,
            called=called,
            predicate=predicate.name,
            object=thing,
            detail=detail,
            statement=statement(called, predicate, thing, detail),
            own=own,
            standing=own and predicate.standing,
            ends=ends,
            replaces=replaces(predicate, about, proposal.replaces),
            change=bool(proposal.replaces or _CHANGE.search(quote)),
            said_at=self._turn.occurred_at,
            since=self._since(proposal.when, message.content),
            turn=self._turn.offset,
            turn_id=self._turn.id,
            ordinal=ordinal,
            passage=bisect_right(self._passages, (ordinal, start)) - 1,
            start=start,
            stop=stop,
            quote=quote,
            role=message.role,
            extractor=self._extractor,
        )

    def _locate(self, proposal: Proposal) -> tuple[int, int, int]:
        """Letter for letter, but for white space and apostrophes. Models miscount, so every message is tried."""
        quote, messages = proposal.quote.strip(), self._turn.messages
        if 0 < len(quote) <= limits.STATEMENT:
            loosely = re.sub("['’]", "['’]", r"\s+".join(map(re.escape, quote.split())))
            for ordinal in sorted(
                range(len(messages)), key=lambda at: (at != proposal.ordinal, messages[at].role != "user")
            ):
                content = messages[ordinal].content
                if (start := content.find(quote)) >= 0:
                    return ordinal, start, start + len(quote)
                if found := re.search(loosely, content):
                    return ordinal, *found.span()
        raise RefusedError("unlocatable_quote")

    def _about(self, subject: str, ordinal: int) -> tuple[str, str, bool]:
        message = self._turn.messages[ordinal]
        if is_first_person(subject) and not message.name:
            if message.role != "user":
                raise RefusedError("not_spoken_by_principal")
            if isinstance(self._turn.subject, Pool):
                raise RefusedError("unresolvable_subject")
        return entity(subject, message.name)

    def _doubt(self, proposal: Proposal, predicate: Predicate, own: bool, ordinal: int, start: int, stop: int) -> None:
        content = self._turn.messages[ordinal].content
        quote = content[start:stop]
        named = _terms(proposal.object) <= _terms(quote) or proposal.object.lower() in words.words(quote.lower())
        if not (named or (doubts.points_back(quote) and self._said(proposal.object, ordinal))):
            raise RefusedError("ungrounded")
        if not (own or self._said(_POSSESSIVE.sub(r"\1", proposal.subject), ordinal)):
            raise RefusedError("ungrounded")
        found = re.search(re.escape(proposal.object.strip()), quote, re.IGNORECASE) if proposal.object.strip() else None
        at = start + (found.start() if found else len(quote.rstrip(".!?。 ")) - 1)
        if ordinal not in self._statements:
            self._statements[ordinal] = own_statements(content[: limits.FACTS_READ])
        span = next((span for span in self._statements[ordinal] if span[0] <= at < span[1]), None)
        if span is None or doubts.contradicts(proposal, predicate, own, content[span[0] : span[1]], at - span[0]):
            raise RefusedError("not_asserted")

    def _said(self, text: str, ordinal: int) -> bool:
        """Whether these words had been said by the end of a message."""
        if self._wary and ordinal not in self._heard:
            texts = [
                f"{message.name or ''} {message.content[: limits.FACTS_READ]}"
                for message in self._turn.messages[: ordinal + 1]
            ]
            self._heard[ordinal] = _terms("\n".join([self._earlier, *texts]))
        return not self._wary or _terms(text) <= self._heard[ordinal]

    def _since(self, when: str, content: str) -> datetime | None:
        said_at, folded = self._turn.occurred_at, words.fold(when[:100])
        if not folded or folded not in words.fold(content):
            return None
        starts = [period.start for period in periods(f"in {folded}", said_at.date(), durations=True)]
        since = datetime.combine(starts[0], time(), UTC) if starts else None
        return since if since and since <= said_at else None

    @cached_property
    def _passages(self) -> list[tuple[int, int]]:
        """The message of each, and where in that it starts."""
        messages = enumerate(self._turn.messages)
        return [(ordinal, start) for ordinal, message in messages for start, _ in split(message.content)]


def names_something(text: str) -> bool:
    """False for a blank or a pronoun. "IT" and "the WHO" are neither."""
    return bool(words.words(key(text))) and (key(text) not in _UNRESOLVED or text.split()[-1][1:].isupper())


def is_first_person(subject: str) -> bool:
    """Whether it is the speaker, or something of theirs."""
    return key(subject) in _FIRST_PERSON or bool(_POSSESSIVE.match(subject))


def entity(subject: str, speaker: str | None) -> tuple[str, str, bool]:
    """The entity that a subject names, what a statement calls it, and whether it is whoever spoke."""
    subject, called = " ".join(subject.split()), speaker or "The user"
    if key(subject) in _FIRST_PERSON or (speaker and key(subject) == key(speaker)):
        return speaker or claims.UNNAMED, called, True
    if theirs := _POSSESSIVE.match(subject):
        return f"{called}'s {theirs[1]}" if speaker else theirs[1], f"{called}'s {theirs[1]}", False
    return subject, subject[:1].upper() + subject[1:], False


def statement(called: str, predicate: Predicate, thing: str, detail: str = "") -> str:
    """Written here and not by the extractor, so that it can say no more than the triple does."""
    return f"{called} {predicate.phrase} {thing}{f' ({detail})' if detail else ''}".rstrip(".") + "."


def replaces(predicate: Predicate, about: str, said: bool | None) -> bool:
    if key(about).rpartition(" ")[2] in _ONE_OF_MANY:
        return False
    if predicate.cardinality.startswith("usually") and said is not None:
        return said
    return predicate.cardinality.endswith("one")


def _terms(text: str) -> set[str]:
    found = words.words(words.fold(text))
    return set(words.stems(found) or found)
