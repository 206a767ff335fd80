"""Carrying a paused turn in a `RunState`, to whichever process resumes it.

A state has no field for an application's data but its context, which whoever resumes it may replace. So the turn
is written as the result of an input guardrail that passed.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agents import GuardrailFunctionOutput, InputGuardrail, InputGuardrailResult, RunResult, RunResultStreaming

_NAME = "bethink"


def write(result: RunResult | RunResultStreaming, calls: Sequence[str], state: Mapping[str, Any]) -> None:
    """Takes out the note of an earlier pause, and adds one if the run waits on `calls`."""
    kept = [guard for guard in result.input_guardrail_results if guard.guardrail.name != _NAME]
    if calls:
        passed = GuardrailFunctionOutput(json.dumps([calls, state]), tripwire_triggered=False)
        kept.append(InputGuardrailResult(InputGuardrail(lambda *_: passed, _NAME), passed))
    result.input_guardrail_results = kept


def read(paused: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The calls and the state, from a `RunState` as JSON."""
    for guard in reversed(paused.get("input_guardrail_results", ())):
        if guard["guardrail"]["name"] == _NAME:
            calls, state = json.loads(guard["output"]["outputInfo"])
            return calls, state
    return [], {}
