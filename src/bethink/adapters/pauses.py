"""Turns that wait on a tool call, for an approval or for the caller's own result.

Such a turn spans two runs, perhaps in two processes. In between it is kept in the session's state, as JSON
that holds nothing recalled.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from bethink.adapters.lifecycle import Exchange
from bethink.adapters.options import Placement
from bethink.errors import SaveError
from bethink.subjects import from_column, to_column
from bethink.turns.messages import Message, read_message

_STATE = "paused"
_KEPT = 8  # turns whose words are already saved, in case their call is answered after all
_PLAIN = (
    "key",
    "started",
    "parent",
    "saved",
    "saving",
    "capturing",
    "forgotten",
    "forgotten_earlier",
    "looked_up",
    "failed",
)


def pause(state: dict[str, Any], exchange: Exchange, calls: Sequence[str]) -> None:
    state.setdefault(_STATE, {})[exchange.key] = {"calls": list(calls), "turn": _dump(exchange), "saved": False}


def resume(state: dict[str, Any], begun: Exchange, given: Sequence[Message], answered: Collection[str]) -> Exchange:
    """The turn that a run with this input belongs to: a paused one whose call it answers, or else its own.

    A paused turn stays in the state until `release`, since the run that resumes it may fail and be tried again.
    """
    for entry in reversed(state.get(_STATE, {}).values()):
        if any(call in answered for call in entry["calls"]):
            exchange = _load(entry["turn"], begun)
            exchange.transcript += [message for message in given if message.tool_call_id in entry["calls"]]
            if begun.question != exchange.question and same_person(begun, exchange):
                exchange.transcript += [message for message in begun.transcript if message.role == "user"]
            return exchange
    return begun


def same_person(one: Exchange, other: Exchange) -> bool:
    return (one.place.project, one.place.subject) == (other.place.project, other.place.subject)


def unsaved(state: dict[str, Any]) -> list[str]:
    """The keys of the paused turns whose words are nowhere else."""
    return [key for key, entry in state.get(_STATE, {}).items() if not entry["saved"]]


async def release(state: dict[str, Any], ended: Exchange, talked_past: Sequence[str]) -> None:
    """Forgets the pause of a turn that went on. Saves the words of those that now may never."""
    paused = state.get(_STATE, {})
    paused.pop(ended.key, None)
    for entry in filter(None, map(paused.get, talked_past)):
        exchange = _load(entry["turn"], ended)
        try:
            await exchange.save(None, ended.deadline)
        except SaveError:  # it was reported, and the next run tries again
            break
        exchange.saved = len(exchange.transcript)
        entry.update(turn=_dump(exchange), saved=True)
    for key in [key for key, entry in paused.items() if entry["saved"]][:-_KEPT]:
        del paused[key]
    if not paused:
        state.pop(_STATE, None)


def _dump(exchange: Exchange) -> str:
    subject = exchange.place.subject
    held = {name: getattr(exchange, name) for name in _PLAIN} | {
        "place": asdict(exchange.place) | {"subject": subject and to_column(subject)},
        "transcript": [message.to_dict() for message in exchange.transcript],
        "earlier": [message.to_dict() for message in exchange.earlier],
        "at": exchange.at.isoformat(),
    }
    return json.dumps(held)


def _load(dumped: str, running: Exchange) -> Exchange:
    held = json.loads(dumped)
    subject = held["place"]["subject"]
    held["place"] = Placement(**held["place"] | {"subject": None if subject is None else from_column(subject)})
    held |= {name: list(map(read_message, held[name])) for name in ("transcript", "earlier")}
    held["at"] = datetime.fromisoformat(held["at"])
    return Exchange(running.lifecycle, deadline=running.deadline, **held)
