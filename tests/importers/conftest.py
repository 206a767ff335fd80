import pytest

from bethink import Memory
from tests.importers.samples import flat


@pytest.fixture
def quick(path):
    """A memory on SQLite that spends no time on embedding."""
    with Memory(path, embedder=flat) as opened:
        yield opened
