"""One subject's passages in memory, laid out for ranking."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink.indexing import words
from bethink.indexing.cache import Index
from bethink.indexing.postings import Postings
from bethink.indexing.vectors import Vectors, with_room
from bethink.storage.schema import microseconds
from bethink.turns.messages import ROLES, Role

# A sitting is a stretch of one conversation without a long pause. Its passages lend each other context.
_PAUSE = timedelta(hours=1)
_SITTING_TURNS = 24
_SHORTEST_PIECE = 200  # characters; it spares each piece of a long message a copy of the whole


class Field(IntEnum):
    """The rows of `SubjectIndex.fields`. Places are distances, so that indexes can be laid end to end."""

    BACK = 0  # to the passage before it in its sitting, or 0
    INTO_SITTING = 1  # from the first passage of its sitting
    OPENS = 2  # whether its turn is the first of the sitting
    ROLE = 3
    SPEAKER = 4  # a hash of the name
    MESSAGE = 5  # a hash of the whole message
    TURN = 6
    DAY = 7
    TRAITS = 8
    LENGTH = 9  # in terms
    SAID_AT = 10  # in microseconds, as is the next
    RECORDED_AT = 11
    FORGOTTEN = 12
    CONVERSATION = 13  # a hash of its id
    CHARACTERS = 14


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
        self.cold = True  # until its first read
        self.last_turn = -1
        self.revision = 0
        self.entries: list[Entry] = []
        self.postings = Postings()
        self.vectors = Vectors()
        self.first_of_turn: dict[int, int] = {}
        self.speakers: defaultdict[str, set[int]] = defaultdict(set)  # by each word of their names
        self._fields = np.zeros((len(Field), 0), np.int64)
        self._sittings: dict[tuple[str | None, bool], _Sitting] = {}
        self._tagged: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._untagged: list[Source] = []  # until a read has a filter
        self._named: set[str] = set()
        self._objects_size = 0

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def fields(self) -> NDArray[np.int64]:
        return self._fields[:, : len(self)]

    @property
    def size(self) -> int:
        return 4_000 + self._objects_size + self._fields.nbytes + self.postings.size + self.vectors.size

    def extend(self, turns: Sequence[tuple[Source, list[dict[str, Any]], Sequence[Sequence[Any]]]]) -> None:
        """Adds turns: each with its stored messages, and the rows of its passages."""
        first, rows, terms = len(self), [], []
        for source, messages, passages in turns:
            self.first_of_turn[source.turn] = len(self)
            self._untagged.append(source)
            self._objects_size += 500 + 250 * len(source.metadata)
            times = microseconds(source.occurred_at), microseconds(source.recorded_at)
            day = source.occurred_at.toordinal()
            sittings: dict[bool, _Sitting] = {}
            for number, (ordinal, start, stop, traits, held, forgotten) in enumerate(passages):
                message = messages[ordinal]
                role, name, content, here = message["role"], message.get("name"), message["content"], len(self)
                spoken = role in ("user", "assistant")  # tool output must not come between a question and its answer
                sitting = sittings.get(spoken) or sittings.setdefault(spoken, self._sitting(source, spoken))
                place = here - sitting.last, here - sitting.first, sitting.turns == 1
                who = ROLES.index(role), self._speaker(name)
                rows.append(
                    (
                        *place,
                        *who,
                        hash(content),
                        source.turn,
                        day,
                        traits,
                        len(held) // words.TERM.itemsize,
                        *times,
                        forgotten,
                        hash(source.conversation),
                        stop - start,
                    )
                )
                terms.append(held)
                sitting.last = here
                whole = len(content) - (stop - start) < _SHORTEST_PIECE and content[start:stop] == content.strip()
                self.entries.append(Entry(source, number, ordinal, start, role, name, content[start:stop], whole))
                self._objects_size += 200 + (stop - start) * (1 if content.isascii() else 2)
        if rows:
            self._fields = with_room(self._fields, len(self), axis=1)
            self._fields[:, first : len(self)] = np.array(rows, np.int64).T
            self.postings.add(first, terms)

    def known_by(self, moment: datetime | None) -> int:
        """How many passages had been stored by then."""
        if moment is None:
            return len(self)
        with self.lock:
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

    def _sitting(self, source: Source, spoken: bool) -> _Sitting:
        sitting = self._sittings.get((source.conversation, spoken))
        if sitting is None or sitting.turns == _SITTING_TURNS or abs(source.occurred_at - sitting.at) > _PAUSE:
            sitting = self._sittings[source.conversation, spoken] = _Sitting(len(self), len(self), source.occurred_at)
        sitting.at = source.occurred_at
        sitting.turns += 1
        return sitting

    def _speaker(self, name: str | None) -> int:
        if name is None:
            return 0
        if name not in self._named:
            self._named.add(name)
            for word in words.words(words.fold(name)):
                self.speakers[word].add(hash(name))
        return hash(name)


def _tags(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, held in metadata.items():
        for value in held if isinstance(held, list) else [held]:
            whole = isinstance(value, float) and value.is_integer()
            yield key, json.dumps(int(value) if whole else value, sort_keys=True)
