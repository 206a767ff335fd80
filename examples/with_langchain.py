"""A LangChain agent with both memories. The chat model is scripted; any LangChain model can take its place."""

from pathlib import Path
from tempfile import TemporaryDirectory

from langchain.agents import create_agent
from shop import SCRIPT, VISITS, orders_get, payments_refund

from bethink import Memory
from bethink.adapters.langchain import MemoryMiddleware
from bethink.adapters.scripted.langchain import ScriptedModel

with TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
    middleware = MemoryMiddleware(memory, subject=lambda runtime: runtime.context["user"])
    agent = create_agent(ScriptedModel(*SCRIPT), [orders_get, payments_refund], name="support", middleware=[middleware])

    for person, words in VISITS:
        memory.settle()  # facts and procedures form in the background
        result = agent.invoke({"messages": [{"role": "user", "content": words}]}, context={"user": person})
        print(f"{person}: {words}\n  agent: {result['messages'][-1].text}")
