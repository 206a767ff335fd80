import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import (
    EVERYONE,
    SHARED,
    ErasedError,
    InvalidArgumentError,
    Memory,
    NotFoundError,
)
from bethink.privacy.archive import Sections
from bethink.storage import database
from bethink.storage.schema import metadata
from tests.privacy.people import REQUEST, ZED, populate
from tests.support import (
    CORK,
    GARDENING,
    WHERE,
    Summariser,
    Watched,
    connect,
    day,
    objects,
    output,
    python,
    run_of,
    stored_bytes,
    tell,
    user,
)


def test_every_table_says_how_it_is_erased_and_exported():
    holdings = {name: table.info["holding"] for name, table in metadata.tables.items()}
    assert {holding.section for holding in holdings.values() if holding} - {None} == {*Sections.__annotations__} - {
        "facts"
    }
    for name, table in metadata.tables.items():
        assert holdings[name] or not {"subject", "scope"} & {*table.c.keys()}, name
        assert "turn" not in table.c or holdings[name].in_part, name


def test_erasing_a_person_leaves_nothing_of_them_and_all_of_the_others(store):
    model = Summariser()
    with Memory(store) as memory:
        populate(memory)
        tell(memory, CORK)
        tell(memory.project("other"), CORK, subject="elsewhere")
    with Memory(store, model=model) as memory:
        model.facts = [
            {"quote": "I like quilts, quills and quiltings", "predicate": "prefers", "object": thing}
            for thing in ("quilts", "quills", "quiltings", "quilch")
        ]
        tell(memory, "I like quilts, quills and quiltings.", subject=ZED, conversation="second")
        before = memory.recall(WHERE, subject="ann")
        receipt = memory.erase(subject=ZED)
        assert receipt.clean
        assert {kind for kind, count in receipt.deleted.items() if not count} == {"jobs", "scopes", "lessons", "tokens"}
        assert receipt.deleted["turns"] == 25
        assert b"quil" not in stored_bytes(store)
        assert ZED.encode() not in stored_bytes(store)
        assert not memory.recall(WHERE, subject=ZED)
        assert "Quil" not in memory.recall(WHERE, subject=EVERYONE).text
        assert memory.recall(WHERE, subject="ann") == before
        assert len(memory.project("other").turns.list(subject="elsewhere")) == 1
        assert not any(memory.erase(subject=ZED).deleted.values())
        tell(memory, "I keep bees.", subject=ZED)
        assert len(memory.search("bees", subject=ZED)) == 1


def test_no_copy_stays_where_sqlite_once_had_a_row(path):
    """With `secure_delete` alone, several of these people stay in the unused parts of pages."""
    chance, people = random.Random(1), [f"person{number:02}x" for number in range(30)]
    with Memory(path, embedder=lambda texts: [[1.0, len(text)] for text in texts]) as memory:
        said = [
            {"subject": (who := chance.choice(people)), "messages": [user(f"{who}z " * chance.randint(3, 30))]}
            for _ in range(3000)
        ]
        memory.observe_many(said)
        memory.settle()
        for person in people[:-1]:
            assert memory.erase(subject=person).clean
            assert person.encode() not in stored_bytes(path)
        assert len(memory.turns.list(subject=EVERYONE, limit=1000)) == sum(
            turn["subject"] == people[-1] for turn in said
        )
    with connect(path) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("by", ["conversation", "conversation alone", "turns"])
def test_erasing_part_takes_its_facts_runs_and_sessions(memory, store, by):
    first = populate(memory)
    which = {"turns": [turn.id for turn in first]} if by == "turns" else {"conversation": "first"}
    receipt = memory.erase(**which, **({"subject": ZED} if by == "conversation" else {}))
    assert (receipt.clean, receipt.deleted["turns"], receipt.deleted["runs"]) == (True, 3, 1)
    assert b"quil" not in stored_bytes(store)
    assert [fact.object for fact in memory.facts.list(subject=ZED)] == ["walnuts"]
    assert [saved.id for saved in memory.sessions.list(subject=ZED)] == ["notes"]
    assert [(person.turns, person.first_at > day(2025, 1, 1)) for person in memory.subjects.list()] == [(21, True)]
    assert "walnuts" in memory.recall("What am I allergic to?", subject=ZED).text


