"""A plain `openai` client with both memories. The chat model is scripted; use `OpenAI()` and a real model's name."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from openai import OpenAI
from shop import SCRIPT, VISITS, orders_get, payments_refund

from bethink import Memory
from bethink.adapters.openai import with_memory
from bethink.adapters.scripted import ScriptedEndpoint

FUNCTIONS = {"orders_get": orders_get, "payments_refund": payments_refund}
TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "parameters": {"type": "object", "properties": {id: {"type": "string"}}}},
    }
    for name, id in (("orders_get", "order_id"), ("payments_refund", "payment_id"))
]


def answer(client, person, words):
    """An ordinary tool loop, which knows nothing of memory."""
    messages = [{"role": "user", "content": words}]
    while True:
        response = client.chat.completions.create(model="scripted", messages=messages, tools=TOOLS, user=person)
        messages.append(reply := response.choices[0].message)
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


with TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory, ScriptedEndpoint(*SCRIPT) as endpoint:
    client = OpenAI(base_url=endpoint.url, api_key="none")
    client = with_memory(client, memory, subject=lambda request: request["user"], scope="support")

    for person, words in VISITS:
        memory.settle()  # facts and procedures form in the background
        print(f"{person}: {words}\n  agent: {answer(client, person, words)}")
