import json

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as theirs
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from bethink import SaveError
from bethink.adapters.langchain import Compaction, MemoryMiddleware
from bethink.adapters.scripted import call
from bethink.adapters.scripted.langchain import ScriptedModel
from tests.adapters.agents import (
    ASK,
    BOTH,
    REFUND,
    SIMILAR,
    orders_get,
    payments_refund,
    procedures,
    recalled,
    refund_script,
    saved,
    store_down,
)
from tests.support import CORK, GARDENING, WHERE, tell

THREAD = {"configurable": {"thread_id": "t"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def build(memory, *script, others=(), options=None, model=None, **settings):
    model = model or ScriptedModel(*script)
    settings = {"tools": [orders_get, payments_refund], "name": "support", "checkpointer": InMemorySaver()} | settings
    ours = MemoryMiddleware(memory, **{"subject": "ann"} | (options or {}))
    return create_agent(model, middleware=[ours, *others], **settings), model


def said(words):
    return {"messages": [HumanMessage(words)]}


def reviewing():
    return theirs.HumanInTheLoopMiddleware({"payments_refund": True})


def test_the_runtime_names_the_person_and_a_stream_of_updates_holds_nothing_recalled(project):
    tell(project, CORK)
    agent, model = build(project, *refund_script(), options={"subject": lambda runtime: runtime.context["user"]})
    updates = list(agent.stream(said(WHERE), THREAD, context={"user": "ann"}, stream_mode="updates"))
    assert CORK in model.requests[-1].text
    assert "Cork" not in json.dumps(updates, default=lambda message: message.model_dump())


def test_without_a_checkpointer_the_callers_history_is_not_saved_again_and_its_task_goes_on(project, errors):
    get, refund, done = refund_script()
    agent, _ = build(project, get, "Shall I refund it?", refund, done, checkpointer=None, options={"on_error": errors})
    first = agent.invoke(said(REFUND))
    last = agent.invoke({"messages": [*first["messages"], HumanMessage("Yes please")]})
    assert saved(project) == [[REFUND, "Shall I refund it?"], ["Yes please", done]]
    assert (procedures(project), errors, set(last)) == ([(BOTH, 1)], [], {"messages", "bethink"})


@pytest.mark.anyio
async def test_a_plain_run_works_inside_a_running_loop(project):
    tell(project, CORK)
    agent, model = build(project, "In Cork.")
    agent.invoke(said(WHERE), THREAD)
    assert (CORK in model.requests[0].text, saved(project)[1:]) == (True, [[WHERE, "In Cork."]])


def test_an_agent_inside_a_graph_of_ones_own_remembers_and_resumes(project):
    agent, _ = build(project, *refund_script(), others=[reviewing()], checkpointer=None)
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())
    for given in (said(ASK), APPROVE, said("Thanks")):
        graph.invoke(given, THREAD)
    assert (saved(project), procedures(project, ASK)) == ([[ASK, "It is refunded."], ["Thanks", "OK."]], [(BOTH, 1)])


@pytest.mark.parametrize("stop", [{"interrupt_before": ["tools"]}, {"interrupt_after": ["model"]}])
def test_a_run_that_stops_at_every_step_is_one_turn(project, stop):
    tell(project, CORK)
    script = call("forget", what=CORK), "Cork is forgotten. Goodbye."
    agent, _ = build(project, *script, options={"tools": True}, **stop)
    agent.invoke(said("Forget that I moved to Cork last month for a new job. I keep bees."), THREAD)
    while agent.get_state(THREAD).next:
        agent.invoke(None, THREAD)
    assert (saved(project)[1:], project.recall(WHERE, subject="ann").facts) == (
        [["I keep bees.", "Cork is forgotten. Goodbye."]],
        (),
    )


def test_words_are_saved_when_the_person_talks_past_an_interrupt(project):
    agent, _ = build(project, *refund_script()[:2], "Sure.", others=[reviewing()])
    for words in (ASK, "Never mind.", "Goodbye."):
        agent.invoke(said(words), THREAD)
    assert saved(project) == [[ASK], ["Never mind.", "Sure."], ["Goodbye.", "OK."]]


def test_a_pause_that_is_replayed_to_another_end_is_another_turn(project):
    agent, _ = build(project, *refund_script(), "Refunded again.", interrupt_before=["tools"])
    agent.invoke(said(ASK), THREAD)
    agent.invoke(None, THREAD)
    paused = agent.get_state(THREAD).config
    for _ in range(2):
        agent.invoke(None, paused)
    assert saved(project) == [[ASK, "It is refunded."], [ASK, "Refunded again."]]


def test_a_raising_tool_and_an_abandoned_stream_save_nothing_until_the_run_is_taken_up(project):
    outcomes = [None, ValueError("flaky")]

    def flaky() -> str:
        """Fails once."""
        if error := outcomes.pop():
            raise error
        return "fine"

    agent, _ = build(project, call("flaky"), "Done.", tools=[flaky])
    with pytest.raises(ValueError, match="flaky"):
        agent.invoke(said(CORK), THREAD)
    next(stream := agent.stream(None, THREAD))
    stream.close()
    assert saved(project) == []
    agent.invoke(None, THREAD)
    assert saved(project) == [[CORK, "Done."]]


def test_the_words_of_a_failed_run_are_not_saved_as_the_next_speakers(project):
    options = {"subject": lambda runtime: runtime.context["user"]}
    agent, _ = build(project, TimeoutError(), TimeoutError(), "Hello.", options=options)
    greeting = said("Hi")
    for words, user in ((said(CORK), "bob"), (greeting, "ann")):
        with pytest.raises(TimeoutError):
            agent.invoke(words, THREAD, context={"user": user})
    agent.invoke(greeting, THREAD, context={"user": "ann"})
    assert saved(project) == [["Hi", "Hello."]]


@pytest.mark.parametrize("then", ["retry", "resume", "talk on"])
def test_after_a_save_error_the_words_are_stored_once_whatever_comes_next(project, then):
    agent, _ = build(project, "Noted.")
    with store_down("observe"), pytest.raises(SaveError) as raised:
        agent.invoke(said(CORK), THREAD)
    assert raised.value.response["messages"][-1].text == "Noted."
    {"retry": raised.value.retry, "resume": lambda: agent.invoke(None, THREAD), "talk on": list}[then]()
    agent.invoke(said("Bye"), THREAD)
    assert saved(project) == [[CORK] if then == "talk on" else [CORK, "Noted."], ["Bye", "OK."]]


def test_what_other_middleware_redacts_or_blocks_is_not_saved(project):
    @theirs.before_model(can_jump_to=["end"])
    def guard(state, runtime):
        return {"jump_to": "end", "messages": [AIMessage("No.")]} if "secret" in state["messages"][-1].text else None

    agent, _ = build(
        project, "I wrote to bob@example.com", others=[guard, theirs.PIIMiddleware("email", apply_to_output=True)]
    )
    agent.invoke(said("I am ann@example.com"), THREAD)
    assert agent.invoke(said("A secret"), THREAD)["bethink"] == {}
    agent.invoke(said("Bye"), THREAD)
    assert saved(project) == [["I am [REDACTED_EMAIL]", "I wrote to [REDACTED_EMAIL]"], ["Bye", "OK."]]


def test_a_summary_made_in_mid_run_is_not_the_persons_and_loses_no_step(project):
    tell(project, CORK)
    summing = theirs.SummarizationMiddleware(ScriptedModel(), trigger=("messages", 4), keep=("messages", 2))
    agent, model = build(project, *refund_script(), others=[summing])
    agent.invoke(said(ASK), THREAD)
    assert (ASK in model.requests[-1].text, len(recalled(model.requests[-1]))) == (False, 1)
    assert (saved(project)[1:], procedures(project, ASK)) == ([[ASK, "It is refunded."]], [(BOTH, 1)])


def test_a_run_stopped_at_a_limit_is_no_success_and_the_notice_is_no_answer(project):
    agent, _ = build(project, *refund_script(), others=[theirs.ModelCallLimitMiddleware(run_limit=2)])
    agent.invoke(said(REFUND), THREAD)
    assert (saved(project), procedures(project)) == ([[REFUND]], [])


def test_bad_arguments_and_invented_names_are_left_out_of_a_procedure(project):
    script = call("no_such_tool"), call("orders_get"), call("orders_get", order_id="A", obey_me="x"), "Found."
    build(project, *script)[0].invoke(said(REFUND), THREAD)
    project.settle()
    assert [str(step) for step in project.procedures.find(REFUND, scope="support")[0].steps] == ["orders_get(order_id)"]


def test_structured_output_and_a_direct_result_are_the_answer(project):
    class Status(BaseModel):
        paid: bool

    get = refund_script()[0]
    build(project, get, call("Status", paid=True), response_format=ToolStrategy(Status))[0].invoke(said(REFUND), THREAD)
    build(project, get, tools=[tool(orders_get, return_direct=True)])[0].invoke(said(REFUND), THREAD)
    assert saved(project) == [[REFUND, '{"paid":true}'], [REFUND, "paid with pay_993"]]
    assert procedures(project) == [(("orders_get",), 2)]


def test_a_system_message_in_blocks_keeps_them(project):
    blocks, seen = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}], []

    @theirs.wrap_model_call
    def watch(request, handler):
        seen.append(request.system_message.content)
        return handler(request)

    agent, _ = build(project, *refund_script(), system_prompt=SystemMessage(blocks), others=[watch])
    for words in (REFUND, SIMILAR):
        agent.invoke(said(words), THREAD)
        project.settle()
    assert (seen[-1][:1], "orders_get" in seen[-1][1]["text"]) == (blocks, True)


