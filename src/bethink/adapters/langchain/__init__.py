"""Memory for LangChain's agents, which run on LangGraph."""

from importlib.util import find_spec

from bethink.errors import MissingExtraError

if find_spec("langchain") is None:
    raise MissingExtraError.of("LangChain", "langchain")

from bethink.adapters.compaction import Compaction
from bethink.adapters.langchain.middleware import MemoryMiddleware
from bethink.adapters.lifecycle import Receipt

__all__ = ["Compaction", "MemoryMiddleware", "Receipt"]
