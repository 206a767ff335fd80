"""`observe`, from the caller's messages to the commit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import PlainSerializer, SkipValidation, ValidationInfo
from sqlalchemy import Connection

from bethink import limits, telemetry
from bethink.arguments import Key, Metadata, Moment, Name, Owner, checked, plain, well_formed
from bethink.errors import InvalidArgumentError, LimitError
from bethink.facts import forming
from bethink.history import summaries
from bethink.recall import passages
from bethink.recall.frame import without_frames
from bethink.runtime import Runtime
from bethink.storage.schema import now
from bethink.subjects import from_json, to_json
from bethink.turns import log, queue
from bethink.turns.log import Draft, Turn
from bethink.turns.messages import MessageLike, read_messages
from bethink.turns.redaction import Redact, redact_values

Prepared = tuple[Draft, list[passages.Analysed]]


def draft(messages: Any = None, **details: Any) -> Draft:
    """Checks the arguments of `observe`."""
    turn = as_given(messages, **details)
    if not any(message.content.strip() or message.tool_calls for message in turn.messages):
        raise InvalidArgumentError("messages: there is no text to remember")
    return turn


@checked
def as_given(
    messages: SkipValidation[Iterable[MessageLike]],
    *,
    subject: Owner,
    occurred_at: Moment | None = None,
    conversation: Name | None = None,
    key: Key | None = None,
    metadata: Metadata | None = None,
) -> Draft:
    """The same, but it may be empty, as a stored turn is if `redact` took all its words."""
    if not (read := read_messages(messages, limits.TURN_MESSAGES)):
        raise InvalidArgumentError("messages: there is no text to remember")
    if (size := sum(message.size for message in read)) > limits.TURN_CHARACTERS:
        raise LimitError(f"messages: {size:,} characters is above the limit of {limits.TURN_CHARACTERS:,} for a turn")
    return Draft(subject, read, occurred_at or now(), conversation, None if key is None else str(key), metadata or {})


def drafts(
    turns: Iterable[Mapping[str, Any]], defaults: Mapping[str, Any], read: Callable[..., Draft] = draft
) -> list[Draft]:
    """Checks the arguments of `observe_many`."""
    if isinstance(turns, str | Mapping) or not isinstance(turns, Iterable):
        raise InvalidArgumentError("turns: must be a list of dicts, each with the arguments of observe")
    found: list[Draft] = []
    size = 0
    for position, turn in enumerate(turns):
        if not isinstance(turn, Mapping) or not all(isinstance(name, str) for name in turn):
            raise InvalidArgumentError(f"turns[{position}]: must be a dict with the arguments of observe")
        try:
            found.append(read(**{**defaults, **turn}))
        except InvalidArgumentError as error:
            raise type(error)(f"turns[{position}].{error}") from None
        size += sum(message.size for message in found[-1].messages)
        if len(found) > limits.BATCH_TURNS or size > limits.BATCH_CHARACTERS:
            most = f"{limits.BATCH_TURNS:,} turns and {limits.BATCH_CHARACTERS:,} characters"
            raise LimitError(f"turns: the limit for one call is {most}. Make several calls.")
    return found


def _received(value: Any, info: ValidationInfo) -> Any:
    """From a client, turns come as `observe_many` takes them. Its `redact` may have left one empty."""
    if info.mode != "json":
        return value
    for turn in value if isinstance(value, list) else ():
        if isinstance(turn, dict) and "subject" in turn:
            turn["subject"] = from_json(turn["subject"])
    return drafts(value, {}, as_given)


def _sent(given: Sequence[Draft]) -> list[dict[str, Any]]:
    return [
        {name: getattr(turn, name) for name in ("occurred_at", "conversation", "key", "metadata")}
        | {"subject": to_json(turn.subject), "messages": [message.to_dict() for message in turn.messages]}
        for turn in given
    ]


Drafts = Annotated[Sequence[Draft], plain(_received, list[dict[str, Any]]), PlainSerializer(_sent, Any)]


def store(runtime: Runtime, project: str, given: Sequence[Draft]) -> list[Turn]:
    """Commits the turns with their passages and jobs: all of them, or none."""
    if not given:
        return []
    prepared = [analysed(cleaned(turn, runtime.redact)) for turn in given]  # before the lock is taken
    with runtime.database.write(project) as connection:
        results = append(connection, project, prepared)
        if runtime.model is not None:
            queue.add(connection, summaries.jobs_for(project, (turn for turn, new in results if new)))
    runtime.worker.wake()
    telemetry.count("turns", sum(new for _, new in results))
    return [turn for turn, _ in results]


def analysed(turn: Draft) -> Prepared:
    return turn, passages.analyse(turn.messages)


def append(connection: Connection, project: str, prepared: Sequence[Prepared]) -> list[tuple[Turn, bool]]:
    """Gives each turn, and whether it is new."""
    results = log.append(connection, project, [turn for turn, _ in prepared])
    new = [(turn, found) for (turn, is_new), (_, found) in zip(results, prepared, strict=True) if is_new]
    queue.add(connection, passages.add(connection, project, new) + forming.jobs_for(project, (turn for turn, _ in new)))
    return results


def as_stored(text: str, redact: Redact) -> str:
    return text and redact(without_frames(well_formed(text)))


def cleaned(turn: Draft, redact: Redact) -> Draft:
    messages = tuple(message.rewritten(lambda text: as_stored(text, redact)) for message in turn.messages)
    return replace(turn, messages=messages, metadata=redact_values(turn.metadata, redact))