def test_erasing_what_superseded_a_fact_brings_the_fact_back(memory):
    tell(memory, "I live in Leeds.", occurred_at=day(2024, 3, 1))
    (moved,) = tell(memory, "I've moved to Porto.", occurred_at=day(2024, 6, 1))
    (porto,) = memory.facts.list(subject="ann")
    assert not memory.erase(turns=[moved.id], subject="bob").deleted["turns"]
    memory.erase(turns=[moved.id, "unknown"])
    (leeds,) = memory.facts.list(subject="ann", include_ended=True)
    assert (leeds.object, leeds.valid_until, len(memory.facts.history(leeds.id, subject="ann"))) == ("Leeds", None, 1)
    assert "outdated" not in memory.recall(WHERE, subject="ann").text
    with pytest.raises(NotFoundError):
        memory.facts.cite(porto.id, subject="ann")


def test_a_fact_that_took_a_name_from_an_erased_turn_goes_too(store):
    model = Summariser()
    with Memory(store, model=model) as memory:
        weather, named = tell(memory, "Nice weather.", "I had lunch with Quilla.")
        model.facts = [{"quote": "She lives in Graz", "subject": "Quilla", "predicate": "lives_in", "object": "Graz"}]
        tell(memory, "She lives in Graz.")
        memory.erase(turns=[weather.id])
        assert objects(memory, "lives_in") == ["Graz"]
        memory.erase(turns=[named.id])
        assert b"quil" not in stored_bytes(store)


def test_a_procedure_lives_while_anyones_run_supports_it(memory):
    for subject, tool in (("ann", "water"), ("bob", "water"), ("ann", "prune")):
        memory.procedures.capture(run_of(f"Please {tool} the roses", tool), scope="garden", subject=subject)
    memory.procedures.capture(run_of(REQUEST, "water"), scope="other", subject="ann")
    memory.settle()
    assert memory.procedures.find("Please water the roses", scope="garden")[0].runs == 2
    assert memory.erase(subject="ann", scope="garden").deleted["procedures"] == 1
    assert [(held.tools, held.runs) for held in memory.procedures.list(scope="garden")] == [(("water",), 1)]
    assert memory.procedures.find("Please water the roses", scope="garden")[0].runs == 1
    assert memory.erase(scope="garden").clean
    assert memory.procedures.find("Please water the roses", scope="garden") == []
    assert len(memory.procedures.list(scope="other")) == 1


def test_a_request_goes_with_its_run_though_the_procedure_that_it_passed_over_went_first(store):
    with Memory(store) as memory:
        memory.procedures.capture(run_of("Please water the roses", "water"), scope="garden", subject="ann")
        memory.settle()
        (suggested,) = memory.procedures.list(scope="garden")
        memory.procedures.capture(run_of(REQUEST, "mist"), scope="garden", subject="bob", parent=suggested.id)
        memory.settle()
        assert [memory.erase(subject=subject).deleted["requests"] for subject in ("ann", "bob")] == [1, 1]


def test_a_whole_project_and_the_shared_pool(memory, store):
    populate(memory.project("acme"))
    tell(memory, CORK)
    tell(memory, "Refunds take 14 days.", subject=SHARED)
    assert memory.project("acme").erase(everything=True).clean
    assert not any(word in stored_bytes(store) for word in (b"quil", b"garden", ZED.encode()))
    assert memory.erase(subject=SHARED).deleted["turns"] == 1
    assert len(memory.turns.list(subject=EVERYONE)) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"subject": None},
        {"subject": EVERYONE},
        {"subject": "ann", "conversation": None},
        {"subject": None, "scope": "s"},
        {"subject": "ann", "everything": True},
        {"turns": "an-id"},
        {"turns": [], "scope": "s"},
        {"conversation": "both"},
    ],
)
def test_a_doubtful_erasure_erases_nothing(local, arguments):
    for subject in ("ann", "bob"):
        local.observe([user(CORK)], subject=subject, conversation="both")
    with pytest.raises(InvalidArgumentError):
        local.erase(**arguments)
    assert local.erase(subject="ann", turns=[]).clean
    assert len(local.turns.list(subject=EVERYONE)) == 2


def test_a_late_retry_cannot_bring_a_turn_back(memory):
    memory.observe([user(CORK)], subject="ann", key="once")
    memory.facts.add("lives_in", "Cork", subject="ann", key="stated")
    memory.erase(subject="ann")
    with pytest.raises(ErasedError):
        memory.observe([user(CORK)], subject="ann", key="once")
    with pytest.raises(ErasedError):
        memory.facts.add("lives_in", "Cork", subject="ann", key="stated")
    assert not memory.subjects.list()
    assert memory.observe([user(CORK)], subject="ann", key="again").offset == 2


