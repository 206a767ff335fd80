"""The routes of Taisce's v1 contract, as translations of Bethink's own calls. docs/server.md has the differences."""

from bethink.server.contract import (
    artifacts,
    entities,
    erasures,
    feedback,
    mutations,
    recalls,
    records,
    turns,
    unserved,
)
from bethink.server.contract.requests import ROUTES
from bethink.server.routes import Route

__all__ = [
    "artifacts",
    "entities",
    "erasures",
    "feedback",
    "mutations",
    "recalls",
    "records",
    "routes",
    "turns",
    "unserved",
]


def routes() -> list[Route]:
    return list(ROUTES)
