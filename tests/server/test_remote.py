"""What only a client of a server has to get right. The rest is in every test that takes the `memory` fixture."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import httpx2
import pytest

from bethink import (
    AsyncMemory,
    AuthenticationError,
    ClosedError,
    DeadlineError,
    ForbiddenError,
    InvalidArgumentError,
    Memory,
    ModelUnavailableError,
    RateLimitedError,
    StoreError,
    StoreUnavailableError,
)
from tests.postgres import free_port
from tests.serving import Served
from tests.support import CORK, WHERE, Watched, assistant, calls, endpoint, result, tell, user


class Lossy(httpx2.HTTPTransport):
    """Records each request, and loses the next `lose` answers after the server has done the work."""

    def __init__(self):
        super().__init__()
        self.sent, self.lose = [], 0

    def handle_request(self, request):
        self.sent.append(request.read().decode())
        response = super().handle_request(request)
        if self.lose:
            self.lose -= 1
            response.close()
            raise httpx2.ReadError("lost")
        return response


@pytest.fixture
def wire():
    return Lossy()


def test_a_call_is_sent_again_only_where_that_is_safe(small, wire):
    memory = Memory(small.url, token=small.token(), http_client=httpx2.Client(transport=wire))
    for write in (
        lambda: memory.observe([user("Hello")], subject="ann"),
        lambda: memory.facts.add("owns", "a kayak", subject="ann"),
    ):
        wire.lose = 2
        write()
    assert (len(wire.sent), len(memory.turns.list(subject="ann"))) == (6, 2)
    wire.lose = 1
    with pytest.raises(StoreUnavailableError, match="cannot be reached"):
        memory.sessions.save("s", b"", subject="ann")
    assert len(wire.sent) == 8


def test_a_retry_that_runs_out_of_time_does_not_hide_the_cause():
    faults = iter([httpx2.ConnectError("refused")])

    def fail(request):
        raise next(faults, httpx2.ReadTimeout("late"))

    memory = Memory("http://127.0.0.1", token="t", http_client=httpx2.Client(transport=httpx2.MockTransport(fail)))
    with pytest.raises(StoreUnavailableError, match="ConnectError"):
        memory.freshness()


def test_values_and_what_redact_takes_out_never_leave(small, wire):
    memory = Memory(
        small.url,
        token=small.token(),
        http_client=httpx2.Client(transport=wire),
        redact=lambda text: text.replace("4111", "X"),
    )
    run = [
        user("Refund order A-1042 please"),
        calls(("c", "refund", {"order": "A-1042"})),
        result("c", "pay_77"),
        assistant("pay_77 done"),
    ]
    memory.procedures.capture(run, scope="s", subject="ann")
    memory.observe([user("My card is 4111")], subject="ann", metadata={"card": "4111"}, key="k")
    fact = memory.facts.add("owns", "card 4111", subject="ann", key="f")
    memory.facts.feedback(fact.id, "Not 4111", subject="ann")
    memory.recall("Is it 4111?", subject="ann", recent=[user("4111")])
    memory.settle()
    assert not any(value in "".join(wire.sent).replace(fact.id, "") for value in ("1042", "pay_77", " 4111", '"4111'))
    assert memory.procedures.find("Refund order B-7 please", scope="s")[0].tools == ("refund",)


def test_a_servers_judge_is_sent_the_answer(path):
    with Memory(path, judge=lambda run: "done" not in run.answer) as local, Served(local) as server:
        memory = Memory(server.url, token=server.token())
        id = memory.procedures.capture(
            [user("Refund it"), calls(("c", "refund", {})), result("c"), assistant("done")], scope="s"
        )
        memory.settle()
        assert memory.procedures.run(id, scope="s").success is False


def test_the_timeout_bounds_a_call_with_its_retries(path):
    embedder = Watched()
    with Memory(path, embedder=embedder) as local, Served(local) as server:
        memory = Memory(server.url, token=server.token(), timeout=0.3)
        embedder.go.clear()
        with pytest.raises(DeadlineError, match=r"0\.3 s"):
            memory.recall(WHERE, subject="ann")
        embedder.down = True
        embedder.go.set()
        memory = Memory(server.url, token=server.token())
        memory.observe([user(CORK)], subject="ann")
        with pytest.raises(ModelUnavailableError):
            memory.settle()
        with pytest.raises(DeadlineError):
            memory.settle(0.2)
    with pytest.raises(StoreUnavailableError, match="ConnectError"):
        Memory(f"http://127.0.0.1:{free_port()}", token="t", timeout=0.3).freshness()


def test_a_busy_server_is_waited_for():
    busy, times = (429, {"error": {"code": "rate_limited", "message": "Busy."}}), []

    def answer(body):
        times.append(time.monotonic())
        return busy if len(times) < 3 else "true"

    with endpoint(answer) as url:
        with pytest.raises(RateLimitedError):
            Memory(url, token="t", timeout=0.5).sessions.delete("s", subject="ann")
        assert Memory(url, token="t").sessions.delete("s", subject="ann")
    assert times[2] - times[1] >= 1


def test_a_token_opens_its_own_project(small):
    memory = Memory(small.url, token=small.token("acme"))
    tell(memory, CORK)
    assert (
        len(memory.project("acme").turns.list(subject="ann"))
        == len(small.memory.project("acme").turns.list(subject="ann"))
        == 1
    )
    with pytest.raises(ForbiddenError):
        memory.project("other").freshness()
    with pytest.raises(AuthenticationError):
        Memory(small.url, token="tsk_wrong").freshness()
    with pytest.raises(InvalidArgumentError, match="where the server runs"):
        memory.backup("copy.db")
    memory.close()
    with pytest.raises(ClosedError):
        memory.freshness()


@pytest.mark.parametrize(
    ("store", "options", "cause"),
    [
        ("https://localhost", {}, "token"),
        ("https://user:secret@localhost", {"token": "t"}, "expected https"),
        ("http://memory.invalid", {"token": "t"}, "in the clear"),
        ("https://localhost", {"token": "t", "review": True}, "on the server"),
        ("memory.db", {"token": "t"}, "for a server"),
    ],
)
def test_a_wrong_way_to_open_is_named(store, options, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        Memory(store, **options)


@pytest.mark.anyio
@pytest.mark.parametrize("client", [None, httpx.Client, httpx.AsyncClient, httpx2.AsyncClient])
async def test_from_env_picks_either_kind_and_any_client_serves(small, monkeypatch, client):
    monkeypatch.setenv("BETHINK_TOKEN", small.token())
    monkeypatch.setenv("BETHINK_STORE", small.url)
    async with AsyncMemory.from_env(http_client=client and client()) as remote:
        await remote.observe([user(CORK)], subject="ann")
        await remote.settle()
        monkeypatch.setenv("BETHINK_STORE", small.memory.location)
        with Memory.from_env() as local:
            assert await remote.recall(WHERE, subject="ann", explain=True) == local.recall(
                WHERE, subject="ann", explain=True
            )


def test_settle_waits_only_for_what_was_queued_before_it(path):
    def slowly(texts):
        time.sleep(0.1 * len(texts))
        return [[1.0, len(text)] for text in texts]

    with Memory(path, embedder=slowly) as local, Served(local) as server, ThreadPoolExecutor(1) as pool:
        local.observe_many([{"messages": [user("Early")]}] * 15, subject="ann")
        settling = pool.submit(Memory(server.url, token=server.token()).settle, 20)
        while not settling.done():
            local.observe([user("Later")], subject="bob")
            time.sleep(0.07)
        assert settling.result().pending
        local.erase(everything=True)


def test_what_redact_leaves_empty_and_an_answer_from_something_else(small):
    memory = Memory(small.url, token=small.token(), redact=lambda text: text.replace("4111", ""))
    assert memory.observe([user("4111")], subject="ann").messages[0].content == ""
    assert not memory.recall("4111", subject="ann")
    with pytest.raises(InvalidArgumentError, match="duration"):
        small.memory.procedures.capture([], scope="s", duration=timedelta(seconds=-1))
    with endpoint(lambda body: "<html>") as url, pytest.raises(StoreError, match="did not answer as"):
        Memory(url, token="t").freshness()
