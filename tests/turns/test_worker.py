import os
import random
import threading
import time
from datetime import timedelta

import pytest

from bethink import EVERYONE, DeadlineError, Freshness, Memory, ModelUnavailableError
from bethink.models.minilm import MiniLM
from bethink.turns import lane, queue
from tests.support import CORK, WHERE, Watched, connect, output, python, run_of, tell, texts, user


def test_freshness_follows_the_work(store):
    embedder = Watched()
    with Memory(store, embedder=embedder) as memory:
        assert memory.settle() == Freshness(None, None, 0, 0)
        tell(memory, "first")
        embedder.go.clear()
        memory.observe([user("second")], subject="ann")
        while memory.freshness().pending > 1:  # until its facts are formed, and only its vector is wanting
            time.sleep(0.01)
        with pytest.raises(DeadlineError):
            memory.settle(timeout=0.2)
        assert memory.freshness() == Freshness(stored=1, formed=0, pending=1, parked=0)
        embedder.go.set()
        assert memory.settle() == Freshness(stored=1, formed=1, pending=0, parked=0)


def test_an_unreachable_embedder_loses_nothing_and_uses_no_attempts(store):
    embedder = Watched()
    with Memory(store, embedder=embedder) as memory:
        memory.settle()
        embedder.down = True
        memory.observe([user(CORK)], subject="ann")
        for _ in range(queue.ATTEMPTS + 1):
            with pytest.raises(ModelUnavailableError):
                memory.settle()
        recalled = memory.recall("When did I move to Cork?", subject="ann")
        assert (texts(recalled.passages), recalled.degraded) == ([CORK], ("embedder",))
        with connect(store) as connection:
            assert connection.execute("SELECT max(attempts) FROM bethink_jobs").fetchone() == (0,)
        embedder.down = False
        assert memory.settle().formed == 0
        assert memory.recall(WHERE, subject="ann").degraded == ()


def test_a_job_that_always_fails_is_parked_and_holds_up_no_other(store, monkeypatch, caplog):
    monkeypatch.setattr(queue, "FIRST_BACK_OFF", timedelta(milliseconds=1))
    embedder = Watched()
    embedder.poison = "hemlock"
    with Memory(store, embedder=embedder) as memory:
        tell(memory, "I grow hemlock.", CORK)
        assert memory.freshness() == Freshness(stored=1, formed=1, pending=0, parked=1)
        assert memory.search("grow", subject="ann")[0].text == "I grow hemlock."
        assert memory.search(WHERE, subject="ann")[0].text == CORK
        embedder.poison = None
        assert (memory.retry_parked(), memory.settle().parked) == (1, 0)
    assert caplog.text.count("job failed") == queue.ATTEMPTS
    assert "hemlock" not in caplog.text


def test_a_job_that_is_removed_while_it_runs_writes_nothing(store):
    embedder = Watched()
    with Memory(store, embedder=embedder) as memory, connect(store) as connection:
        memory.settle()
        embedder.go.clear()
        memory.observe([user(CORK)], subject="ann")
        soon = int((time.time() + 1) * 1e6)
        leased = f"SELECT 1 FROM bethink_jobs WHERE kind = 'embed_passages' AND due_at > {soon}"
        while not connection.execute(leased).fetchone():
            time.sleep(0.01)
        connection.execute("DELETE FROM bethink_jobs")
        embedder.go.set()
        memory.close()
        assert CORK in [text for _, text in embedder.seen]
        assert connection.execute("SELECT vector FROM bethink_passages").fetchall() == [(None,)]


@pytest.mark.parametrize(("turns", "threads"), [(40, 1), (200, 2)])
def test_only_a_backlog_takes_a_second_core(store, monkeypatch, turns, threads):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(lane, "_OVERDUE", timedelta(hours=1))
    busy = set()

    def slowly(texts):
        if "kayak" in texts[0]:
            busy.add(threading.get_ident())
            time.sleep(0.1)
        return MiniLM()(texts)

    with Memory(store, embedder=slowly) as memory:
        memory.observe_many([{"messages": [user(f"I own kayak {number}.")]} for number in range(turns)], subject="ann")
        memory.settle()
    assert len(busy) == threads


def test_a_script_that_exits_at_once_is_remembered_by_the_next(store):
    script = f"""
        import os, sys, bethink
        memory = bethink.Memory(sys.argv[1])
        memory.observe([{user(CORK)}], subject="ann")
        memory.procedures.capture({run_of("Refund my order", "refund")}, scope="s")
        os._exit(0)
    """
    output(python(script, store))
    with Memory(store) as memory:
        assert CORK in memory.recall(WHERE, subject="ann").text
        assert memory.settle() == Freshness(0, 0, 0, 0)
        assert memory.procedures.find("Refund my order", scope="s")[0].runs == 1


def test_a_script_that_never_closes_exits_cleanly(path):
    script = (
        f"import sys, bethink; memory = bethink.Memory(sys.argv[1]); memory.observe([{user(CORK)}] * 50, subject='a')"
    )
    process = python(script, path)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


WRITER = """
    import sys, bethink
    memory = bethink.Memory(sys.argv[1])
    for number in range(int(sys.argv[3])):
        key = f"{sys.argv[2]}-{number}"
        memory.observe([{"role": "user", "content": key}], subject=f"person {number % 3}", key=key)
        print(key, flush=True)
"""


def everything(memory):
    held, after = [], None
    while True:
        page = memory.turns.list(subject=EVERYONE, after=after, limit=1000)
        held += page
        if (after := page.next) is None:
            return held


def test_every_acknowledged_turn_survives_sigkill_once(store):
    chance, acknowledged = random.Random(7), []
    for attempt in range(6):
        process = python(WRITER, store, attempt, 1_000_000)
        if attempt:  # the first is killed while it starts, perhaps while it creates the store
            acknowledged.append(process.stdout.readline().strip())
        time.sleep(chance.uniform(0.05, 0.7))
        process.kill()
        acknowledged += process.stdout.read().split("\n")[:-1]
        process.communicate()
    with Memory(store) as memory, connect(store) as connection:
        held = everything(memory)
        words = [turn.messages[0].content for turn in held]
        assert set(acknowledged) <= set(words)
        assert len(set(words)) == len(words)
        assert [turn.offset for turn in held] == list(range(len(held)))
        assert memory.settle(timeout=120) == Freshness(len(held) - 1, len(held) - 1, 0, 0)
        assert connection.execute("SELECT count(vector) FROM bethink_passages").fetchone() == (len(held),)


def test_four_processes_create_and_write_one_store(store):
    writers = [python(WRITER, store, name, 100) for name in "abcd"]
    acknowledged = [key for writer in writers for key in output(writer).split()]
    with Memory(store) as memory:
        assert sorted(turn.messages[0].content for turn in everything(memory)) == sorted(acknowledged)
        assert memory.settle(timeout=60) == Freshness(399, 399, 0, 0)
