"""Compaction of Agent Framework's messages."""

from collections.abc import Sequence
from typing import Any

import agent_framework as af

from bethink import telemetry
from bethink.adapters import compaction
from bethink.adapters.agent_framework.messages import memory_message, outlines
from bethink.adapters.compactor import Compactor


class Compaction(compaction.Compaction):
    __doc__ = compaction.Compaction.__doc__

    async def __call__(self, messages: list[af.Message]) -> bool:
        """The framework tells a strategy nothing of the person, so a run's `MemoryProvider` takes this one over."""
        telemetry.log.warning(
            "Compaction does nothing unless it is the whole strategy of an agent with a MemoryProvider"
        )
        return False


def strategy_of(client: object, kwargs: dict[str, Any]) -> object:
    """A model call's compaction strategy. If it is ours, the framework is left with none to run."""
    strategy = kwargs.get("compaction_strategy") or getattr(client, "compaction_strategy", None)
    if isinstance(strategy, Compaction):
        kwargs["compaction_strategy"] = _nothing if getattr(client, "compaction_strategy", None) else None
    return strategy


async def _nothing(messages: list[af.Message]) -> bool:
    return False


def without_older(compactor: Compactor, messages: Sequence[af.Message]) -> list[af.Message]:
    dropped = compactor.dropped(outlines(messages))
    return [message for place, message in enumerate(messages) if place not in dropped]


def with_context(compactor: Compactor, messages: Sequence[af.Message]) -> list[af.Message]:
    """The context goes where the oldest turn was: after the leading system messages."""
    start = next((place for place, message in enumerate(messages) if message.role != "system"), 0)
    return [*messages[:start], *[memory_message(str(compactor.context))] * bool(compactor.context), *messages[start:]]


async def compact_context(compactor: Compactor, context: af.SessionContext) -> None:
    """For a client without middleware: once a run, on the messages that the providers have loaded."""
    loaded = context.get_messages(include_input=True)
    if await compactor.prepare(outlines(loaded), compactor.was_trimmed):
        kept = set(map(id, without_older(compactor, loaded)))
        for messages in context.context_messages.values():
            messages[:] = [message for message in messages if id(message) in kept]
        first = next(filter(None, context.context_messages.values()), [])
        first[:] = with_context(compactor, first)


def trim(compactor: Compactor, agent: af.SupportsAgentRun, session: af.AgentSession) -> None:
    """Only history that lives in the session is ours to shorten."""
    for provider in getattr(agent, "context_providers", ()):
        held = session.state.get(provider.source_id, {}) if isinstance(provider, af.InMemoryHistoryProvider) else {}
        if len(kept := without_older(compactor, held.get("messages", ()))) < len(held.get("messages", ())):
            held["messages"] = kept
            compactor.note_trimmed()
