from datetime import UTC, datetime, timedelta
from itertools import combinations, count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink import SHARED, Memory
from tests.support import assistant, calls, day, objects, result, tell, triples, user

LEEDS, PORTO = ("I live in Leeds.", day(2024, 3, 1)), ("I've moved to Porto.", day(2024, 6, 1))
people = map(str, count())


def say(memory, *dated, subject="ann"):
    memory.observe_many([{"messages": [user(text)], "occurred_at": at} for text, at in dated], subject=subject)
    memory.settle()


def monthly(memory, *texts):
    say(memory, *((text, day(2024, month, 1)) for month, text in enumerate(texts, 1)))


def timeline(memory, subject="ann", **options):
    facts = memory.facts.list(subject=subject, include_ended=True, **options)
    return [
        (fact.statement, fact.valid_from, fact.valid_until, fact.status, fact.evidence, fact.quote) for fact in facts
    ]


def midnight(year, month, number):
    return datetime(year, month, number, tzinfo=UTC)


def test_chatter_prompts_and_tool_output_make_no_fact(local):
    said = ["Thanks!", "ok", "Can you make it shorter?", "If I moved to Oslo, would I need a visa?"]
    said += ["I'm not vegetarian.", "Tom says I should learn Rust.", "Vivo en Madrid y trabajo en Telefónica."]
    system = {"role": "system", "content": "My name is Max. I live in Berlin."}
    tool = [calls(("1", "get", {})), result("1", '{"name": "Ann", "city": "Leeds"}')]
    local.observe([system, *map(user, said), *tool, assistant("I live in the cloud.")], subject="ann")
    local.settle()
    assert local.facts.list(subject="ann", source_roles=["user", "assistant", "system", "tool"]) == []
    assert "Madrid" in local.recall("¿Dónde trabajo?", subject="ann").text


@pytest.mark.parametrize("order", [[LEEDS, PORTO], [PORTO, LEEDS]], ids=["in order", "out of order"])
def test_a_move_supersedes_whichever_turn_arrives_first(memory, order):
    for dated in order:
        say(memory, dated)
    assert objects(memory, "lives_in") == ["Porto"]
    (leeds,) = memory.facts.list(subject="ann", as_of=day(2024, 4, 1))
    assert (leeds.object, leeds.valid_from, leeds.valid_until, leeds.status) == (
        "Leeds",
        LEEDS[1],
        PORTO[1],
        "superseded",
    )
    assert memory.facts.list(subject="ann", as_of=day(2024, 1, 1)) == []
    assert memory.facts.cite(leeds.id, subject="ann").ended_by.quote in PORTO[0]


def test_other_people_and_other_predicates_supersede_nothing(local):
    monthly(local, "I live in Porto.", "My sister lives in Graz.", "I work at Fenwick.")
    expected = {("speaker", "lives_in", "Porto"), ("sister", "lives_in", "Graz"), ("speaker", "works_at", "Fenwick")}
    assert expected <= set(triples(local.facts.list(subject="ann")))


@pytest.mark.parametrize("ending", ["I don't work at Fenwick any more.", "I left Fenwick.", "I quit my job."])
def test_an_ending_closes_a_fact_and_keeps_its_history(local, ending):
    say(local, ("I work at Fenwick.", day(2024, 1, 1)))
    (before,) = local.facts.list(subject="ann")
    say(local, (ending, day(2024, 2, 1)))
    assert local.facts.list(subject="ann") == []
    now, then = local.facts.history(before.id, subject="ann")
    assert (now.fact.status, now.fact.valid_until, now.known_until) == ("ended", day(2024, 2, 1), None)
    assert (then.fact, then.known_until) == (before, now.known_from)


@pytest.mark.parametrize(
    ("said", "predicate", "current"),
    [
        (["I work at Acme.", "I work at Globex."], "works_at", ["Globex"]),
        (["I work at Acme.", "I also work at Globex."], "works_at", ["Acme", "Globex"]),
        (["I'm a nurse.", "I'm a writer."], "has_role", ["nurse", "writer"]),
        (["I'm a nurse.", "I'm a teacher now."], "has_role", ["teacher"]),
        (["I love olives.", "I hate olives."], "prefers", []),
        (["My favourite colour is teal.", "I love jazz.", "My favorite color is red."], "prefers", ["jazz", "red"]),
        (["I'm vegetarian.", "I'm not vegetarian."], "has_diet", []),
        (["I live in Leeds.", "I moved to Porto.", "I moved to Leeds."], "lives_in", ["Leeds"]),
        (["I moved to Porto in 2020.", "I moved to Leeds in 2015."], "lives_in", ["Porto"]),
        (["I moved to Porto in 2020.", "I moved to Leeds in 2015.", "I moved to York in 2010."], "lives_in", ["Porto"]),
        (["I live in Porto.", "I moved to Leeds in 2015."], "lives_in", ["Porto"]),
        (["I work at Acme.", "I also work at Globex.", "I work at Acme."], "works_at", ["Acme", "Globex"]),
        (["Luca lives in Rome.", "Lucas lives in Bonn."], "lives_in", ["Rome", "Bonn"]),
        (["I'm allergic to peanuts.", "I'm allergic to Peanut."], "allergic_to", ["peanuts"]),
    ],
)
def test_rules_decide_what_a_later_statement_does(local, said, predicate, current):
    monthly(local, *said)
    assert objects(local, predicate) == current


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("I moved to Porto last month.", midnight(2024, 4, 1)),
        ("I moved to Porto two weeks ago.", midnight(2024, 4, 30)),
        ("I've lived in Porto since 2019.", midnight(2019, 1, 1)),
        ("I have lived in Porto for two years.", midnight(2022, 5, 15)),
        ("I live in Porto, and I visited Rome last month.", day(2024, 5, 14)),
    ],
)
def test_a_date_is_read_against_the_turns_own_time(local, text, start):
    say(local, (text, day(2024, 5, 14)))
    assert [fact.valid_from for fact in local.facts.list(subject="ann") if fact.object == "Porto"] == [start]


