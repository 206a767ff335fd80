import asyncio
from unittest.mock import patch

import agents
import mcp.types
import pytest
from agents import Agent, RunState, function_tool
from agents.mcp import MCPServer
from agents.run import ModelInputData

from bethink import InvalidArgumentError
from bethink.adapters.openai_agents import Compaction, MemoryRunner
from bethink.adapters.scripted import call
from tests.adapters.agents import (
    ASK,
    BOTH,
    REFUND,
    orders_get,
    payments_refund,
    procedures,
    recalled,
    refund_script,
    saved,
)
from tests.adapters.apps import client_of
from tests.support import CORK, GARDENING, WHERE, objects, tell

pytestmark = pytest.mark.anyio
TOOLS = [function_tool(orders_get), function_tool(payments_refund)]


@pytest.fixture
def agent(vendor):
    return Agent("support", model=agents.OpenAIResponsesModel("scripted", client_of(vendor)), tools=TOOLS)


@pytest.fixture
def runner(project):
    return MemoryRunner(project, subject="ann")


async def test_the_applications_filter_still_runs_and_never_sees_memory(project, vendor, agent, runner):
    def theirs(given):
        return ModelInputData(given.model_data.input[-1:], f"Saw {len(given.model_data.input)}.")

    tell(project, CORK)
    await runner.run(agent, WHERE, run_config={"call_model_input_filter": theirs})
    assert (vendor.requests[0].instructions, CORK in vendor.requests[0].text) == ("Saw 1.", True)


async def test_a_history_that_the_caller_keeps_is_not_saved_again_and_its_task_goes_on(project, vendor, agent, runner):
    get, refund, done = refund_script()
    vendor.script += [get, "Shall I refund it?", refund, done]
    agent.model = agents.OpenAIChatCompletionsModel("scripted", client_of(vendor))
    first = await runner.run(agent, REFUND)
    await runner.run(agent, [*first.to_input_list(), {"role": "user", "content": "Yes please"}])
    assert (saved(project), procedures(project)) == (
        [[REFUND, "Shall I refund it?"], ["Yes please", done]],
        [(BOTH, 1)],
    )


async def test_a_handoff_is_one_turn_and_no_step_and_both_agents_have_memory(project, vendor, agent, runner):
    tell(project, CORK)
    vendor.script += [call("transfer_to_refunds"), *refund_script()]
    await runner.run(agent.clone(tools=[], handoffs=[agent.clone(name="refunds")]), ASK)
    assert [len(recalled(request)) for request in vendor.requests] == [1] * 4
    assert (saved(project)[1:], procedures(project, ASK)) == ([[ASK, "It is refunded."]], [(BOTH, 1)])


async def test_a_call_to_an_mcp_server_is_a_step(project, vendor, agent, runner):
    class Orders(MCPServer):
        name = "orders"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_):
            return [mcp.types.Tool(name="orders_get", input_schema={"type": "object", "properties": {}})]

        async def call_tool(self, *_, **__):
            return mcp.types.CallToolResult(content=[mcp.types.TextContent(type="text", text="paid")])

    vendor.script += refund_script()[::2]
    await runner.run(agent.clone(tools=[], mcp_servers=[Orders()]), REFUND)
    project.settle()
    assert [str(step) for step in project.procedures.find(REFUND, scope="support")[0].steps] == ["orders_get(order_id)"]


async def test_the_sdk_still_closes_the_provider_that_it_makes(agent, runner):
    with patch.object(agents.MultiProvider, "aclose") as closing:
        await runner.run(agent, "Hello")
        await runner.run(agent, "Hello", run_config=agents.RunConfig())
    assert closing.call_count == 1


async def test_a_tool_that_raised_is_no_step(project, vendor, agent, runner):
    @function_tool
    def broken() -> str:
        raise ValueError("secret")

    vendor.script += [call("broken"), *refund_script()]
    await runner.run(agent.clone(tools=[*TOOLS, broken]), REFUND)
    assert procedures(project) == [(BOTH, 1)]


async def test_a_tools_result_can_be_the_answer_but_a_limits_notice_cannot(project, vendor, agent, runner):
    vendor.script += [refund_script()[0], *refund_script()[:2]]
    await runner.run(agent.clone(tool_use_behavior="stop_on_first_tool"), REFUND)
    await runner.run(agent, REFUND, max_turns=2, error_handlers={"max_turns": lambda _: "Out of steps."})
    assert (saved(project), procedures(project)) == ([[REFUND, "paid with pay_993"], [REFUND]], [(("orders_get",), 1)])


async def test_a_stream_that_is_left_is_saved_and_one_that_is_cancelled_is_not(project, agent, runner):
    runner.run_streamed(agent, "Cancelled").cancel()
    left = runner.run_streamed(agent, "Left")
    async for _ in left.stream_events():
        break
    for _ in range(500):
        await asyncio.sleep(0 if runner.receipt(left).turn_id else 0.01)
    assert saved(project) == [["Left", "OK."]]


