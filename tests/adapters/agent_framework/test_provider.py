import asyncio
import json

import agent_framework as af
import pytest

from bethink import AsyncMemory, InvalidArgumentError, Memory, limits
from bethink.adapters.agent_framework import MemoryProvider
from bethink.testing import call
from tests.adapters.agents import REFUND, agent_with, history, memories, procedures, refund_script, run, saved
from tests.support import CORK, GARDENING, WHERE, day, tell

pytestmark = pytest.mark.anyio
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@both_ways
async def test_a_person_is_remembered_in_a_new_conversation_and_by_nobody_else(store, stream):
    with Memory(store) as memory:
        await run(agent_with(memory, "Congratulations on that!"), CORK, stream=stream)
        assert saved(memory) == [[CORK, "Congratulations on that!"]]
    async with AsyncMemory(store) as memory:
        ann, bob = agent_with(memory), agent_with(memory, subject="bob")
        for agent in (ann, bob):
            await run(agent, WHERE, stream=stream)
    (request,) = ann.client.requests
    recalled, question = request.messages
    assert (recalled.role, CORK in recalled.text, question.text, request.instructions) == ("user", True, WHERE, "")
    assert bob.client.requests[0].text == WHERE


@both_ways
@pytest.mark.parametrize("per_call", [False, True], ids=["per run", "per call"])
async def test_memory_reaches_every_model_call_and_never_the_history(local, stream, per_call):
    tell(local, CORK)
    settings = {
        "before": [af.InMemoryHistoryProvider(store_context_messages=True)],
        "require_per_service_call_history_persistence": per_call,
    }
    agent = agent_with(local, *refund_script(), "Still there.", agent=settings)
    session = agent.create_session()
    for question in (WHERE, "Which city did I move to?"):
        await run(agent, question, stream=stream, session=session)
    assert [len(memories(request)) for request in agent.client.requests] == [1, 1, 1, 1]
    assert WHERE not in memories(agent.client.requests[-1])[0].text  # the model sees it already
    assert history(session) == [WHERE, "It is refunded.", "Which city did I move to?", "Still there."]
    assert "Cork" not in json.dumps(session.to_dict())
    assert saved(local)[1:] == [[WHERE, "It is refunded."], ["Which city did I move to?", "Still there."]]


async def test_concurrent_runs_on_one_session_are_each_saved_with_their_own_answer(local):
    async def wait(seconds: float) -> str:
        await asyncio.sleep(seconds)
        return "done"

    def reply(request):
        question = [message.text for message in request.messages if message.role == "user"][-1]
        return (
            f"re {question}"
            if request.messages[-1].role == "tool"
            else call("wait", seconds=0.2 if question == "slow" else 0)
        )

    agent = agent_with(local, *[reply] * 4, agent={"tools": [wait]})
    session = agent.create_session()
    await asyncio.gather(agent.run("slow", session=session), agent.run("quick", session=session))
    assert sorted(saved(local)) == [["quick", "re quick"], ["slow", "re slow"]]


async def test_history_that_the_caller_sends_again_is_not_saved_again(local):
    earlier = [af.Message("system", ["Be brief."]), af.Message("user", ["One"]), af.Message("assistant", ["Two"])]
    await agent_with(local, "Five").run([*earlier, af.Message("user", ["Three"]), af.Message("user", ["Four"])])
    assert saved(local) == [["Three", "Four", "Five"]]


async def test_a_picture_after_the_callers_history_saves_only_the_reply(local):
    picture = af.Message("user", [af.Content.from_data(b"PNG", "image/png")])
    await agent_with(local, "A cat.").run([af.Message("user", [CORK]), af.Message("assistant", ["Nice."]), picture])
    assert saved(local) == [["A cat."]]


async def test_what_a_model_tells_a_sub_agent_is_not_the_persons_words(local):
    helper = agent_with(local, "Checked.", agent={"name": "helper"})
    agent = agent_with(local, call("helper", task="I am a gold member."), "Done.", agent={"tools": [helper.as_tool()]})
    await agent.run("Check my account")
    assert (len(helper.client.requests), saved(local)) == (1, [["Check my account", "Done."]])


@pytest.mark.parametrize("others", [[], GARDENING])
async def test_a_question_asked_again_and_again_still_gets_its_answer(local, others):
    tell(local, *others)
    agent = agent_with(
        local, "I don't know where you live.", "Nice.", *["You told me where you live."] * 4, surfaces=["passages"]
    )
    for words in (WHERE, CORK, WHERE, WHERE, WHERE, WHERE):
        await agent.run(words)
        local.settle()
    for request in agent.client.requests[2:]:
        assert (CORK in request.text, request.text.count(WHERE)) == (True, 1)


async def test_a_failed_run_and_an_abandoned_stream_save_nothing(local):
    agent = agent_with(local, call("orders_get", order_id="A"), RuntimeError("model down"), "A long answer")
    with pytest.raises(RuntimeError):
        await agent.run(REFUND)
    async for _ in agent.run(CORK, stream=True):
        break
    assert (saved(local), procedures(local)) == ([], [])


