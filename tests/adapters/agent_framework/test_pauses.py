import json

import agent_framework as af
import pytest

from bethink import SHARED
from bethink.testing import call
from tests.adapters.agents import ASK, GUARDED, agent_with, memories, procedures, refund_script, run, saved
from tests.support import CORK, tell

pytestmark = pytest.mark.anyio
BOTH = [(("orders_get", "payments_refund"), 1)]


def decision(response, approved=True):
    return af.Message(
        "user", [request.to_function_approval_response(approved) for request in response.user_input_requests]
    )


async def test_a_pause_for_the_shared_pool_resumes_in_another_process_and_leaves_no_state(local):
    subject = SHARED
    tell(local, CORK, subject=subject)
    *steps, answer = refund_script()
    first = agent_with(local, *steps, subject=subject, agent={"tools": GUARDED})
    session = first.create_session()
    paused = await run(first, ASK, session=session)
    assert (saved(local, subject)[1:], procedures(local, ASK)) == ([], [])

    session = af.AgentSession.from_dict(json.loads(json.dumps(session.to_dict())))
    second = agent_with(local, answer, subject=subject, agent={"tools": GUARDED})
    await run(second, decision(paused), session=session)
    assert (saved(local, subject)[1:], procedures(local, ASK)) == ([[ASK, answer]], BOTH)
    (request,) = second.client.requests
    assert [message.role for message in request.messages] == ["user", "user", "assistant", "tool", "assistant", "tool"]
    assert memories(request) == [request.messages[0]]
    assert session.state["bethink"] == {}


async def test_words_that_come_with_an_approval_join_its_turn(local):
    agent = agent_with(local, *refund_script(), agent={"tools": GUARDED})
    session = agent.create_session()
    await agent.run([decision(await agent.run(ASK, session=session)), "Yes, go ahead."], session=session)
    assert (saved(local), procedures(local, ASK)) == ([[ASK, "Yes, go ahead.", "It is refunded."]], BOTH)


async def test_words_are_saved_when_the_person_talks_past_an_approval(local):
    agent = agent_with(local, *refund_script()[:2], "Sure.", "Bye.", agent={"tools": GUARDED})
    session = agent.create_session()
    for words in (ASK, "Never mind.", "Goodbye."):
        await agent.run(words, session=session)
    assert saved(local) == [[ASK], ["Never mind.", "Sure."], ["Goodbye.", "Bye."]]


@pytest.mark.parametrize("with_session", [True, False])
async def test_a_tool_that_the_caller_runs_joins_its_turn(local, with_session):
    declared = af.FunctionTool(name="ask_bank", description="Asks the bank.", func=None, input_model={"type": "object"})
    asked = call("ask_bank")
    agent = agent_with(local, asked, "The bank agreed.", agent={"tools": [declared]})
    session = agent.create_session() if with_session else None
    paused = await agent.run(ASK, session=session)
    answer = af.Message("tool", [af.Content.from_function_result(asked.id, result="yes")])
    await agent.run(answer if with_session else [af.Message("user", [ASK]), *paused.messages, answer], session=session)
    assert (saved(local), procedures(local, ASK)) == ([[ASK, "The bank agreed."]], [(("ask_bank",), 1)])
