"""The real OpenAI client, against a Responses endpoint that keeps conversations as the vendor does."""

import json

import agent_framework as af
import pytest
from agent_framework.openai import OpenAIChatClient

from bethink.adapters.agent_framework import Compaction
from tests.adapters.agents import agent_with, run, saved
from tests.support import CORK, GARDENING, WHERE, endpoint, tell

pytestmark = pytest.mark.anyio
TOPICS = ["tomatoes", "roses", "compost heap", "greenhouse", "apple tree", "lawn", "pond", "hedge"]


class Vendor:
    """Calls a tool for each question, and then answers. `read` is all that the model saw at each call."""

    def __init__(self):
        self.held, self.read, self.chained = {}, [], []

    def __call__(self, body):
        number, conversation = len(self.read), body.get("conversation")
        earlier = conversation or body.get("previous_response_id")
        items = self.held.get(earlier, []) + body["input"]
        self.read.append(items)
        self.chained.append(bool(earlier))
        if items[-1]["type"] == "function_call_output":
            text = {"type": "output_text", "text": f"Answer {number}.", "annotations": []}
            item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
        else:
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": "orders_get"}
            item["arguments"] = '{"order_id": "A"}'
        self.held[conversation or f"resp_{number}"] = [*items, item]
        response = {"id": f"resp_{number}", "created_at": 0, "model": "m", "status": "completed", "output": [item]}
        response |= {"conversation": {"id": conversation}} if conversation else {}
        return self._events(response, item) if body.get("stream") else response

    @staticmethod
    def _events(response, item):
        if item["type"] == "message":
            delta = {"type": "response.output_text.delta", "delta": item["content"][0]["text"]}
        else:
            delta = {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        events = [
            {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": [], "arguments": ""}},
            delta | {"output_index": 0, "content_index": 0, "item_id": item["id"]},
            {"type": "response.completed", "response": response},
        ]
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events)

    def texts(self, call):
        return [part["text"] for item in self.read[call] for part in item.get("content", [])]

    def memory(self, call):
        return "".join(text for text in self.texts(call) if text.startswith("<memory"))


@pytest.fixture
def vendor():
    held = Vendor()
    with endpoint(held) as url:
        held.client = OpenAIChatClient(model="m", api_key="none", base_url=url)
        yield held


@pytest.mark.parametrize("conversation", [None, "conv_1"])
async def test_a_memory_enters_the_vendors_conversation_once(local, vendor, conversation):
    tell(local, CORK)
    agent = agent_with(local, agent={"client": vendor.client}, observe=False)
    session = af.AgentSession(service_session_id=conversation)
    for _ in range(4):
        await agent.run(WHERE, session=session)
    assert [vendor.memory(call).count(f"] {CORK}") for call in range(8)] == [1] * 8
    assert all(vendor.chained[1:])
    assert "Cork" not in json.dumps(session.to_dict())


@pytest.mark.parametrize("stream", [False, True])
async def test_memory_on_changing_topics_stays_bounded_and_the_conversation_whole(local, vendor, stream):
    tell(local, *GARDENING)
    agent = agent_with(local, agent={"client": vendor.client}, max_characters=400)
    session = agent.create_session()
    questions = [f"What did I say about my {topic}?" for topic in TOPICS]
    for topic, question in zip(TOPICS, questions, strict=True):
        await run(agent, question, stream=stream, session=session)
        session = af.AgentSession.from_dict(json.loads(json.dumps(session.to_dict())))
        assert topic in vendor.memory(-1)
        assert len(vendor.memory(-1)) <= 800
    spoken = [text for text in vendor.texts(-1) if not text.startswith("<memory")]
    assert (
        spoken
        == [text for number, question in enumerate(questions) for text in (question, f"Answer {2 * number + 1}.")][:-1]
    )
    tool_items = [(item["type"], item["call_id"]) for item in vendor.read[-1] if "call_id" in item]
    assert tool_items == [
        (kind, f"call_{2 * number}") for number in range(8) for kind in ("function_call", "function_call_output")
    ]
    assert [turn[0] for turn in saved(local)[50:]] == questions


async def test_memory_stays_bounded_after_an_abandoned_stream_and_a_run_for_nobody(local, vendor):
    tell(local, *GARDENING)
    people = iter(["ann", "ann", None, *["ann"] * 16])
    agent = agent_with(local, agent={"client": vendor.client}, subject=lambda *_: next(people), max_characters=400)
    session = agent.create_session()
    await agent.run("How is my pond?", session=session)
    async with agent.run("How is my lawn?", session=session, stream=True) as updates:
        async for update in updates:
            if update.text:
                break
    for topic in ["shed", *TOPICS * 2]:
        await agent.run(f"What did I say about my {topic}?", session=session)
        assert len(vendor.memory(-1)) <= 800
    assert {"How is my lawn?", "What did I say about my shed?"} <= set(vendor.texts(-1))


async def test_without_vendor_storage_each_call_carries_its_own_memory(local, vendor):
    tell(local, CORK)
    agent = agent_with(local, agent={"client": vendor.client, "default_options": {"store": False}})
    session = agent.create_session()
    for question in (WHERE, "Which city did I move to?"):
        await agent.run(question, session=session)
    assert [vendor.memory(call).count(f"] {CORK}") for call in range(4)] == [1] * 4
    assert not any(vendor.chained)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_long_chain_is_begun_anew_from_its_context(local, vendor, stream):
    agent = agent_with(
        local, agent={"client": vendor.client, "compaction_strategy": Compaction(turns=6)}, max_characters=400
    )
    session, sizes = agent.create_session(), []
    for number in range(30):
        await run(agent, f"Note {number}. {GARDENING[number]}", session=session, stream=stream)
        assert all(f"Note {earlier}. " in "".join(vendor.texts(-1)) for earlier in range(number + 1))
        sizes.append(len(json.dumps(session.to_dict())))
    assert max(len(items) for items in vendor.read) < 35
    assert max(sizes[15:]) < 1.2 * max(sizes[:15])
    assert vendor.chained[::2].count(True) > 10
