import pytest
from hypothesis import settings

from bethink import Memory
from tests import postgres
from tests.serving import Served
from tests.support import LONGEST_NAME

PROJECTS = ("default", "acme", "Acme", "apex", "other", LONGEST_NAME)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres_server():
    server = postgres.Server()
    yield server
    server.remove()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, path):
    """Where to open a memory: once on each database."""
    return str(path) if request.param == "sqlite" else request.getfixturevalue("postgres_server").new_database()


@pytest.fixture(params=["embedded", "remote"])
def memory(request, store):
    """A memory on each database, opened directly and through a server."""
    with Memory(store) as opened:
        if request.param == "embedded":
            yield opened
        else:
            with Served(opened) as server, Memory(server.url, token=server.tokens(*PROJECTS)) as remote:
                yield remote


@pytest.fixture
def local(path):
    """A memory on SQLite alone, for behaviour that no database has a part in."""
    with Memory(path) as opened:
        yield opened


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
