import copy
import inspect
import json
import os
from functools import partial
from types import SimpleNamespace
from uuid import uuid4

import openai
import pytest
from pydantic import BaseModel

from bethink import InvalidArgumentError, NotFoundError, SaveError
from bethink.adapters import chains
from bethink.adapters.openai import Compaction, receipt, tool_results, with_memory
from bethink.adapters.scripted import call
from tests.adapters.agents import ASK, BOTH, procedures, recalled, refund_script, saved, store_down
from tests.adapters.apps import client_of
from tests.support import CORK, GARDENING, WHERE, assistant, calls, endpoint, result, tell, user

M = {"model": "scripted"}
TOOLS = [{"type": "function", "name": name, "parameters": {}} for name in BOTH]


class Home(BaseModel):
    city: str


@pytest.fixture
def wrap(vendor, project):
    bare = client_of(vendor, openai.OpenAI)
    return lambda **options: with_memory(bare, project, **{"subject": "ann", "scope": "support"} | options)


def chained_turn(client, words, tip, **request):
    given = words
    while True:
        response = client.responses.create(input=given, previous_response_id=tip, tools=TOOLS, **M, **request)
        made, tip = [item for item in response.output if item.type == "function_call"], response.id
        if not (given := [{"type": "function_call_output", "call_id": item.call_id, "output": "ok"} for item in made]):
            return tip


def test_each_way_of_making_a_request_has_memory_and_gives_its_own_type(project, vendor, wrap):
    tell(project, CORK)
    client, asked = wrap(), M | {"messages": [user(WHERE)]}
    vendor.script += ['{"city": "Cork"}'] * 2
    assert client.chat.completions.parse(**asked, response_format=Home).choices[0].message.parsed == Home(city="Cork")
    assert client.responses.parse(**M, input=WHERE, text_format=Home).output_parsed == Home(city="Cork")
    assert receipt(client.with_options(timeout=9).copy().chat.completions.create(**asked)).turn_id
    raw = client.with_raw_response.chat.completions.create(**asked)
    assert (raw.status_code, receipt(raw), raw.parse().choices[0].message.content) == (200, receipt(raw.parse()), "OK.")
    with client.responses.with_streaming_response.create(**M, input=WHERE, stream=True) as unread:
        assert list(unread.parse())[-1].type == "response.completed"
    with client.chat.completions.create(**asked, stream=True) as stream:
        assert (type(stream), stream.response.status_code, len(list(stream))) == (openai.Stream, 200, 3)
    assert ([CORK in request.text for request in vendor.requests], len(saved(project))) == ([True] * 6, 7)
    assert type(client) is openai.OpenAI


@pytest.mark.anyio
async def test_so_has_each_way_of_an_async_client(project, vendor):
    client, asked = with_memory(client_of(vendor), project, subject="ann"), M | {"messages": [user(WHERE)]}
    assert inspect.iscoroutinefunction(client.chat.completions.create)
    assert (await client.chat.completions.with_raw_response.create(**asked)).parse().choices
    async with client.with_options(timeout=9).responses.with_streaming_response.create(**M, input=WHERE) as unread:
        assert (await unread.parse()).output_text == "OK."
    async with await client.chat.completions.create(**asked, stream=True) as left:
        await anext(left)
    assert (len(saved(project)), left.response.is_closed) == (2, True)


def test_the_callers_client_and_lists_are_left_as_they_were(project, vendor):
    tell(project, CORK)
    bare = client_of(vendor, openai.OpenAI)
    client = with_memory(with_memory(bare, project, subject="bob"), project, subject="ann", tools=True)
    request = M | {"messages": [{"role": "system", "content": "Hi."}, user(WHERE)], "tools": []}
    before = copy.deepcopy(request)
    client.chat.completions.create(**request)
    client.chat.completions.create(**M, messages=iter(request["messages"]))
    bare.chat.completions.create(**request)
    assert (request, [len(one.messages) for one in vendor.requests]) == (before, [2, 2, 1])
    assert (len(saved(project)), saved(project, "bob")) == (3, [])


def test_the_request_names_the_person_and_parts_are_read(project, wrap):
    parts = [{"type": "text", "text": "Mine."}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}]
    client = wrap(subject=lambda request: request["safety_identifier"])
    client.chat.completions.create(
        **M, messages=[user("Old"), assistant("Older"), user(parts)], safety_identifier="bob"
    )
    assert saved(project, "bob") == [["Mine.", "OK."]]


