import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from bethink import SHARED, Forgotten, Memory
from tests.support import GARDENING, WHERE, Watched, assistant, day, objects, tell, texts, triples, user

LIFE = [
    *("My name is Dara.", "I'm allergic to walnuts.", "I live in Porto.", "I'm a nurse.", "I work at Fenwick."),
    *("My sister Aoife lives in Graz.", "We adopted a greyhound called Biscuit.", "I love jazz.", "I hate olives."),
]


@pytest.fixture
def life(local):
    tell(local, *GARDENING[:25], *LIFE, *GARDENING[25:])
    return local


def chosen(memory, question, **options):
    return [fact.object for fact in memory.recall(question, subject="ann", **options).facts if not fact.standing]


@pytest.mark.parametrize(
    ("question", "best"),
    [
        (WHERE, "Porto"),
        ("Who is my employer?", "Fenwick"),
        ("What music do I like?", "jazz"),
        ("Do I have a dog?", "Biscuit"),
        ("Where does Aoife live?", "Graz"),
    ],
)
def test_facts_are_ranked_against_the_question(life, question, best):
    found = chosen(life, question)
    assert found[0] == best
    assert len(found) <= 4


def test_a_fact_is_shown_with_its_date_and_its_quote(local):
    tell(local, "Big news: I moved to Porto last month.", occurred_at=day(2024, 5, 14))
    assert (
        '[2024-04-01 fact] The user lives in Porto. "I moved to Porto last month'
        in local.recall(WHERE, subject="ann").text
    )


def test_a_superseded_passage_says_so_and_time_limits_passages_too(memory):
    tell(memory, "I live in Leeds.", occurred_at=day(2024, 3, 1))
    before = datetime.now(UTC)
    then = memory.recall(WHERE, subject="ann")
    tell(memory, "I've moved to Porto.", occurred_at=day(2024, 6, 1))

    now = memory.recall(WHERE, subject="ann")
    assert triples(now.facts) == [("speaker", "lives_in", "Porto")]
    assert {passage.text[-6:]: passage.outdated for passage in now.passages} == {"Leeds.": "outdated", "Porto.": None}
    assert "[2024-03-01 user, outdated] I live in Leeds." in now.text
    april = memory.recall(WHERE, subject="ann", as_of=day(2024, 4, 1)).text
    assert ("fact, until 2024-06-01] The user lives in Leeds." in april, "Porto" in april, "outdated" in april) == (
        True,
        False,
        False,
    )
    assert memory.recall(WHERE, subject="ann", as_known_at=before) == then
    assert not memory.recall(WHERE, subject="ann", as_known_at=day(2020, 1, 1))


def test_the_assistants_echo_of_a_superseded_fact_is_outdated_too(local):
    said = [user("I live in Leeds."), assistant("So you live in Leeds."), assistant("Leeds is a lively city.")]
    local.observe(said, subject="ann", occurred_at=day(2024, 3, 1))
    tell(local, "I've moved to Porto.")
    echoes = local.search("Leeds", subject="ann", source_roles=["assistant"])
    assert {echo.ordinal: echo.outdated for echo in echoes} == {1: "outdated", 2: None}


def test_standing_facts_ride_along_in_a_tenth_of_the_budget(life):
    assert "allergic to walnuts" in life.recall("Suggest a restaurant", subject="ann").text
    for number in range(30):
        life.facts.add("noted", f"thing number {number}", subject="ann", pinned=True)
    recalled = life.recall("Who wrote Emma?", subject="ann")
    assert recalled.facts[0].object == "walnuts"
    assert 300 < len("\n".join(line for line in recalled.text.splitlines() if " fact]" in line)) <= 400
    assert not life.recall("What is 17 times 23?", subject="bob")


@pytest.mark.parametrize("question", ["What do you know about me?", "tell me about myself", "What do you remember?"])
def test_a_question_about_everything_gets_the_main_facts(life, question):
    assert {"Dara", "walnuts", "Porto", "nurse", "Fenwick", "Aoife", "Biscuit", "jazz"} <= {
        fact.object for fact in life.recall(question, subject="ann").facts
    }


def test_a_follow_up_gets_the_facts_of_whoever_was_just_discussed(life):
    assert (
        chosen(life, "And where does she live?", recent=[user("I had a call from Aoife."), assistant("How nice.")])[0]
        == "Graz"
    )


