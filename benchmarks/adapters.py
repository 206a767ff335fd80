"""What each adapter adds to a run with one tool call, beyond embedding the question. Run it on a quiet machine."""

import asyncio
import inspect
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import agent_framework as af
import agents
import openai
import pydantic_ai
from langchain.agents import create_agent

from benchmarks import common
from benchmarks.speed import ROUNDS, embedding
from bethink import Memory, testing
from bethink.adapters.agent_framework import MemoryProvider
from bethink.adapters.langchain import MemoryMiddleware
from bethink.adapters.openai import with_memory
from bethink.adapters.openai_agents import MemoryRunner
from bethink.adapters.pydantic_ai import MemoryCapability
from bethink.adapters.scripted import ScriptedEndpoint, call
from bethink.adapters.scripted import langchain as scripted_langchain
from bethink.adapters.scripted import pydantic_ai as scripted_pydantic_ai

MESSAGES = 600
CONTENDERS = {}
"""Each takes the endpoint, and a memory and a subject or else None. It gives a model and a function of a question."""


def contender(*names):
    def register(build):
        for name in names:
            CONTENDERS[name] = partial(build, name.endswith(", sync"))
        return build

    return register


def lookup(topic: str) -> str:
    """Looks a topic up."""
    return "Nothing new."


def hooks(adapter, memory, subject):
    return [adapter(memory, subject=subject)] if memory else []


def client_of(endpoint, sync=False):
    return (openai.OpenAI if sync else openai.AsyncOpenAI)(base_url=endpoint.url, api_key="none")


@contender("Agent Framework")
def agent_framework(sync, endpoint, memory, subject):
    model = testing.ScriptedModel()
    agent = af.Agent(model, name="timed", tools=[lookup], context_providers=hooks(MemoryProvider, memory, subject))
    return model, lambda question: agent.run(question, session=agent.create_session())


@contender("LangChain", "LangChain, sync")
def langchain(sync, endpoint, memory, subject):
    model = scripted_langchain.ScriptedModel()
    agent = create_agent(model, [lookup], name="timed", middleware=hooks(MemoryMiddleware, memory, subject))
    return model, lambda question: (agent.invoke if sync else agent.ainvoke)({"messages": [("user", question)]})


@contender("Pydantic AI", "Pydantic AI, sync")
def pydantic(sync, endpoint, memory, subject):
    model = scripted_pydantic_ai.ScriptedModel()
    agent = pydantic_ai.Agent(
        model, name="timed", tools=[lookup], capabilities=hooks(MemoryCapability, memory, subject)
    )
    return model, agent.run_sync if sync else agent.run


@contender("Agents SDK", "Agents SDK, sync")
def agents_sdk(sync, endpoint, memory, subject):
    model = agents.OpenAIResponsesModel("scripted", client_of(endpoint))
    agent = agents.Agent("timed", model=model, tools=[agents.function_tool(lookup)])
    runner = MemoryRunner(memory, subject=subject) if memory else agents.Runner
    return endpoint, lambda question: (runner.run_sync if sync else runner.run)(agent, question)


def two_requests(sync, endpoint, memory, subject, first, second):
    client = client_of(endpoint, sync)
    client = with_memory(client, memory, subject=subject, scope="timed") if memory else client

    async def awaited(question):
        await second(client, question, await first(client, question))

    return endpoint, (lambda question: second(client, question, first(client, question))) if sync else awaited


@contender("Chat Completions", "Chat Completions, sync")
def chat_completions(*given):
    def first(client, question, *more):
        tools = [{"type": "function", "function": {"name": "lookup"}}]
        messages = [{"role": "user", "content": question}, *more]
        return client.chat.completions.create(model="scripted", messages=messages, tools=tools)

    def second(client, question, response):
        reply = response.choices[0].message
        return first(
            client, question, reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "No."}
        )

    return two_requests(*given, first, second)


@contender("Responses", "Responses, sync")
def responses(*given):
    def first(client, input, **more):
        return client.responses.create(
            model="scripted", input=input, tools=[{"type": "function", "name": "lookup"}], **more
        )

    def second(client, question, response):
        result = {"type": "function_call_output", "call_id": response.output[0].call_id, "output": "No."}
        return first(client, [result], previous_response_id=response.id)

    return two_requests(*given, first, second)


def milliseconds(loop, model, run, question):
    model.script.extend([call("lookup", topic="news"), "That is all I know of it."])
    started = time.perf_counter()
    if inspect.isawaitable(result := run(question)):
        loop.run_until_complete(result)
    return (time.perf_counter() - started) * 1000


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    chats = common.rows(arguments.data, "recall/locomo")
    turns = common.exchanges(chats)
    questions = [question["question"] for question in chats[0]["questions"]][: arguments.rounds]
    agents.set_tracing_disabled(True)
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    report = common.Report()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "memory.db")) as memory:
        for name, build in CONTENDERS.items():
            project = memory.project(name)
            project.observe_many(itertools.islice(turns, MESSAGES // 2), subject="someone")
            project.settle()
            with ScriptedEndpoint() as endpoint:
                remembering, bare = build(endpoint, project, "someone"), build(endpoint, None, None)
                added = [
                    milliseconds(loop, *remembering, question)
                    - milliseconds(loop, *bare, question)
                    - embedding(question)
                    for question in questions
                ]
            project.settle()
            assert project.procedures.list(scope="timed"), "the adapter did not do its work"
            report.add(f"{name} adds to a run, beyond embedding: p50", median(added), "ms", at_most=10)
    report.finish()


if __name__ == "__main__":
    main()
