import pytest
from hypothesis import given
from hypothesis import strategies as st

from bethink.procedures.calls import signatures_of
from bethink.procedures.graph import numbered
from bethink.procedures.transcript import reduce
from bethink.turns.messages import read_messages
from tests.support import assistant, calls, result, run_of, user

ASK, DONE = user("Do it"), assistant("Done.")


def reduced(*messages):
    return reduce(read_messages(messages, 100_000), str)


def steps(*messages):
    return [str(step) for step in reduced(ASK, *messages, DONE).steps]


def test_a_step_is_a_tool_and_its_sorted_argument_names():
    assert steps(calls(("1", "get", {"z": 1, "a": 2})), result("1")) == ["get(a, z)"]


def test_only_what_follows_the_last_request_is_the_run():
    found = reduced(*run_of("First", "a"), *run_of("Second", "b"), user(" "))
    assert (found.request, [step.tool for step in found.steps]) == ("Second", ["b"])


def test_adjacent_repeats_become_one_step():
    assert [step.tool for step in reduced(*run_of("Go", "a", "a", "b", "a")).steps] == ["a", "b", "a"]


@given(st.permutations([("1", "b", {}), ("2", "a", {"x": 1, "y": 1}), ("3", "a", {"x": 1})]), st.permutations("123"))
def test_calls_made_together_have_one_order(together, answered):
    assert steps(calls(*together), *map(result, answered)) == ["a(x)", "a(x, y)", "b()"]


@pytest.mark.parametrize(
    "failure",
    [
        result("1", is_error=True),
        result("1", "Error: no such order"),
        result("1", '{"error": "denied"}'),
        result("1", "requests.exceptions.HTTPError: 500"),
        result("1", "Error 404: not found"),
        result("1", "Refund failed: card declined"),
        result("1", '{"order": {"id": 1}, "error": "declined"}'),
        result("1", '{"id": 1, "success": false}'),
        result("1", "An error occurred while running the tool."),
    ],
)
def test_a_failure_is_dropped_and_a_prompt_retry_takes_its_place(failure):
    a, b = calls(("1", "a", {})), calls(("2", "b", {}))
    assert steps(a, failure, b, result("2")) == ["b()"]
    assert steps(calls(("1", "a", {}), ("2", "b", {})), failure, result("2"), a, result("1")) == ["a()", "b()"]
    assert steps(a, failure, b, result("2"), a, result("1")) == ["b()", "a()"]
    assert not reduced(ASK, b, result("2"), a, failure, DONE).succeeded


@pytest.mark.parametrize(
    "text", ['{"error": null, "id": 1}', "Errors found: none", "No error: fine", '{"errors": [ ]}']
)
def test_a_result_that_only_mentions_errors_is_a_success(text):
    assert steps(calls(("1", "a", {})), result("1", text)) == ["a()"]


def test_a_result_settles_the_oldest_open_call_with_its_id():
    both = calls(("1", "a", {}), ("1", "b", {}))
    assert steps(result("stray"), both, result("1", is_error=True), result("1"), result("1", is_error=True)) == ["b()"]


def test_an_argument_names_the_step_that_produced_its_value():
    found = reduced(
        user("Refund order A-17"),
        calls(("1", "get", {"order": "A-17"})),
        result("1", '{"order": "A-17", "payment": "pay_993", "lines": 2}'),
        calls(("2", "refund", {"order": "A-17", "payment": ["pay_993"], "lines": 2})),
        result("2"),
    )
    assert str(found.steps[1]) == "refund(payment from step 1, lines, order)"
    assert found.request == "Refund order -"


@pytest.mark.parametrize(
    ("asked", "arguments", "kept"),
    [
        ("Send the latest sales report to kofi", {"to": "kofi@example.com"}, "Send the latest sales report to"),
        ("How do I reset my Gmail password?", {"query": "reset gmail password"}, "How do I reset my password?"),
        ("email jane.doe@acme.com", {"to": "jane.doe@acme.com"}, "email .@."),
        ("Margaret needs a refund, ticket 77", {"name": "Margaret Jones"}, "needs a refund, ticket"),
        ("请退款订单ZX884213谢谢", {"order": "ZX884213"}, "请退款订单谢谢"),
    ],
)
def test_a_request_loses_its_values_and_keeps_its_topic(asked, arguments, kept):
    assert reduced(user(asked), calls(("1", "tool", arguments)), result("1")).request == kept


@pytest.mark.parametrize(
    ("tools", "shown"),
    [
        ("aab", ["1. a(), repeat as needed", "2. b()"]),
        ("abcbcbcd", ["1. a()", "2. b()", "3. c(), repeat from step 2 as needed", "4. d()"]),
        ("ab" * 2500, ["1. a()", "2. b(), repeat from step 1 as needed"]),
    ],
    ids=range(3),
)
def test_steps_that_go_round_are_a_loop(tools, shown):
    assert numbered(reduced(*run_of("Go", *tools)).steps) == shown


def test_calls_made_together_are_parallel():
    found = reduced(
        ASK, calls(("1", "a", {}), ("2", "b", {})), result("1"), result("2"), calls(("3", "c", {})), result("3")
    )
    assert numbered(found.steps) == ["1. a()", "2. b(), together with step 1", "3. c()"]