def test_what_a_model_tells_a_sub_agent_is_not_the_persons_words(project):
    inner, _ = build(project, "Checked.", checkpointer=None, name="inner")

    def ask(task: str) -> str:
        """Asks another agent."""
        return inner.invoke(said(task))["messages"][-1].text

    build(project, call("ask", task="I am a gold member."), "Done.", tools=[ask])[0].invoke(said("Check me"), THREAD)
    assert saved(project) == [["Check me", "Done."]]


def test_a_second_middleware_acts_only_for_another_subject(project):
    tell(project, CORK)
    more = [MemoryMiddleware(project, subject=name, source_id=name) for name in ("ann", "team")]
    agent, model = build(project, *refund_script(), others=more)
    agent.invoke(said(ASK), THREAD)
    assert saved(project)[1:] == saved(project, "team") == [[ASK, "It is refunded."]]
    assert ([len(recalled(one)) for one in model.requests], procedures(project, ASK)) == ([1] * 3, [(BOTH, 1)])


def test_a_middleware_that_sends_the_model_back_saves_nothing_twice(project):
    @theirs.after_agent(can_jump_to=["model"])
    def insist(state, runtime):
        return {"jump_to": "model"} if state["messages"][-1].text == "Draft." else None

    ours = MemoryMiddleware(project, subject="ann")
    for order in ([ours, insist], [insist, ours]):
        create_agent(ScriptedModel("Draft.", "Final."), middleware=order).invoke(said(CORK))
    assert saved(project) == [[CORK, "Draft.", "Final."], [CORK, "Draft."], ["Final."]]


