"""What every adapter does alike. The frameworks are real, and only the chat model is scripted."""

import asyncio
import json
from contextvars import ContextVar
from functools import partial

import pytest

from bethink import (
    EVERYONE,
    SHARED,
    AsyncProject,
    DeadlineError,
    InvalidArgumentError,
    Memory,
    SaveError,
    StoreUnavailableError,
    limits,
)
from bethink.adapters.compaction import Compaction
from bethink.adapters.scripted import CutOff, call
from tests.adapters.agents import ASK, BOTH, REFUND, SIMILAR, procedures, recalled, refund_script, saved, store_down
from tests.adapters.apps import APPS, INSTRUCTIONS, AgentsSDK, ChatCompletions
from tests.support import CORK, GARDENING, WHERE, Watched, day, objects, tell

pytestmark = pytest.mark.anyio
speaking = ContextVar("speaking")


@pytest.fixture(params=APPS, ids=lambda kind: kind.__name__)
def app(request, vendor):
    return partial(request.param, vendor)


@pytest.fixture(
    params=[(kind, way) for kind in APPS for way in kind.ways], ids=lambda one: f"{one[0].__name__} {one[1]}"
)
def every_way(request, vendor):
    return partial(request.param[0], vendor, way=request.param[1])


def results(agent):
    return [message.content for message in agent.requests[-1].messages if message.role == "tool"]


async def test_both_memories_reach_every_model_call_and_never_the_history(every_way, project):
    agent = every_way(AsyncProject(project), "Congratulations on that!", *refund_script(), *refund_script())
    await agent.say("I moved to Cork last month, with my zither.")
    await agent.say(ASK)
    assert procedures(project, ASK) == [(BOTH, 1)]
    chat = agent.chat()
    receipt = agent.receipt(await agent.say(again := f"{ASK}, please", chat))

    assert [request.instructions.count("orders_get → payments_refund") for request in agent.requests] == [0] * 4 + [
        1
    ] * 3
    for request in agent.requests[4:]:
        memory, question, *_ = request.messages
        assert (recalled(request), question.content) == ([memory.content], again)
        assert ("zither" in memory.content, "→" in request.text, "zither" in request.instructions) == (
            True,
            False,
            False,
        )
        assert request.instructions.startswith(INSTRUCTIONS)
    assert [word in agent.history(chat) for word in (again, "zither", "<memory", "These steps")] == [True, *[False] * 3]
    assert saved(project)[1:] == [[ASK, "It is refunded."], [again, "It is refunded."]]
    assert procedures(project, ASK) == [(BOTH, 2)]
    turn, run = project.turns.list(subject="ann")[-1], project.procedures.run(receipt.run_id, scope="support")
    assert (turn.id, turn.conversation) == (receipt.turn_id, chat.id)
    assert (run.outcome, run.source, run.subject, run.duration > 0) == ("execution_only", "bethink.agent", "ann", True)


async def test_a_failed_save_carries_the_answer_and_a_retry_that_stores_it_once(every_way, project, errors):
    agent = every_way(project, *refund_script(), on_error=errors)
    with store_down("observe"):
        with pytest.raises(SaveError) as raised:
            await agent.say(REFUND)
        error = raised.value
        retry = partial(asyncio.to_thread, error.retry) if agent.is_sync else error.retry
        with pytest.raises(SaveError) as again:
            await retry()
    assert (error.answer, errors[0], saved(project)) == ("It is refunded.", ("observe", StoreUnavailableError), [])
    id = await (asyncio.to_thread(again.value.retry) if agent.is_sync else again.value.retry())
    assert id == await retry() == project.turns.list(subject="ann")[0].id
    assert (saved(project), len(agent.requests)) == ([[REFUND, "It is refunded."]], 3)
    assert procedures(project) == [(BOTH, 1)]
    assert agent.streams or agent.receipt(error.response).turn_id == id


