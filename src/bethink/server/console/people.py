"""Who is remembered, and one person's facts on a timeline."""

import json
from dataclasses import dataclass
from datetime import datetime

from starlette.responses import Response

from bethink.editing import indexes
from bethink.errors import InvalidArgumentError
from bethink.facts import provenance
from bethink.facts.index import FactIndex
from bethink.facts.results import Evidence, Fact, to_fact
from bethink.facts.timeline import Spell
from bethink.server.console.visits import Shown, Visit, go, page, show
from bethink.storage.schema import now
from bethink.subjects import ANONYMOUS, SHARED

_FACTS = 40  # on one page


@dataclass(frozen=True, slots=True)
class Row:
    fact: Fact
    said: Evidence
    context: tuple[str, str, str]
    """The words before the quote, the quote, and those after it."""
    start: float
    end: float
    """Both as percentages of the timeline."""


@page("GET", "")
def people(visit: Visit) -> Shown | Response:
    token = visit.caller.token
    if token.subject is not None:
        return go("/facts", token.subject)
    listed = visit.call("subjects.list", after=visit["after"] or None, limit=50) if token.reads_everyone else None
    return show("people", people=listed, pools=(SHARED, ANONYMOUS))


@page("GET", "/facts")
def facts(visit: Visit) -> Shown:
    subject, wanted, first = visit.subject, visit["filter"].casefold(), visit.number("from", 0)
    rows: list[Row] = []
    total, began = 0, now()
    for index in indexes(visit.caller.runtime, visit.caller.project, subject):
        with index.lock:
            spells = [spell for spell in index.spells(["user"]) if wanted in spell.claims[0].statement.casefold()]
            spells.sort(key=lambda spell: (spell.valid_from, spell.claims[0].turn), reverse=True)
            total, began = len(spells), min([began, *(spell.valid_from for spell in spells[-1:])])
            shown = [(spell, to_fact(spell, index.subject)) for spell in spells[first : first + _FACTS]]
        rows = _rows(visit, index, shown, began)
    pages = {
        "newer": max(0, first - _FACTS) if first else None,
        "older": first + _FACTS if first + _FACTS < total else None,
    }
    return show("facts", subject=subject, rows=rows, total=total, began=began, filter=visit["filter"], **pages)


def _rows(visit: Visit, index: FactIndex, shown: list[tuple[Spell, Fact]], began: datetime) -> list[Row]:
    with visit.caller.runtime.database.read() as connection:
        turns = provenance.sources(connection, visit.caller.project, index, [spell.claims[0] for spell, _ in shown])
    ended = now()

    def along(moment: datetime | None) -> float:
        return round(100 * min(1, ((moment or ended) - began) / (ended - began)), 1)

    rows = []
    for spell, fact in shown:
        said = provenance.evidence(spell.claims[0], turns[spell.claims[0].turn])
        at = min(said.start, provenance.CONTEXT)
        context = said.context[:at], said.quote, said.context[at + len(said.quote) :]
        start = min(98, along(fact.valid_from))
        rows.append(Row(fact, said, context, start, max(start + 2, along(fact.valid_until))))
    return rows


@page("POST", "/correct", "write")
def correct(visit: Visit) -> Response:
    visit.call(
        "facts.correct",
        id=visit["id"],
        object=visit["object"],
        subject=visit.subject,
        expected_version=visit["version"],
    )
    return go("/facts", visit.subject)


@page("POST", "/retract", "write")
def retract(visit: Visit) -> Response:
    visit.call("facts.retract", id=visit["id"], subject=visit.subject, expected_version=visit["version"])
    return go("/facts", visit.subject)


@page("POST", "/export", "slow")
def export(visit: Visit) -> Response:
    content = json.dumps(visit.call("export", subject=visit.subject), ensure_ascii=False)
    return Response(
        content, media_type="application/json", headers={"Content-Disposition": 'attachment; filename="export.json"'}
    )


@page("GET", "/erase")
def asking(visit: Visit) -> Shown:
    return show("erase", subject=visit.subject, receipt=None)


@page("POST", "/erase", "slow")
def erase(visit: Visit) -> Shown:
    if visit["confirmation"].strip().lower() != "erase":
        raise InvalidArgumentError('Nothing was erased. Type "erase" to go ahead.')
    return show("erase", subject=visit.subject, receipt=visit.call("erase", subject=visit.subject))