def test_a_second_hop_follows_a_shared_entity(local):
    for about, predicate, thing in (
        ("Marta", "works_at", "Ensera"),
        ("Ensera", "located_in", "Tartu"),
        ("Tartu", "part_of", "Estonia"),
    ):
        local.facts.add(predicate, thing, about=about, subject="ann")
    assert [chosen(local, "Who employs Marta?", hops=hops) for hops in (1, 2)] == [["Ensera"], ["Ensera", "Tartu"]]


def test_surfaces_and_themes_choose_what_answers(life):
    def answering(**options):
        recalled = life.recall("What do you know of my work?", subject="ann", **options)
        return [name for name in ("facts", "reports", "passages") if getattr(recalled, name)]

    assert answering() == ["facts", "passages"]
    assert answering(themes=True) == ["facts", "reports", "passages"]
    assert all(answering(surfaces=[name]) == [name] for name in ("facts", "reports", "passages"))
    report = life.recall("Tell me about my work", subject="ann", themes=True).reports[0]
    assert (report.theme, "nurse" in report.summary, "Fenwick" in report.summary) == ("work", True, True)


def test_filters_apply_to_facts(local):
    tell(local, "I'm allergic to walnuts.", "I live in Porto.", metadata={"app": "health"})
    local.facts.add("located_in", "Lisbon", about="the head office", subject=SHARED)
    assert not local.recall(WHERE, subject="ann", where={"app": "other"}, themes=True)
    assert not local.recall(WHERE, subject="ann", source_roles=["assistant"], include_shared=False).facts
    assert "Porto" not in local.recall(WHERE, subject="ann", recent=[user("I live in Porto.")]).text
    assert [chosen(local, "Where is the head office?", include_shared=shared)[:1] for shared in (True, False)] == [
        ["Lisbon"],
        [],
    ]


def test_fifty_echoes_leave_one_fact_and_the_budget_free(local):
    tell(local, "I live in Porto.")
    for number in range(50):
        given = local.recall(WHERE, subject="ann").text
        local.observe(
            [user(given), user(WHERE), assistant(f"As you told me, you live in Porto, as of day {number}.")],
            subject="ann",
        )
    local.settle()
    (fact,) = local.facts.list(subject="ann")
    assert (fact.evidence, fact.quote) == (1, "I live in Porto")
    recalled = local.recall(WHERE, subject="ann")
    assert ("I live in Porto." in texts(recalled.passages), recalled.facts) == (True, (fact,))
    assert len(recalled.text) < 1000


def test_two_people_who_name_one_doctor_share_no_fact_entity_or_report(memory):
    for person, town in (("ann", "Graz"), ("bob", "Oslo")):
        memory.observe([user(f"Okafor lives in {town}. I live in {town}.")], subject=person)
    memory.settle()
    for person, other in (("ann", "Oslo"), ("bob", "Graz")):
        held = (
            memory.facts.entities(subject=person),
            memory.facts.reports(subject=person),
            memory.recall("Where does Okafor live?", subject=person, themes=True),
        )
        assert all(part and other not in repr(part) for part in held)


@pytest.mark.parametrize("what", ["I live in Porto", "where I live", "Porto", "that I've moved to Porto"])
def test_what_is_forgotten_is_never_recalled_again(store, what):
    with Memory(store) as memory, Memory(store) as other:
        tell(memory, "I live in Leeds.", "My sister lives in Graz.", occurred_at=day(2024, 1, 1))
        memory.observe([user("I've moved to Porto."), assistant("Enjoy the custard tarts!")], subject="ann")
        memory.observe([user("Any tips?"), assistant("As you are in Porto, try the tram.")], subject="ann")
        tell(memory, "I live in Porto.", subject="bob")
        assert "Porto" in other.recall(WHERE, subject="ann").text
        before = datetime.now(UTC)
        assert memory.forget(what, subject="ann").facts >= 1
        memory.facts.rebuild(subject="ann")
        memory.settle()
        for options in ({}, {"as_known_at": before}, {"themes": True}):
            for question in (WHERE, "Porto", "custard tarts", "What do you know about me?"):
                text = other.recall(question, subject="ann", **options).text
                assert ("Porto" in text, "custard" in text) == (False, False)
        assert not any("Porto" in passage.text for passage in other.search("Porto", subject="ann"))
        assert (objects(other, "lives_in"), objects(other, "lives_in", "bob")) == (["Graz"], ["Porto"])