async def test_an_approved_run_is_one_turn_and_one_procedure_though_another_agent_resumes_it(every_way, project):
    tell(project, "I moved to Cork with a zither.")
    *steps, answer = refund_script()
    first = every_way(project, *steps, guarded=True)
    await first.say(ASK, chat := first.chat())
    assert (saved(project)[1:], procedures(project, ASK), "zither" in first.history(chat)) == ([], [], False)

    second = every_way(project, answer, guarded=True)
    await second.decide(chat)
    assert (saved(project)[1:], procedures(project, ASK)) == ([[ASK, answer]], [(BOTH, 1)])
    (request,) = second.requests
    assert [message.role for message in request.messages] == ["user", "user", "assistant", "tool", "assistant", "tool"]
    assert recalled(request) == [request.messages[0].content]


async def test_a_rejected_call_is_no_success(app, project):
    agent = app(project, *refund_script()[:2], "I could not.", guarded=True)
    await agent.say(ASK, chat := agent.chat())
    await agent.decide(chat, approved=False)
    assert (saved(project), procedures(project, ASK)) == ([[ASK, "I could not."]], [])


@pytest.mark.parametrize("kind", [kind for kind in APPS if not issubclass(kind, ChatCompletions)])
async def test_the_approver_is_not_shown_the_askers_memory_nor_given_their_turn(kind, vendor, project):
    tell(project, CORK)
    agent = kind(vendor, project, *refund_script(), guarded=True, subject=lambda *_: speaking.get(), tools=True)
    speaking.set("ann")
    await agent.say(ASK, chat := agent.chat())
    speaking.set("manager")
    await agent.decide(chat)
    assert [(len(recalled(one)), "forget" in one.tools) for one in agent.requests] == [(1, True), (1, True), (0, False)]
    assert (saved(project)[1:], saved(project, "manager")) == ([[ASK, "It is refunded."]], [])


async def test_one_adapter_serves_many_projects_and_people_at_once(app, project):
    async def person(*_):
        return speaking.get()[1]

    agent = app(project, subject=person, project=lambda *_: project.name + speaking.get()[0])
    places = [(tenant, name) for tenant in ("acme", "apex") for name in ("ann", "bob")]

    async def say(words, place):
        speaking.set(place)
        await agent.say(words.format("".join(place)))

    for words in ("My doctor is Dr {}.", "Who is my doctor, {}?"):
        await asyncio.gather(*(say(words, place) for place in places))
    heard = [(len(recalled(one)), sum("".join(place) in one.text for place in places)) for one in agent.requests]
    assert heard == [(0, 1)] * 4 + [(1, 1)] * 4


async def test_each_turn_of_a_chat_is_saved_once_and_what_the_model_sees_is_not_recalled(app, project):
    agent = app(project, "Nice.", ["Let me look.", call("orders_get", order_id="A")], "In Cork.")
    chat = agent.chat()
    for words in (CORK, WHERE, "yes", "yes"):
        await agent.say(words, chat)
    assert saved(project) == [[CORK, "Nice."], [WHERE, "In Cork."], ["yes", "OK."], ["yes", "OK."]]
    assert not any(f"] {CORK}" in request.text for request in agent.requests)


async def test_a_task_that_spans_runs_is_one_procedure_and_the_next_is_another(app, project):
    for conversation in (1, 2):
        get, refund, done = refund_script()
        script = (
            "Which order?",
            get,
            "A kettle. Shall I refund it?",
            refund,
            done,
            call("orders_get", order_id="B"),
            "Soon.",
        )
        agent = app(project, *script)
        chat = agent.chat()
        for words in (REFUND, "A-17", "Yes please", "When will my parcel B arrive?"):
            await agent.say(words, chat)
        project.settle()
        held = {held.tools: held.runs for held in project.procedures.list(scope="support")}
        assert held == {BOTH: conversation, ("orders_get",): conversation}
    assert ["payment_id from step 1" in request.instructions for request in agent.requests] == [True] * 5 + [False] * 2


