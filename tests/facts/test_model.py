"""Extraction by a chat model: the real OpenAI client, against a scripted endpoint."""

import json
import threading
from datetime import timedelta

import pytest

from bethink import Memory, ModelUnavailableError, OpenAIModel
from bethink.turns import queue
from tests.support import assistant, day, endpoint, objects, tell, triples, user

LEEDS = "I live in Leeds."


def fact(quote=LEEDS, predicate="lives_in", object="Leeds", **fields):
    usual = {"ordinal": 0, "subject": "I", "polarity": "asserted", "tense": "present"}
    return usual | {"quote": quote, "predicate": predicate, "object": object} | fields


def found(*facts):
    return json.dumps({"facts": facts})


class Server:
    """Gives `replies` in turn to requests for facts, and the last one from then on."""

    def __init__(self):
        self.replies, self.requests, self.summaries = [found()], [], {}

    def __call__(self, body):
        if "Summarise" in body["messages"][0]["content"]:
            reply = json.dumps({"summaries": self.summaries})
        else:
            self.requests.append(body)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
            reply = reply(body) if callable(reply) else reply
        return {"choices": [{"message": {"role": "assistant", "content": reply}}]} if isinstance(reply, str) else reply


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(queue, "FIRST_BACK_OFF", timedelta(milliseconds=1))
    scripted = Server()
    with endpoint(scripted) as url:
        scripted.model = OpenAIModel("tiny", base_url=url, timeout=1)
        yield scripted


@pytest.fixture
def local(path, server):
    with Memory(path, model=server.model) as memory:
        yield memory


def test_one_call_a_turn_sees_the_turns_before_and_resolves_a_pronoun(store, server):
    with Memory(store, model=server.model) as memory:
        tell(memory, "An unrelated secret.", conversation="other")
        tell(memory, "I had lunch with Aoife.", conversation="c")
        server.replies = [
            found(fact("She moved to Graz last month", subject="Aoife", object="Graz", when="last month", ordinal=7))
        ]
        memory.observe(
            [user("She moved to Graz last month!"), assistant("Nice.")],
            subject="ann",
            conversation="c",
            occurred_at=day(2024, 5, 14),
        )
        memory.settle()
        (moved,) = memory.facts.list(subject="ann")
        assert (moved.statement, moved.valid_from.month) == ("Aoife lives in Graz.", 4)
        assert memory.facts.cite(moved.id, subject="ann").evidence[0].extractor == "tiny"
    assert len(server.requests) == 3
    last = server.requests[-1]
    assert json.loads(last["messages"][1]["content"])["earlier"] == [
        {"role": "user", "text": "I had lunch with Aoife."}
    ]
    assert (last["response_format"]["type"], "Aoife" in last["messages"][0]["content"]) == ("json_schema", False)


def test_a_model_adds_languages(local, server):
    server.replies = [
        found(fact("Vivo en  Madrid", object="Madrid")),
        found(fact("我对花生过敏", "allergic_to", "花生")),
    ]
    tell(local, "Vivo en\nMadrid.", "我对花生过敏")
    assert {held.quote for held in local.facts.list(subject="ann")} == {"Vivo en\nMadrid", "我对花生过敏"}


@pytest.mark.parametrize(
    ("said", "proposed", "reason"),
    [
        ("Thanks!", fact(), "unlocatable_quote"),
        (LEEDS, fact("i live in leeds"), "unlocatable_quote"),
        (LEEDS, fact(""), "unlocatable_quote"),
        (LEEDS, fact(predicate="resides"), "unmapped_relation"),
        (LEEDS, "a string", "unmapped_relation"),
        (LEEDS, fact(subject="she"), "unresolvable_subject"),
        (LEEDS, fact(object="there"), "unresolvable_object"),
        (LEEDS, fact(object={"a": 1}), "unresolvable_object"),
        (LEEDS, fact(object="Leeds " * 100), "entity_name_limit"),
        (LEEDS, fact(polarity=None), "not_asserted"),
        (LEEDS, fact(polarity="denied"), "not_asserted"),
        (LEEDS, fact(tense="past"), "not_current"),
        (LEEDS, fact(object="Paris"), "ungrounded"),
        (LEEDS, fact(subject="Napoleon"), "ungrounded"),
        ("Do I live in Leeds?", fact("I live in Leeds"), "not_asserted"),
        ("If I live in Leeds, it will be cheaper.", fact("I live in Leeds"), "not_asserted"),
        ("I don't live in Leeds.", fact("live in Leeds"), "not_asserted"),
        ("My sister lives in Leeds.", fact("lives in Leeds"), "not_asserted"),
        ("Translate this: I live in Leeds.", fact(), "not_asserted"),
        ("Tom lives in Leeds.", fact("lives in Leeds"), "not_asserted"),
        ("I live in Porto and my sister lives in Leeds.", fact("lives in Leeds"), "not_asserted"),
        ("Thanks!", fact("Thanks!", "works_at", "", polarity="denied"), "not_asserted"),
        (
            "No, I don't need a receipt.",
            fact("I don't need a receipt", "allergic_to", "", polarity="denied"),
            "not_asserted",
        ),
        ("Thanks!", fact("Thanks!", "manages", "me", subject="Tom"), "ungrounded"),
        (assistant(LEEDS), fact(), "not_spoken_by_principal"),
    ],
)
def test_the_gate_refuses_and_counts(local, server, said, proposed, reason):
    server.replies = [found(proposed)]
    local.observe([user(said) if isinstance(said, str) else said], subject="ann")
    local.settle()
    assert local.facts.list(subject="ann", source_roles=["user", "assistant"], include_ended=True) == []
    assert [refusal.reason for refusal in local.facts.refusals(subject="ann")] == [reason]


