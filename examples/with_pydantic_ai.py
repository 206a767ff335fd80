"""A Pydantic AI agent with both memories. The chat model is scripted; any model's name can take its place."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_ai import Agent
from shop import SCRIPT, VISITS, orders_get, payments_refund

from bethink import Memory
from bethink.adapters.pydantic_ai import MemoryCapability
from bethink.adapters.scripted.pydantic_ai import ScriptedModel

with TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
    capability = MemoryCapability(memory, subject=lambda ctx: ctx.user_id)
    agent = Agent(
        ScriptedModel(*SCRIPT), name="support", tools=[orders_get, payments_refund], capabilities=[capability]
    )

    for person, words in VISITS:
        memory.settle()  # facts and procedures form in the background
        print(f"{person}: {words}\n  agent: {agent.run_sync(words, user_id=person).output}")
