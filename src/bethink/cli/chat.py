"""`bethink chat`."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any
from uuid import uuid4

import typer

from bethink.cli.commands import Json, command
from bethink.cli.output import complain, inert, say
from bethink.cli.subjects import Person, whose
from bethink.errors import ModelUnavailableError, SaveError

if TYPE_CHECKING:
    from bethink.memory import Project


@command("writes")
def chat(
    memory: "Project",
    name: Annotated[str, typer.Argument(metavar="MODEL", envvar="BETHINK_CHAT_MODEL", help="The model to talk to.")],
    subject: Person = None,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="BETHINK_CHAT_MODEL_URL", help="Its endpoint. By default OPENAI_BASE_URL, or OpenAI's own."
        ),
    ] = None,
    system: Annotated[str | None, typer.Option(help="Instructions for it.")] = None,
    as_json: Json = False,
) -> None:
    """Talk to any OpenAI-compatible model, which remembers you the next time. The key is OPENAI_API_KEY."""
    from bethink.adapters.openai import Compaction, with_memory  # first, since it says how to install the next
    from bethink.models.openai import client_for

    openai = import_module("openai")
    plain = client_for(url)
    client: Any = with_memory(
        plain, memory, subject=whose(subject), scope=None, conversation=str(uuid4()), compaction=Compaction()
    )
    history: list[Any] = [{"role": "system", "content": system}] * bool(system)
    for words in _lines():
        asked, pieces = [*history, {"role": "user", "content": words}], []
        try:
            for chunk in client.chat.completions.create(model=name, messages=asked, stream=True):
                pieces.append(chunk.choices[0].delta.content or "" if chunk.choices else "")
                print("" if as_json else inert(pieces[-1]), end="", flush=True)
        except SaveError as error:
            complain(f"\n{error}")
        except openai.APIError as error:
            failure = ModelUnavailableError(f"{name} at {plain.base_url} failed: {error.message}")
            if not sys.stdin.isatty():
                raise failure from None
            complain(str(failure))
            continue
        history = [*asked, reply := {"role": "assistant", "content": "".join(pieces)}]
        say(json.dumps(reply) if as_json else "")


def _lines() -> Iterator[str]:
    if at_terminal := sys.stdin.isatty():
        complain("End with Ctrl-D.")
        with suppress(ImportError):  # which gives the prompt its editing keys, where there is one
            import_module("readline")
    with suppress(EOFError):
        while True:
            if words := input("> " * at_terminal).strip():
                yield words
