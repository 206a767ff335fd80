import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from bethink import Memory, NotFoundError
from bethink.storage.schema import now
from tests.support import assistant, calls, connect, result, run_of, user

REFUND, SIMILAR = "How do I refund an order?", "How do I refund an order for a customer?"


def filed(memory, transcript, **options):
    run = memory.procedures.capture(transcript, scope="support", **options)
    memory.settle()
    return memory.procedures.run(run, scope="support")


def find(memory, request=SIMILAR, **options):
    return memory.procedures.find(request, scope="support", **options)


def test_a_run_is_a_new_procedure_a_repeat_or_a_new_version(memory):
    first = filed(memory, run_of(REFUND, "get", "refund"), subject="ann", source="test", duration=timedelta(seconds=2))
    assert (first.outcome, first.subject, first.source, first.duration) == ("new_procedure", "ann", "test", 2)
    parent = first.procedure_id
    for options in ({}, {"parent": parent}):
        again = filed(memory, run_of(SIMILAR, "get", "refund"), **options)
        assert (again.outcome, again.procedure_id) == ("execution_only", parent)
    varied = run_of("Cancel my subscription", "get", "cancel")
    assert [filed(memory, varied, parent=parent).outcome for _ in range(2)] == ["new_version", "execution_only"]
    assert filed(memory, run_of("What is the weather?", "forecast"), parent=parent).outcome == "new_procedure"

    best, child = find(memory)[0], find(memory, "Cancel my subscription")[0]
    assert (best.id, best.tools, best.runs, best.success_rate, best.version) == (parent, ("get", "refund"), 3, 1, "1.0")
    assert (child.parent, child.version) == (parent, "1.1")


def test_a_parent_from_another_scope_is_not_found(memory):
    parent = filed(memory, run_of(REFUND, "refund")).procedure_id
    with pytest.raises(NotFoundError):
        memory.procedures.capture(run_of(REFUND, "refund"), scope="other", parent=parent)
    assert memory.procedures.find(REFUND, scope="other") == []


def test_twins_from_two_workers_make_one_procedure(store):
    with Memory(store) as one, Memory(store) as two, ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda memory: filed(memory, run_of(REFUND, "get", "refund")), [one, two] * 6))
        assert [run.outcome for run in runs].count("new_procedure") == 1
        assert find(one)[0].runs == find(two)[0].runs == 12


def test_the_suggestion_holds_names_and_the_file_holds_no_values(path):
    transcript = [
        user("Kindly reimburse order ZQ-8841"),
        calls(("1", "orders_get", {"order_id": "ZQ-8841"})),
        result("1", '{"payment": "pay_xylo"}'),
        calls(("2", "payments_refund", {"payment_id": "pay_xylo", "amount": 12})),
        result("2", "quokka"),
        assistant("All sorted, wombat."),
    ]
    with Memory(path) as memory:
        filed(memory, transcript)
        (match,) = find(memory, "Kindly reimburse order AB-1")
    assert match.text.splitlines()[1:] == [
        f"orders_get → payments_refund (similarity {match.similarity:.2f}, 100% success, 1 run)",
        "1. orders_get(order_id)",
        "2. payments_refund(payment_id from step 1, amount)",
    ]
    held = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert [word for word in (b"reimburse", b"ZQ-8841", b"xylo", b"quokka", b"wombat") if word in held] == []


def test_find_abstains_when_far_off_or_torn(local):
    filed(local, run_of(REFUND, "refund"))
    assert find(local, "Book a table for two") == find(local, min_similarity=0.99) == []
    assert find(local, "Book a table for two", min_similarity=0)
    filed(local, run_of(REFUND, "escalate"))
    assert find(local) == []
    filed(local, run_of(REFUND, "refund"))
    assert [match.tools for match in find(local)] == [("refund",), ("escalate",)]
    assert len(find(local, limit=1)) == 1


def test_a_procedure_that_has_only_failed_is_not_suggested(local):
    assert not filed(local, run_of(REFUND, "refund")[:-1]).success
    assert find(local) == []
    filed(local, run_of(REFUND, "refund"))
    assert (find(local)[0].runs, find(local)[0].success_rate) == (2, 0.5)