def test_forgetting_one_of_a_list_keeps_the_rest_without_its_word(local):
    tell(local, "I'm allergic to walnuts and shellfish.", "I bought walnuts for the squirrels.")
    assert local.forget("my walnut allergy", subject="ann") == Forgotten(facts=1, passages=1)
    (kept,) = (fact for fact in local.facts.list(subject="ann") if fact.predicate == "allergic_to")
    assert (kept.object, local.facts.cite(kept.id, subject="ann").evidence[0].quote) == ("shellfish", "shellfish")


@pytest.mark.parametrize(
    ("said", "what", "gone", "left"),
    [
        (["My email is ann@example.com."], "my email address", "example", []),
        (["I take sertraline for my depression."], "my depression", "depression", []),
        (["My name is Dara.", "We adopted a greyhound called Biscuit."], "my name", "Dara", ["Biscuit"]),
        (["My email is ann@example.com."], "my phone number", "phone", ["ann@example.com"]),
        (["I live in Cork."], "I live in Dublin", "Dublin", ["Cork"]),
        (["I live in Cork."], "my address", "Cork", []),
        (["I own a Skoda Octavia.", "I sold the Skoda."], "I sold the Skoda", "sold", []),
        (["My favourite colour is teal.", "My favourite colour is crimson."], "crimson", "crimson", []),
    ],
)
def test_forgetting_takes_what_was_meant_and_revives_nothing(local, said, what, gone, left):
    for text in said:
        local.observe([user(text)], subject="ann")
    local.forget(what, subject="ann")
    assert [fact.object for fact in local.facts.list(subject="ann")] == left
    assert not any(gone in local.recall(text, subject="ann").text for text in said)


def test_among_named_speakers_forgetting_needs_to_know_whose(local):
    local.observe(
        [user(f"I live in {town}.", name=name) for name, town in (("Ann", "Cork"), ("Bob", "Oslo"), ("Cy", "Rome"))],
        subject="us",
    )
    assert local.forget("where I live", subject="us") == Forgotten(0, 0)
    local.forget("where Bob lives", subject="us")
    local.forget("where I live", subject="us", speaker="Ann")
    assert objects(local, "lives_in", "us") == ["Rome"]


def test_words_without_a_fact_can_be_forgotten_and_other_words_match_nothing(life):
    tell(life, "The locker code is 4411.")
    assert life.forget("I live in Oslo", subject="ann") == life.forget("x", subject="nobody") == Forgotten(0, 0)
    assert life.forget("the locker code", subject="ann") == Forgotten(facts=0, passages=1)
    assert "4411" not in life.recall("What is the locker code?", subject="ann").text


def test_words_that_are_forgotten_before_they_are_formed_never_become_a_fact(path):
    embedder = Watched()
    with Memory(path, embedder=embedder, model=lambda *_: embedder.go.wait() and int("down")) as memory:
        memory.observe([user("I live in Porto.")], subject="ann")
        assert memory.forget("I live in Porto", subject="ann") == Forgotten(facts=0, passages=1)
    with Memory(path) as memory:
        memory.facts.rebuild(subject="ann")
        memory.settle()
        assert memory.facts.list(subject="ann") == []


def test_standing_facts_are_recalled_while_new_speakers_join(local):
    def join():
        for number in range(100):
            local.observe([user("Hello", name=f"guest{number}")], subject="ann")
            local.search("Hello", subject="ann")

    local.observe(
        [user("Hello", name=" ".join(f"n{one}x{word}" for word in range(20))) for one in range(500)], subject="ann"
    )
    tell(local, "I'm allergic to walnuts.")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(1) as pool:
            joining = pool.submit(join)
            while not joining.done():
                assert "walnuts" in local.recall("Suggest a restaurant for me", subject="ann").text
            joining.result()
    finally:
        sys.setswitchinterval(interval)


def test_a_fact_that_is_often_restated_leaves_room_for_others(local):
    tell(local, "I love chess.", *["I love hiking."] * 60)
    assert chosen(local, "What do I love?") == ["hiking", "chess"]
