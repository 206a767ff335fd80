import os
from uuid import uuid4

import agents
import pytest

from bethink import Memory
from bethink.adapters.scripted import ScriptedEndpoint

os.environ |= {"LANGSMITH_TRACING": "false", "LANGSMITH_TRACING_V2": "false", "LANGCHAIN_TRACING_V2": "false"}
agents.set_tracing_disabled(True)
agents.set_trace_processors([])


@pytest.fixture(scope="package")
def _one_memory(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("adapters") / "memory.db") as opened:
        yield opened


@pytest.fixture
def project(_one_memory):
    """An empty project, which is much quicker to come by than a new store."""
    return _one_memory.project(uuid4().hex)


@pytest.fixture
def vendor():
    with ScriptedEndpoint() as serving:
        yield serving


@pytest.fixture
def errors():
    class Errors(list):
        def __call__(self, stage, error):
            self.append((stage, type(error)))

    return Errors()
