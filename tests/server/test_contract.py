"""Taisce's v1 contract, route by route."""

import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import jsonschema
import pytest

from bethink import ANONYMOUS, SHARED
from bethink.recall import shortlist
from tests.support import CORK, GARDENING, WHERE, assistant, day, tell, user


def key():
    return str(uuid4())


@pytest.fixture
def ask(server, ask):
    """Also holds each answer against the OpenAPI document."""
    document = server.http.get("/openapi.json").json()

    def checked(path, body=None, **options):
        status, answer = ask(path, body, **options)
        if status < 300:
            (operation,) = document["paths"][f"/v1/{path}"].values()
            schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
            jsonschema.Draft202012Validator(schema | {"components": document["components"]}).validate(answer)
        return answer if status < 300 else (status, answer)

    return checked


def state(ask, subject="Marta", predicate="works_at", thing="Ensera", **more):
    stated = {
        "subject": subject,
        "predicate": predicate,
        "object": thing,
        "statement": f"{subject} {predicate} {thing}.",
    }
    return ask("records/assert", {"records": [stated | {"idempotency_key": key(), "data_subject_id": "ann"} | more]})[
        "records"
    ][0]


def test_offsets_keys_and_freshness(ask, server):
    assert ask("freshness") == {"scope": "default", "stored": None, "formed": None, "parked": 0}
    turn = {"messages": [user(CORK)], "data_subject_id": "ann", "idempotency_key": key()}
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(
            lambda second: ask("observations", turn | {"occurred_at": f"2024-01-01T10:00:0{second}.123456789+02:00"}),
            range(8),
        )
    assert (first["log_offset"], others) == (0, [first] * 7)
    assert ask("observations", turn | {"idempotency_key": turn["idempotency_key"].upper()}) == first
    assert ask("observations", turn | {"data_subject_id": "Ann"}) == (409, "idempotency_conflict")
    server.memory.settle()
    assert (
        ask("erasures", {"source_observation_ids": [first["id"], key()], "reason": "asked"})["deleted"]["observation"]
        == 1
    )
    assert ask("observations", turn) == (409, "idempotency_conflict")
    assert ask("freshness") == {"scope": "default", "stored": 0, "formed": 0, "parked": 0}


REFUSED = [
    ("observations", {}, "invalid_turn"),
    ("observations", {"messages": [user(" ")]}, "invalid_turn"),
    ("observations", {"messages": [user("x")] * 65}, "invalid_turn"),
    ("observations", {"messages": [user("é" * 32_769)]}, "invalid_turn"),
    ("observations", {"messages": [user("x" * 60_000)] * 5}, "invalid_turn"),
    ("observations", {"messages": [{"role": "king", "content": "x"}]}, "invalid_turn"),
    ("observations", {"messages": [{"role": "tool", "content": "x"}]}, "invalid_turn"),
    ("observations", {"messages": [user("x", group_ordinal=0), user("x", group_ordinal=2)]}, "invalid_turn"),
    ("observations", {"messages": [user("x")], "idempotency_key": "k"}, "invalid_turn"),
    ("observations", {"messages": [user("x")], "occurred_at": "yesterday"}, "invalid_body"),
    ("observations", {"messages": [user("x")], "scope": "other"}, "invalid_body"),
    ("observations", {"messages": [user("x", name="n")]}, "invalid_body"),
    ("observations", {"messages": [user(5)]}, "invalid_body"),
    ("recalls", {"question": None}, "invalid_question"),
    ("recalls", {"question": "x" * 8_193}, "invalid_question"),
    ("recalls", {"question": "x", "max_characters": 16_001}, "invalid_recall_controls"),
    ("recalls", {"question": "x", "source_roles": ["user", "user"]}, "invalid_recall_controls"),
    ("recalls", {"question": "x", "source_roles": ["User"]}, "invalid_recall_controls"),
    ("recalls", {"question": "x", "surfaces": []}, "invalid_recall_controls"),
    ("recalls", {"question": "x", "hops": "1"}, "invalid_body"),
    ("recalls", {"question": "x", "surfaces": [1]}, "invalid_body"),
    ("recalls", {"question": "x", "hops": ""}, "invalid_body"),
    ("contexts", {}, "invalid_context"),
    ("contexts", {"data_subject_id": "a", "max_characters": 0}, "invalid_context"),
    ("passages/search", {"question": "\0"}, "invalid_passage_query"),
    ("passages/search", {"question": "x", "candidates": 5}, "invalid_passage_query"),
    ("citations/resolve", {"id": "x"}, "invalid_citation"),
    ("artifacts/put", {"id": key(), "data_subject_id": "a", "kind": "state", "content": "QR=="}, "invalid_artifact"),
    ("artifacts/put", {"id": key(), "kind": "state", "content": ""}, "invalid_artifact"),
    ("erasures", {"data_subject_id": ""}, "no_subject"),
    ("erasures", {"data_subject_id": "a", "source_observation_ids": [key()]}, "invalid_erasure"),
    ("exports", {"source_observation_ids": ["x"]}, "invalid_export"),
    ("records/list", {"limit": 101}, "invalid_record_page"),
    ("records/retract", {"records": []}, "invalid_record_mutation"),
    ("feedback/record", {"record_id": key()}, "invalid_feedback"),
    ("entities/list", {"after": {}}, "invalid_entity_page"),
    ("messages/get", {"chunk_id": key(), "byte_start": 4}, "invalid_message_window"),
]


