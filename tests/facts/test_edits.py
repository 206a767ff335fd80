from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from bethink import SHARED, ConflictError, IdempotencyError, InvalidArgumentError, Memory, NotFoundError, Predicate
from tests.support import WHERE, connect, day, objects, tell, triples


@pytest.fixture
def porto(memory):
    tell(memory, "I live in Leeds.", occurred_at=day(2024, 3, 1))
    tell(memory, "I've moved to Porto.", occurred_at=day(2024, 6, 1))
    return memory.facts.list(subject="ann")[0]


def test_an_added_fact_cites_its_own_turn_and_takes_its_place_in_time(memory, porto):
    york = memory.facts.add("lives_in", "York", subject="ann", valid_from=day(2020, 1, 1), key="k")
    assert (york.valid_until, york.statement) == (day(2024, 3, 1), "The user lives in York.")
    assert memory.facts.add("lives_in", "York", subject="ann", key="k") == york
    with pytest.raises(IdempotencyError):
        memory.facts.add("lives_in", "Bath", subject="ann", statement=york.statement, key="k")
    marta = memory.facts.add(
        "works_at", "Ensera", subject="ann", about="Marta", statement="I live in Hull, says Marta of Ensera."
    )
    assert marta in memory.recall("Where does Marta work?", subject="ann").facts
    memory.settle()
    (evidence,) = memory.facts.cite(marta.id, subject="ann").evidence
    assert (evidence.quote, evidence.extractor, objects(memory, "lives_in")) == (marta.statement, "edit", ["Porto"])


def test_a_correction_takes_the_wrong_facts_place(memory, porto):
    before = datetime.now(UTC)
    braga = memory.facts.correct(porto.id, "Braga", subject="ann", expected_version=porto.version)
    assert (memory.facts.list(subject="ann"), braga.valid_from) == ([braga], porto.valid_from)
    assert memory.facts.list(subject="ann", as_known_at=before) == [porto]
    (old,), (new,) = (memory.facts.history(fact.id, subject="ann") for fact in (porto, braga))
    assert (old.fact.status, old.known_until) == ("corrected", new.known_from)
    assert "user, corrected] I've moved to Porto." in memory.recall("Did I move to Porto?", subject="ann").text


def test_correcting_a_spelling_leaves_the_rest_of_the_timeline(local):
    for month, text in enumerate(["I work at Fenwik.", "I also work at Acme.", "I work at Fenwik."], 1):
        tell(local, text, occurred_at=day(2024, month, 1), metadata={"app": "hr"})
    wrong, acme = local.facts.list(subject="ann")
    right = local.facts.correct(wrong.id, "Fenwick", subject="ann", expected_version=wrong.version)
    assert (local.facts.list(subject="ann"), right.valid_from) == ([right, acme], wrong.valid_from)
    assert right in local.recall("Where do I work?", subject="ann", where={"app": "hr"}).facts


def test_a_retraction_reopens_what_it_superseded_and_may_be_said_again(memory, porto):
    assert memory.facts.retract(porto.id, subject="ann", expected_version=porto.version).status == "retracted"
    assert objects(memory, "lives_in") == ["Leeds"]
    assert memory.facts.cite(porto.id, subject="ann").evidence[0].quote == porto.quote
    assert "user, retracted]" in memory.recall("Did I move to Porto?", subject="ann").text
    tell(memory, "I live in Porto.")
    assert objects(memory, "lives_in") == ["Porto"]


def test_a_stale_version_is_a_conflict_and_stores_nothing(memory, porto):
    tell(memory, "I live in Porto.")
    with pytest.raises(ConflictError, match="has changed"):
        memory.facts.correct(porto.id, "Braga", subject="ann", expected_version=porto.version)
    with pytest.raises(ConflictError):
        memory.facts.retract(porto.id, subject="ann", expected_version=porto.version)
    assert (memory.freshness().stored, objects(memory, "lives_in")) == (2, ["Porto"])


def test_of_concurrent_corrections_one_wins(store, memory, porto):
    def correct(attempt):
        try:
            return (memory, other)[attempt % 2].facts.correct(
                porto.id, f"Town {attempt}", subject="ann", expected_version=porto.version
            )
        except ConflictError:
            return None

    with Memory(store) as other, ThreadPoolExecutor(8) as pool:
        assert list(filter(None, pool.map(correct, range(8)))) == memory.facts.list(subject="ann")