async def test_a_run_that_varies_the_suggestion_is_its_next_version(app, project):
    agent = app(project, *refund_script(), call("orders_get", order_id="B-2"), "Nothing to refund.", subject=None)
    await agent.say(REFUND)
    project.settle()
    run_id = agent.receipt(await agent.say(SIMILAR)).run_id
    project.settle()
    assert (project.procedures.run(run_id, scope="support").outcome, list(project.subjects.list())) == (
        "new_version",
        [],
    )


async def test_a_failed_run_saves_nothing(app, project):
    with pytest.raises(Exception, match="model down"):
        await app(project, refund_script()[0], RuntimeError("model down")).say(REFUND)
    assert (saved(project), procedures(project)) == ([], [])


@pytest.mark.parametrize("kind", [kind for kind in APPS if kind is not AgentsSDK])  # which fails the run
async def test_a_cut_off_answer_is_no_success(kind, vendor, project):
    await kind(vendor, project, *refund_script()[:2], CutOff("It is ref")).say(REFUND)
    assert (saved(project), procedures(project)) == ([[REFUND, "It is ref"]], [])
    assert [held.runs for held in project.procedures.list(scope="support")] == [1]


async def test_a_slow_recall_is_given_up_and_a_question_is_embedded_once(app, path, errors):
    embedder = Watched()
    with Memory(path, embedder=embedder) as memory:
        tell(memory, CORK)
        await app(memory, *refund_script()).say(ASK)
        assert sum(text == ASK and thread != "bethink-worker" for thread, text in embedder.seen) == 1
        memory.settle()
        embedder.go.clear()
        await app(memory, "No idea.", recall_timeout=0.05, on_error=errors).say(WHERE)
        embedder.go.set()
        assert saved(memory)[-1] == [WHERE, "No idea."]
        assert sorted(errors) == [("find", DeadlineError), ("recall", DeadlineError)]


async def test_a_failing_resolver_skips_only_the_memory_that_needs_it(app, project, errors):
    tell(project, "I want to refund an order.")
    agent = app(project, *refund_script(), subject=lambda *_: {}["user"], tools=True, on_error=errors)
    await agent.say(REFUND)
    assert (set(errors), recalled(agent.requests[0]), agent.requests[0].tools) == ({("subject", KeyError)}, [], BOTH)
    assert (len(project.turns.list(subject=EVERYONE)), procedures(project)) == (1, [(BOTH, 1)])


async def test_odd_and_huge_input_fails_no_run(app, project, monkeypatch, errors):
    monkeypatch.setattr(limits, "TURN_CHARACTERS", 20_000)
    agent = app(project, "Yes.", "Long.", on_error=errors)
    await agent.say("Mine\0 🦜")
    await agent.say("start " + "word " * 20_000 + "end")
    odd, (book, answer) = saved(project)
    assert (odd, answer, errors) == (["Mine\0 🦜", "Yes."], "Long.", [])
    assert (book[:5], book[-3:], len(book)) == ("start", "end", 20_000 - len(answer))


async def test_options_shape_what_is_read_and_written(app, project):
    await app(project, *refund_script(), subject=SHARED, scope="desk").say(REFUND)
    tell(project, CORK, metadata={"app": "home"})
    tell(project, "I live on a boat.", metadata={"app": "work"})
    options = {"conversation": "c-1", "clock": lambda: day(2024, 5, 14), "metadata": {"n": 1}, "where": {"app": "home"}}
    agent = app(project, scope="desk", formatter=lambda match: f"Try {match.tools[0]}", max_characters=200, **options)
    for question in (WHERE, SIMILAR):
        await agent.say(question)
    where, refund = agent.requests
    assert (CORK in where.text, "boat" in where.text, refund.instructions.split()[-2:]) == (
        True,
        False,
        ["Try", "orders_get"],
    )
    turn = project.turns.list(subject="ann")[-1]
    assert (turn.conversation, turn.occurred_at, turn.metadata) == ("c-1", day(2024, 5, 14), {"n": 1})

    for options in ({"recall": False}, {"min_similarity": 1, "include_shared": False, "source_roles": ["tool"]}):
        agent = app(project, *refund_script(), scope="desk", observe=False, capture=False, **options)
        await agent.say(SIMILAR)
        assert (agent.requests[0].instructions, agent.requests[0].text) == (INSTRUCTIONS, SIMILAR)
    project.settle()
    assert (len(saved(project)), project.procedures.find(REFUND, scope="desk")[0].runs) == (4, 1)


