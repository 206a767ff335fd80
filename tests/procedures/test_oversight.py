import json
import threading
from datetime import timedelta

import pytest

from bethink import (
    ConflictError,
    InvalidArgumentError,
    Memory,
    ModelJudge,
    ModelUnavailableError,
    NotFoundError,
    OpenAIModel,
    Pruned,
)
from bethink.procedures import vetting
from bethink.storage.schema import now
from tests.procedures.test_procedures import REFUND, filed, find
from tests.support import endpoint, run_of

RUN = run_of(REFUND, "get", "refund")


def test_a_person_overrules_the_judge_who_overrules_the_agent(store):
    shown = []
    with Memory(store, judge=lambda run: shown.append((threading.current_thread().name, run)) or 0.2) as memory:
        run = filed(memory, RUN)
        assert (run.success, run.verdict_by, run.judge_score, find(memory)) == (False, "judge", 0.2, [])
        memory.procedures.feedback(run.id, scope="support", worked=True, utility=0.5)
        memory.procedures.feedback(run.id, scope="support", correctness=1)
        run = memory.procedures.run(run.id, scope="support")
        assert (run.success, run.verdict_by, run.ratings) == (True, "person", {"utility": 0.5, "correctness": 1})
        assert [(match.runs, match.judged_runs, match.success_rate) for match in find(memory)] == [(1, 1, 1)]
        with pytest.raises(NotFoundError):
            memory.procedures.feedback(run.id, scope="other", worked=False)
    ((thread, captured),) = shown
    assert (thread, captured.request, captured.answer, len(captured.steps)) == ("bethink-vetting", REFUND, "Done.", 2)


def test_feedback_reaches_a_run_that_is_still_being_judged(store):
    judging, go = threading.Event(), threading.Event()
    with Memory(store, judge=lambda run: judging.set() or go.wait()) as memory:
        run = memory.procedures.capture(RUN, scope="support")
        assert judging.wait(20)
        memory.procedures.feedback(run, scope="support", worked=False)
        go.set()
        memory.settle()
        assert memory.procedures.run(run, scope="support").success is False


FAULTY = [lambda run: 1 / 0, lambda run: "yes", lambda run: threading.Event().wait(1) or True]


@pytest.mark.parametrize("judge", [*FAULTY, lambda run: None])
def test_a_judge_that_fails_leaves_the_agents_verdict(path, judge, monkeypatch):
    monkeypatch.setattr(vetting, "SECONDS", 0.2)
    with Memory(path, judge=judge) as memory:
        assert filed(memory, RUN).verdict_by == "agent"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('<think>hm</think>```json\n{"worked": false, "confidence": 0.75}\n```', 0.25),
        ('{"worked": true, "confidence": 1}', 1),
        ("No idea.", None),
    ],
)
def test_a_chat_model_judges(path, reply, score):
    asked = []
    with endpoint(lambda body: asked.append(body) or {"choices": [{"message": {"content": reply}}]}) as url:
        model = OpenAIModel("tiny", base_url=url)
        for judge in (model, ModelJudge(model, criteria="Refunds need a receipt.")):
            with Memory(path, judge=judge) as memory:
                assert filed(memory, RUN).judge_score == score
    instructions, data = (message["content"] for message in asked[1]["messages"])
    assert instructions.endswith("Refunds need a receipt.")
    assert json.loads(data) == {"request": REFUND, "procedure": ["1. get()", "2. refund()"], "answer": "Done."}


@pytest.mark.parametrize("guard", [*FAULTY, lambda run: False, lambda run: None])
def test_the_guard_fails_closed_and_before_the_judge(path, guard, monkeypatch):
    monkeypatch.setattr(vetting, "SECONDS", 0.2)
    judged = []
    with Memory(path, guard=guard, judge=judged.append) as memory:
        assert (filed(memory, RUN, subject="ann"), find(memory), judged) == (None, [], [])
        assert memory.freshness().pending == memory.freshness().parked == 0
    assert b"refund" not in path.read_bytes()


def test_a_process_without_the_guard_does_not_file_a_guarded_run(store, monkeypatch):
    monkeypatch.setattr("bethink.turns.worker._LAST_WORK", 0.1)
    with Memory(store, guard=lambda run: threading.Event().wait(2)) as guarded:
        guarded.procedures.capture(RUN, scope="support")
        guarded.procedures.capture(RUN, scope="support")
    with Memory(store) as memory:
        with pytest.raises(ModelUnavailableError, match="guard"):
            memory.settle()
        assert find(memory) == []
    with Memory(store, guard=lambda run: True) as memory:
        memory.settle(timeout=20)
        assert find(memory)


def test_under_review_nothing_is_suggested_until_it_is_approved(store):
    with Memory(store, review=True) as memory, Memory(store) as other:
        review = memory.procedures
        first = filed(memory, RUN).procedure_id
        child = filed(memory, run_of(REFUND, "get", "credit"), parent=first)
        filed(memory, RUN)
        page = review.pending(scope="support", limit=1)
        waiting = [*page, *review.pending(scope="support", after=page.next)]
        assert ({held.id: held.runs for held in waiting}, find(other)) == ({first: 2, child.procedure_id: 1}, [])
        with pytest.raises(ConflictError, match="later versions"):
            review.reject(first, scope="support")
        review.reject(child.procedure_id, scope="support")
        for _ in range(2):
            review.approve(first, scope="support")
        assert ([match.id for match in find(other)], review.run(child.id, scope="support")) == ([first], None)
        assert not review.pending(scope="support")
        with pytest.raises(ConflictError):
            review.reject(first, scope="support")
        with pytest.raises(NotFoundError):
            review.approve(first, scope="other")


def test_pruning_keeps_counts_and_the_ancestors_of_what_is_used(memory, monkeypatch):
    for module in ("api.procedures", "procedures.filing"):
        monkeypatch.setattr(f"bethink.{module}.now", lambda: now() - timedelta(100))
    parent = filed(memory, RUN).procedure_id
    filed(memory, run_of("What is the weather?", "forecast"))
    monkeypatch.undo()
    filed(memory, run_of("Cancel my order", "get", "cancel"), parent=parent)
    assert find(memory, "What is the weather?")
    assert memory.procedures.prune(scope="other", unused_for=timedelta(30)) == Pruned(0, 0)
    assert memory.procedures.prune(unused_for=timedelta(30)) == Pruned(runs=1, procedures=1)
    assert memory.procedures.prune(scope="support", runs_older_than=timedelta(30)) == Pruned(runs=1, procedures=0)
    assert (find(memory, "What is the weather?"), find(memory)[0].id, find(memory)[0].runs) == ([], parent, 1)
    for wrong in ({}, {"unused_for": timedelta(0)}, {"unused_for": 30}):
        with pytest.raises(InvalidArgumentError):
            memory.procedures.prune(**wrong)


def test_an_export_is_json_and_shows_a_request_only_to_its_subject(memory):
    mine = filed(memory, RUN, subject="ann")
    filed(memory, run_of("What is the weather?", "forecast"), subject="bob")
    ann, scope = (
        json.loads(json.dumps(memory.procedures.export(**by))) for by in ({"subject": "ann"}, {"scope": "support"})
    )
    assert [(run["id"], run["request"]) for run in ann["runs"]] == [(mine.id, REFUND)]
    assert [[step["tool"] for step in held["steps"]] for held in ann["procedures"]] == [["get", "refund"]]
    assert (len(scope["procedures"]), [run["request"] for run in scope["runs"]]) == (2, [None, None])
