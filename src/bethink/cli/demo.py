"""`bethink demo`: both memories and an erasure, with no key and no chat model."""

import json
import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bethink.cli.commands import app
from bethink.cli.output import complain, say
from bethink.errors import InvalidArgumentError, ModelUnavailableError
from bethink.paths import expanded

if TYPE_CHECKING:
    from bethink.memory import Memory

_SAID = [
    (400, "Hi! I live in Leeds, and I work at Fenwick as a buyer."),
    (310, "I'm allergic to walnuts, so keep that in mind for recipes."),
    (200, "My sister Aoife is visiting next week. I have a dog called Biscuit."),
    (90, "Big news: I moved to Porto last month!"),
    (30, "I don't work at Fenwick any more. I'm learning Portuguese in the mornings."),
]


@app.command()
def demo(
    keep: Annotated[Path | None, typer.Option(help="A new file in which to keep the store, for `bethink ui`.")] = None,
) -> None:
    """See what Bethink does, in a few seconds."""
    from bethink.memory import Memory

    if keep and expanded(keep).exists():
        raise InvalidArgumentError(f"--keep: {keep} exists. Name a new file.")
    with tempfile.TemporaryDirectory() as folder, Memory(keep or Path(folder, "demo.db")) as memory:
        _person(memory)
        _procedure(memory)
        if keep:
            say(f"\nNow try: bethink ui --store {keep}")
        else:
            receipt = memory.erase(subject="alice")
            say(f"\n3. Erasure\n\n  Turns deleted: {receipt.deleted['turns']}. Nothing left: {receipt.clean}.")
            say(f"  Recalled of alice now: {memory.recall('Where do I live?', subject='alice').text!r}")


def _person(memory: "Memory") -> None:
    say("1. A person\n")
    for days, words in _SAID:
        turn = memory.observe(
            [{"role": "user", "content": words}], subject="alice", occurred_at=datetime.now(UTC) - timedelta(days)
        )
        say(f"  {turn.occurred_at.date()} alice: {words}")
    _settle(memory)
    say("\n  Her facts, found with no model:")
    for fact in memory.facts.list(subject="alice", include_ended=True):
        until = str(fact.valid_until.date()) if fact.valid_until else "now"
        say(f"    {fact.valid_from.date()} to {until:<12}{fact.statement}")
    say('\n  She asks "Where do I live?", and the model is given:')
    say(textwrap.indent(memory.recall("Where do I live?", subject="alice").text, "    "))


def _procedure(memory: "Memory") -> None:
    say("\n2. A procedure\n")
    for request, order in (
        ("Please refund my order A-1042.", "A-1042"),
        ("I'd like a refund for order B-2077.", "B-2077"),
    ):
        run = [
            {"role": "user", "content": request},
            *_step("orders_get", {"order_id": order}, {"payment_id": f"pay_{order[-4:]}x"}),
            *_step("payments_refund", {"payment_id": f"pay_{order[-4:]}x"}, {"refunded": True}),
            {"role": "assistant", "content": "Your order is refunded."},
        ]
        memory.procedures.capture(run, scope="support")
        say(f'  An agent serves "{request}" with orders_get and payments_refund.')
    _settle(memory)
    say('\n  Someone asks "Can you refund order C-3310?", and the model is told:')
    for match in memory.procedures.find("Can you refund order C-3310?", scope="support", limit=1):
        say(textwrap.indent(match.text, "    "))


def _step(tool: str, arguments: object, result: object) -> list[dict[str, Any]]:
    call = {"id": tool, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": tool, "content": json.dumps(result)},
    ]


def _settle(memory: "Memory") -> None:
    try:
        memory.settle()
    except ModelUnavailableError as error:
        complain(f"  {error} Going on by words alone.")
