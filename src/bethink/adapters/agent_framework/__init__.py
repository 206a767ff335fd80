"""Memory for Microsoft Agent Framework."""

from importlib.util import find_spec

from bethink.errors import MissingExtraError

if find_spec("agent_framework") is None:
    raise MissingExtraError.of("Agent Framework", "agent-framework")

from bethink.adapters.agent_framework.compacting import Compaction
from bethink.adapters.agent_framework.provider import MemoryProvider
from bethink.adapters.agent_framework.session_store import SessionStore
from bethink.adapters.lifecycle import Receipt

__all__ = ["Compaction", "MemoryProvider", "Receipt", "SessionStore"]
