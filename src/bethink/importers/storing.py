"""Writing keyed turns in batches, through a memory's public calls."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from math import isqrt
from typing import Any

from bethink.errors import ErasedError, IdempotencyError
from bethink.importers.tally import Outcome
from bethink.indexing.splitting import split
from bethink.memory import Project
from bethink.turns.log import Turn

BATCH_TURNS = 1_000
BATCH_CHARACTERS = 500_000  # at most a few megabytes of JSON, in any script


@dataclass(frozen=True, slots=True)
class Entry:
    turn: Mapping[str, Any]
    """The arguments of `observe`."""
    counts: int = 1
    """How many messages of the file it completes."""
    otherwise: "Entry | None" = None
    """What to store instead, if its key is refused."""


class Writer:
    def __init__(self, memory: Project) -> None:
        self._memory = memory
        stored = memory.freshness().stored
        self._newest = -1 if stored is None else stored  # offsets only rise, so a turn beyond this one is new

    def store(self, batch: Sequence[Entry]) -> Iterator[tuple[Entry, Outcome, Turn | None]]:
        """Stores in order. One refused key fails a whole call, so that is made again in smaller parts."""
        try:
            turns = self._memory.observe_many([entry.turn for entry in batch])
        except IdempotencyError as error:
            refusal: Outcome = "erased" if isinstance(error, ErasedError) else "held"
        else:
            for entry, turn in zip(batch, turns, strict=True):
                outcome: Outcome = "new" if turn.offset > self._newest else "held"
                self._newest = max(self._newest, turn.offset)
                yield entry, outcome, turn
            return
        if len(batch) == 1:
            yield batch[0], refusal, None
            return
        size = isqrt(len(batch)) if len(batch) > 32 else 1  # halving would double the calls when all were erased
        for start in range(0, len(batch), size):
            yield from self.store(batch[start : start + size])


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += sum(len(message["content"]) for message in entry.turn["messages"]) + len(str(entry.turn["metadata"]))
        if len(batch) == BATCH_TURNS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def pieces(text: str, size: int) -> list[str]:
    """`text` if it fits in `size`, and else pieces that do, cut where its passages end."""
    if len(text) <= size:
        return [text]
    spans: list[tuple[int, int]] = []
    for start, stop in split(text):
        if spans and stop - spans[-1][0] <= size:
            start, _ = spans.pop()
        spans.append((start, stop))
    return [text[start:stop] for start, stop in spans]


def digest(*parts: str | int | None) -> str:
    """Stores keep keys that are made of these, so a change here would store everything a second time."""
    return blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()
