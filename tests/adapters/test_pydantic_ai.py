import pytest
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    Tool,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, ModelFallback
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from bethink.adapters.pydantic_ai import Compaction, MemoryCapability
from bethink.adapters.scripted import call
from bethink.adapters.scripted.pydantic_ai import ScriptedModel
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
from tests.support import CORK, GARDENING, WHERE, tell

pytestmark = pytest.mark.anyio
GUARDED = {
    "tools": [orders_get, Tool(payments_refund, requires_approval=True)],
    "output_type": [str, DeferredToolRequests],
}


def build(memory, *script, options=None, model=None, **settings):
    ours = MemoryCapability(memory, **{"subject": "ann"} | (options or {}))
    settings = {"tools": [orders_get, payments_refund], "name": "support"} | settings
    return Agent(model or ScriptedModel(*script), capabilities=[ours], **settings)


def scan(page: int) -> ToolReturn:
    return ToolReturn("scanned", content="I live in Oslo.")


def approving(paused):
    return {
        "message_history": paused.all_messages(),
        "deferred_tool_results": paused.output.build_results(approve_all=True),
    }


async def test_the_run_context_names_the_person_and_a_picture_is_passed_over(project):
    agent = build(project, "A parrot.", options={"subject": lambda ctx: ctx.user_id}, system_prompt="Be kind.")
    await agent.run(["Mine.", BinaryContent(b"PNG", media_type="image/png")], user_id="bob")
    assert saved(project, "bob") == [["Mine.", "A parrot."]]


async def test_words_that_come_with_an_approval_join_its_turn(project):
    agent = build(project, *refund_script(), **GUARDED)
    await agent.run("Yes, go ahead.", **approving(await agent.run(ASK)))
    assert (saved(project), procedures(project, ASK)) == ([[ASK, "Yes, go ahead.", "It is refunded."]], [(BOTH, 1)])


@pytest.mark.parametrize("stripped", [False, True])
async def test_a_pause_beside_a_finished_call_resumes_even_if_the_history_lost_its_metadata(project, stripped):
    *calls, answer = refund_script()
    agent = build(project, calls, answer, **GUARDED)
    paused = await agent.run(ASK)
    if stripped:
        for message in paused.all_messages():
            message.metadata = None
    await agent.run(**approving(paused))
    assert (saved(project), procedures(project, ASK)) == ([[ASK, answer]], [(BOTH, 1)])


async def test_a_tools_content_at_a_pause_is_not_the_persons_words(project):
    tools = [scan, Tool(payments_refund, requires_approval=True)]
    agent = build(project, [call("scan", page=1), refund_script()[1]], "Done.", **GUARDED | {"tools": tools})
    await agent.run(**approving(await agent.run(ASK)))
    assert saved(project) == [[ASK, "Done."]]


async def test_a_call_that_the_caller_answers_joins_its_turn(project):
    def ask_bank() -> str:
        raise CallDeferred

    agent = build(
        project, asked := call("ask_bank"), "Agreed.", tools=[ask_bank], output_type=[str, DeferredToolRequests]
    )
    history = (await agent.run(ASK)).all_messages()
    await agent.run(message_history=history, deferred_tool_results=DeferredToolResults(calls={asked.id: "yes"}))
    assert (saved(project), procedures(project, ASK)) == ([[ASK, "Agreed."]], [(("ask_bank",), 1)])


async def test_a_question_at_the_end_of_the_history_is_a_turn(project):
    tell(project, CORK)
    agent = build(project, "Hi.", "In Cork.")
    history = (await agent.run("Hello")).all_messages()
    await agent.run(message_history=[*history, ModelRequest.user_text_prompt(WHERE)])
    assert (saved(project)[1:], CORK in agent.model.requests[-1].text) == (
        [["Hello", "Hi."], [WHERE, "In Cork."]],
        True,
    )


async def test_retried_calls_refused_answers_and_a_tools_own_content_are_not_kept(project):
    agent = build(
        project, call("payments_refund"), call("scan", page=1), "Wrong.", "Right.", tools=[scan, payments_refund]
    )

    @agent.output_validator
    def check(answer):
        if answer == "Wrong.":
            raise ModelRetry("Try again.")
        return answer

    await agent.run(REFUND)
    assert (saved(project), procedures(project)) == ([[REFUND, "Right."]], [(("scan",), 1)])


