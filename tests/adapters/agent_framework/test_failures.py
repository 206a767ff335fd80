import asyncio
import time
from contextlib import contextmanager

import agent_framework as af
import pytest

from bethink import EVERYONE, DeadlineError, Memory, SaveError
from tests.adapters.agents import REFUND, agent_with, history, procedures, refund_script, run, saved
from tests.support import CORK, WHERE, Watched, connect, tell

pytestmark = pytest.mark.anyio


@contextmanager
def locked(store):
    """SQLite then refuses writes, and PostgreSQL reads as well."""
    with connect(store) as connection:
        tables = "bethink_projects, bethink_subjects, bethink_scopes, bethink_jobs"
        connection.execute(f"BEGIN; LOCK {tables}" if "://" in store else "BEGIN IMMEDIATE")
        yield
        connection.execute("ROLLBACK")


@pytest.mark.parametrize("stream", [False, True])
async def test_a_slow_store_costs_one_deadline_and_the_answer_survives(store, stream, errors):
    with Memory(store) as memory:
        memory.settle()
        agent = agent_with(memory, *refund_script(), timeout=2, on_error=errors)
        session, started = agent.create_session(), time.monotonic()
        with locked(store), pytest.raises(SaveError) as raised:
            await run(agent, REFUND, stream=stream, session=session)
        assert 1.9 < time.monotonic() - started < 3.4  # a deadline each for the recall and the save would be 3.5
        assert (raised.value.answer, raised.value.response.text) == ("It is refunded.", "It is refunded.")
        assert history(session) == [REFUND, "It is refunded."]
        assert {("observe", DeadlineError), ("capture", DeadlineError)} <= set(errors)
        assert await raised.value.retry() == await raised.value.retry()
        assert agent.context_providers[-1].receipt(raised.value.response).turn_id
        assert (saved(memory), len(agent.client.requests)) == ([[REFUND, "It is refunded."]], 3)


@pytest.mark.parametrize(
    "settings",
    [
        lambda: {"after": [af.InMemoryHistoryProvider()]},
        lambda: {"before": [af.InMemoryHistoryProvider()], "require_per_service_call_history_persistence": True},
        lambda: {"middleware": [af.AgentLoopMiddleware(lambda **_: False)]},
    ],
)
async def test_after_a_save_error_the_history_holds_the_exchange_once(local, settings):
    agent = agent_with(local, "Noted.", agent=settings())
    session = agent.create_session()
    local.close()
    with pytest.raises(SaveError, match="closed"):
        await agent.run(CORK, session=session)
    assert history(session) == [CORK, "Noted."]


@pytest.mark.parametrize(
    "resolver", [lambda *_: None, lambda *_: "", lambda *_: EVERYONE, lambda _, session: session.state["x"]]
)
@pytest.mark.parametrize(
    ("option", "turns", "found"), [("subject", 1, 1), ("where", 1, 1), ("scope", 2, 0), ("project", 1, 0)]
)
async def test_a_failing_resolver_skips_only_the_memory_that_needs_it(local, errors, resolver, option, turns, found):
    tell(local, "I want to refund an order.")
    agent = agent_with(local, *refund_script(), on_error=errors, **{option: resolver})
    assert (await agent.run(REFUND)).text == "It is refunded."
    assert [stage for stage, _ in errors] == [option]
    assert (len(local.turns.list(subject=EVERYONE)), len(procedures(local))) == (turns, found)
    assert ("I want to" in agent.client.requests[0].text) == (option == "scope")


async def test_a_stalled_embedder_never_stops_a_save(path):
    embedder = Watched()
    with Memory(path, embedder=embedder) as memory:
        memory.settle()
        embedder.go.clear()
        agent = agent_with(memory, recall_timeout=0.01)
        for number in range(40):
            await agent.run(f"Message {number}")
        embedder.go.set()
        assert len(saved(memory)) == 40


async def test_a_stalled_resolver_is_given_up(local, errors):
    await agent_with(local, subject=lambda *_: asyncio.sleep(60), recall_timeout=0.05, on_error=errors).run(CORK)
    assert errors[0] == ("subject", DeadlineError)


async def test_the_applications_own_callables_cannot_break_a_run(local, caplog):
    def broken(*arguments):
        raise ValueError("private words")

    await agent_with(local, *refund_script()).run(REFUND)
    local.settle()
    response = await agent_with(local, "Fine.", formatter=broken, clock=broken, on_error=broken).run(REFUND)
    assert (response.text, len(saved(local))) == ("Fine.", 2)
    assert all(f"{stage} failed" in caplog.text for stage in ("find", "clock", "on_error"))
    assert "private words" not in caplog.text


async def test_an_agent_without_a_name_remembers_people_and_warns_once(local, errors, caplog):
    agent = agent_with(local, agent={"name": None}, on_error=errors)
    for words in (CORK, WHERE):
        await agent.run(words)
    assert (len(saved(local)), errors, caplog.text.count("without a name")) == (2, [], 1)
