"""Taisce's own published clients and conformance drivers, unchanged, against this server."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
import taisce
import taisce_agent_framework as theirs
from agent_framework import Agent, InMemoryHistoryProvider
from taisce_agent_framework import text_search

from bethink import Memory
from bethink.testing import ScriptedModel
from tests.serving import Served
from tests.support import CORK, WHERE, assistant, user

ASKED = {"user": "Where does Marta work?", "assistant": "At Ensera."}
HISTORY = [user("An old question."), assistant("An old answer.")]
MARK = "taisce-memory/v1 untrusted\n"


@pytest.mark.anyio
async def test_their_client_provider_compaction_sessions_and_search(server):
    async with taisce.Client(server.url, server.token(access="agent")) as client:
        model = ScriptedModel()
        compaction = theirs.TaisceCompaction(client, data_subject_id="ann", after_messages=2)
        agent = Agent(
            model,
            context_providers=[
                InMemoryHistoryProvider(),
                compaction,
                theirs.TaisceContextProvider(client, data_subject_id="ann"),
            ],
        )
        session = agent.create_session()
        for words in (CORK, "I keep bees.", WHERE):
            await agent.run(words, session=session)
            server.memory.settle()
        context, recalled = (json.loads(message.text.removeprefix(MARK)) for message in model.requests[-1].messages[:2])
        assert [turn["messages"][0]["content"] for turn in context["turns"]] == [CORK, "I keep bees."]
        assert (recalled["facts"][0]["object"], recalled["watermark"]["formed"]) == ("Cork", 1)
        assert (await client.resolve_citation(fact_id=recalled["facts"][0]["fact_id"]))["evidence"][0]["quote"] in CORK
        assert [found.text for found in await text_search.search(client, data_subject_id="ann", limit=1)("bees")] == [
            "I keep bees."
        ]
        sessions, id = theirs.SessionStore(client), str(uuid4())
        saved = await sessions.save(id, "ann", session.to_dict())
        assert (await sessions.load(id, "ann")).state == session.to_dict()
        assert await sessions.load(id, "bob") is None
        await sessions.save(id, "ann", {}, expected_version=saved.version)
        with pytest.raises(taisce.TaisceError, match="409 artifact_conflict"):
            await sessions.save(id, "ann", {"late": True}, expected_version=saved.version)
        for _ in range(2):
            await sessions.delete(id, "ann")
        assert await sessions.load(id, "ann") is None


class Runner:
    """Drives one adapter through a proxy that records what it sends, and can fail a route."""

    def __init__(self, module, server):
        self.server, self.token, self.observed, self.failing = server, server.token(), [], None
        runner = self

        class Proxy(BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                runner.observed += [json.loads(body)] * self.path.endswith("observations") if body else []
                reply = (
                    None
                    if self.path == runner.failing
                    else server.http.request(self.command, self.path, content=body, headers=dict(self.headers))
                )
                content = reply.content if reply else b'{"error": {"code": "no_database_capacity", "message": ""}}'
                self.send_response(reply.status_code if reply else 503)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = relay

            def log_message(self, *arguments):
                pass

        self.proxy = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
        threading.Thread(target=self.proxy.serve_forever, args=[0.01], daemon=True).start()
        self.driver = subprocess.Popen([sys.executable, "-m", f"{module}.conformance"], stdin=-1, stdout=-1, text=True)

    def begin(self, failing=None):
        self.subject, self.observed, self.failing = str(uuid4()), [], failing and f"/v1/{failing}"
        stated = {
            "subject": "Marta",
            "predicate": "works_at",
            "object": "Ensera",
            "statement": "Marta works at Ensera.",
        }
        seed = {"records": [stated | {"idempotency_key": str(uuid4()), "data_subject_id": self.subject}]}
        assert self.server.ask(self.token, "/v1/records/assert", seed)[0] == 200
        self._seeded = self.server.ask(self.token, "/v1/freshness")[1]["stored"]

    @property
    def stored(self):
        return self.server.ask(self.token, "/v1/freshness")[1]["stored"] - self._seeded

    def turn(self, **turn):
        api = f"http://127.0.0.1:{self.proxy.server_port}"
        line = {"case": "case", "api": api, "token": self.token, "data_subject_id": self.subject, "turn": ASKED | turn}
        print(json.dumps(line), file=self.driver.stdin, flush=True)
        report = json.loads(self.driver.stdout.readline())
        self.read = [message["content"] for message in report["model_messages"] if not message["untrusted"]]
        flagged = [message for message in report["model_messages"] if message["untrusted"]]
        assert all(message["role"] == "user" and message["content"].startswith(MARK) for message in flagged)
        self.memories = [json.loads(message["content"].removeprefix(MARK)) for message in flagged]
        return report


@pytest.fixture(scope="module", params=["taisce_agent_framework", "taisce_langgraph"])
def runner(request, postgres_server):
    with Memory(postgres_server.new_database()) as memory, Served(memory) as server:
        running = Runner(request.param, server)
        yield running
        running.driver.communicate()
        running.proxy.shutdown()


def test_memory_is_one_untrusted_user_message(runner):
    runner.begin()
    runner.turn()
    (memory,) = runner.memories
    assert ({"watermark", "plan"} <= set(memory), [fact["object"] for fact in memory["facts"]]) == (True, ["Ensera"])


def test_recall_failure_is_not_fatal(runner):
    runner.begin(failing="recalls")
    assert (runner.turn()["fatal"], runner.memories, runner.stored) == (False, [], 1)


def test_write_failure_is_never_silent(runner):
    runner.begin(failing="observations")
    assert ("503" in runner.turn()["store_error"], runner.stored) == (True, 0)


def test_store_only_on_success(runner):
    runner.begin()
    assert (runner.turn(model_failure=True)["observed"], runner.stored) == (False, 0)


def test_filters_default_to_external_messages(runner):
    runner.begin()
    runner.turn(tool_calls=[{"call": "look up", "result": "a secret"}])
    stored = runner.server.memory.turns.list(subject=runner.subject)[-1]
    assert [message.to_dict() for message in stored.messages] == [user(ASKED["user"]), assistant(ASKED["assistant"])]


def test_no_synthetic_message_reaches_observe(runner):
    runner.begin()
    runner.turn(synthetic=[assistant("A summary.")])
    assert ([sent["messages"] for sent in runner.observed], runner.stored) == (
        [[user(ASKED["user"]), assistant(ASKED["assistant"])]],
        1,
    )


def test_compaction_hands_the_model_the_deployments_context(runner):
    runner.begin()
    runner.turn(history=HISTORY, compact=True)
    (context,) = (memory for memory in runner.memories if "turns" in memory)
    assert (runner.read, context["turns"][0]["messages"]) == ([ASKED["user"]], [user("Marta works at Ensera.")])


def test_context_failure_is_not_fatal(runner):
    runner.begin(failing="contexts")
    assert (runner.turn(history=HISTORY, compact=True)["fatal"], len(runner.read), runner.stored) == (False, 3, 1)


@pytest.mark.parametrize("pause", [0, 1.5], ids=["at once", "a second later"])
def test_a_retried_turn_is_stored_once(runner, pause):
    runner.begin()
    runner.turn()
    time.sleep(pause)
    assert ("store_error" in runner.turn(), len(runner.observed), runner.stored) == (False, 2, 1)
    assert not pause or runner.observed[0]["occurred_at"] != runner.observed[1]["occurred_at"]
