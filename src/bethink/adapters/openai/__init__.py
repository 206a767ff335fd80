"""Memory for a plain `openai` client."""

from importlib.util import find_spec

from bethink.errors import MissingExtraError

if find_spec("openai") is None:
    raise MissingExtraError.of("The OpenAI client", "openai")

from bethink.adapters.compaction import Compaction
from bethink.adapters.lifecycle import Receipt
from bethink.adapters.openai.client import receipt, tool_results, with_memory

__all__ = ["Compaction", "Receipt", "receipt", "tool_results", "with_memory"]
