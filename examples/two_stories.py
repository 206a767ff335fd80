"""An Agent Framework agent remembers a person, and then a procedure, in one SQLite file.

The chat model is scripted. To use a real one, set OPENAI_CHAT_MODEL, and OPENAI_BASE_URL and OPENAI_API_KEY as
your OpenAI-compatible endpoint needs.
"""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from agent_framework import Agent, ContextProvider, chat_middleware
from agent_framework.exceptions import ChatClientException
from agent_framework.openai import OpenAIChatCompletionClient

from bethink import AsyncMemory
from bethink.adapters.agent_framework import MemoryProvider
from bethink.testing import ScriptedModel, call

MODEL = os.environ.get("OPENAI_CHAT_MODEL")


def orders_get(order_id: str) -> dict:
    """Looks up an order."""
    return {"order_id": order_id, "payment_id": f"pay_{order_id[-4:]}", "total": 42.5}


def payments_refund(payment_id: str) -> str:
    """Refunds the payment of an order."""
    return f"Refunded {payment_id}."


class Show(ContextProvider):
    """Prints what the model is given at the first call of a run."""

    async def before_run(self, *, context, **_):
        shown = []

        @chat_middleware
        async def show(request, call_next):
            if not shown:
                shown.append(request)
                parts = [("instructions", request.options["instructions"])]
                for label, text in parts + [(message.role, message.text) for message in request.messages]:
                    print(f"    {label:<13}| " + textwrap.indent(text, " " * 17 + "| ")[19:])
            await call_next()

        context.extend_middleware(self.source_id, show)


async def chat(memory, person, words, *script):
    """One run, on a new session."""
    if MODEL:
        model = OpenAIChatCompletionClient(model=MODEL, api_key=os.environ.get("OPENAI_API_KEY") or "none")
    else:
        model = ScriptedModel(*script)
    provider = MemoryProvider(memory, subject=lambda agent, session: session.state.get("user"))
    agent = Agent(
        model,
        "You are a helpful support agent.",
        name="support",
        tools=[orders_get, payments_refund],
        context_providers=[provider, Show("show")],
    )
    session = agent.create_session()
    session.state["user"] = person
    print(f"\n  {person}: {words}\n  The model is given:")
    response = await agent.run(words, session=session)
    print(f"  agent: {response.text}")


def from_memory(request):
    home = re.search(r"fact\] The user lives in (\w+)", request.text)
    return f"You live in {home[1]}." if home else "I don't know where you live."


async def show_facts(memory, person):
    await memory.settle()
    print(f"\n  Facts about {person}:")
    for fact in await memory.facts.list(subject=person, include_ended=True):
        until = f" until {fact.valid_until.date()}" if fact.valid_until else ""
        print(f'    {fact.statement} From {fact.valid_from.date()}{until}, because: "{fact.quote}"')


async def refund(memory, person, words, order):
    steps = call("orders_get", order_id=order), call("payments_refund", payment_id=f"pay_{order[-4:]}")
    await chat(memory, person, words, *steps, f"I have refunded {order}.")
    await memory.settle()
    matches = await memory.procedures.find(words, scope="support")
    print(f"  Known procedure: {matches[0].name}, runs: {matches[0].runs}" if matches else "  No procedure is known.")


async def first_process(memory):
    print(f"Chat model: {MODEL}." if MODEL else "The chat model is scripted. Memory, embedder and framework are real.")
    await memory.settle()  # the first time, this fetches the embedder
    print("\n1. A person")
    await chat(memory, "alice", "I moved to Cork last month for a new job.", "Congratulations on the new job!")
    await show_facts(memory, "alice")


async def second_process(memory):
    print("\n  (A new process opens the same file.)")
    await chat(memory, "alice", "Where do I live now?", from_memory)
    await chat(memory, "bob", "Where do I live now?", from_memory)
    await chat(memory, "alice", "Change of plan: I've moved to Galway.", "Enjoy the sea air!")
    await show_facts(memory, "alice")
    await chat(memory, "alice", "Which city is my home?", from_memory)
    print("\n2. A procedure")
    await refund(memory, "carol", "Please refund my order A-1042.", "A-1042")
    await refund(memory, "dave", "I'd like a refund for order B-2077.", "B-2077")


async def play(part, store):
    async with AsyncMemory(store) as memory:
        try:
            await {"first": first_process, "second": second_process}[part](memory)
        except ChatClientException as error:
            sys.exit(f"The chat model failed. Check OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_CHAT_MODEL.\n{error}")


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(play(*sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            for part in ("first", "second"):
                if code := subprocess.call([sys.executable, __file__, part, Path(folder, "memory.db")]):
                    sys.exit(code)
