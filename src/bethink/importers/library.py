"""The documents that a subject holds, and how a file takes the place of its earlier self.

A version of a document is one conversation, whose id is made of its path and its text. Its turns are first tried
under keys made of the text alone, so that what was erased stays out under any name.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from bethink import limits
from bethink.arguments import well_formed
from bethink.importers.storing import Entry, Writer, batches, digest, pieces
from bethink.importers.tally import Outcome
from bethink.memory import Project
from bethink.paging import batches as in_batches
from bethink.subjects import Subject, to_column
from bethink.turns.log import Turn
from bethink.turns.messages import Role

_PART_CHARACTERS = 8_000  # so that all of a part is read for facts
_VERSION = re.compile(r"file-([0-9a-f]{24})-([0-9a-f]{24})")


class Document(NamedTuple):
    name: str
    path: Path
    """Absolute."""
    text: str
    modified_at: datetime


@dataclass(eq=False)
class _Version:
    place: str
    content: str
    path: str
    parts: dict[int, str] = field(default_factory=dict)
    """The ids of its turns."""


class Library:
    def __init__(self, memory: Project, subject: Subject, role: Role, restore: bool) -> None:
        self._memory, self._subject, self._role, self._restore = memory, subject, role, restore
        self._writer = Writer(memory)
        self._at: defaultdict[str, dict[str, _Version]] = defaultdict(dict)  # by place, and then by content
        self._alike: defaultdict[str, list[_Version]] = defaultdict(list)  # by content
        self._stale: set[_Version] = set()
        self._current: set[_Version] = set()  # `redact` may have changed a path, which then seems to be gone
        page = memory.turns.list(subject=subject, limit=500)
        while True:
            for turn in page:
                self._note(turn)
            if page.next is None:
                break
            page = memory.turns.list(subject=subject, after=page.next, limit=500)

    def put(self, document: Document) -> Outcome:
        """Stores the parts that are missing, and marks what they replace."""
        place, content = digest(str(document.path)), digest(to_column(self._subject), self._role, document.text)
        earlier = [version for version in self._at[place].values() if version.content != content]
        twins = [version for version in self._alike[content] if version.place != place]
        outcomes: set[Outcome] = set()
        for batch in batches(self._missing(document, place, content, earlier, twins)):
            outcomes.update(self._store(batch))
        self._stale.update(earlier, (twin for twin in twins if not os.access(twin.path, os.F_OK)))
        if content not in self._at[place]:
            return "erased" if document.text else "skipped"
        self._current.add(self._at[place][content])
        return "new" if "new" in outcomes else "held"

    def erase_stale(self) -> int:
        """Comes last, so that an interruption loses nothing; and once, since an erasure reads a whole SQLite file."""
        stale = self._stale - self._current
        for turns in in_batches([id for old in stale for id in old.parts.values()], limits.ERASED_TURNS):
            self._memory.erase(subject=self._subject, turns=turns)
        return len(stale)

    def _missing(
        self, document: Document, place: str, content: str, earlier: list[_Version], twins: list[_Version]
    ) -> Iterator[Entry]:
        held = self._at[place].get(content)
        about = {"file": document.name, "path": well_formed(str(document.path))}
        for part, text in enumerate(pieces(document.text, _PART_CHARACTERS) if document.text else ()):
            if held and part in held.parts:
                continue
            turn = {
                "messages": [{"role": self._role, "content": text}],
                "subject": self._subject,
                "conversation": f"file-{place}-{content}",
                "occurred_at": document.modified_at,
                "metadata": about | {"part": part},
            }
            key = f"ingest:{content}:{part}"
            if twin := next((twin.parts[part] for twin in twins if part in twin.parts), None):
                key += f":{place}:{twin}"
            # An edit or a move that is undone meets keys that were erased when it was made, and so needs others.
            renewed = Entry(turn | {"key": uuid4()}) if self._restore or earlier or twin else None
            yield Entry(turn | {"key": key}, otherwise=renewed)

    def _store(self, batch: list[Entry]) -> Iterator[Outcome]:
        for entry, outcome, turn in self._writer.store(batch):
            if turn:
                self._note(turn)
            yield from self._store([entry.otherwise]) if outcome == "erased" and entry.otherwise else [outcome]

    def _note(self, turn: Turn) -> None:
        if (found := _VERSION.fullmatch(turn.conversation or "")) and "part" in turn.metadata:
            place, content = found.groups()
            if content not in self._at[place]:
                self._at[place][content] = _Version(place, content, str(turn.metadata.get("path")))
                self._alike[content].append(self._at[place][content])
            self._at[place][content].parts[turn.metadata["part"]] = turn.id
