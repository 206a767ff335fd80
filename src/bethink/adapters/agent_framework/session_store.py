"""Agents' sessions, kept where the person's memory is."""

import hashlib
import json
import warnings
from collections.abc import Callable
from typing import Any

import agent_framework as af

from bethink.adapters.lifecycle import project_of
from bethink.aio import AsyncProject
from bethink.arguments import Owner, check
from bethink.errors import InvalidArgumentError
from bethink.memory import Project
from bethink.subjects import Subject
from bethink.turns.redaction import Redact

CONVERSATION = "bethink.conversation"
"""The key in a session's state under which a provider notes a conversation that is not the session's id."""

_VERSIONS = "bethink.versions"
_WORDS = ("text", "result", "content", "exception", "arguments")
_OUR_JSON = ("task", "turn")  # see `open_tasks` and `pauses`

with warnings.catch_warnings(action="ignore"):  # that it is experimental, which is no news to those who never use it

    class _Base(af.SessionStore):
        pass


class SessionStore(_Base):
    """The framework's session store, in which every session belongs to a subject and is erased with them.

    A session remembers the version that it was loaded or last saved at, so `set` raises `ConflictError` if something
    else has saved or deleted it since. Another person's session looks exactly like none.

    Args:
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose sessions these are, or a function of no arguments that says so at each call.
    """

    def __init__(self, memory: Project | AsyncProject, *, subject: Subject | Callable[[], Subject]) -> None:
        self._memory = AsyncProject(project_of(memory))
        self._subject = subject if callable(subject) else check("subject", Owner, subject)

    async def get(self, session_id: str) -> af.AgentSession | None:
        subject = self._whose()
        held = await self._memory.sessions.load(session_id, subject=subject)
        if held is None:
            return None
        try:
            session = af.AgentSession.from_dict(json.loads(held.data))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InvalidArgumentError("session_id: what is saved under it is not an agent's session") from None
        session.state[_VERSIONS] = {self._place(subject, session_id): held.version}
        return session

    async def set(self, session_id: str, session: af.AgentSession) -> None:
        subject, plain = self._whose(), session.to_dict()
        versions, place = plain["state"].pop(_VERSIONS, {}), self._place(subject, session_id)
        data = await self._memory.sync.in_thread("save", lambda: self._encoded(plain))
        saved = await self._memory.sessions.save(
            session_id,
            data,
            subject=subject,
            expected_version=versions.get(place),
            conversation=session.state.get(CONVERSATION, session.session_id),
        )
        session.state[_VERSIONS] = versions | {place: saved.version}

    async def delete(self, session_id: str) -> None:
        await self._memory.sessions.delete(session_id, subject=self._whose())

    def _whose(self) -> Subject:
        subject: Subject = check("subject", Owner, self._subject()) if callable(self._subject) else self._subject
        return subject

    def _place(self, subject: Subject, session_id: str) -> str:
        place = self._memory.sync.location, self._memory.name, subject, session_id
        return hashlib.sha256(ascii(place).encode()).hexdigest()[:16]

    def _encoded(self, plain: dict[str, Any]) -> bytes:
        if (redact := self._memory.sync.redact) is not str:
            answered = {part.get("call_id") for part in _dicts(plain) if part.get("type") == "function_result"}
            plain = _redacted(plain, redact, answered)
        try:
            return json.dumps(plain, separators=(",", ":")).encode()
        except (TypeError, ValueError):
            raise InvalidArgumentError("session: its state holds a value that is not JSON") from None


def _dicts(value: Any) -> Any:
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _dicts(item)


def _redacted(value: Any, redact: Redact, answered: set[Any], said: bool = False) -> Any:
    """The words of the messages in a session's state. A call that has yet to run must keep its arguments."""
    if isinstance(value, list):
        return [_redacted(item, redact, answered, said) for item in value]
    if not isinstance(value, dict):
        return redact(value) if said and isinstance(value, str) else value
    if value.get("type") == "function_call" and value.get("call_id") not in answered:
        return value
    return {
        key: json.dumps(_redacted(json.loads(item), redact, answered))
        if key in _OUR_JSON and isinstance(item, str) and item.startswith('{"')
        else _redacted(item, redact, answered, said or key in _WORDS)
        for key, item in value.items()
    }
