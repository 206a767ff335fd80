import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bethink import MissingExtraError, adapters

EXAMPLES = Path(__file__).parents[2] / "examples"
MODULES = {"langchain": "langchain", "pydantic_ai": "pydantic_ai", "openai_agents": "agents", "openai": "openai"}


@pytest.mark.parametrize("adapter", MODULES)
def test_the_example_tells_both_stories(adapter, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    with ThreadPoolExecutor(1) as thread:  # a framework's plain calls leave a loop on the thread that made them
        thread.submit(runpy.run_path, f"{EXAMPLES}/with_{adapter}.py").result()
    assert [line.split(": ")[1] for line in capsys.readouterr().out.splitlines() if line.startswith("  agent")][1:] == [
        "You live in Cork.",
        "I don't know where you live.",
        "I have refunded A-1042, working it out.",
        "I have refunded B-2077, by a procedure that I was told of.",
    ]


@pytest.mark.parametrize("adapter", MODULES)
def test_a_missing_framework_names_its_install_command(adapter, monkeypatch):
    monkeypatch.setitem(sys.modules, MODULES[adapter], None)
    with pytest.raises(MissingExtraError, match=rf'pip install "bethink\[{adapter.replace("_", "-")}\]"'):
        runpy.run_path(Path(adapters.__file__).with_name(adapter) / "__init__.py")