def test_a_bad_option_fails_at_construction(app, project):
    for wrong in ({"subject": ""}, {"timeout": 0}, {"hopps": 2}, {"subject": None, "scope": None}):
        with pytest.raises(InvalidArgumentError, match=f"^{next(iter(wrong))}"):
            app(project, **wrong)
    with pytest.raises(InvalidArgumentError, match=r"^memory"):
        app("memory.db")


async def test_the_model_can_search_remember_and_look_a_procedure_up(every_way, project):
    await every_way(project, *refund_script(), subject=None).say(REFUND)
    tell(project, CORK)
    uses = [
        call("search_memory", query=WHERE),
        call("find_procedure", question=SIMILAR),
        call("remember", words="my locker is 12"),
    ]
    agent = every_way(project, uses, "Will do.", tools=True, search_memory=True, find_procedure=True, recall=False)
    await agent.say("Remember that my locker is 12.")
    found, matches, remembered = results(agent)
    assert (CORK in found, json.loads(matches)[0]["runs"], remembered) == (True, 1, "Remembered.")
    assert objects(project, "noted") == ["my locker is 12."]
    assert ["Remember that my locker is 12.", "Will do."] in saved(project)
    project.settle()
    assert [held.tools for held in project.procedures.list(scope="support")] == [BOTH]


async def test_forget_leaves_nothing_to_recall_and_touches_nobody_else(app, project):
    for person in ("ann", "bob"):
        tell(project, CORK, subject=person)
    script = (
        call("forget", what="I moved to Cork", subject="bob"),
        "Cork is forgotten.",
        "Yes. I no longer know of Cork.",
    )
    agent = app(project, *script, tools=True)
    await agent.say("Forget that I moved to Cork. I keep bees.", chat := agent.chat())
    assert results(agent) == ["Forgotten."]
    await agent.say("Really?", chat)
    assert saved(project)[1:] == [["I keep bees."], ["Really?", "Yes."]]
    project.settle()
    await agent.say(WHERE)
    assert ("Cork" in agent.requests[-1].text, objects(project, "lives_in", "bob")) == (False, ["Cork"])


async def test_the_applications_tool_keeps_its_name(app, project):
    def find_procedure(question: str) -> str:
        """Theirs."""
        return "theirs"

    agent = app(project, call("find_procedure", question="x"), tools_=[find_procedure], find_procedure=True)
    await agent.say(REFUND)
    assert (results(agent), agent.requests[0].tools) == (["theirs"], ("find_procedure",))


async def test_older_turns_give_way_to_their_context_unless_that_fails(app, project, errors):
    agent = app(project, compaction=Compaction(turns=3, keep_turns=1), on_error=errors)
    chat = agent.chat()

    async def talk(number):
        agent.script.extend([["Looking.", call("orders_get", order_id=f"A-{number}")], f"Reply {number}."])
        await agent.say(f"Note {number}. {GARDENING[number * 5]}", chat)
        request = agent.requests[-1]
        assert all(request.text.count(f"Note {earlier}.") == 1 for earlier in range(number + 1))
        made = [call.id for message in request.messages for call in message.tool_calls]
        assert made == [message.tool_call_id for message in request.messages if message.role == "tool"]
        return len(made)

    assert [await talk(number) for number in range(5)] == [1, 2, 3, 2, 2]
    assert "<memory" not in agent.history(chat) + repr(saved(project))
    with store_down("context"):
        assert (await talk(5), {stage for stage, _ in errors}) == (6, {"context"})
