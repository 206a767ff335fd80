"""The same application, written in each framework as its users would: an agent with tools, and chats with it."""

import asyncio
import inspect
import json
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

import agent_framework as af
import agents
import httpx2
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter

from bethink import testing
from bethink.adapters import openai as plain_client
from bethink.adapters.agent_framework import MemoryProvider
from bethink.adapters.agent_framework.messages import translate
from bethink.adapters.langchain import MemoryMiddleware
from bethink.adapters.openai_agents import MemoryRunner
from bethink.adapters.pydantic_ai import MemoryCapability
from bethink.adapters.scripted import Request
from bethink.adapters.scripted import langchain as scripted_langchain
from bethink.adapters.scripted import pydantic_ai as scripted_pydantic_ai
from tests.adapters.agents import orders_get, payments_refund, run

INSTRUCTIONS = "Be brief."
ASYNC, STREAMED, SYNC, SYNC_STREAMED = ALL_WAYS = "async", "streamed", "sync", "sync streamed"


def client_of(vendor, kind=openai.AsyncOpenAI):
    """Loading certificates would take longer than most tests, and loopback needs none."""
    http = (httpx2.AsyncClient if kind is openai.AsyncOpenAI else httpx2.Client)(verify=False, trust_env=False)
    return kind(base_url=vendor.url, api_key="none", http_client=http, max_retries=0)


class App:
    """With `guarded`, a refund waits for `decide`. A chat is plain data, so another app can take it up."""

    ways = ALL_WAYS

    def __init__(
        self, vendor, memory, *script, way=ASYNC, tools_=(orders_get, payments_refund), guarded=False, **options
    ):
        self.vendor, self.way, self.guarded = vendor, way, guarded
        self.is_sync, self.streams = way in (SYNC, SYNC_STREAMED), way in (STREAMED, SYNC_STREAMED)
        self.build(memory, list(tools_), {"subject": "ann"} | options)
        self.script.extend(script)

    def build(self, memory, tools, options):
        raise NotImplementedError

    @property
    def script(self):
        return self.model.script

    @property
    def requests(self):
        return self.model.requests

    def chat(self):
        return SimpleNamespace(id=uuid4().hex, kept=None)

    async def say(self, words, chat=None):
        return await self._go(words, chat or self.chat())

    async def decide(self, chat, approved=True):
        return await self._go(approved, chat)

    async def _go(self, given, chat):
        return await (asyncio.to_thread(self.run_sync, given, chat) if self.is_sync else self.run(given, chat))

    def receipt(self, result):
        return self.adapter.receipt(result)

    def history(self, chat):
        """All that the framework keeps of a chat, as text."""
        return str(chat.kept)

    def use_vendor(self):
        """Apps in one test share an endpoint, so each starts with a record of its own."""
        self.model = self.vendor
        self.vendor.script.clear()
        self.vendor.requests = []


class AgentFramework(App):
    ways = ASYNC, STREAMED

    def build(self, memory, tools, options):
        mode = {True: "always_require", False: "never_require"}
        tools = [af.tool(tool, approval_mode=mode[self.guarded and tool is payments_refund]) for tool in tools]
        self.model, self.adapter = testing.ScriptedModel(), MemoryProvider(memory, **options)
        self.agent = af.Agent(self.model, INSTRUCTIONS, name="support", tools=tools, context_providers=[self.adapter])

    @property
    def requests(self):
        return [Request(one.instructions, tuple(translate(one.messages)), one.tools) for one in self.model.requests]

    async def run(self, given, chat):
        session = af.AgentSession.from_dict(json.loads(chat.kept)) if chat.kept else af.AgentSession(session_id=chat.id)
        if isinstance(given, bool):
            given = af.Message("user", [asked.to_function_approval_response(given) for asked in chat.asked])
        response = await run(self.agent, given, stream=self.streams, session=session)
        chat.kept, chat.asked = json.dumps(session.to_dict()), response.user_input_requests
        return response


