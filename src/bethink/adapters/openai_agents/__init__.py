"""Memory for the OpenAI Agents SDK."""

from importlib.util import find_spec

from bethink.errors import MissingExtraError

if find_spec("agents") is None:
    raise MissingExtraError.of("The OpenAI Agents SDK", "openai-agents")

from bethink.adapters.compaction import Compaction
from bethink.adapters.lifecycle import Receipt
from bethink.adapters.openai_agents.runner import MemoryRunner

__all__ = ["Compaction", "MemoryRunner", "Receipt"]
