"""Turns that wait on a tool call, for an approval or for the caller's own result.

Such a turn spans two runs, perhaps in two processes. In between it is kept in the session's state, as JSON.
"""

from collections.abc import Collection, Sequence
from typing import Any

from bethink.adapters.lifecycle import Exchange
from bethink.errors import SaveError

_STATE = "paused"
_KEPT = 8  # turns whose words are already saved, in case their call is answered after all


def pause(state: dict[str, Any], exchange: Exchange, calls: Sequence[str]) -> None:
    state.setdefault(_STATE, {})[exchange.key] = {"calls": list(calls), "turn": exchange.dump(), "saved": False}


def resume(state: dict[str, Any], begun: Exchange, answered: Collection[str]) -> tuple[Exchange, list[str]]:
    """The turn that a run belongs to, and the keys of the paused turns that it talks past.

    A paused turn stays in the state until `release`, since the run that resumes it may fail and be tried again.
    """
    paused = state.get(_STATE, {})
    for entry in reversed(paused.values()):
        if any(call in answered for call in entry["calls"]):
            exchange = Exchange.load(begun.lifecycle, entry["turn"])
            if not begun.question:
                exchange.transcript += begun.transcript
                return exchange, []
            if begun.question == exchange.question:  # the caller sent the whole exchange again
                exchange.transcript = begun.transcript
                return exchange, []
    return begun, [key for key, entry in paused.items() if begun.question and not entry["saved"]]


async def release(state: dict[str, Any], ended: Exchange, talked_past: Sequence[str]) -> None:
    """Forgets the pause of a turn that went on. Saves the words of those that now may never."""
    paused = state.get(_STATE, {})
    paused.pop(ended.key, None)
    for entry in filter(None, map(paused.get, talked_past)):
        exchange = Exchange.load(ended.lifecycle, entry["turn"])
        try:
            await exchange.save(None, ended.deadline)
        except SaveError:  # it was reported, and the next run tries again
            break
        exchange.saved = len(exchange.transcript)
        entry.update(turn=exchange.dump(), saved=True)
    for key in [key for key, entry in paused.items() if entry["saved"]][:-_KEPT]:
        del paused[key]
    if not paused:
        state.pop(_STATE, None)