def test_a_reader_who_stops_at_the_last_event_has_it_saved_and_one_who_stops_sooner_has_not(project, wrap):
    for last in ("response.output_text.delta", "response.completed"):
        with wrap().responses.create(**M, input=last, stream=True) as stream:
            next(event for event in stream if event.type == last)
    assert saved(project) == [["response.completed", "OK."]]


def test_a_stream_gives_all_its_chunks_before_a_save_error(project, wrap):
    chunks, stream = [], wrap().chat.completions.create(**M, messages=[user(CORK)], stream=True)
    with store_down("observe"), pytest.raises(SaveError) as raised:
        chunks.extend(stream)
    assert (chunks[-1].choices[0].finish_reason, raised.value.retry()) == ("stop", receipt(stream).turn_id)


def test_a_tool_loop_that_another_process_began_is_one_turn_and_one_procedure(project, wrap):
    history = [user(ASK), calls(("a", "orders_get", {})), result("a"), calls(("b", "payments_refund", {})), result("b")]
    tools = [{"type": "function", "function": {"name": name}} for name in BOTH]
    wrap().chat.completions.create(**M, messages=history, tools=tools)
    assert (saved(project), procedures(project, ASK)) == ([[ASK, "OK."]], [(BOTH, 1)])


def test_two_people_with_the_same_words_and_call_ids_keep_their_own_turns(project, vendor, wrap):
    vendor.script += [asked := call("orders_get"), asked, "For Ann.", "For Bob."]
    for history in ([user(ASK)], [user(ASK), calls((asked.id, "orders_get", {})), result(asked.id)]):
        for person in ("ann", "bob"):
            wrap(subject=person).chat.completions.create(**M, messages=history)
    assert (saved(project), saved(project, "bob")) == ([[ASK, "For Ann."]], [[ASK, "For Bob."]])


def test_words_are_saved_when_the_person_talks_past_a_tool_call(project, vendor, wrap):
    vendor.script.append(asked := call("orders_get"))
    reply = wrap().chat.completions.create(**M, messages=[user(ASK)]).choices[0].message
    wrap().chat.completions.create(**M, messages=[user(ASK), reply, result(asked.id), user("Never mind.")])
    assert saved(project) == [[ASK], ["Never mind.", "OK."]]


def test_a_memory_tool_refuses_bad_arguments(vendor, wrap):
    vendor.script.append([asked := call("forget", thing=1), call("orders_get")])
    response = wrap(tools=True).chat.completions.create(**M, messages=[user("Forget it.")])
    assert tool_results(response) == [result(asked.id, '{"error": "invalid_arguments"}')]


def test_chained_requests_are_joined_into_one_turn_and_one_task(project, vendor, wrap):
    tell(project, CORK)
    get, refund, done = refund_script()
    vendor.script += [get, "Shall I refund it?", refund, done]
    chained_turn(wrap(), "Yes please", chained_turn(wrap(), ASK, None))
    assert saved(project)[1:] == [[ASK, "Shall I refund it?"], ["Yes please", done]]
    assert [request.text.count(f"] {CORK}") for request in vendor.requests] == [1] * 4
    assert (procedures(project, ASK), [len(body["input"]) for body in vendor.bodies[1::2]]) == ([(BOTH, 1)], [1, 1])


@pytest.mark.parametrize("options", [{}, {"compaction": Compaction(turns=3, keep_turns=1), "conversation": "c"}])
def test_a_chain_is_begun_anew_before_memory_piles_up(project, vendor, wrap, options):
    tell(project, *GARDENING)
    client, tip = wrap(max_characters=400, **options), None
    topics = ["pond", "roses", "lawn", "hedge", "shed", "tomatoes"]
    for topic in topics:
        vendor.script += refund_script()[::2]
        tip = chained_turn(client, f"How about my {topic}?", tip)
        memory = "".join(text for text in recalled(vendor.requests[-1]) if "How about" not in text)
        assert (topic in memory, len(memory) <= 800) == (True, True)
    last = vendor.requests[-1]
    assert [last.text.count(f"How about my {topic}?") for topic in topics] == [1] * 6
    assert sum(message.role == "tool" for message in last.messages) == (2 if options else 6)
    assert not any("id" in item for body in vendor.bodies for item in body["input"])


