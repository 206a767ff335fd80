"""An OpenAI Agents SDK agent with both memories. The chat model is scripted; leave out `model=` to use OpenAI's."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agents import Agent, OpenAIResponsesModel, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from shop import SCRIPT, VISITS, orders_get, payments_refund

from bethink import Memory
from bethink.adapters.openai_agents import MemoryRunner
from bethink.adapters.scripted import ScriptedEndpoint

set_tracing_disabled(True)

with TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory, ScriptedEndpoint(*SCRIPT) as endpoint:
    model = OpenAIResponsesModel("scripted", AsyncOpenAI(base_url=endpoint.url, api_key="none"))
    agent = Agent("support", model=model, tools=[function_tool(orders_get), function_tool(payments_refund)])
    runner = MemoryRunner(memory, subject=lambda agent, context: context["user"])

    for person, words in VISITS:
        memory.settle()  # facts and procedures form in the background
        print(f"{person}: {words}\n  agent: {runner.run_sync(agent, words, context={'user': person}).final_output}")