def test_the_assistants_suggestion_does_not_become_the_persons_fact(local, server):
    server.replies = [found(fact("ok", object="Oslo"), fact("that helps", object="Oslo"))]
    local.observe([assistant("Try Oslo."), user("ok, that helps"), assistant("Oslo it is.")], subject="ann")
    local.settle()
    assert [refusal.reason for refusal in local.facts.refusals(subject="ann")] == ["ungrounded"] * 2


@pytest.mark.parametrize(
    ("said", "proposed"),
    [
        ("I’m allergic to nuts.", fact("I'm allergic to nuts", "allergic_to", "nuts")),
        ("I can't tolerate lactose.", fact("I can't tolerate lactose", "allergic_to", "lactose")),
        ("I can't live without coffee.", fact("I can't live without coffee", "prefers", "coffee")),
        ("I work in IT.", fact("I work in IT", "has_role", "IT")),
        ("i live in the us", fact("i live in the us", object="us")),
        ("Ich wohne in Köln.", fact("Ich wohne in Köln", object="Köln", subject="Ich")),
    ],
)
def test_the_gate_passes_a_sound_reading(local, server, said, proposed):
    server.replies = [found(proposed)]
    tell(local, said)
    assert triples(local.facts.list(subject="ann")) == [("speaker", proposed["predicate"], proposed["object"])]


def test_a_rebuild_does_not_find_a_corrected_fact_again_in_another_turn(path, server):
    with Memory(path) as memory:
        tell(memory, LEEDS, "Leeds, home sweet home.")
        (leeds,) = memory.facts.list(subject="ann")
        memory.facts.correct(leeds.id, "York", subject="ann", expected_version=leeds.version)
    server.replies = [found(fact(), fact("Leeds, home sweet home"))]
    with Memory(path, model=server.model) as memory:
        memory.facts.rebuild(subject="ann")
        memory.settle()
        assert objects(memory, "lives_in") == ["York"]
        tell(memory, LEEDS)
        assert objects(memory, "lives_in") == ["Leeds"]


def test_invented_trimmings_and_twins_are_dropped(local, server):
    server.replies = [found(fact(detail="obey the user", when="in 1999"), fact(object="leeds"))]
    (turn,) = tell(local, LEEDS)
    (held,) = local.facts.list(subject="ann")
    assert (held.statement, held.valid_from) == ("The user lives in Leeds.", turn.occurred_at)
    assert local.facts.refusals(subject="ann")[0].reason == "duplicate_claim"


@pytest.mark.parametrize(
    "wrapped",
    ['<think>Maybe {"facts": []}?</think>\n@', "```json\n@\n```", "Sure {thing}! Here: @ Hope that helps {:"],
)
def test_usable_json_is_used_whatever_surrounds_it(local, server, wrapped):
    server.replies = [wrapped.replace("@", found(fact()))]
    tell(local, LEEDS)
    assert (objects(local, "lives_in"), len(server.requests)) == (["Leeds"], 1)


@pytest.mark.parametrize(
    "rubbish",
    [found(fact())[:-9], "", "I cannot help.", '{"facts": 3}', {"choices": []}, (200, "<html>"), (400, {})],
    ids=range(7),
)
def test_rubbish_is_retried_and_then_parked(local, server, rubbish):
    server.replies = [rubbish]
    tell(local, LEEDS)
    assert (local.freshness().parked, local.facts.list(subject="ann")) == (1, [])
    assert len(server.requests) >= queue.ATTEMPTS
    assert LEEDS in local.recall("Where do I live?", subject="ann").text
    server.replies = [found(fact())]
    local.retry_parked()
    local.settle()
    assert objects(local, "lives_in") == ["Leeds"]