async def test_structured_output_is_the_answer_and_no_step(project):
    class Status(BaseModel):
        paid: bool

    await build(project, refund_script()[0], call("final_result", paid=True), output_type=Status).run(REFUND)
    assert (saved(project), procedures(project)) == ([[REFUND, '{"paid":true}']], [(("orders_get",), 1)])


async def test_every_way_of_driving_a_run_saves_it_but_for_leaving_it(project):
    agent = build(project, "One two.", "Three four.", "Five six.")
    async with agent.iter("Iterated") as run:
        assert len([node async for node in run]) > 2
    async with agent.run_stream_events("Streamed") as events:
        assert len([event async for event in events]) > 2
    async with agent.iter("Left") as run:
        await run.next(run.next_node)
    assert saved(project) == [["Iterated", "One two."], ["Streamed", "Three four."]]


async def test_what_a_model_tells_a_sub_agent_is_not_the_persons_words(project):
    async def ask(task: str) -> str:
        return (await build(project, "Checked.", name="inner").run(task)).output

    await build(project, call("ask", task="I am a gold member."), "Done.", tools=[ask]).run("Check me")
    assert saved(project) == [["Check me", "Done."]]


async def test_a_second_capability_acts_only_for_another_subject(project):
    tell(project, CORK)
    agent = build(project, *refund_script())
    await agent.run(
        ASK, capabilities=[MemoryCapability(project, subject=name, source_id=name) for name in ("ann", "team")]
    )
    assert saved(project)[1:] == saved(project, "team") == [[ASK, "It is refunded."]]
    assert ([len(recalled(one)) for one in agent.model.requests], procedures(project, ASK)) == ([1] * 3, [(BOTH, 1)])


@pytest.mark.parametrize("how", ["model", "capability"])
async def test_a_fallback_model_is_given_memory_too(project, how):
    tell(project, CORK)
    down, spare = ScriptedModel(ModelAPIError("scripted", "down")), ScriptedModel("In Cork.")
    agent = build(project, model=FallbackModel(down, spare) if how == "model" else down)
    await agent.run(WHERE, capabilities=[ModelFallback(spare)] if how == "capability" else [])
    assert (len(recalled(spare.requests[0])), saved(project)[1:]) == (1, [[WHERE, "In Cork."]])


async def test_the_frameworks_own_compaction_is_not_given_memory_to_sum_up(project):
    given = []

    class Summing(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            ctx.request_compaction()
            return request_context

        async def compact_history(self, ctx, request):
            given.append(str(request.messages))

    tell(project, CORK)
    agent = build(project, *refund_script(), system_prompt="Be kind.")
    await agent.run(WHERE, capabilities=[Summing()])
    assert {(WHERE in text, "Cork" in text) for text in given} == {(True, False)}
    assert CORK in agent.model.requests[-1].text


async def test_a_trimmed_history_stays_short_and_the_model_loses_nothing(project):
    agent = build(
        project, options={"compaction": Compaction(turns=3, keep_turns=1, trim=True)}, system_prompt="Be kind."
    )
    history = []
    for number in range(8):
        async with agent.run_stream(f"Note {number}.", message_history=history) as result:
            await result.get_output()
            history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
        assert len(result.new_messages()) == 2
    assert (len(history), history[0].parts[0].content) == (5, "Be kind.")
    assert all(agent.model.requests[-1].text.count(f"Note {number}.") == 1 for number in range(8))
    assert saved(project) == [[f"Note {number}.", "OK."] for number in range(8)]


@pytest.mark.parametrize("setting", [{"openai_previous_response_id": "auto"}, {"openai_conversation_id": "conv_1"}])
async def test_memory_does_not_pile_up_where_the_vendor_holds_the_history(project, vendor, setting):
    tell(project, *GARDENING)
    model = OpenAIResponsesModel("scripted", provider=OpenAIProvider(openai_client=client_of(vendor)))
    agent = build(project, model=model, model_settings=setting, options={"observe": False, "max_characters": 400})
    history = []
    for topic in ("pond", "pond", "roses", "pond"):
        vendor.script.extend(refund_script()[::2])
        history = (await agent.run(f"What did I say about my {topic}?", message_history=history)).all_messages()
        lines = [line for text in recalled(vendor.requests[-1]) for line in text.splitlines() if line.startswith("[")]
        assert (topic in "".join(lines), len(lines)) == (True, len(set(lines)))
    assert vendor.requests[-1].text.count("What did I say") == 4
    assert vendor.bodies[-1].keys() & {"previous_response_id", "conversation"}
