"""Procedures as graphs, with their records, and those that wait for review."""

from starlette.responses import Response

from bethink.server.console.drawing import draw
from bethink.server.console.visits import Shown, Visit, go, page, show


@page("GET", "/procedures")
def procedures(visit: Visit) -> Shown:
    scopes = visit.call("procedures.scopes")
    scope = visit["scope"] or next(iter(scopes), None)
    pending, active = (
        visit.call("procedures.list", scope=scope, status=status, after=after or None, limit=24) if scope else ()
        for status, after in (("pending_review", None), ("active", visit["after"]))
    )
    return show("procedures", scopes=scopes, scope=scope, pending=pending, active=active, draw=draw)


@page("POST", "/review", "write")
def review(visit: Visit) -> Response:
    verdict = "procedures.approve" if visit["verdict"] == "approve" else "procedures.reject"
    visit.call(verdict, id=visit["id"], scope=visit["scope"])
    return go("/procedures", scope=visit["scope"])