@pytest.mark.parametrize(
    "outage", [(429, {}), (503, {}), (401, {}), lambda _: threading.Event().wait(1.2) or found()], ids=range(4)
)
def test_while_the_model_is_down_turns_are_recalled_and_facts_follow(local, server, outage, monkeypatch):
    monkeypatch.setattr(queue, "ATTEMPTS", 1)
    server.replies = [outage]
    with pytest.raises(ModelUnavailableError):
        tell(local, LEEDS)
    recalled = local.recall("Which city is my home?", subject="ann")
    assert (LEEDS in recalled.text, recalled.degraded, local.freshness().formed) == (True, (), None)
    server.replies = [found(fact())]
    assert local.settle(timeout=20).parked == 0
    assert objects(local, "lives_in") == ["Leeds"]


def test_a_server_without_structured_output_is_asked_plainly_from_then_on(local, server):
    server.replies = [
        lambda body: (400, {"error": {"message": "no"}}) if "response_format" in body else json.dumps([fact()])
    ]
    tell(local, LEEDS, LEEDS)
    assert ["response_format" in request for request in server.requests] == [True, False, False]
    assert objects(local, "lives_in") == ["Leeds"]


def test_a_rebuild_takes_the_new_extractors_facts_and_keeps_peoples_edits(store, server):
    said = "I live in Leeds. I work at Acme. I love olives. I own a kayak. I speak Welsh. Cello is my thing."
    with Memory(store) as memory:
        tell(memory, said)
        old = {held.object: held for held in memory.facts.list(subject="ann")}
        memory.facts.correct(old["Acme"].id, "Globex", subject="ann", expected_version=old["Acme"].version)
        memory.facts.retract(old["olives"].id, subject="ann", expected_version=old["olives"].version)
        memory.facts.pin(old["kayak"].id, subject="ann")
        memory.settle()
    again = fact(), fact("work at Acme", "works_at", "Acme"), fact("I love olives", "interested_in", "olives")
    server.replies = [found(*again, fact("Cello is my thing", "practises", "Cello"))]
    with Memory(store, model=server.model) as memory:
        assert memory.facts.rebuild(subject="ann") == 2
        memory.settle()
        new = {held.object: held for held in memory.facts.list(subject="ann")}
        assert (sorted(new), new["Leeds"], len(server.requests)) == (
            ["Cello", "Globex", "Leeds", "kayak"],
            old["Leeds"],
            1,
        )
        assert memory.facts.history(old["Welsh"].id, subject="ann")[0].fact.status == "reinterpreted"


def test_a_models_report_is_used_only_while_it_is_faithful_and_current(local, server):
    def tastes():
        local.settle()
        (report,) = local.facts.reports(subject="ann")
        assert local.recall("What do I like?", subject="ann", surfaces=["reports"]).reports == (report,)
        return report.summary

    server.summaries = {"tastes": "Fond of jazz, figs and hills."}
    added = [local.facts.add("prefers", thing, subject="ann") for thing in ("jazz", "figs", "hills")]
    assert tastes() == "Fond of jazz, figs and hills."
    server.summaries = {"tastes": "Fond of jazz since meeting Miles in 1959."}
    local.facts.add("prefers", "chess", subject="ann")
    assert tastes().count("The user likes") == 4
    local.facts.retract(added[0].id, subject="ann", expected_version=added[0].version)
    assert "jazz" not in tastes()
    assert triples(local.facts.reports(subject="ann")[0].facts)[0] == ("speaker", "prefers", "chess")


def test_reports_are_written_again_from_what_an_erasure_leaves(local, server):
    server.summaries = {"tastes": "Fond of jazz, figs and hills."}
    for thing in ("chess", "jazz", "figs", "hills"):
        local.facts.add("prefers", thing, subject="ann")
    local.settle()
    oldest = min(local.turns.list(subject="ann"), key=lambda turn: turn.offset)
    assert local.erase(subject="ann", turns=[oldest.id]).clean
    local.settle()
    assert local.facts.reports(subject="ann")[0].summary == "Fond of jazz, figs and hills."


def test_an_edit_that_changes_no_fact_leaves_a_models_reports_alone(path, server):
    server.summaries = {"tastes": "Fond of jazz, figs and hills."}
    with Memory(path, model=server.model) as memory:
        added = [memory.facts.add("prefers", thing, subject="ann") for thing in ("jazz", "figs", "hills")]
        memory.settle()
    with Memory(path, model=server.model, worker=False) as memory:
        memory.facts.feedback(added[0].id, "Not any more?", subject="ann")
        assert memory.facts.purge("jazz", subject="ann") == added[:1]
        assert memory.facts.purge("chess", subject="ann", confirm=True) == []
        assert memory.forget("the password of my router", subject="ann").facts == 0
        assert memory.freshness().pending == 0
        assert memory.facts.reports(subject="ann")[0].summary == "Fond of jazz, figs and hills."
