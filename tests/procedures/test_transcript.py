import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        result("1", "KeyError: 'x'"),
    ],
)
def test_a_retry_takes_the_place_of_its_failure(failure):
    a, b = calls(("1", "a", {})), calls(("2", "b", {}))
    assert steps(a, failure, b, result("2")) == ["b()"]
    assert steps(a, failure, b, result("2"), a, result("1")) == ["a()", "b()"]
    assert not reduced(ASK, b, result("2"), a, failure, DONE).answered


@pytest.mark.parametrize("text", ['{"error": null, "id": 1}', "Errors found: none", "No error: fine"])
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
    assert str(found.steps[1]) == "refund(lines, order, payment from step 1)"
    assert found.request == "Refund order -"


@pytest.mark.parametrize(
    ("asked", "arguments", "kept"),
    [
        ("Send the latest sales report to kofi", {"to": "kofi@example.com"}, "Send the latest sales report to"),
        ("How do I reset my Gmail password?", {"query": "reset gmail password"}, "How do I reset my password?"),
        ("请退款订单ZX884213谢谢", {"order": "ZX884213"}, "请退款订单谢谢"),
    ],
)
def test_a_request_loses_its_values_and_keeps_its_topic(asked, arguments, kept):
    assert reduced(user(asked), calls(("1", "tool", arguments)), result("1")).request == kept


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
        (run_of("Go", *"ab" * 251), "too_many_steps"),
    ],
)
def test_a_run_is_skipped_with_a_reason(messages, reason):
    assert reduced(*messages) == reason