def test_a_fact_is_not_found_under_another_subject_or_project(memory, porto):
    tell(memory, "I live in Oslo.", subject="bob")
    for facts, subject in ((memory.facts, "bob"), (memory.facts, "nobody"), (memory.project("acme").facts, "ann")):
        for call in (facts.history, facts.cite, facts.pin):
            with pytest.raises(NotFoundError):
                call(porto.id, subject=subject)
        with pytest.raises(NotFoundError):
            facts.retract(porto.id, subject=subject, expected_version=porto.version)


@pytest.mark.parametrize(("proposed", "after"), [("Braga", "Braga"), (None, "Leeds")])
def test_feedback_changes_nothing_until_it_is_promoted_once(memory, porto, proposed, after):
    note = memory.facts.feedback(porto.id, "That was a holiday.", subject="ann", proposed_object=proposed)
    with pytest.raises(ConflictError):
        memory.facts.promote(note.id, subject="ann", expected_version="stale")
    assert (memory.facts.list_feedback(subject="ann", open_only=True), objects(memory, "lives_in")) == (
        [note],
        ["Porto"],
    )
    memory.facts.promote(note.id, subject="ann", expected_version=porto.version)
    assert (memory.facts.list_feedback(subject="ann", open_only=True), objects(memory, "lives_in")) == ([], [after])
    with pytest.raises(ConflictError, match="already"):
        memory.facts.promote(note.id, subject="ann", expected_version=porto.version)


def test_a_pinned_fact_rides_along_while_it_holds(memory, porto):
    def riding():
        return [fact.object for fact in memory.recall("What is 17 times 23?", subject="ann").facts]

    assert riding() == []
    assert memory.facts.pin(porto.id, subject="ann").pinned
    assert riding() == ["Porto"]
    memory.facts.pin(porto.id, subject="ann", pinned=False)
    assert riding() == []


def test_entities_are_per_subject_and_a_purge_takes_their_facts(store, memory):
    tell(memory, "Marta works at Ensera.", "Marta lives in Graz.", "I work at ENSERA.", "I live in Porto.")
    tell(memory, "Marta lives in Oslo.", subject="bob")
    named = {entity.name: (entity.spellings, entity.facts) for entity in memory.facts.entities(subject="ann")}
    assert (named["Ensera"], named["Marta"], "Oslo" in named) == ((("Ensera", "ENSERA"), 2), (("Marta",), 2), False)
    preview = memory.facts.purge("marta", subject="ann")
    assert len(memory.facts.list(subject="ann")) == 4
    assert memory.facts.purge("marta", subject="ann", confirm=True) == preview
    memory.facts.rebuild(subject="ann")
    memory.settle()
    assert {fact.subject for fact in memory.facts.list(subject="ann")} == {"speaker"}
    assert (len(preview), objects(memory, "lives_in", "bob"), len(memory.turns.list(subject="ann"))) == (2, ["Oslo"], 4)
    with connect(store) as connection:
        assert "Marta" not in str(
            connection.execute("SELECT claim FROM bethink_claims WHERE subject = 'ann'").fetchall()
        )


def test_an_applications_own_predicate_follows_its_rules_and_outlives_it(path):
    tier = Predicate("has_tier", "is on the plan", cardinality="one", standing=True)
    with Memory(path, predicates=[tier], redact=lambda text: text.replace("4111", "####")) as memory:
        for plan in ("Basic", "Gold 4111"):
            memory.facts.add("has_tier", plan, subject="ann")
        assert "The user is on the plan Gold ####." in memory.recall(WHERE, subject="ann").text
    with Memory(path) as memory:
        assert triples(memory.facts.list(subject="ann")) == [("speaker", "has_tier", "Gold ####")]
        for wrong in (
            {"predicate": "has_tier"},
            {"about": "I", "subject": SHARED},
            {"object": "it"},
            {"about": "she"},
            {"valid_from": day(2999, 1, 1)},
        ):
            with pytest.raises(InvalidArgumentError, match=f"^{next(iter(wrong))}"):
                memory.facts.add(**{"predicate": "owns", "object": "a boat", "subject": "ann"} | wrong)
    for wrong in (
        Predicate("Has Tier", "x"),
        Predicate("lives_in", "x"),
        Predicate("ok", "x", cardinality="two"),
        "has_tier",
    ):
        with pytest.raises(InvalidArgumentError, match=r"^predicates"):
            Memory(path, predicates=[wrong])
