"""JSON, or JSON lines, read a value at a time."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

import ijson

from bethink import limits
from bethink.errors import InvalidArgumentError, LimitError
from bethink.importers.files import NOT_TEXT

Event = tuple[str, Any]

_CHUNK = 2**16
_CAUSE = re.compile(r"(?:lexical|parse) error: ([^\n\\.]+)")  # what follows in the parser's message quotes the input
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


class Parser:
    """A cursor in a file. Each method that takes an event reads to the end of the value that the event begins.

    Its errors give the cause alone. `line` says where.
    """

    def __init__(self, file: TextIO, limited: bool) -> None:
        self.line = 1
        self.events = self._events(file)
        self._limited = limited
        self._taken = self._tokens = 0  # characters and events, since the last value began

    def value(self, event: Event) -> Any:
        self._taken = self._tokens = 0
        return self._built(event, 1)

    def items(self) -> Iterator[Event]:
        """The first event of each item of the list that has just begun."""
        for event in self.events:
            if event[0] == "end_array":
                return
            yield event

    def members(self) -> Iterator[tuple[str, Event]]:
        """Each key of the object that has just begun, with the first event of its value."""
        for kind, key in self.events:
            if kind == "end_map":
                return
            yield key, next(self.events)

    def skip(self, event: Event) -> None:
        self._taken = self._tokens = depth = 0
        kind = event[0]
        while depth := depth + (kind in ("start_map", "start_array")) - (kind in ("end_map", "end_array")):
            _require_shallow(depth)
            kind, _ = next(self.events)

    def _built(self, event: Event, depth: int) -> Any:
        kind, value = event
        if kind == "start_map":
            _require_shallow(depth)
            return {key: self._built(first, depth + 1) for key, first in self.members()}
        if kind == "start_array":
            _require_shallow(depth)
            return [self._built(first, depth + 1) for first in self.items()]
        return value

    def _events(self, file: TextIO) -> Iterator[Event]:
        found = ijson.sendable_list()
        # Without use_float, an integer of thousands of digits crashes the interpreter.
        parser, blank = ijson.basic_parse_coro(found, multiple_values=True, use_float=True), True
        try:
            for chunk in self._chunks(file):
                blank = blank and not chunk.strip()
                try:
                    parser.send(_mended(chunk).encode())
                finally:  # what came before a fault tells which record it is in
                    yield from found
                self._tokens += len(found)
                found.clear()
                self.line += chunk.endswith("\n")
            if blank:
                raise InvalidArgumentError("the file is empty.")
            parser.close()
            yield from found
        except UnicodeError:
            raise InvalidArgumentError(NOT_TEXT) from None
        except ijson.JSONError as error:
            cause = match[1] if (match := _CAUSE.search(str(error))) else "a syntax error"
            raise InvalidArgumentError(f"not JSON: {cause.replace('premature EOF', 'it is cut short')}.") from None

    def _chunks(self, file: TextIO) -> Iterator[str]:
        """Lines, and pieces of long ones that do not end inside an escape."""
        rest = ""
        # The parser reads a long string again with each piece, so the pieces grow with it.
        while text := file.readline(max(_CHUNK, self._taken // 4)):
            self._taken += len(text)
            if self._limited and (self._taken > limits.RECORD_CHARACTERS or self._tokens > limits.RECORD_TOKENS):
                most = f"{limits.RECORD_CHARACTERS:,} characters or {limits.RECORD_TOKENS:,} tokens of JSON"
                raise LimitError(f"longer than the limit of {most}.")
            text = rest + text
            end = len(text) if text[-1] == "\n" or "\\" not in text[-12:] else max(text.rfind(","), text.rfind(" ")) + 1
            rest = text[end:]
            if end:
                yield text[:end]
        if rest:
            yield rest


def _mended(chunk: str) -> str:
    """Half an emoji, which JavaScript leaves when it cuts a text, becomes U+FFFD. The parser would refuse it."""
    return _ESCAPE.sub(lambda match: r"\ufffd" if match[1] else match[0], chunk) if "\\u" in chunk else chunk


def _require_shallow(depth: int) -> None:
    if depth > limits.RECORD_DEPTH:
        raise LimitError(f"nested deeper than the limit of {limits.RECORD_DEPTH} levels.")
