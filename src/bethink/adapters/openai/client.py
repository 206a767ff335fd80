"""Putting memory round a client's calls, in each of the ways that they can be made."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from typing import Any, TypeVar, Unpack

from openai import APIResponse, AsyncAPIResponse, AsyncOpenAI, AsyncStream, OpenAI, Stream
from openai._legacy_response import LegacyAPIResponse

from bethink.adapters.blocking import blocking
from bethink.adapters.lifecycle import Lifecycle, Receipt
from bethink.adapters.openai.call import Call, Outcome
from bethink.adapters.openai.formats import ChatCompletions, Format, Responses
from bethink.adapters.options import Options, Resolver
from bethink.adapters.shelf import Tags
from bethink.aio import AsyncProject
from bethink.errors import InvalidArgumentError, SaveError
from bethink.memory import Project
from bethink.subjects import Subject

ClientT = TypeVar("ClientT", bound=OpenAI | AsyncOpenAI)

_outcomes: Tags[Outcome] = Tags()


def with_memory(
    client: ClientT, memory: Project | AsyncProject, *, subject: Subject | Resolver | None, **options: Unpack[Options]
) -> ClientT:
    """A copy of `client`, on the same connections, whose `chat.completions` and `responses` have both memories.

    To each request it adds what is remembered of the person, as one untrusted user message, and the best procedure,
    to the instructions. The caller's own lists are not changed. At a reply that calls no tool it saves the turn and
    captures the procedure. A failure to recall or to capture goes to `on_error`. A failure to save raises `SaveError`.

    Args:
        client: An `OpenAI` or an `AsyncOpenAI`. If it has a memory already, the copy has this one instead.
        memory: A `Memory`, an `AsyncMemory`, or a project of either.
        subject: Whose memory this is: a person's id, `SHARED`, a callable that takes the request's arguments and
            gives one of those, or None to keep procedures only.
        options: See `Options`. Procedures need a `scope`, since there is no agent to name one.
    """
    if not isinstance(client, OpenAI | AsyncOpenAI):
        raise InvalidArgumentError(f"client: must be an OpenAI or an AsyncOpenAI, not {type(client).__name__}")
    lifecycle = Lifecycle(memory, subject, {"scope": None, **options})
    lifecycle.refuse_trim("the history is the caller's")
    return _copy(client, lifecycle)


def receipt(response: object) -> Receipt:
    """The ids of the turn and of the captured run that a response, or a stream that has been read, left in memory."""
    return Receipt(**_outcome(response).receipt)


def tool_results(response: object) -> list[Any]:
    """The results of a reply's calls to the memory tools, ready for the next request. The calls have been made."""
    return list(_outcome(response).results)


def _outcome(response: object) -> Outcome:
    return _outcomes.get(getattr(response, "_raw_stream", response)) or Outcome()  # that of a `stream()` helper


def _copy(client: ClientT, lifecycle: Lifecycle, **changes: Any) -> ClientT:
    """`stream()` and the raw variants go through `create`, but `parse` does not, and a further copy starts bare."""
    copy: Any = type(client).copy(client, **changes)  # type: ignore[type-var]
    wrap = _awaited if isinstance(client, AsyncOpenAI) else _plain
    for resource, format in ((copy.chat.completions, ChatCompletions), (copy.responses, Responses)):
        for name in ("create", "parse"):
            setattr(resource, name, wrap(getattr(resource, name), lifecycle, format))
    copy.copy = copy.with_options = functools.partial(_copy, copy, lifecycle)
    return copy  # type: ignore[no-any-return]


def _plain(send: Callable[..., Any], lifecycle: Lifecycle, format: type[Format]) -> Callable[..., Any]:
    @functools.wraps(send)
    def request(**arguments: Any) -> Any:
        call = Call(lifecycle, format(), arguments)
        sent = send(**blocking(call.prepare()))
        response = sent.parse() if isinstance(sent, LegacyAPIResponse | APIResponse) else sent
        if isinstance(response, Stream):
            response._iterator = _watched(response._iterator, call, sent)
        blocking(_received(call, response, sent))
        return sent

    return request


def _awaited(send: Callable[..., Any], lifecycle: Lifecycle, format: type[Format]) -> Callable[..., Any]:
    @functools.wraps(send)
    async def request(**arguments: Any) -> Any:
        call = Call(lifecycle, format(), arguments)
        sent = await send(**await call.prepare())
        response = sent.parse() if isinstance(sent, LegacyAPIResponse) else sent
        response = await sent.parse() if isinstance(sent, AsyncAPIResponse) else response
        if isinstance(response, AsyncStream):
            response._iterator = _awatched(response._iterator, call, sent)
        await _received(call, response, sent)
        return sent

    return request


async def _received(call: Call, response: object, sent: object) -> None:
    if not isinstance(response, str):  # which is how the client gives a body that is not JSON
        for result in (response, sent):
            _outcomes.put(result, call.outcome)
        if not isinstance(response, Stream | AsyncStream) and (reply := call.format.reply(response)):
            await call.end(reply, sent)


def _watched(events: Iterator[Any], call: Call, stream: object) -> Iterator[Any]:
    """Readers often stop at the last event, so the save comes before it. A failure of that waits for the end."""
    failure, is_over = None, False
    for event in events:
        if not is_over and (reply := call.format.add(event)):
            is_over = True
            try:
                blocking(call.end(reply, stream))
            except SaveError as error:
                failure = error
        yield event
    if failure:
        raise failure


async def _awatched(events: Any, call: Call, stream: object) -> AsyncIterator[Any]:
    failure, is_over = None, False
    async with aclosing(events):
        async for event in events:
            if not is_over and (reply := call.format.add(event)):
                is_over = True
                try:
                    await call.end(reply, stream)
                except SaveError as error:
                    failure = error
            yield event
    if failure:
        raise failure