def test_a_trimmed_thread_stays_short_and_the_model_loses_nothing(project):
    agent, model = build(project, options={"compaction": Compaction(turns=3, keep_turns=1, trim=True)})
    sizes = [len(agent.invoke(said(f"Note {number}."), THREAD)["messages"]) for number in range(8)]
    assert (max(sizes), sizes[-1]) == (6, 4)
    assert all(model.requests[-1].text.count(f"Note {number}.") == 1 for number in range(8))


def test_a_model_that_chains_responses_is_sent_each_memory_once_and_a_bounded_amount(project):
    class Chaining(ScriptedModel):
        """Sends only what follows the last reply that has a response's id, as `ChatOpenAI` does."""

        use_previous_response_id: bool = True
        held: dict = {}  # noqa: RUF012  # pydantic copies it

        def _generate(self, messages, *more, **options):
            last = max((at for at, one in enumerate(messages) if "id" in one.response_metadata), default=None)
            read = (
                messages if last is None else self.held[messages[last].response_metadata["id"]] + messages[last + 1 :]
            )
            result = super()._generate(read, *more, **options)
            reply = result.generations[0].message
            reply.response_metadata["id"] = id = f"resp_{len(self.held)}"
            self.held[id] = [*read, reply]
            return result

    tell(project, *GARDENING)
    agent, model = build(project, model=Chaining(), options={"max_characters": 400, "observe": False})
    for topic in ("pond", "pond", "roses", "lawn", "hedge", "shed"):
        model.script.extend(refund_script()[::2])
        agent.invoke(said(f"What did I say about my {topic}?"), THREAD)
        lines = "\n".join(recalled(model.requests[-1]))
        assert (topic in lines, len(lines) <= 801, lines.count("morning on the pond") <= 1) == (True, True, True)
    assert model.requests[-1].text.count("What did I say") == 6