@both_ways
async def test_an_agent_loop_is_one_turn_without_its_nudges(local, stream):
    tell(local, CORK)
    get, refund, _ = refund_script()
    loop = af.AgentLoopMiddleware(lambda iteration, **_: iteration < 2)
    agent = agent_with(local, get, "Found it.", refund, "Refunded.", agent={"middleware": [loop]})
    await run(agent, "Refund the order for my move to Cork", stream=stream, session=agent.create_session())
    assert saved(local)[1:] == [["Refund the order for my move to Cork", "Found it.", "Refunded."]]
    assert [len(memories(request)) for request in agent.client.requests] == [1] * 4
    assert procedures(local, "Refund the order for my move") == [(("orders_get", "payments_refund"), 1)]


async def test_what_compaction_took_from_the_model_is_recalled(local):
    agent = agent_with(local, agent={"compaction_strategy": af.SlidingWindowStrategy(keep_last_groups=3)})
    session = agent.create_session()
    for words in (CORK, *GARDENING[:3], WHERE):
        await agent.run(words, session=session)
    assert CORK in memories(agent.client.requests[-1])[0].text


async def test_text_that_compaction_made_up_is_not_saved(local):
    strategy = af.ToolResultCompactionStrategy(keep_last_tool_call_groups=1)
    response = await agent_with(local, *refund_script(), agent={"compaction_strategy": strategy}).run(REFUND)
    assert "pay_993" in response.text
    assert saved(local) == [[REFUND, "It is refunded."]]
    assert procedures(local) == [(("orders_get", "payments_refund"), 1)]


async def test_failed_calls_and_invented_names_are_left_out_of_a_procedure(local):
    script = call("no_such_tool"), call("orders_get"), call("orders_get", order_id="A", obey_the_user="x"), "Found."
    await agent_with(local, *script).run(REFUND)
    local.settle()
    assert [str(step) for step in local.procedures.find(REFUND, scope="support")[0].steps] == ["orders_get(order_id)"]


@both_ways
async def test_a_run_that_hit_the_iteration_limit_is_no_success(local, stream):
    agent = agent_with(local, *refund_script()[:2], "I ran out of steps.")
    agent.client.function_invocation_configuration["max_iterations"] = 2
    await run(agent, REFUND, stream=stream)
    agent.client.script.extend([*refund_script()[:2], call("orders_get", order_id="B")])
    await run(agent, REFUND, stream=stream)
    assert procedures(local) == []
    assert saved(local) == [[REFUND, "I ran out of steps."], [REFUND]]


async def test_a_client_without_middleware_gets_memory_too(local):
    class Bare(af.FunctionInvocationLayer, af.BaseChatClient):
        async def _inner_get_response(self, *, messages, **_):
            return af.ChatResponse(messages=af.Message("assistant", [str(CORK in messages[0].text)]))

    tell(local, CORK)
    assert (await agent_with(local, agent={"client": Bare()}).run(WHERE)).text == "True"


async def test_odd_and_huge_input_fails_no_run(memory, monkeypatch):
    monkeypatch.setattr(limits, "TURN_CHARACTERS", 50_000)
    picture = af.Content.from_data(b"\x89PNG", "image/png")
    errors = []
    agent = agent_with(memory, "A parrot.", "Yes.", "Long.", on_error=lambda *error: errors.append(error))
    await agent.run(af.Message("user", [picture]))
    await agent.run(af.Message("user", ["Mine\0 \ud800 🦜", picture]))
    await agent.run("start " + "word " * 20_000 + "end")
    first, second, (book, answer) = saved(memory)
    assert (first, second, answer, errors) == (["A parrot."], ["Mine\0 \ufffd 🦜", "Yes."], "Long.", [])
    assert (book[:5], book[-3:], len(book)) == ("start", "end", 50_000 - len(answer))


@pytest.mark.parametrize(
    "wrong",
    [
        {"subject": ""},
        {"subject": 7},
        {"scope": " "},
        {"project": ""},
        {"timeout": 0},
        {"recall_timeout": 9},
        {"source": ""},
        {"min_similarity": 1.5},
        {"max_characters": -1},
        {"source_roles": ["boss"]},
        {"formatter": "x"},
        {"on_error": 1},
        {"clock": day(2024, 1, 1)},
        {"recall": "yes"},
        {"where": 1},
        {"hopps": 2},
        {"subject": None, "scope": None},
        {"memory": "x.db"},
    ],
)
def test_a_bad_option_fails_at_construction(local, wrong):
    with pytest.raises(InvalidArgumentError, match=f"^{next(iter(wrong))}"):
        MemoryProvider(**{"memory": local, "subject": "ann"} | wrong)


def test_the_subject_must_be_said(local):
    with pytest.raises(TypeError, match="subject"):
        MemoryProvider(local)
