"""Agents' sessions, kept where the person's memory is."""

import hashlib
import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import agent_framework as af

from bethink.adapters.lifecycle import project_of
from bethink.aio import AsyncProject
from bethink.arguments import Name, Owner, check
from bethink.errors import InvalidArgumentError
from bethink.memory import Project
from bethink.recall.frame import without_frames
from bethink.subjects import Subject
from bethink.turns.redaction import Redact

CONVERSATION = "bethink.conversations"
"""The key in a session's state under which a provider lists the conversations that its turns were stored in."""

_VERSIONS = "bethink.versions"
_LEFT_OUT = "(Remembered text is not saved with a session. Search again.)"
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
            conversations=_conversations(session),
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
        """Recalled text, such as a search's results, must not outlast an erasure in another conversation's session."""
        redact = self._memory.sync.redact
        try:
            text = json.dumps(plain, separators=(",", ":"))
        except (TypeError, ValueError):
            raise InvalidArgumentError("session: its state holds a value that is not JSON") from None
        if redact is not str or "<memory " in text:
            answered = {part.get("call_id") for part in _dicts(plain) if part.get("type") == "function_result"}
            plain = _rewritten(plain, lambda words: redact(without_frames(words) or (words and _LEFT_OUT)), answered)
            text = json.dumps(plain, separators=(",", ":"))
        return text.encode()


def _conversations(session: af.AgentSession) -> list[str | None]:
    named = list(session.state.get(CONVERSATION, ()))
    with suppress(InvalidArgumentError):  # no turn can have been stored under it
        named.append(check("session_id", Name, session.session_id))
    return named


def _dicts(value: Any) -> Any:
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _dicts(item)


def _rewritten(value: Any, rewrite: Redact, answered: set[Any], said: bool = False) -> Any:
    """The words of the messages in a session's state. A call that has yet to run must keep its arguments."""
    if isinstance(value, list):
        return [_rewritten(item, rewrite, answered, said) for item in value]
    if not isinstance(value, dict):
        return rewrite(value) if said and isinstance(value, str) else value
    if value.get("type") == "function_call" and value.get("call_id") not in answered:
        return value
    rewritten = {key: _rewritten(item, rewrite, answered, said or key in _WORDS) for key, item in value.items()}
    for key in _OUR_JSON:
        with suppress(KeyError, TypeError, ValueError):
            if "place" in (held := json.loads(value[key])):
                rewritten[key] = json.dumps(_rewritten(held, rewrite, answered))
    return rewritten
