"""`ingest`, from the paths to the tally."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from pydantic import SkipValidation

from bethink import limits
from bethink.arguments import Flag, Owner, checked
from bethink.errors import InvalidArgumentError, LimitError
from bethink.importers.files import NOT_TEXT, Paths, open_text
from bethink.importers.library import Document, Library
from bethink.importers.tally import Counts, Progress, Tally
from bethink.memory import Project
from bethink.turns.messages import Role

_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".mdx")
_NOT_IN_TEXT = re.compile("[\0\ud800-\udfff]")


@checked
def ingest(
    memory: SkipValidation[Project],
    paths: Paths,
    *,
    subject: Owner,
    role: Role = "user",
    restore: Flag = False,
    progress: Progress | None = None,
) -> Tally:
    """Stores text and Markdown files, and counts them. A file that was edited or moved replaces its earlier version.

    Args:
        memory: A memory, or one of its projects.
        paths: Files of any name, and folders. Of a folder, the text and Markdown files that are not hidden are read.
        subject: A person's id, or `SHARED`.
        role: Who speaks in them. As "user", a person's files are their own words and give facts about them.
        restore: Whether to store again what was erased.
        progress: Is given the tally so far.

    Raises:
        InvalidArgumentError: A file that was named cannot be read as text. Nothing was stored. One that was found in
            a folder is skipped, with a warning in the tally.
    """
    counts = Counts()
    warnings: list[str] = []
    names: dict[Path, str] = {}  # by absolute path, so that a file that is reached twice is read once
    others: set[Path] = set()
    for given in cast(list[Path], paths):
        if not os.path.isdir(given):  # noqa: PTH112  # Path's raises when it may not look
            _read(given)
            names.setdefault(given.resolve(), given.name)
            continue
        for path in _walk(given, warnings.append):
            if path.suffix.lower() in _SUFFIXES:
                names.setdefault(Path(os.path.realpath(path)), path.relative_to(given).as_posix())
            else:
                others.add(Path(os.path.realpath(path)))
    counts["skipped"] = len(others - names.keys())
    total = len(names) + counts["skipped"]

    def tally(replaced: int = 0) -> Tally:
        found = counts["new"], counts["held"], counts["erased"], counts["skipped"]
        so_far = Tally(total, *found, replaced, tuple(warnings))
        if progress:
            progress(so_far)
        return so_far

    library = Library(memory, subject, role, restore)
    for path, name in names.items():
        tally()
        try:
            document = Document(name, path, *_read(path))
        except InvalidArgumentError as error:
            warnings.append(str(error))
            counts["skipped"] += 1
        else:
            counts[library.put(document)] += 1
    return tally(library.erase_stale())


def _walk(top: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    """In order of name. Links to folders are not followed."""

    def refused(error: OSError) -> None:
        warn(f"{error.filename}: cannot be read: {error.strerror}.")

    for folder, folders, files in os.walk(top, onerror=refused):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))


def _read(path: Path) -> tuple[str, datetime]:
    """A file's text, and when it was last changed."""
    with open_text(path) as file:
        status = os.fstat(file.fileno())
        if status.st_size > limits.DOCUMENT_BYTES:
            raise LimitError(f"{path}: larger than the limit of {limits.DOCUMENT_BYTES:,} bytes. Split it.")
        text = file.read()
    if fault := _NOT_IN_TEXT.search(text):
        line = text.count("\n", 0, fault.start()) + 1
        cause = "has a NUL byte, so it is taken for a binary file." if fault[0] == "\0" else NOT_TEXT
        raise InvalidArgumentError(f"{path}, line {line}: {cause}")
    return text.strip(), datetime.fromtimestamp(status.st_mtime, UTC)
