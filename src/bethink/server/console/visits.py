"""What a page is made from, and how it is declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from bethink.arguments import Owner, check
from bethink.errors import InvalidArgumentError
from bethink.server import calls
from bethink.server.callers import Caller
from bethink.subjects import Pool, Subject, from_json

ROOT = "/console"


@dataclass(frozen=True, slots=True)
class Visit:
    caller: Caller
    fields: Mapping[str, str]
    """Of the query and the form."""

    def call(self, operation: str, **arguments: Any) -> Any:
        """One of the library's calls, with the checks that its route has."""
        return calls.invoke(self.caller, operation, arguments)

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str, default: int) -> int:
        if self[name] and not (self[name].isdecimal() and len(self[name]) < 10):
            raise InvalidArgumentError(f"{name}: must be a whole number")
        return int(self[name] or default)

    @property
    def subject(self) -> Subject:
        subject: Subject = check(
            "subject", Owner, from_json({"pool": self["pool"]}) if self["pool"] else self["subject"]
        )
        self.caller.permit(subject, writes=False)
        return subject


@dataclass(frozen=True, slots=True)
class Shown:
    template: str
    values: Mapping[str, Any]
    afterwards: Callable[[], object] | None = None
    """Done once the page has gone out."""


Handler = Callable[[Visit], Shown | Response]

PAGES: dict[tuple[str, str], tuple[Handler, str]] = {}
"""By method and path, each with its lane."""


def page(method: str, path: str, lane: str = "read") -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        PAGES[method, ROOT + path] = handler, lane
        return handler

    return declare


def show(template: str, **values: Any) -> Shown:
    return Shown(template, values)


def naming(subject: Subject) -> dict[str, str]:
    """The field that stands for a subject in a link or a form."""
    return {"pool": subject.value} if isinstance(subject, Pool) else {"subject": subject}


def link(path: str, subject: Subject | None = None, **fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value} | (naming(subject) if subject else {}))
    return ROOT + path + (f"?{query}" if query else "")


def go(path: str, subject: Subject | None = None, **fields: object) -> Response:
    return RedirectResponse(link(path, subject, **fields), 303)
