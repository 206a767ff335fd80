from functools import partial

import pytest

from bethink import Memory
from tests.serving import Served


@pytest.fixture
def server(store):
    with Memory(store) as memory, Served(memory) as served:
        yield served


@pytest.fixture
def small(path):
    """A server on SQLite alone, for behaviour that no database has a part in."""
    with Memory(path) as memory, Served(memory) as served:
        yield served


@pytest.fixture
def ask(server):
    """Posts to a route under /v1 with a token that may do anything."""
    return partial(
        lambda token, path, body=None, **options: server.ask(token, f"/v1/{path}", body, **options), server.token()
    )
