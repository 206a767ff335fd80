"""The health of background work."""

from starlette.responses import Response

from bethink.server.console.visits import Shown, Visit, go, page, show


@page("GET", "/queue")
def queue(visit: Visit) -> Shown:
    return show("queue", status=visit.call("status"))


@page("POST", "/retry", "write")
def retry(visit: Visit) -> Response:
    visit.call("retry_parked")
    return go("/queue")
