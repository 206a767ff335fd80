"""The parts of the contract that no published client calls, and that Bethink does not have."""

from functools import partial

from bethink.server.callers import Caller
from bethink.server.contract.requests import NAMES, ROUTES
from bethink.server.routes import Refusal, Route
from bethink.tokens import Access

_UNSERVED: list[tuple[str, str, Access, str]] = [
    ("entities/candidates", "entity_embedding.search", "read_only", "entity_candidates"),
    ("reports/candidates", "report_embedding.search", "read_only", "report_candidates"),
    ("subjects/register", "subject.register", "agent", "subjects"),
    ("subjects/update", "subject.update", "agent", "subjects"),
    ("subjects/get", "subject.get", "read_only", "subjects"),
    ("subjects/list", "subject.list", "read_only", "subjects"),
    ("notifications/endpoints/register", "notification.register", "read_write", "notifications"),
    ("notifications/endpoints/disable", "notification.disable", "read_write", "notifications"),
    ("notifications/endpoints/list", "notification.list", "read_only", "notifications"),
    ("notifications/deliveries/list", "notification.deliveries", "read_only", "notifications"),
]


def _refuse(group: str, caller: Caller, body: bytes) -> bytes:
    raise Refusal(501, f"{group}_unavailable", "Bethink does not serve this part of the contract.")


ROUTES += [
    Route(
        name,
        f"/v1/{path}",
        access,
        None,
        None,
        partial(_refuse, group),
        "Not served.",
        status=501,
        codes=NAMES,
        of_contract=True,
    )
    for path, name, access, group in _UNSERVED
]
