"""Opening the files that a caller names."""

import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

from pydantic import PlainValidator

from bethink.errors import InvalidArgumentError

NOT_TEXT = "not UTF-8 or UTF-16 text. If it is text, save it as UTF-8."


def _paths(value: object) -> list[Path]:
    given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    paths = []
    for path in given:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
            raise ValueError("must be a path, or a list of paths")
        paths.append(Path(os.path.expanduser(os.fsdecode(path))))  # noqa: PTH111  # Path's raises on "~$draft.txt"
    return paths


Paths = Annotated[str | os.PathLike[str] | Iterable[str | os.PathLike[str]], PlainValidator(_paths)]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Bytes that are not text are read as lone surrogates, so that the reader can say on which line they are."""
    try:
        if path.exists() and not path.is_file():  # a pipe could not be read twice, and opening one may never return
            raise InvalidArgumentError(f"{path}: must be a file, not a {'folder' if path.is_dir() else 'stream'}.")
        with io.BufferedReader(io.FileIO(path), 2**20) as file:
            yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "surrogateescape")
    except UnicodeDecodeError:
        raise InvalidArgumentError(f"{path}: {NOT_TEXT}") from None
    except OSError as error:
        raise InvalidArgumentError(f"{path}: cannot be read: {error.strerror}.") from None
