"""A task that the person's next message may carry on, kept in the session's state so that it is captured as one."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bethink.adapters.lifecycle import Exchange
from bethink.adapters.transcripts import substantial
from bethink.arguments import clip
from bethink.procedures.tasks import may_go_on, tasks
from bethink.turns.messages import Message, read_message

_STATE = "task"
_MESSAGES = 200
_CHARACTERS = 4_000  # of each; enough to trace a value to the result that held it


def rejoin(state: dict[str, Any], exchange: Exchange, history: Sequence[Message] = ()) -> None:
    """Gives a new turn the earlier runs of its task, if it continues one. The state has them, or else `history`."""
    held = json.loads(state.get(_STATE, "{}"))
    if held.get("place", _place(exchange)) != _place(exchange) or not (exchange.question and exchange.place.has_scope):
        return
    earlier = list(map(read_message, held.get("messages", ()))) or substantial(history[-_MESSAGES:])
    if _is_open(earlier) and len(task := tasks([*earlier, *exchange.opening])[-1]) > len(exchange.opening):
        exchange.earlier = list(task[: -len(exchange.opening)])
        exchange.parent, exchange.failed = held.get("parent"), held.get("failed", False)


def keep(state: dict[str, Any], exchange: Exchange, with_words: bool) -> None:
    """Notes the task of a turn that has ended, if it may go on. Its words are needed unless a history has them."""
    state.pop(_STATE, None)
    task = exchange.task
    wanted = exchange.lifecycle.settings.capture and exchange.capturing and exchange.place.has_scope
    if wanted and len(task) <= _MESSAGES and _is_open(task):
        held: dict[str, Any] = {"place": _place(exchange), "parent": exchange.parent, "failed": exchange.failed}
        if with_words:
            held["messages"] = [replace(one, content=clip(one.content, _CHARACTERS)).to_dict() for one in task]
        state[_STATE] = json.dumps(held)


def _is_open(task: Sequence[Message]) -> bool:
    return bool(task) and task[-1].role == "assistant" and may_go_on(task[-1])


def _place(exchange: Exchange) -> str:
    return repr((exchange.place.project, exchange.place.subject, exchange.place.scope))