class LangChain(App):
    def build(self, memory, tools, options):
        self.model, self.adapter = scripted_langchain.ScriptedModel(), MemoryMiddleware(memory, **options)
        middleware = [self.adapter, *[HumanInTheLoopMiddleware({"payments_refund": True})] * self.guarded]
        self.agent = create_agent(self.model, tools, system_prompt=INSTRUCTIONS, name="support", middleware=middleware)

    def _start(self, given, chat):
        chat.kept = chat.kept or InMemorySaver()
        if isinstance(given, bool):
            given = Command(resume={"decisions": [{"type": "approve" if given else "reject"}]})
        else:
            given = {"messages": [{"role": "user", "content": given}]}
        return self.agent.copy({"checkpointer": chat.kept}), given, {"configurable": {"thread_id": chat.id}}

    async def run(self, given, chat):
        agent, *asked = self._start(given, chat)
        if not self.streams:
            return await agent.ainvoke(*asked)
        return self._final([part async for part in agent.astream(*asked, stream_mode=["messages", "values"])])

    def run_sync(self, given, chat):
        agent, *asked = self._start(given, chat)
        if not self.streams:
            return agent.invoke(*asked)
        return self._final(list(agent.stream(*asked, stream_mode=["messages", "values"])))

    @staticmethod
    def _final(parts):
        assert any(mode == "messages" and isinstance(part[0], AIMessageChunk) for mode, part in parts)
        return [part for mode, part in parts if mode == "values"][-1]

    def history(self, chat):
        return str((chat.kept.storage, chat.kept.writes, chat.kept.blobs))


class PydanticAI(App):
    def build(self, memory, tools, options):
        tools = [pydantic_ai.Tool(tool, requires_approval=self.guarded and tool is payments_refund) for tool in tools]
        self.model, self.adapter = scripted_pydantic_ai.ScriptedModel(), MemoryCapability(memory, **options)
        self.agent = pydantic_ai.Agent(
            self.model,
            instructions=INSTRUCTIONS,
            name="support",
            tools=tools,
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[self.adapter],
        )

    def _arguments(self, given, chat):
        history = {
            "message_history": chat.kept and ModelMessagesTypeAdapter.validate_json(chat.kept),
            "conversation_id": chat.id,
        }
        if isinstance(given, bool):
            approvals = {asked.tool_call_id: given for asked in chat.output.approvals}
            return history | {"deferred_tool_results": pydantic_ai.DeferredToolResults(approvals=approvals)}
        return history | {"user_prompt": given}

    async def run(self, given, chat):
        if self.streams:
            async with self.agent.run_stream(**self._arguments(given, chat)) as result:
                chat.output = await result.get_output()
        else:
            chat.output = (result := await self.agent.run(**self._arguments(given, chat))).output
        chat.kept = result.all_messages_json()
        return result

    def run_sync(self, given, chat):
        if self.streams:
            with self.agent.run_stream_sync(**self._arguments(given, chat)) as result:
                chat.output = result.get_output()
        else:
            chat.output = (result := self.agent.run_sync(**self._arguments(given, chat))).output
        chat.kept = result.all_messages_json()
        return result


class AgentsSDK(App):
    ways = ASYNC, STREAMED, SYNC

    def build(self, memory, tools, options):
        self.use_vendor()
        self.adapter = MemoryRunner(memory, **options)
        self.agent = agents.Agent(
            "support",
            instructions=INSTRUCTIONS,
            model=agents.OpenAIResponsesModel("scripted", client_of(self.vendor)),
            tools=[
                agents.function_tool(tool, needs_approval=self.guarded and tool is payments_refund) for tool in tools
            ],
        )

    async def _go(self, given, chat):
        chat.session = getattr(chat, "session", None) or agents.SQLiteSession(chat.id)
        if isinstance(given, bool):
            approved, given = given, await agents.RunState.from_string(self.agent, chat.paused)
            for asked in given.get_interruptions():
                given.approve(asked) if approved else given.reject(asked, rejection_message="Not today.")
        result = await super()._go(given, chat)
        chat.paused = result.interruptions and result.to_state().to_string()
        chat.kept = await chat.session.get_items(), chat.paused, result.to_input_list()
        return result

    async def run(self, given, chat):
        if not self.streams:
            return await self.adapter.run(self.agent, given, session=chat.session)
        result = self.adapter.run_streamed(self.agent, given, session=chat.session)
        async for _ in result.stream_events():
            pass
        return result

    def run_sync(self, given, chat):
        return self.adapter.run_sync(self.agent, given, session=chat.session)


