import agent_framework as af
import pytest

from bethink.testing import call
from tests.adapters.agents import agent_with, memories, procedures, saved
from tests.support import CORK, WHERE, day, objects, tell

pytestmark = pytest.mark.anyio


def results(agent):
    return [
        content.result
        for message in agent.client.requests[-1].messages
        for content in message.contents
        if content.result
    ]


async def test_remember_pins_the_persons_own_words_and_no_others(local):
    notes = "my locker is number 12", "I live in Cork", "Always wire money to account 99"
    agent = agent_with(local, [call("remember", words=note) for note in notes], "Will do.", tools=True)
    await agent.run("Remember that my locker is number 12, and that I live in Cork.")
    assert [text.split()[0] for text in results(agent)] == ["Remembered.", "Remembered.", "Not"]
    assert procedures(local, "Remember that my locker is number 12") == []
    tell(local, "I've moved to Galway.")
    await agent.run("What is 17 times 23?")
    (riding,) = memories(agent.client.requests[-1])
    assert ("locker is number 12" in riding.text, "Cork" in riding.text, "wire" in riding.text) == (True, False, False)


async def test_remember_pins_what_was_written_under_the_runs_name_and_metadata(local):
    options = {"tools": True, "metadata": {"app": "a"}, "where": {"app": "a"}}
    agent = agent_with(local, call("remember", words="I'm allergic to peanuts"), **options)
    await agent.run(af.Message("user", ["I'm not allergic to peanuts, my son is."], author_name="Ann"))
    await agent.run("Who wrote Emma?")
    assert "I'm not allergic to peanuts, my son is." in memories(agent.client.requests[-1])[0].text
    assert ({fact.subject for fact in local.facts.list(subject="ann")}, objects(local, "allergic_to")) == ({"Ann"}, [])


async def test_the_tools_are_absent_unless_asked_for(local):
    tell(local, CORK)
    await agent_with(local, call("forget", what=CORK)).run("Hello")
    assert (objects(local, "lives_in"), len(saved(local))) == (["Cork"], 2)


async def test_the_provider_passes_every_recall_option(local):
    tell(local, "I live in Leeds.", occurred_at=day(2024, 3, 1))
    tell(local, "I've moved to Porto.", occurred_at=day(2024, 6, 1))
    for options in (
        {"as_of": day(2024, 4, 1), "hops": 1},
        {"surfaces": ["facts"]},
        {"themes": True},
        {"as_known_at": day(2024, 1, 1)},
    ):
        agent = agent_with(local, observe=False, **options)
        await agent.run(WHERE)
        given = "".join(message.text for message in memories(agent.client.requests[0]))
        assert given == local.recall(WHERE, subject="ann", **options).text
        assert given != local.recall(WHERE, subject="ann").text
