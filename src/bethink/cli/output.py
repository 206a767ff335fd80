"""Tables for people, and JSON for programs. Stored text never reaches a terminal as anything but text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

_NEVER_FOLDED = ("Id", "Prefix", "From", "Until")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(value: object) -> str:
    """Control characters, which could move the cursor or turn the text round, are spelled out."""
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M")
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], "" if value is None else str(value))


def say(text: object = "") -> None:
    print(inert(text), flush=True)


def complain(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(_plain(value)), indent=2), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold", no_wrap=heading in _NEVER_FOLDED) for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    if table.rows:
        Console(width=None if sys.stdout.isatty() else 200).print(table)
    else:
        complain(empty)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of how much is done, and of how much there is. Only a terminal is shown anything."""
    from rich import progress
    from rich.console import Console

    columns = label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    shown = progress.Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with shown:
        task = shown.add_task(label, total=None)
        yield lambda done, total: shown.update(task, completed=done, total=total)


def _plain(value: object) -> object:
    from dataclasses import fields, is_dataclass

    from bethink.subjects import Pool, to_json

    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return to_json(value) if isinstance(value, Pool) else value
