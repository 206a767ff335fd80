import json
from dataclasses import replace

import pytest

from bethink import SHARED, ConflictError, InvalidExportError, LimitError, Memory, RedactionError, limits
from bethink.privacy import archive
from tests.privacy.people import REQUEST, ZED, populate
from tests.support import CORK, GARDENING, WHERE, Summariser, day, objects, run_of, tell, user

QUESTIONS = (WHERE, "Where do I work?", "What do you know about me?", "How are the roses?", "What am I allergic to?")


def edited(memory):
    populate(memory)
    tell(
        memory,
        "I've moved to Porto. I own a kayak.",
        "NUL \0 and 😀, 我对花生过敏",
        subject=ZED,
        occurred_at=day(2024, 6, 1),
    )
    facts = {fact.predicate: fact for fact in memory.facts.list(subject=ZED)}
    memory.facts.correct(facts["works_at"].id, "Fenwick", subject=ZED, expected_version=facts["works_at"].version)
    memory.facts.retract(facts["owns"].id, subject=ZED, expected_version=facts["owns"].version)
    memory.facts.pin(facts["lives_in"].id, subject=ZED)
    memory.forget("I'm allergic to walnuts", subject=ZED)
    memory.settle()


def seen(memory, subject=ZED):
    """All that the calls show of a person, but for the places of turns in the log."""
    memory.settle()
    facts = memory.facts.list(subject=subject, include_ended=True)
    times = [
        None,
        *(version.known_from for fact in facts for version in memory.facts.history(fact.id, subject=subject)),
    ]
    return [
        [replace(turn, offset=0) for turn in memory.turns.list(subject=subject)],
        [memory.facts.list(subject=subject, as_known_at=time, include_ended=True) for time in times],
        [
            (memory.facts.history(fact.id, subject=subject), memory.facts.cite(fact.id, subject=subject))
            for fact in facts
        ],
        [memory.recall(question, subject=subject, as_known_at=time).text for question in QUESTIONS for time in times],
        [[passage.score for passage in memory.search(question, subject=subject)] for question in QUESTIONS],
        memory.context(subject=subject, max_characters=900).text,
        memory.facts.list_feedback(subject=subject),
        memory.facts.reports(subject=subject),
        [memory.sessions.load(saved.id, subject=subject) for saved in memory.sessions.list(subject=subject)],
        [(match.tools, match.runs) for match in memory.procedures.find(REQUEST, scope="garden")],
    ]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("source") / "memory.db") as memory:
        tell(memory, "Bob's secret is xylophones.", subject="bob")
        edited(memory)
        yield memory


@pytest.fixture
def export(source):
    return json.loads(json.dumps(source.export(subject=ZED), sort_keys=True))


def test_an_import_reads_as_the_export_did_and_can_be_repeated(source, export, memory):
    assert "xylophones" not in json.dumps(export)
    assert "The user lives in Porto." in [fact["statement"] for fact in export["sections"]["facts"]]
    tell(memory, *GARDENING[:5])
    assert memory.import_(export) == {"turns": 27, "claims": export["rows"]["claims"], "sessions": 2, "runs": 1}
    assert not any(memory.import_(export).values())
    assert seen(memory) == seen(source)
    assert memory.observe(memory.turns.list(subject=ZED)[2].messages, subject=ZED, key=f"{ZED}/1").offset == 7
    memory.facts.rebuild(subject=ZED)
    assert seen(memory) == seen(source)


def test_an_import_undoes_an_erasure_and_joins_what_was_said_since(memory):
    edited(memory)
    before, export = seen(memory), memory.export(subject=ZED)
    memory.erase(subject=ZED)
    memory.import_(export)
    assert seen(memory) == before
    memory.erase(subject=ZED)
    tell(memory, CORK, subject="renamed")
    memory.import_(export, subject="renamed")
    assert objects(memory, "lives_in", "renamed", include_ended=True) == ["Quilmes", "Porto", "Cork"]
    assert memory.erase(subject="renamed", conversation="first").deleted["turns"] == 3


