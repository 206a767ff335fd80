"""A task that the person's next message may carry on, kept in the session's state so that it is captured as one."""

import json
from dataclasses import replace
from typing import Any

from bethink.adapters.lifecycle import Exchange
from bethink.arguments import clip
from bethink.procedures.tasks import may_go_on, tasks
from bethink.turns.messages import read_message

_STATE = "task"
_MESSAGES = 200
_CHARACTERS = 4_000  # of each; enough to trace a value to the result that held it


def rejoin(state: dict[str, Any], exchange: Exchange) -> None:
    """Gives a new turn the earlier runs of its task, if it continues one."""
    held = json.loads(state.get(_STATE, "{}"))
    if held.get("place") == _place(exchange) and exchange.question:
        earlier = list(map(read_message, held["messages"]))
        if len(tasks([*earlier, *exchange.opening])) == 1:
            exchange.earlier, exchange.parent, exchange.failed = earlier, held["parent"], held["failed"]


def keep(state: dict[str, Any], exchange: Exchange) -> None:
    """Notes the task of a turn that has ended, if it may go on."""
    state.pop(_STATE, None)
    task = exchange.task
    wanted = exchange.lifecycle.settings.capture and exchange.capturing and exchange.place.has_scope
    if wanted and 0 < len(task) <= _MESSAGES and task[-1].role == "assistant" and may_go_on(task[-1]):
        messages = [replace(message, content=clip(message.content, _CHARACTERS)).to_dict() for message in task]
        state[_STATE] = json.dumps(
            {"place": _place(exchange), "parent": exchange.parent, "failed": exchange.failed, "messages": messages}
        )


def _place(exchange: Exchange) -> str:
    return repr((exchange.place.project, exchange.place.subject, exchange.place.scope))