def test_each_broken_rule_has_its_code(small):
    token = small.token()
    for path, body, code in REFUSED:
        assert small.ask(token, f"/v1/{path}", body) == (400, code), (path, str(body)[:80])
    assert small.ask(token, "/v1/recalls", content=b'{"question": "a", "question": "b"}') == (400, "invalid_body")
    assert small.ask(token, "/v1/notifications/endpoints/list", {}) == (501, "notifications_unavailable")
    assert {small.ask(token, f"/v1/{path}", {})[0] for path in ("subjects/get", "entities/candidates")} == {501}
    assert small.memory.freshness().stored is None


def test_a_recall_quotes_by_bytes_and_keeps_its_budget(ask, server):
    said = f"Héllo 😀. {' '.join(GARDENING[:20])} I live in Zürich. {' '.join(GARDENING[20:30])}"
    server.memory.observe([user(said), assistant("You live in Zürich.")], subject="ann")
    server.memory.settle()
    found = ask("recalls", {"question": WHERE, "data_subject_id": "ann", "hops": 999, "explain": True})
    fact = next(fact for fact in found["facts"] if fact["predicate"] == "lives_in")
    evidence, start = fact["evidence"], fact["evidence"]["byte_start"]
    assert said.encode()[start : evidence["byte_end"]].decode() == evidence["quote"] == "I live in Zürich"
    assert evidence["context"].encode()[start - evidence["context_start"] :].startswith(evidence["quote"].encode())
    assert {"entity_id": fact["anchored_on"], "name": "speaker", "type": "person", "matched": "speaker"} in found[
        "anchors"
    ]
    assert ({passage["role"] for passage in found["passages"]}, found["controls"]["hops"], found["truncated"]) == (
        {"user"},
        2,
        False,
    )
    for budget in (1, 300, 700):
        tight = ask("recalls", {"question": WHERE, "data_subject_id": "ann", "max_characters": budget})
        texts = [passage["quote"] for passage in tight["passages"]]
        for kept in tight["facts"]:
            texts += [kept[name] for name in ("subject", "predicate", "object", "statement", "source_role")]
            texts += [kept["evidence"]["quote"], kept["evidence"]["context"]]
        assert (tight["characters"], tight["truncated"]) == (len("".join(texts)), True)
        assert tight["characters"] <= budget
    nothing = ask("recalls", {"question": WHERE, "data_subject_id": "bob", "as_of": None, "as_known_at": ""})
    assert (nothing["facts"], nothing["truncated"], nothing["reach"]["named_nothing_known"]) == ([], False, True)


def test_a_second_hop_has_its_path_and_reports_have_their_sources(ask):
    first, second = state(ask), state(ask, "Ensera", "located_in", "Amman")
    question = {"question": "Where does Marta work?", "data_subject_id": "ann"}
    near, far = ask("recalls", question | {"hops": 2})["facts"]
    assert (near["fact_id"], near["hops"], near["path"], near["confidence"]) == (first["id"], 1, [], 0)
    assert (far["fact_id"], far["path"], far["via"]) == (
        second["id"],
        ["Marta", "Ensera", "Amman"],
        ["works_at", "located_in"],
    )
    assert (
        first["source_observation_id"] in ask("recalls", question | {"surfaces": ["reports"]})["reports"][0]["sources"]
    )


def test_turns_without_a_subject_are_no_persons(ask, server):
    ask("observations", {"messages": [user("The anonymous zither is blue.")], "data_subject_id": ""})
    ask("observations", {"messages": [user("The shared zither is red.")], "pool": "shared"})
    tell(server.memory, "My zither is green.")

    def colours(**whose):
        found = ask("passages/search", {"question": "zither", **whose})["passages"]
        return sorted(passage["preview"].split()[-1] for passage in found)

    assert (colours(), colours(data_subject_id="ann")) == (["blue.", "red."], ["green.", "red."])
    assert len(colours(pool="everyone")) == 3
    assert [person.subject for person in server.memory.subjects.list()] == ["ann"]
    assert [server.memory.erase(subject=pool).deleted["turns"] for pool in (ANONYMOUS, SHARED)] == [1, 1]


