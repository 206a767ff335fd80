"""A route for each of the library's operations. `Memory("https://...")` calls these."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from bethink import limits, telemetry
from bethink.api.operations import OPERATIONS, Operation
from bethink.arguments import faults, refusal
from bethink.errors import ForbiddenError, InvalidArgumentError, LimitError
from bethink.server.callers import Caller
from bethink.server.routes import Route
from bethink.subjects import EVERYONE

_UNKNOWN = "body: has a field that is not known"


def routes() -> list[Route]:
    return [
        Route(
            operation.name if operation.name.startswith("procedures.") else f"memory.{operation.name}",
            operation.path,
            operation.access,
            operation.request,
            operation.result,
            partial(_answer, operation),
            (inspect.getdoc(operation.handler) or "").partition("\n")[0],
            large=operation.large,
            slow=operation.slow,
        )
        for operation in OPERATIONS.values()
    ]


def invoke(caller: Caller, name: str, arguments: Mapping[str, Any]) -> Any:
    """An operation for a caller who is already in this process."""
    operation = OPERATIONS[name]
    with caller.acting(operation.access):
        return _run(operation, caller, _validated(operation.request.model_validate, arguments))


def _answer(operation: Operation, caller: Caller, body: bytes) -> bytes:
    if len(body) > limits.BODY:
        _require_sane(operation, body)
    arguments = _validated(operation.request.model_validate_json, body or b"{}")
    return operation.result.dump_json(_run(operation, caller, arguments))


def _run(operation: Operation, caller: Caller, arguments: dict[str, Any]) -> Any:
    _permit(operation, caller, arguments)
    with telemetry.operation(operation.name):
        return operation.handler(operation.group(caller.runtime, caller.project), **arguments)


def _require_sane(operation: Operation, body: bytes) -> None:
    """Parsing takes memory by the value, and validating by the fault."""
    marks = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    if sum(np.count_nonzero((marks == mark) > in_string) for mark in b",[{") > limits.BODY_VALUES:
        raise LimitError(f"The body has more than the limit of {limits.BODY_VALUES:,} values. Make several calls.")
    try:
        known = set(from_json(body)) <= operation.parameters.keys()
    except (ValueError, TypeError):
        return  # which validation will say better
    if not known:
        raise InvalidArgumentError(_UNKNOWN)


def _validated(validate: Callable[[Any], BaseModel], given: object) -> dict[str, Any]:
    try:
        return dict(validate(given))
    except ValidationError as error:
        unknown = any(fault["type"] == "extra_forbidden" for fault in faults(error))
        refused = InvalidArgumentError(_UNKNOWN) if unknown else refusal(error, ["body"])
    raise refused


def _permit(operation: Operation, caller: Caller, arguments: dict[str, Any]) -> None:
    """A bound token's subject fills in for one that was left out."""
    bound = caller.token.subject
    if bound is not None and (operation.reach == "project" or arguments.get("everything")):
        raise ForbiddenError("This token opens one person's memory, and not the whole project.")
    if "subject" in arguments and arguments["subject"] is None:
        arguments["subject"] = bound
    named = [turn.subject for turn in arguments["turns"]] if operation.name == "observe" else [arguments.get("subject")]
    for subject in set(named):
        if subject is not None or operation.reach == "everyone":
            caller.permit(EVERYONE if subject is None else subject, writes=operation.access != "read_only")