def test_a_procedure_that_starts_failing_fades_and_can_come_back(local):
    for success in [True] * 20 + [False]:
        filed(local, run_of(REFUND, "refund"), success=success)
    assert find(local)
    for _ in range(2):
        filed(local, run_of(REFUND, "refund"), success=False)
    assert find(local) == []
    local.procedures.prune(runs_older_than=timedelta(microseconds=1))
    for _ in range(100):
        local.procedures.capture(run_of(REFUND, "refund"), scope="support", success=False)
    local.settle()
    assert find(local) == []
    filed(local, run_of(REFUND, "refund"))
    assert find(local)


@pytest.mark.parametrize("other", ["Where is my order B-2?", "Change the address on my order"])
def test_a_young_scope_does_not_suggest_on_a_loose_likeness(local, other):
    filed(local, run_of("Please refund my order", "get", "refund"))
    assert (find(local, other), bool(find(local, "I'd like a refund for order B-2"))) == ([], True)


def test_of_two_ways_the_one_with_better_verdicts_leads(local):
    for number in range(10):
        filed(local, run_of(REFUND, "get", "credit"), success=number % 3 == 0)
        filed(local, run_of(REFUND, "get", "refund"), success=number != 4)
    assert [match.tools[1] for match in find(local)] == ["refund", "credit"]


def test_of_two_equal_ways_the_one_that_worked_lately_leads(local, monkeypatch):
    for tool, age in (("credit", 300), ("credit", 300), ("refund", 0)):
        monkeypatch.setattr("bethink.api.procedures.now", lambda age=age: now() - timedelta(age))
        filed(local, run_of(REFUND, "get", tool))
    assert find(local)[0].tools == ("get", "refund")


def test_exploration_finds_a_better_version(local):
    chance, rates = random.Random(3), {"refund": 0.7, "credit": 0.9}
    for number in range(200):
        local.procedures.capture(run_of(REFUND, "get", "refund"), scope="support", success=number % 10 > 2)
    local.settle()
    filed(local, run_of(REFUND, "get", "credit"), parent=find(local)[0].id)
    assert [find(local)[0].tools[1], find(local, explore=True, min_trials=2)[0].tools[1]] == ["refund", "credit"]
    served = []
    for round in range(300):
        (match,) = find(local, explore=True, seed=round)
        served.append(match.tools[1])
        filed(local, run_of(REFUND, *match.tools), parent=match.id, success=chance.random() < rates[served[-1]])
    assert "credit" in served[:20]
    assert served[-100:].count("credit") >= 60


def test_a_suggestion_holds_optional_steps_and_lessons(memory):
    assert (
        memory.procedures.capture(
            [user(REFUND), calls(("1", "refund", {})), result("1", "Error: who?"), assistant("Sorry.")], scope="support"
        )
        is None
    )
    for tools in (["get", "check", "refund"], ["get", "check", "refund"], ["get", "refund"]):
        filed(memory, run_of(REFUND, *tools))
    assert find(memory)[0].text.splitlines()[2:] == [
        "1. get()",
        "2. check(), optional",
        "3. refund()",
        "Note: refund failed when called before get.",
    ]


def test_a_task_that_is_captured_after_every_reply_ends_as_one_run(memory):
    first = [*run_of(REFUND, "get")[:-1], assistant("It was a kettle. Is that the one?")]
    second = [*first, *run_of("Yes", "refund")]
    ids = {memory.procedures.capture(first, scope="support")}
    memory.procedures.feedback(*ids, scope="support", worked=True)
    ids |= {filed(memory, transcript).id for transcript in (second, [*second, user("Thanks!"), assistant("Goodbye.")])}
    assert [memory.procedures.run(id, scope="support").verdict_by for id in ids] == ["person"]
    assert [(held.tools, held.runs) for held in memory.procedures.list(scope="support")] == [(("get", "refund"), 1)]
    assert [match.tools for match in find(memory)] == [("get", "refund")]


def test_a_scope_does_not_grow_as_its_requests_repeat(path):
    with Memory(path) as memory, connect(path) as connection:
        for number in range(200):
            run = [
                user(f"Refund order A-{number} please"),
                calls(("1", "refund", {"order": f"A-{number}"})),
                result("1"),
                assistant("Done."),
            ]
            memory.procedures.capture(run, scope="support")
        memory.settle()
        assert find(memory)[0].runs == 200
        assert [
            connection.execute(f"SELECT count(*) FROM bethink_{table}").fetchone() for table in ("requests", "tallies")
        ] == [(1,), (1,)]


def test_a_run_without_tools_stores_nothing(local):
    assert local.procedures.capture([user("Hello"), assistant("Hi")], scope="support") is None
    assert local.freshness().pending == 0
