import pytest
from hypothesis import settings

from bethink import Memory
from tests import postgres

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


@pytest.fixture
def memory(store):
    with Memory(store) as opened:
        yield opened


@pytest.fixture
def local(path):
    """A memory on SQLite alone, for behaviour that no database has a part in."""
    with Memory(path) as opened:
        yield opened


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