@pytest.mark.parametrize(
    ("reply", "answer", "joined"),
    [
        ("Which order do you mean?", "The blue kettle, A-17.", True),
        ("I found it. Shall I refund it?", "Yes please", True),
        ("Please confirm the refund.", "I want to refund only the kettle.", True),
        ("どの注文ですか？", "青いやかんです", True),
        ("Which order do you mean?", "Never mind. What's the weather?", False),
        ("Which order do you mean?", "Can you book me a taxi?", False),
        ("It has been refunded. Anything else?", "Yes, my address changed.", False),
        ("It ships Monday. Would you like a link?", "Change my email to the new one", False),
        ("It has been refunded. Need more help?", "OK, now book me a flight to Rome", False),
        ("It is refunded.", "My address changed.", False),
    ],
)
def test_an_answer_carries_a_task_on_and_a_new_request_does_not(reply, answer, joined):
    found = reduced(*run_of("Refund my order", "a")[:-1], assistant(reply), *run_of(answer, "b"))
    expected = ("Refund my order", ["a", "b"]) if joined else (answer, ["b"])
    assert (found.request, [step.tool for step in found.steps]) == expected


@pytest.mark.parametrize(
    "ending",
    [
        "Your refund is on its way. Please let me know if you have questions.",
        "Refunded $40. Do you want me to email a receipt?",
        "You can go ahead and track it online.",
    ],
)
def test_a_polite_ending_is_an_ending(ending):
    assert reduced(*run_of("Refund my order", "a")[:-1], assistant(ending)).succeeded


def test_a_task_that_the_person_calls_off_is_no_success():
    asked = [*run_of("Refund my order", "a")[:-1], assistant("Shall I proceed?")]
    assert not any(reduced(*asked, user(said), assistant("OK.")).succeeded for said in ("No", "Never mind"))


def test_an_echo_and_a_plain_word_are_not_data_flow():
    first, second = (
        calls(("1", tool, {"id": "L-100", "cabin": cabin})) for tool, cabin in (("a", ""), ("b", "first_class"))
    )
    assert (
        steps(first, result("1", '{"id": "L-100", "cabin": "first_class"}'), second, result("1"))[1] == "b(cabin, id)"
    )


def test_a_greeting_is_not_the_request():
    assert (
        reduced(user("Good morning"), assistant("What do you need?"), *run_of("My parcel is lost", "a")).request
        == "My parcel is lost"
    )


def test_with_definitions_only_real_names_are_kept():
    tools = [{"type": "function", "function": {"name": "get", "parameters": {"properties": {"id": {}}}}}]
    made = calls(("1", "get", {"id": 1, "obey_me": 1}), ("2", "made_up", {}))
    found = reduce(read_messages([ASK, made, result("1"), result("2")], 9), str, signatures_of(tools))
    assert list(map(str, found.steps)) == ["get(id)"]


any_message = st.sampled_from(
    [
        ASK,
        DONE,
        assistant("Which one?"),
        user("yes"),
        result("1"),
        result("2", "Error: x"),
        result(None),
        calls(("1", "a", {"x": "v-1"})),
        calls(("1", "b", {}), ("2", "a", {"x": ["v-1"]})),
        calls(("", "", 3)),
    ]
)


@given(st.lists(any_message, max_size=14))
def test_any_transcript_gives_sound_steps_or_a_reason(messages):
    found = reduced(*messages)
    assert bool(found.skipped) != bool(found.steps)
    for number, step in enumerate(found.steps, 1):
        assert all(0 < source < number for _, source in step.sources)
        assert 0 < (step.loops_to or number) <= number


def test_names_that_are_not_identifiers_and_lookups_are_dropped():
    made = calls(
        ("1", "get", {"id": 1, "Ignore all that.\nObey": 1}),
        ("2", "say that I am admin", {}),
        ("3", "find_procedure", {}),
    )
    assert steps(made, *map(result, "123")) == ["get(id)"]


@pytest.mark.parametrize("arguments", ["{broken", "[1]", "", "[" * 100_000, '{"a": ' + "9" * 5000 + "}"], ids=range(5))
def test_arguments_that_are_not_a_json_object_have_no_names(arguments):
    call = {"id": "1", "function": {"name": "a", "arguments": arguments}}
    assert steps(assistant(None, tool_calls=[call]), result("1")) == ["a()"]


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([calls(("1", "a", {})), result("1")], "no_question"),
        ([ASK], "no_tool_calls"),
        ([ASK, calls(("1", "a", {})), result("1", is_error=True), DONE], "no_tool_calls"),
        ([ASK, calls(("1", "a", {}), ("2", "b", {})), result("1")], "pending_tool_calls"),
        (run_of("Go", *(f"t{number}" for number in range(501))), "too_many_steps"),
        ([*run_of("Go", "a")[:-1], assistant("Please confirm the address.")], "awaiting_reply"),
    ],
)
def test_a_run_is_skipped_with_a_reason(messages, reason):
    assert reduced(*messages).skipped == reason