class ChatCompletions(App):
    """The caller's own tool loop, written once as a generator that yields each thing to wait for."""

    def build(self, memory, tools, options):
        self.use_vendor()
        self.tools = {tool.__name__: tool for tool in tools}
        bare = client_of(self.vendor, openai.OpenAI if self.is_sync else openai.AsyncOpenAI)
        self.wrap = partial(plain_client.with_memory, bare, memory)
        self.client, self.options = self.wrap(**{"scope": "support"} | options), {"scope": "support"} | options

    def receipt(self, result):
        return plain_client.receipt(result)

    def definitions(self):
        return [
            {"name": name, "parameters": {"properties": dict.fromkeys(inspect.signature(tool).parameters, True)}}
            for name, tool in self.tools.items()
        ]

    def request(self, client, history):
        messages = [{"role": "system", "content": INSTRUCTIONS}, *history]
        tools = [{"type": "function", "function": tool} for tool in self.definitions()]
        return client.chat.completions, {"messages": messages, "tools": tools}

    def final(self, stream):
        return stream.get_final_completion()

    def read(self, response):
        """The reply's items, and its calls as (id, name, arguments)."""
        message = response.choices[0].message
        return [message], [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]

    def result(self, id, text):
        return {"role": "tool", "tool_call_id": id, "content": text}

    def loop(self, given, chat):
        client = self.wrap(**{"conversation": chat.id} | self.options)
        history = chat.kept = chat.kept or []
        if isinstance(given, bool):
            history.append(self.result(chat.asked, "refunded" if given else "Error: that was not approved."))
        else:
            history.append({"role": "user", "content": given})
        while True:
            result, response = yield self.request(client, history)
            items, calls = self.read(response)
            history += [*items, *(ours := plain_client.tool_results(result))]
            for id, name, arguments in calls:
                if self.guarded and name == "payments_refund":
                    chat.asked = id
                    return result
                if id not in str(ours):
                    tool = self.tools.get(name, lambda **_: "Error: there is no such tool.")
                    history.append(self.result(id, tool(**json.loads(arguments))))
            if not calls:
                return result

    async def run(self, given, chat):
        loop, answer = self.loop(given, chat), None
        try:
            while True:
                resource, request = loop.send(answer)
                if self.streams:
                    async with resource.stream(model="scripted", **request) as stream:
                        answer = stream, await self.final(stream)
                else:
                    answer = [await resource.create(model="scripted", **request)] * 2
        except StopIteration as end:
            return end.value

    def run_sync(self, given, chat):
        loop, answer = self.loop(given, chat), None
        try:
            while True:
                resource, request = loop.send(answer)
                if self.streams:
                    with resource.stream(model="scripted", **request) as stream:
                        answer = stream, self.final(stream)
                else:
                    answer = [resource.create(model="scripted", **request)] * 2
        except StopIteration as end:
            return end.value


class Responses(ChatCompletions):
    def request(self, client, history):
        tools = [{"type": "function", **tool} for tool in self.definitions()]
        return client.responses, {"input": history, "instructions": INSTRUCTIONS, "tools": tools}

    def final(self, stream):
        return stream.get_final_response()

    def read(self, response):
        calls = [(item.call_id, item.name, item.arguments) for item in response.output if item.type == "function_call"]
        return response.output, calls

    def result(self, id, text):
        return {"type": "function_call_output", "call_id": id, "output": text}


APPS = AgentFramework, LangChain, PydanticAI, AgentsSDK, ChatCompletions, Responses
