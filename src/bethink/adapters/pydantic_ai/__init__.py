"""Memory for Pydantic AI."""

from importlib.util import find_spec

from bethink.errors import MissingExtraError

if find_spec("pydantic_ai") is None:
    raise MissingExtraError.of("Pydantic AI", "pydantic-ai")

from bethink.adapters.compaction import Compaction
from bethink.adapters.lifecycle import Receipt
from bethink.adapters.pydantic_ai.capability import MemoryCapability

__all__ = ["Compaction", "MemoryCapability", "Receipt"]
