import json

import agent_framework as af
import pytest

from bethink import Memory
from bethink.adapters.agent_framework import MemoryProvider
from bethink.testing import call
from tests.adapters.agent_framework.test_tools import results
from tests.adapters.agents import BOTH, REFUND, SIMILAR, agent_with, memories, procedures, refund_script, run, saved
from tests.support import CORK, tell

pytestmark = pytest.mark.anyio


async def test_a_task_that_hit_a_limit_does_not_become_a_success_by_talking_on(local):
    agent = agent_with(local, refund_script()[0], "I ran out of steps. Keep trying?", "OK.")
    agent.client.function_invocation_configuration["max_iterations"] = 1
    session = agent.create_session()
    for words in (REFUND, "no"):
        await agent.run(words, session=session)
    assert procedures(local) == []
    assert [held.runs for held in local.procedures.list(scope="support")] == [1]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("setting", ["usual", "no other tools", "per-call history"])
async def test_the_model_can_look_a_procedure_up(local, stream, setting):
    await agent_with(local, *refund_script()).run(REFUND)
    local.settle()
    per_call = {"before": [af.InMemoryHistoryProvider()], "require_per_service_call_history_persistence": True}
    settings = {"no other tools": {"tools": None}, "per-call history": per_call}
    lookups = [call("find_procedure", question=SIMILAR), call("find_procedure", question=SIMILAR, top=9)]
    agent = agent_with(local, lookups, "Found.", find_procedure=True, recall=False, agent=settings.get(setting))
    await run(agent, "Help with an order", stream=stream)
    (found,), refused = map(json.loads, results(agent))
    assert found["steps"] == ["1. orders_get(order_id)", "2. payments_refund(payment_id from step 1)"]
    assert (refused, procedures(local)) == ({"error": "invalid_arguments"}, [(BOTH, 1)])


async def test_a_looked_up_procedure_is_the_parent_of_its_variant(local):
    await agent_with(local, *refund_script()).run(REFUND)
    local.settle()
    script = call("find_procedure", question=SIMILAR), call("orders_get", order_id="B"), "Nothing to refund."
    await agent_with(local, *script, find_procedure=True, recall=False).run(REFUND)
    local.settle()
    assert {held.tools: held.version for held in local.procedures.list(scope="support")} == {
        BOTH: "1.0",
        ("orders_get",): "1.1",
    }


@pytest.mark.parametrize("owner", ["before", "after", "agent", "run"])
async def test_a_tool_of_the_same_name_wins_wherever_it_comes_from(local, owner):
    def find_procedure(question: str) -> str:
        return "theirs"

    class Theirs(af.ContextProvider):
        async def before_run(self, *, context, **_):
            context.extend_tools(self.source_id, [af.tool(find_procedure)])

    settings = {"agent": {"tools": [find_procedure]}, "run": {}}.get(owner, {owner: [Theirs("theirs")]})
    agent = agent_with(local, call("find_procedure", question="x"), find_procedure=True, agent=settings)
    await agent.run(REFUND, tools=[find_procedure] if owner == "run" else None)
    assert results(agent) == ["theirs"]


async def test_two_hooks_on_one_run_act_once(local, path):
    tell(local, "I want a refund for my move to Cork.")
    with Memory(path) as again:
        for _ in range(2):
            agent = agent_with(
                local, *refund_script(), tools=True, agent={"after": [MemoryProvider(again, subject="ann", tools=True)]}
            )
            response = await agent.run("Refund the order for my move")
            local.settle()
    request = agent.client.requests[0]
    assert (len(memories(request)), request.instructions.count("These steps"), len(saved(local))) == (1, 1, 3)
    assert procedures(local, "Refund the order for my move") == [(BOTH, 2)]
    assert all(provider.receipt(response).turn_id for provider in agent.context_providers)


async def test_two_hooks_for_different_people_both_act(local):
    await agent_with(local, agent={"after": [MemoryProvider(local, subject="team", source_id="team")]}).run(CORK)
    assert saved(local) == saved(local, "team") == [[CORK, "OK."]]