def test_a_named_conversation_and_a_chain_from_elsewhere_get_each_memory_once(project, vendor, wrap):
    tell(project, CORK)
    tip = client_of(vendor, openai.OpenAI).responses.create(**M, input="Hello").id
    client = wrap(observe=False, max_characters=300)
    for _ in range(3):
        tip = chained_turn(client, WHERE, tip)
        client.responses.create(**M, input=WHERE, conversation={"id": project.name})
    assert [request.text.count("lives in Cork") for request in vendor.requests] == [0, *[1] * 6]
    assert "Hello" in vendor.requests[-2].text


def test_the_end_of_a_chained_loop_that_began_elsewhere_is_reported(project, vendor, wrap, errors):
    vendor.script.append(asked := call("orders_get"))
    tip = client_of(vendor, openai.OpenAI).responses.create(**M, input=ASK).id
    chained_turn(wrap(on_error=errors), [{"type": "function_call_output", "call_id": asked.id, "output": "ok"}], tip)
    assert (errors, saved(project)) == ([("resume", NotFoundError)], [["OK."]])


def test_reasoning_and_a_hosted_tools_approval_are_inside_one_turn(project):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    outputs = [
        [{"type": "reasoning", "summary": []}, {"type": "mcp_approval_request", "id": "m"}],
        [{"type": "mcp_call"}, said],
    ]
    with endpoint(lambda _: {"id": uuid4().hex, "status": "completed", "output": outputs.pop(0)}) as url:
        client = with_memory(client_of(SimpleNamespace(url=url), openai.OpenAI), project, subject="ann")
        approval = {"type": "mcp_approval_response", "approval_request_id": "m", "approve": True}
        chained_turn(client, [approval], chained_turn(client, ASK, None))
    assert saved(project) == [[ASK, "Done."]]


def test_the_older_function_call_is_a_step_and_a_refusal_is_no_success(project):
    asking = {"role": "assistant", "function_call": {"name": "orders_get", "arguments": "{}"}}
    chunk = {"choices": [{"index": 0, "delta": asking, "finish_reason": "function_call"}]}
    replies = [f"data: {json.dumps(chunk)}\n\n", {"choices": [{"message": {"role": "assistant", "refusal": "No."}}]}]
    with endpoint(lambda _: replies.pop(0)) as url:
        client = with_memory(
            client_of(SimpleNamespace(url=url), openai.OpenAI), project, subject="ann", scope="support"
        )
        create = partial(client.chat.completions.create, **M, functions=[{"name": "orders_get"}])
        list(create(messages=[user(ASK)], stream=True))
        create(messages=[user(ASK), asking, {"role": "function", "name": "orders_get", "content": "ok"}])
    assert (saved(project), procedures(project, ASK)) == ([[ASK]], [])
    assert [held.tools for held in project.procedures.list(scope="support")] == [("orders_get",)]


def test_what_the_process_keeps_is_bounded(project, wrap, monkeypatch):
    monkeypatch.setattr("bethink.adapters.shelf._ROOM", 20_000)
    client = wrap(observe=False, recall=False)
    tips = [client.responses.create(**M, input="word " * 1000).id for _ in range(8)]
    assert [chains.Chain.at((project.location, tip)).is_whole for tip in tips[::7]] == [False, True]
    monkeypatch.setattr(chains, "_LARGEST", 6_000)
    assert not chains.Chain.at((project.location, chained_turn(client, "word " * 1000, tips[-1]))).items


@pytest.mark.anyio
async def test_a_plain_client_works_inside_a_running_loop(project, wrap):
    with store_down("observe"), pytest.raises(SaveError) as raised:
        wrap().responses.create(**M, input=CORK)
    assert (raised.value.retry(), saved(project)) == (receipt(raised.value.response).turn_id, [[CORK, "OK."]])


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_plain_client_works_after_a_fork(local, vendor):
    client = with_memory(client_of(vendor, openai.OpenAI), local, subject="ann")
    client.responses.create(**M, input=CORK)
    if not (child := os.fork()):
        try:
            client.responses.create(**M, input=WHERE)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert ([turn[0] for turn in saved(local)], CORK in vendor.requests[-1].text) == ([CORK, WHERE], True)


def test_what_cannot_work_is_refused_at_once(project, wrap):
    with pytest.raises(InvalidArgumentError, match=r"^client"):
        with_memory(project, project, subject="ann")
    with pytest.raises(InvalidArgumentError, match="trim"):
        wrap(compaction=Compaction(trim=True))