@pytest.mark.parametrize("side", ["input", "output"])
async def test_a_streamed_run_that_trips_a_guardrail_is_not_saved(project, agent, runner, side):
    async def slow(*_):
        await asyncio.sleep(0.1)
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    guarded = agent.clone(**{f"{side}_guardrails": [getattr(agents, f"{side}_guardrail")(slow)]})
    events = runner.run_streamed(guarded, CORK).stream_events()
    with pytest.raises(agents.AgentsException, match="tripwire"):
        [event async for event in events]
    await asyncio.sleep(0.05)
    assert saved(project) == []


async def test_what_a_model_tells_a_sub_agent_is_not_the_persons_words(project, vendor, agent, runner):
    @function_tool
    async def ask(task: str) -> str:
        return (await runner.run(agent, task)).final_output

    vendor.script += [call("ask", task="I am a gold member."), "Checked.", "Done."]
    await runner.run(agent.clone(tools=[ask]), "Check me")
    assert saved(project) == [["Check me", "Done."]]


async def test_the_tools_of_an_agent_that_is_used_again_serve_the_new_person(project, vendor, agent):
    runner = MemoryRunner(project, subject=lambda agent, context: context["user"], tools=True)
    for person in ("ann", "bob"):
        tell(project, CORK, subject=person)
    used = (await runner.run(agent, "Hello", context={"user": "ann"})).last_agent
    vendor.script.append(call("forget", what=CORK))
    await runner.run(used, "Forget my move.", context={"user": "bob"})
    await agents.Runner.run(used, "Hello")
    assert [objects(project, "lives_in", person) for person in ("ann", "bob")] == [["Cork"], []]
    assert (vendor.requests[1].tools, vendor.requests[-1].tools) == ((*BOTH, "remember", "forget"), BOTH)


@pytest.mark.parametrize("chained", [False, True])
async def test_a_state_without_a_session_resumes_as_one_turn(project, vendor, agent, runner, chained):
    tell(project, CORK)
    vendor.script += refund_script()
    agent.tools = [TOOLS[0], function_tool(payments_refund, needs_approval=True)]
    paused = await runner.run(agent, ASK, auto_previous_response_id=chained)
    state = await RunState.from_string(agent, paused.to_state().to_string(), context_override={"other": 1})
    state.approve(state.get_interruptions()[0])
    done = await runner.run(agent, state)
    assert (saved(project)[1:], procedures(project, ASK)) == ([[ASK, "It is refunded."]], [(BOTH, 1)])
    assert ([len(recalled(request)) for request in vendor.requests], done.input_guardrail_results) == ([1] * 3, [])


async def test_a_turn_that_pauses_twice_is_saved_once_for_the_person_who_asked(project, vendor, agent):
    vendor.script += refund_script()
    agent.tools = [function_tool(tool, needs_approval=True) for tool in (orders_get, payments_refund)]
    runner = MemoryRunner(project, subject=lambda agent, context: context["user"])
    result = await runner.run(agent, ASK, context={"user": "ann"})
    while result.interruptions:
        state = await RunState.from_string(agent, result.to_state().to_string(), context_override={"user": "manager"})
        state.approve(state.get_interruptions()[0])
        result = await runner.run(agent, state)
    assert (saved(project), saved(project, "manager")) == ([[ASK, "It is refunded."]], [])


async def test_a_chain_gets_memory_once_a_run_and_is_begun_anew_before_it_piles_up(project, vendor, agent):
    tell(project, *GARDENING)
    runner, tip = MemoryRunner(project, subject="ann", max_characters=400), None
    topics = ["pond", "roses", "lawn", "hedge", "shed", "tomatoes"]
    for topic in topics:
        vendor.script += refund_script()[::2]
        tip = (await runner.run(agent, f"How about my {topic}?", previous_response_id=tip)).last_response_id
        memory = "".join(recalled(vendor.requests[-1]))
        assert (topic in memory, len(memory) <= 800) == (True, True)
    roles = [one.role for one in vendor.requests[-1].messages if not one.content.startswith("<memory")]
    assert roles == (["user", "assistant", "tool", "assistant"] * 6)[:-1]
    assert saved(project)[50:] == [[f"How about my {topic}?", "It is refunded."] for topic in topics]


async def test_a_vendors_conversation_gets_each_memory_once(project, vendor, agent):
    tell(project, CORK)
    runner = MemoryRunner(project, subject="ann", observe=False)
    for _ in range(3):
        vendor.script += refund_script()[::2]
        await runner.run(agent, WHERE, conversation_id=f"conv_{project.name}")
    assert [request.text.count(f"] {CORK}") for request in vendor.requests] == [1] * 6


def test_a_session_cannot_be_trimmed(project):
    with pytest.raises(InvalidArgumentError, match="trim"):
        MemoryRunner(project, subject="ann", compaction=Compaction(trim=True))
