"""The objects in a file, out of the lists and wrappers that they come in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bethink import limits
from bethink.errors import InvalidArgumentError, LimitError
from bethink.importers.fields import Fields, spelt
from bethink.importers.files import open_text
from bethink.importers.parsing import Event, Parser
from bethink.privacy import archive

_LISTS = ("messages", "conversations", "results", "memories")


class Records:
    """A file's objects, each with the fields of the wrapper that it is in. It can be read again and again.

    A file's first value may be one object around a list of any length, so that list is streamed. The object's other
    fields may come after it, and are read beforehand.
    """

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() == ".zip":
            raise InvalidArgumentError(f"{path}: unpack it first. Of ChatGPT's export, import conversations.json.")
        self.path = path
        self._line = 0
        self._steps: list[str] = []
        self._wrapper, self._streamed = Fields({}), set[str]()
        with self._parsing() as parser:
            if next(parser.events)[0] == "start_map":
                self._read_wrapper(parser)

    @property
    def is_export(self) -> bool:
        return self._wrapper.get("format") == archive.FORMAT

    def export(self) -> Any:
        """The whole file, as one value."""
        with self._parsing(limited=False) as parser:
            if self.path.stat().st_size > limits.IMPORT_CHARACTERS:
                raise LimitError(f"larger than the limit of {limits.IMPORT_CHARACTERS:,} bytes for an export.")
            value = parser.value(next(parser.events))
            if next(parser.events, None):
                raise InvalidArgumentError("something follows the export. Give each export a file of its own.")
            return value

    def __iter__(self) -> Iterator[tuple[Fields, Fields]]:
        """The objects of one list come with the very same wrapper, which is empty if there is none."""
        loose = Fields({})
        with self._parsing() as parser:
            for number, event in enumerate(parser.events):
                if number or not self._streamed:
                    yield from self._read(parser, event, loose)
                    continue
                for key, first in parser.members():
                    if key in self._streamed:
                        yield from self._read(parser, first, self._wrapper, spelt(key))
                    else:
                        parser.skip(first)

    def located(self, error: InvalidArgumentError, line: int | None = None) -> InvalidArgumentError:
        """The error, naming the file and the object that was read last."""
        steps = "".join(self._steps[:8]).lstrip(".")
        return type(error)(f"{self.path}, line {line or self._line}{steps and ', at '}{steps}: {error}")

    def _read(self, parser: Parser, event: Event, wrapper: Fields, key: str = "") -> Iterator[tuple[Fields, Fields]]:
        if event[0] != "start_array":
            self._line = parser.line
            yield from self._unwrapped(parser.value(event), wrapper)
            return
        if len(self._steps) > limits.RECORD_DEPTH:
            raise LimitError(f"nested deeper than the limit of {limits.RECORD_DEPTH} levels.")
        wrapper = Fields(wrapper)  # each list is a conversation of its own
        for first in self._numbered(key, parser.items()):
            yield from self._read(parser, first, wrapper)

    def _unwrapped(self, value: object, wrapper: Fields) -> Iterator[tuple[Fields, Fields]]:
        fields = Fields(value)
        lists = [key for key in _LISTS if isinstance(fields.get(key), list)]
        if not lists or _is_whole(fields):
            yield fields, wrapper
            return
        inner = Fields({name: held for name, held in wrapper.items() if name != "id"} | fields)
        for key in lists:
            for item in self._numbered(key, fields[key]):
                yield from self._unwrapped(item, inner)

    def _numbered(self, key: str, items: Iterable[Any]) -> Iterator[Any]:
        """Keeps the place that an error names."""
        for number, item in enumerate(items):
            self._steps.append(f"{key and '.'}{key}[{number}]")
            yield item
            self._steps.pop()

    def _read_wrapper(self, parser: Parser) -> None:
        for key, first in parser.members():
            if first[0] == "start_array" and spelt(key) in _LISTS:
                self._streamed.add(key)
                self._wrapper[spelt(key)] = None
                for item in self._numbered(spelt(key), parser.items()):
                    parser.skip(item)
            else:
                self._wrapper[spelt(key)] = parser.value(first)
            if self.is_export:
                return
        if _is_whole(self._wrapper):
            self._streamed.clear()

    @contextmanager
    def _parsing(self, limited: bool = True) -> Iterator[Parser]:
        self._steps.clear()
        with open_text(self.path) as file:
            parser = Parser(file, limited)
            try:
                yield parser
            except InvalidArgumentError as error:
                raise self.located(error, parser.line) from None


def _is_whole(fields: Fields) -> bool:
    """Whether it is a message or a ChatGPT conversation, whatever lists it has."""
    return "mapping" in fields or ("role" in fields and "content" in fields)