def test_a_search_says_when_it_has_estimated(ask, server, monkeypatch):
    monkeypatch.setattr(shortlist, "EXACT_UP_TO", len(GARDENING))
    said = []
    for more in (GARDENING, ["My zither is green."]):
        tell(server.memory, *more)
        said.append(ask("passages/search", {"question": "zither", "data_subject_id": "ann"})["approximate"])
    assert said == [False, True]


def test_a_context_and_a_long_message_in_windows(ask, server):
    long = "Ünïcode 😀 zither. " * 300
    tell(server.memory, long, *GARDENING)
    context = ask("contexts", {"data_subject_id": "ann", "max_characters": 1_500})
    assert sum(segment["covered"] for segment in context["segments"]) + len(context["turns"]) == 51
    assert (context["turns"][-1]["messages"], context["characters"] <= 1_500) == ([user(GARDENING[-1])], True)
    assert ask("contexts", {"data_subject_id": "nobody"})["turns"] == []
    found = ask("passages/search", {"question": "zither", "data_subject_id": "ann", "limit": 3})["passages"]
    assert [passage["message_bytes"] == len(long.encode()) for passage in found] == [True, False, False]
    asking = {
        "chunk_id": found[0]["chunk_id"],
        "byte_limit": 1_001,
        "expected_digest": hashlib.sha256(long.encode()).hexdigest(),
    }
    windows = [ask("messages/get", asking)]
    while "next_byte_start" in windows[-1]:
        windows.append(ask("messages/get", asking | {"byte_start": windows[-1]["next_byte_start"]}))
    assert "".join(window["text"] for window in windows) == long
    assert ask("messages/get", asking | {"byte_start": 1}) == (400, "invalid_message_window")
    assert ask("messages/get", asking | {"expected_digest": "0"}) == (409, "source_changed")


def test_a_records_life(ask, server):
    tell(server.memory, *["I live in Dublin."] * 3, occurred_at=day(2024, 3, 1))
    (dublin,) = ask("records/list", {"data_subject_id": "ann"})["records"]
    amman = state(ask, "I", "lives_in", "Amman", valid_from="2024-06-01T00:00:00Z")
    cited = ask("citations/resolve", {"id": dublin["id"], "limit": 2})
    assert (cited["status"], cited["superseded_by"], cited["valid"]["until"]) == (
        "validity_closed",
        amman["id"],
        "2024-06-01T00:00:00Z",
    )
    rest = ask("citations/resolve", {"id": dublin["id"], "after": cited["next"]})
    assert sorted(item["log_offset"] for item in cited["evidence"] + rest["evidence"]) == [0, 1, 2]
    (earlier,) = ask("records/history", {"id": dublin["id"]})["previous"]
    assert (earlier["valid"]["until"], earlier["ended_by_observation_id"]) == (None, amman["source_observation_id"])
    fix = {"id": amman["id"], "expected_version": amman["version"], "object": "Aqaba", "statement": "I live in Aqaba."}
    (aqaba,) = ask("records/correct", {"records": [fix]})["records"]
    assert ask("records/correct", {"records": [fix]}) == (409, "record_conflict")
    old, new = (ask("citations/resolve", {"id": record["id"]}) for record in (amman, aqaba))
    assert (old["status"], old["retraction"]["replacement_record_id"]) == ("retracted", aqaba["id"])
    assert (old["known"]["until"], old["version"] != amman["version"]) == (new["known"]["from"], True)
    assert (
        new["evidence"][0]["authored_by"] == old["retraction"]["principal_id"] == server.memory.ledger.list()[-1].actor
    )
    pages = [ask("records/list", {"limit": 2})]
    pages.append(ask("records/list", {"after": pages[0]["next"]}))
    assert [record["id"] for page in pages for record in page["records"]] == sorted(
        one["id"] for one in (dublin, amman, aqaba)
    )
    assert ask("citations/resolve", {"id": key()}) == (404, "not_found")


def test_a_batch_of_edits_is_all_or_nothing(ask, server):
    one, two = state(ask), state(ask, "Tom", idempotency_key=(same := key()))
    assert state(ask, "Tom", idempotency_key=same) == two | {"replayed": True}
    good = [{"id": record["id"], "expected_version": record["version"]} for record in (one, two)]
    assert ask("records/retract", {"records": [good[0], good[1] | {"expected_version": key()}]}) == (
        409,
        "record_conflict",
    )
    new = {
        "subject": "Zoe",
        "predicate": "owns",
        "object": "a kayak",
        "statement": "A kayak.",
        "data_subject_id": "ann",
    }
    assert ask("records/assert", {"records": [new | {"idempotency_key": id} for id in (key(), same)]}) == (
        409,
        "idempotency_conflict",
    )
    assert (len(server.memory.facts.list(subject="ann")), ask("freshness")["stored"]) == (2, 1)
    assert [record["id"] for record in ask("records/retract", {"records": good})["records"]] == [one["id"], two["id"]]
    assert not server.memory.facts.list(subject="ann")