@pytest.mark.parametrize("returns", [False, True])
def test_work_in_flight_brings_nothing_back(store, returns):
    model, embedder, held = Summariser(), Watched(), threading.Event()
    with Memory(store, model=model, embedder=embedder, guard=lambda run: held.wait(30)) as memory:
        memory.settle()
        model.go.clear()
        embedder.go.clear()
        model.facts = [{"quote": "I live in Quilmes", "predicate": "lives_in", "object": "Quilmes"}]
        memory.observe([user("I live in Quilmes.")], subject=ZED)
        memory.procedures.capture(run_of(REQUEST, "water"), scope="garden", subject=ZED)
        assert model.asked.wait(10)
        assert memory.erase(subject=ZED).deleted["jobs"] >= 3
        if returns:
            memory.observe([user("Hello again.")], subject=ZED)
        for gate in (model.go, embedder.go, held):
            gate.set()
        memory.settle()
    assert b"quil" not in stored_bytes(store)
    assert (ZED.encode() in stored_bytes(store)) == returns


def test_another_process_forgets_at_once_and_lets_go_of_its_index(memory, store):
    tell(memory, CORK)
    script = f"""
        import sys, time, bethink
        memory = bethink.Memory(sys.argv[1])
        print(bool(memory.recall({WHERE!r}, subject="ann")), flush=True)
        input()
        print(bool(memory.recall({WHERE!r}, subject="ann")))
        while memory._runtime.cache.epochs():
            time.sleep(0.05)
    """
    other = python(script, store, stdin=-1)
    assert other.stdout.readline() == "True\n"
    assert memory.erase(subject="ann").clean
    assert b"cork" not in stored_bytes(store)
    other.stdin.write("\n")
    other.stdin.flush()
    assert output(other) == "False"


def test_reads_and_writes_go_on_during_erasures(memory):
    tell(memory, CORK)
    deadline = time.monotonic() + 2

    def until_done(action):
        while time.monotonic() < deadline:
            action()

    def read():
        assert CORK in memory.recall(WHERE, subject="ann").text
        memory.recall("Where do I work?", subject=ZED)
        memory.context(subject=ZED, max_characters=600)

    def write():
        memory.observe_many(
            [{"messages": [user(text)]} for text in ("I work at Quilcorp.", *GARDENING[:9])], subject=ZED
        )

    def erase():
        assert memory.erase(turns=[turn.id for turn in memory.turns.list(subject=ZED, limit=3)]).clean
        read()
        assert memory.erase(subject=ZED).clean

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(until_done, (read, read, write, erase)))
    assert not memory.settle().parked


def test_the_receipt_tells_of_what_could_not_be_removed(local, path, monkeypatch):
    monkeypatch.setattr(database, "SCRUB_SECONDS", 0)
    tell(local, CORK)
    with connect(path) as other:
        other.execute("CREATE TRIGGER kept BEFORE DELETE ON bethink_claims BEGIN SELECT RAISE(IGNORE); END")
        other.execute("BEGIN")
        other.execute("SELECT * FROM bethink_turns").fetchall()
        receipt = local.erase(subject="ann")
        assert (receipt.clean, receipt.residual["claims"], receipt.residual["files"]) == (False, 1, 1)
        other.execute("ROLLBACK")
        other.execute("DROP TRIGGER kept")
    assert local.erase(subject="ann").clean
    assert b"cork" not in stored_bytes(path)


def test_a_store_that_shrinks_itself_is_cleared_and_stays_sound(path):
    Memory(path).close()
    with connect(path) as connection:
        connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
    with Memory(path) as memory:
        memory.sessions.save("kept", bytes(5_000_000), subject="bob")
        memory.sessions.save("f", b"quil" * 1_000_000, subject="ann")
        assert memory.erase(subject="ann").clean
    assert b"quil" not in stored_bytes(path)
    with connect(path) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_run_goes_with_its_own_conversation_and_no_other(memory):
    for conversation in ("a", "b", "no turns"):
        if conversation != "no turns":
            memory.observe([user(REQUEST)], subject="ann", conversation=conversation)
        memory.procedures.capture(run_of(REQUEST, "water"), scope="garden", subject="ann", conversation=conversation)
    memory.sessions.save("a", b"", subject="ann", kind="file")
    memory.sessions.save("both", b"", subject="ann", conversations=["no turns", "c"])
    memory.settle()
    receipts = [memory.erase(conversation=conversation).deleted for conversation in ("a", "no turns")]
    assert [(deleted["runs"], deleted["sessions"], deleted["procedures"]) for deleted in receipts] == [
        (1, 0, 0),
        (1, 1, 0),
    ]