def test_a_vague_date_does_not_reach_back_past_contrary_evidence(local):
    say(local, ("I live in Leeds.", day(2024, 4, 10)), ("I moved to Porto last month.", day(2024, 5, 14)))
    assert (objects(local, "lives_in"), objects(local, "lives_in", as_of=day(2024, 4, 10))) == (["Porto"], ["Leeds"])


def test_of_turns_with_one_time_the_change_comes_last(local):
    say(local, ("I've moved to Aveiro.", day(2024, 1, 1)), ("I live in York.", day(2024, 1, 1)))
    assert objects(local, "lives_in") == ["Aveiro"]


def test_a_restated_fact_gains_evidence_and_keeps_its_id(memory):
    say(memory, ("I live in Porto.", day(2024, 5, 1)))
    (first,) = memory.facts.list(subject="ann")
    say(memory, ("Well, I'm based in porto.", day(2024, 2, 1)))
    (fact,) = memory.facts.list(subject="ann")
    assert (fact.id, fact.evidence, fact.valid_from) == (first.id, 2, day(2024, 2, 1))
    for evidence in memory.facts.cite(fact.id, subject="ann").evidence:
        (turn,) = (turn for turn in memory.turns.list(subject="ann") if turn.id == evidence.turn_id)
        assert turn.messages[evidence.ordinal].content[evidence.start : evidence.stop] == evidence.quote != ""


def test_i_is_whoever_spoke(local):
    local.observe([user("I live in Leeds.", name="Ann"), user("I live in Graz.", name="Bea")], subject="us")
    tell(local, "I live in Oslo.", "Marta works at Ensera.", subject=SHARED)
    assert triples(local.facts.list(subject="us")) == [("Ann", "lives_in", "Leeds"), ("Bea", "lives_in", "Graz")]
    assert triples(local.facts.list(subject=SHARED)) == [("Marta", "works_at", "Ensera")]


def test_what_the_assistant_says_cannot_end_what_the_person_said(local):
    tell(local, "Marta lives in Graz.")
    local.observe([assistant("Marta lives in Linz.")], subject="ann")
    local.settle()
    assert (objects(local, "lives_in"), objects(local, "lives_in", source_roles=["assistant"])) == (["Graz"], ["Linz"])


SAYINGS = [
    *(
        "I live in Leeds.",
        "I live in Porto.",
        "I moved to Graz last month.",
        "I moved to Leeds in 2023.",
        "I moved to York in 2015.",
        "I moved to Bath in 2018.",
    ),
    *("I don't live in Porto any more.", "I work at Acme.", "I also work at Globex.", "I left Acme.", "I quit my job."),
    *("I love olives.", "I hate olives.", "I used to live in Leeds. I moved to Porto two weeks ago."),
]
dated_turns = st.lists(
    st.tuples(st.sampled_from(SAYINGS), st.integers(0, 5).map(lambda n: day(2024, 1, 1) + timedelta(20 * n))),
    min_size=2,
    max_size=8,
)


@pytest.fixture(scope="module")
def shared_memory(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("timeline") / "memory.db") as memory:
        yield memory


@settings(max_examples=60)
@given(dated_turns, st.randoms(use_true_random=False))
def test_any_order_gives_one_timeline_and_the_past_never_changes(shared_memory, dated, chance):
    memory, one, other = shared_memory, next(people), next(people)
    say(memory, *dated, subject=one)
    believed = []
    for turn in chance.sample(dated, len(dated)):
        say(memory, turn, subject=other)
        believed.append((datetime.now(UTC), memory.facts.list(subject=other, include_ended=True)))
    assert timeline(memory, one) == timeline(memory, other)

    homes = [fact for fact in believed[-1][1] if fact.predicate == "lives_in"]
    never = day(9000, 1, 1)
    assert all(fact.valid_from <= (fact.valid_until or never) for fact in believed[-1][1])
    for a, b in combinations(homes, 2):
        assert min(a.valid_until or never, b.valid_until or never) <= max(a.valid_from, b.valid_from)

    for fact in memory.facts.list(subject=other)[:1]:
        memory.facts.pin(fact.id, subject=other)
        believed.append((datetime.now(UTC), memory.facts.list(subject=other, include_ended=True)))
        memory.facts.pin(fact.id, subject=other, pinned=False)
        memory.facts.retract(fact.id, subject=other, expected_version=fact.version)
    for at, facts in believed:
        assert memory.facts.list(subject=other, include_ended=True, as_known_at=at) == facts
