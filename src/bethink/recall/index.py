"""One subject's passages in memory, laid out for ranking."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink.indexing import words
from bethink.indexing.cache import Index
from bethink.indexing.postings import Postings
from bethink.indexing.vectors import with_room
from bethink.recall.meanings import Meanings
from bethink.storage.schema import microseconds
from bethink.turns.messages import ROLES, Role

# A sitting is a stretch of one conversation without a long pause. Its passages lend each other context.
_PAUSE = timedelta(hours=1)
_SITTING_TURNS = 24
_SHORTEST_PIECE = 200  # characters; it spares each piece of a long message a copy of the whole
_SPOKEN = ("user", "assistant")
_TERM_SIZE = words.TERM.itemsize


class Field(IntEnum):
    """The rows of `SubjectIndex.fields`. Places are distances, so that indexes can be laid end to end."""

    BACK = 0  # to the passage before it in its sitting, or 0
    AHEAD = 1  # to the one after
    INTO_SITTING = 2  # from the first passage of its sitting
    TURN = 3
    DAY = 4
    SAID_AT = 5  # in microseconds, as is the next
    RECORDED_AT = 6
    CONVERSATION = 7  # a hash of its id
    ROLE = 8
    SPEAKER = 9  # a hash of the name
    MESSAGE = 10  # a hash of the whole message
    LENGTH = 11  # in terms
    ORDINAL = 12  # this and the rest are as stored
    START = 13
    STOP = 14
    TRAITS = 15
    FORGOTTEN = 16


class Source(NamedTuple):
    """The turn that a passage is from."""

    subject: str
    turn: int
    id: str
    conversation: str | None
    occurred_at: datetime
    recorded_at: datetime
    metadata: Mapping[str, Any]


class Entry(NamedTuple):
    source: Source
    number: int
    ordinal: int
    start: int
    role: Role
    name: str | None
    text: str
    whole: bool


@dataclass(slots=True)
class _Sitting:
    first: int
    last: int
    at: datetime
    turns: int = 0


class SubjectIndex(Index):
    """Passages are numbered in the order in which they were stored."""

    def __init__(self, epoch: str) -> None:
        super().__init__(epoch)
        self.subject = ""
        self.cold = True  # until its first read
        self.last_turn = -1
        self.revision = 0
        self.postings = Postings()
        self.meanings = Meanings()
        self.first_of_turn: dict[int, int] = {}
        self.roles: set[Role] = set()
        self.terms = 0  # in all passages
        self.has_forgotten = False
        self.speakers: defaultdict[str, set[int]] = defaultdict(set)  # by each word of their names
        self._fields = np.zeros((len(Field), 0), np.int64)
        self._sources: list[Source] = []  # of each passage, as is the next
        self._messages: list[str] = []
        self._names: dict[int, str | None] = {0: None}  # by their hashes
        self._sittings: dict[tuple[str | None, bool], _Sitting] = {}
        self._tagged: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._untagged: list[Source] = []  # until a read has a filter
        self._objects_size = 0

    def __len__(self) -> int:
        return len(self._sources)

    @property
    def fields(self) -> NDArray[np.int64]:
        return self._fields[:, : len(self)]

    @property
    def size(self) -> int:
        return 4_000 + self._objects_size + self._fields.nbytes + self.postings.size + self.meanings.size

    @property
    def has_several_speakers(self) -> bool:
        """Needs no lock."""
        return len(self._names) > 2  # one entry stands for no name

    def entry(self, place: int) -> Entry:
        """Needs no lock."""
        role, speaker, _, _, ordinal, start, stop = self._fields[Field.ROLE : Field.TRAITS, place].tolist()
        source, content = self._sources[place], self._messages[place]
        text, number = content[start:stop], place - self.first_of_turn[source.turn]
        whole = len(content) - len(text) < _SHORTEST_PIECE and text == content.strip()
        return Entry(source, number, ordinal, start, ROLES[role], self._names[speaker], text, whole)

    def extend(self, turns: Iterable[tuple[Source, list[dict[str, Any]], Sequence[Sequence[Any]]]]) -> None:
        """Adds turns: each with its stored messages, and its passages' terms and stored fields."""
        first = here = len(self)
        values: list[int] = []
        terms, sources, contents = [], [], []
        for source, messages, passages in turns:
            self.first_of_turn[source.turn] = here
            self._untagged.append(source)
            self._objects_size += 600 + 250 * len(source.metadata)
            times = source.occurred_at.toordinal(), microseconds(source.occurred_at), microseconds(source.recorded_at)
            of_turn, ordinal, sittings = (source.turn, *times, hash(source.conversation)), -1, dict[bool, _Sitting]()
            for held, *stored in passages:
                if ordinal != stored[0]:
                    message = messages[ordinal := stored[0]]
                    role, content = message["role"], message["content"]
                    spoken = role in _SPOKEN  # tool output must not come between a question and its answer
                    sitting = sittings.get(spoken) or sittings.setdefault(spoken, self._sitting(source, spoken, here))
                    of_message = ROLES.index(role), self._speaker(message.get("name")), hash(content)
                    self.roles.add(role)
                    self._objects_size += 20 + sys.getsizeof(content)
                placed = here - sitting.last, 0, here - sitting.first
                values += (*placed, *of_turn, *of_message, len(held) // _TERM_SIZE, *stored)
                terms.append(held)
                sources.append(source)
                contents.append(content)
                sitting.last, here = here, here + 1
        if terms:
            self._fields = with_room(self._fields, here, axis=1)
            self._fields[:, first:here] = np.fromiter(values, np.int64, len(values)).reshape(-1, len(Field)).T
            following = first + np.flatnonzero(self._fields[Field.BACK, first:here])
            distances = self._fields[Field.BACK, following]
            self._fields[Field.AHEAD, following - distances] = distances
            self.postings.add(first, terms)
            self.terms += int(self._fields[Field.LENGTH, first:here].sum())
            self.has_forgotten |= bool(self._fields[Field.FORGOTTEN, first:here].any())
            self._messages += contents
            self._sources += sources

    def saying(self, contents: Iterable[str]) -> NDArray[np.intp]:
        """The passages of messages that have any of these contents."""
        wanted, held = np.fromiter(map(hash, contents), np.int64), self.fields[Field.MESSAGE]
        sieve = np.zeros(2**16, bool)  # far quicker than looking each one up
        sieve[wanted & 0xFFFF] = True
        likely = np.flatnonzero(sieve[held & 0xFFFF])
        return likely[np.isin(held[likely], wanted)]

    def known_by(self, moment: datetime | None) -> int:
        """How many passages had been stored by then. Needs no lock."""
        if moment is None:
            return len(self)
        return int(self.fields[Field.RECORDED_AT].searchsorted(microseconds(moment), "right"))

    def matching(self, where: Mapping[str, Any]) -> NDArray[np.bool_]:
        """The passages whose turn has, under each key of `where`, that value or one of those values."""
        while where and self._untagged:
            source = self._untagged.pop()
            for tag in _tags(source.metadata):
                self._tagged[tag].append(source.turn)
        matches = np.ones(len(self), bool)
        for key, wanted in where.items():
            turns = [turn for tag in _tags({key: wanted}) for turn in self._tagged.get(tag, ())]
            matches &= np.isin(self.fields[Field.TURN], turns)
        return matches

    def _sitting(self, source: Source, spoken: bool, here: int) -> _Sitting:
        sitting = self._sittings.get((source.conversation, spoken))
        if sitting is None or sitting.turns == _SITTING_TURNS or abs(source.occurred_at - sitting.at) > _PAUSE:
            sitting = self._sittings[source.conversation, spoken] = _Sitting(here, here, source.occurred_at)
        sitting.at = source.occurred_at
        sitting.turns += 1
        return sitting

    def _speaker(self, name: str | None) -> int:
        if name is None:
            return 0
        if hash(name) not in self._names:
            self._names[hash(name)] = name
            for word in words.words(words.fold(name)):
                self.speakers[word].add(hash(name))
        return hash(name)


def _tags(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, held in metadata.items():
        for value in held if isinstance(held, list) else [held]:
            whole = isinstance(value, float) and value.is_integer()
            yield key, json.dumps(int(value) if whole else value, sort_keys=True)
