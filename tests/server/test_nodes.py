"""`bethink serve` and `bethink worker`, as processes."""

import json
import signal
import time

import httpx2
import pytest

from bethink import AuthenticationError, Memory, StoreUnavailableError
from tests import postgres
from tests.serving import Served, address_of, begin_post, bethink
from tests.support import CORK, WHERE, Watched, output, user


@pytest.fixture
def start():
    started = []
    yield lambda *arguments: started.append(bethink(*arguments)) or started[-1]
    for process in started:
        process.kill()
        process.communicate()


def test_two_nodes_and_a_worker_behind_a_pooler_start_together_and_agree(postgres_server, start):
    pooler = postgres.Pooler(postgres_server)
    try:
        store = pooler.pooled(postgres_server.new_database())
        nodes = [start("serve", "--store", store, "--port", 0, "--no-worker", "--quiet") for _ in range(2)]
        worker, urls = start("worker", "--store", store), list(map(address_of, nodes))
        made = json.loads(output(bethink("tokens", "create", "--store", store, "--access", "read_write", "--json")))
        one, other = (Memory(url, token=made["token"]) for url in urls)
        for writer, reader in ((one, other), (other, one)) * 3:
            writer.observe([user(CORK)], subject="ann")
            assert CORK in reader.recall(WHERE, subject="ann").text
            writer.settle()
            assert reader.facts.list(subject="ann")[0].object == "Cork"
            writer.erase(subject="ann")
            assert not reader.recall(WHERE, subject="ann")
        output(bethink("tokens", "revoke", made["prefix"], "--store", store))
        for memory in (one, other):
            with pytest.raises(AuthenticationError):
                memory.freshness()
        for process in (*nodes, worker):
            process.terminate()
        assert "".join(output(process) for process in (*nodes, worker)).count("token: tsk_") == 1
    finally:
        pooler.close()


def test_a_node_finishes_what_is_in_flight_and_logs_no_content(path, start):
    node = start("serve", "--store", path, "--port", 0)
    token, url = node.stdout.readline().split()[1], address_of(node)
    assert url.startswith("http://127.0.0.1:")
    Memory(url, token=token).recall("Where is my quillwort?", subject="quilla")
    metrics = httpx2.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"}).text
    assert 'bethink_requests_total{operation="memory.recall",status="200"} 1.0' in metrics
    assert 'bethink_jobs{state="parked"} 0.0' in metrics
    body = json.dumps({"messages": [user("A quillwort.")], "data_subject_id": "quilla"})
    with begin_post(int(url.rpartition(":")[2]), "/v1/observations?quil", token, len(body)) as connection:
        time.sleep(0.3)
        node.send_signal(signal.SIGTERM)
        time.sleep(0.3)
        connection.sendall(body.encode())
        assert connection.recv(100).split()[1] == b"201"
    log = node.stderr.read()
    assert (node.wait(), "observe 201" in log, "quil" in log + metrics, token in log) == (0, True, False, False)
    again = start("serve", "--store", path, "--port", 0)
    assert len(Memory(address_of(again), token=token).turns.list(subject="quilla")) == 1
    again.terminate()
    assert output(again) == ""


def test_service_resumes_by_itself_after_postgresql_restarts():
    database = postgres.Server()
    try:
        with Memory(database.new_database()) as local, Served(local) as server:
            memory = Memory(server.url, token=(token := server.token()))
            memory.observe([user(CORK)], subject="ann")
            database.stop("immediate")
            assert (server.http.get("/health").status_code, server.http.get("/ready").json()) == (
                200,
                {"status": "unavailable"},
            )
            assert server.ask(token, "/v1/freshness") == (503, "no_database_capacity")
            with pytest.raises(StoreUnavailableError, match="server's store"):
                Memory(server.url, token=token, timeout=1).freshness()
            database.start()
            assert memory.settle(60).formed == 0
            while server.http.get("/ready").status_code != 200:
                time.sleep(0.1)
    finally:
        database.remove()


def test_an_operator_sees_parked_jobs_and_retries_them(path, monkeypatch):
    monkeypatch.setattr("bethink.turns.queue.ATTEMPTS", 1)
    embedder = Watched()
    embedder.poison = "Cork"
    with Memory(path, embedder=embedder) as memory:
        memory.observe([user(CORK)], subject="ann")
        assert memory.settle().parked == 1
        embedder.poison = None
        (parked,) = json.loads(output(bethink("jobs", "list", "--store", path, "--json")))
        assert (parked["kind"], parked["parked"], "ValueError" in parked["error"]) == ("embed_passages", 1, True)
        assert output(bethink("jobs", "retry", "--store", path)) == "Queued 1 jobs again."
        assert memory.settle().parked == 0