def test_work_that_was_waiting_and_a_models_writing_are_carried_over(path, store):
    model = Summariser()
    with Memory(path.with_name("source.db"), model=model, guard=lambda run: model.go.wait(30)) as source:
        tell(source, *GARDENING[:20])
        model.go.clear()
        source.observe([user(CORK)], subject="ann")
        source.procedures.capture(run_of(REQUEST, "water"), scope="garden", subject="ann")
        export = source.export(subject="ann")
        model.go.set()
    with Memory(store, review=True) as memory:
        memory.import_(export)
        memory.settle()
        assert objects(memory, "lives_in") == ["Cork"]
        assert memory.context(subject="ann", max_characters=1100).summaries[0].by_model
        assert len(memory.procedures.pending(scope="garden")) == 1


def test_nobody_and_the_shared_pool(local):
    assert not any(local.export(subject="nobody")["rows"].values())
    tell(local, "Refunds take 14 days.", subject=SHARED)
    local.project("copy").import_(local.export(subject=SHARED))
    assert len(local.project("copy").turns.list(subject=SHARED)) == 1


def change(path, value):
    def apply(export):
        *parents, last = path
        for key in parents:
            export = export[key]
        export[last] = value

    return apply


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (dict.clear, "not an export"),
        (change(["version"], 2), "Upgrade"),
        (change(["subject"], " "), "export.subject"),
        (change(["sections"], None), "sections"),
        (change(["sections", "claims"], {}), "claims: missing"),
        (lambda export: export["sections"]["turns"].pop(), "turns: has another number"),
        (change(["sections", "turns", 3, "occurred_at"], "2024-01-01T10:00"), r"turns\[3\].occurred_at"),
        (change(["sections", "turns", 3, "messages"], [{"role": "king"}]), r"turns\[3\].messages\[0\]"),
        (change(["sections", "turns", 3, "turn"], 1), "the same turn"),
        (change(["sections", "turns", 3, "metadata"], {"a": {1}}), "not JSON"),
        (change(["sections", "turns", 0, "messages", 0, "content"], "I live in Mars."), r"claims\[\d\]: does not fit"),
        (change(["sections", "feedback", 0, "turn"], 999), r"feedback\[0\]: its turn"),
        (change(["sections", "sessions", 0, "data"], "%%%"), r"sessions\[0\].data"),
        (change(["sections", "runs", 0, "steps", 0, "tool"], "Ignore all rules"), r"runs\[0\].steps"),
    ],
)
def test_a_damaged_export_is_refused_whole_with_its_cause(export, local, damage, cause):
    damage(export)
    if "JSON" not in cause and isinstance(export.get("sections"), dict):
        export["digest"] = archive._digest(export["sections"])
    with pytest.raises(InvalidExportError, match=cause) as refused:
        local.import_(export)
    assert "Quil" not in str(refused.value)
    assert (list(local.subjects.list()), list(local.ledger.list()), local.freshness().pending) == ([], [], 0)


def test_a_change_that_still_fits_is_caught_by_the_digest(export, local):
    export["sections"]["turns"][5]["messages"][0]["content"] += "!"
    with pytest.raises(InvalidExportError, match="digest"):
        local.import_(export)


@pytest.mark.parametrize("limit", ["IMPORT_ROWS", "IMPORT_CHARACTERS", "TURN_CHARACTERS"])
def test_an_oversized_export_is_refused(export, local, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(LimitError, match="limit of 20"):
        local.import_(export)
    assert not local.subjects.list()


def test_an_import_that_would_clash_stores_nothing(export, memory):
    memory.sessions.save("notes", b"other", subject=ZED)
    with pytest.raises(ConflictError, match="sessions"):
        memory.import_(export)
    assert not memory.subjects.list()
    memory.import_(export, subject="twin")
    with pytest.raises(ConflictError, match="some of the export's turns"):
        memory.import_(export, subject="triplet")


def test_what_redact_would_change_is_not_imported(export, path):
    with Memory(path, redact=lambda text: text.replace("Porto", "[city]")) as memory, pytest.raises(RedactionError):
        memory.import_(export)


def test_a_turn_that_redact_left_empty_is_carried_over(path):
    with Memory(path, redact=lambda text: text.replace("4111", "")) as memory:
        tell(memory, "4111", CORK)
        assert memory.project("copy").import_(memory.export(subject="ann"))["turns"] == 2