def test_feedback_is_promoted_once(ask):
    record = state(ask)
    notes = [
        ask("feedback/record", {"record_id": record["id"], "note": "Wrong.", **more})
        for more in ({}, {"proposed_object": "Acme"})
    ]
    first = ask("feedback/list", {"limit": 1})
    assert first["feedback"] + ask("feedback/list", {"after": first["next"]})["feedback"] == notes[::-1]
    promoting = {"id": notes[1]["id"], "expected_version": record["version"]}
    promoted = ask("feedback/promote", promoting)
    assert ask("citations/resolve", {"id": promoted["replacement_record_id"]})["version"] == promoted["version"]
    assert ask("feedback/promote", promoting) == (409, "feedback_already_promoted")
    assert ask("feedback/promote", promoting | {"id": notes[0]["id"]}) == (409, "record_conflict")
    assert ask("feedback/list", {"record_id": record["id"], "open_only": True})["feedback"] == notes[:1]


def test_entities_are_listed_and_purged(ask):
    state(ask), state(ask, "I", "works_at", "ENSERA"), state(ask, "I", "owns", "a kayak")
    pages = [ask("entities/list", {"limit": 1})]
    while "next" in pages[-1]:
        pages.append(ask("entities/list", {"limit": 1, "after": pages[-1]["next"]}))
    named = {entity["name_preview"]: entity["id"] for page in pages for entity in page["entities"]}
    assert (sorted(named), len(pages)) == (["Ensera", "Marta", "a kayak", "speaker"], 4)
    assert ask("entities/get", {"id": named["Ensera"]})["aliases"] == ["ENSERA"]
    assert ask("entities/get", {"id": named["speaker"]})["speaker_subject_id"] == "ann"
    assert ask("entities/purge", {"id": named["Ensera"]})["previewed"]
    assert len(ask("records/list", {"entity_id": named["Ensera"]})["records"]) == 2
    purged = ask("entities/purge", {"id": named["Ensera"], "confirm": True})
    assert (purged["removed"]["fact"], purged["residual"]["fact"], purged["source_turns_kept"]) == (2, 0, 2)
    assert ask("entities/get", {"id": named["Ensera"]}) == ask("entities/purge", {"id": "x"}) == (404, "not_found")


def test_artifacts_are_versioned_and_a_repeat_is_replayed(ask):
    def put(content, **more):
        return ask("artifacts/put", new | {"content": base64.b64encode(content).decode()} | more)

    new = {"id": key(), "data_subject_id": "ann", "kind": "state", "name": "session"}
    assert put(b"", expected_version=key()) == (404, "not_found")
    first = put(b"one")
    assert (put(b"one"), put(b"other")) == (first | {"replayed": True}, (409, "artifact_conflict"))
    second = put(b"\xff", expected_version=first["version"])
    assert put(b"\xff", expected_version=first["version"]) == second | {"replayed": True}
    assert put(b"late", expected_version=first["version"]) == put(b"", expected_version=second["version"], kind="file")
    assert ask("artifacts/get", {"id": new["id"]})["content"] == "/w=="
    assert ask("artifacts/get", {"id": new["id"], "data_subject_id": "bob"}) == (404, "not_found")
    put(b"", data_subject_id="bob", kind="file")
    page = ask("artifacts/list", {"name_prefix": "sess", "limit": 1})
    assert len(page["artifacts"] + ask("artifacts/list", {"after": page["next"]["id"]})["artifacts"]) == 2
    ask("artifacts/delete", {"id": new["id"], "data_subject_id": "bob"})
    assert ask("artifacts/delete", {"id": new["id"], "expected_version": first["version"]}) == (
        409,
        "artifact_conflict",
    )
    assert [ask("artifacts/delete", {"id": new["id"]}) for _ in range(2)] == [{"deleted": True}, (404, "not_found")]


def test_exports_and_erasures_by_person_and_by_source(ask, server):
    turns = tell(server.memory, CORK, "I keep bees.")
    whole, part = ask("exports", {"data_subject_id": "ann"}), ask("exports", {"source_observation_ids": [turns[1].id]})
    assert whole["rows"] == {name: len(rows) for name, rows in whole["sections"].items()}
    assert (whole["rows"]["turns"], part["rows"]["turns"], "Cork" in str(part)) == (2, 1, False)
    receipts = [ask("erasures", {"data_subject_id": "ann"}) for _ in range(2)]
    assert [(receipt["deleted"]["observation"], receipt["clean"]) for receipt in receipts] == [(2, True), (0, True)]
