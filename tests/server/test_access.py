"""Every route, with every wrong token."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest

from bethink import EVERYONE, SHARED, ForbiddenError, Memory, tokens
from bethink.api.view import runtime_of
from bethink.server import calls, contract
from tests.privacy.people import REQUEST, ZED, populate
from tests.support import WHERE, run_of, stored_bytes, tell, user

ROUTES = [*contract.routes(), *calls.routes()]
SECRET = "quil"


def requests_for(server, subject=ZED):
    """For each route, requests that are about the person and that their project's full token is granted."""
    memory, token = server.memory, server.token()
    turn = populate(memory)[0]
    session = str(uuid4())
    memory.sessions.save(session, SECRET.encode(), subject=ZED, name=SECRET)
    fact = next(fact for fact in memory.facts.list(subject=ZED) if fact.predicate == "lives_in")
    note, export = memory.facts.list_feedback(subject=ZED)[0], memory.export(subject=ZED)
    run = export["sections"]["runs"][0]
    found = server.ask(token, "/v1/recalls", {"question": WHERE, "data_subject_id": ZED})[1]
    record = server.ask(token, "/v1/citations/resolve", {"id": fact.id})[1]
    versioned = {"id": fact.id, "expected_version": fact.version}
    stated = {
        "subject": "I",
        "predicate": "owns",
        "object": "a kayak",
        "statement": "A kayak.",
        "idempotency_key": str(uuid4()),
    }
    values = versioned | {
        "subject": subject,
        "data_subject_id": subject,
        "question": WHERE,
        "what": "I live in Quilmes",
        "scope": "garden",
        "messages": [user("Planted.")],
        "turns": [{"messages": [user("Planted.")], "subject": subject}],
        "export": export,
        "predicate": "owns",
        "object": "a kayak",
        "note": "Wrong.",
        "entity": "Quilmes",
        "record_id": fact.id,
        "entity_id": record["object_entity_id"],
        "chunk_id": found["passages"][0]["chunk_id"],
        "kind": "state",
        "content": "",
        "data": "",
        "confirm": True,
        "seconds": 0,
        "age": "P1D",
        "run": run | {"id": str(uuid4())},
    }
    special = {
        "record.assert": {"records": [stated | {"data_subject_id": subject}]},
        "record.correct": {"records": [versioned | {"object": "Mars", "statement": "Mars."}]},
        "record.retract": {"records": [versioned]},
        "memory.erase": {"turns": [turn.id], "scope": None},
        "procedures.capture": {"messages": run_of(REQUEST, "water")},
        "procedures.prune": {"runs_older_than": "PT0.001S"},
    }
    for route in ROUTES:
        fields = route.request.model_fields if route.request else {}
        body = {name: values[name] for name in fields if name in values} | special.get(route.name, {})
        body = {name: value for name, value in body.items() if value is not None}
        if "artifact" in route.name or "sessions" in route.name:
            body = {
                name: session if name == "id" else value for name, value in body.items() if name != "expected_version"
            }
        elif "id" in body:
            kinds = {"promote": note.id, "entity.": record["object_entity_id"], "procedures.": run["id"]}
            body["id"] = next((id for kind, id in kinds.items() if kind in route.name), fact.id)
        yield route, body
        unnamed = {name: value for name, value in body.items() if name not in ("subject", "data_subject_id")}
        for other in (
            {},
            {"subject": {"pool": "everyone"}},
            {"pool": "everyone"},
            {"source_observation_ids": [turn.id]},
        ):
            if unnamed != body and set(other) <= set(fields):
                yield route, unnamed | other


def held(memory):
    memory.settle()
    return (
        memory.export(subject=ZED)["digest"],
        memory.procedures.export(subject=ZED)["procedures"][0]["status"],
        memory.retention.get(),
    )


def test_every_route_refuses_a_missing_or_weaker_token(small):
    database = runtime_of(small.memory).database
    revoked, expired = small.token(), small.token(lifetime=timedelta(microseconds=1))
    assert small.ask(revoked, "/v1/freshness")[0] == 200
    with database.write() as connection:
        tokens.revoke(connection, revoked)
    by_level = {access: small.token(access=access) for access in tokens.LEVELS}
    for method, path in [*((route.method, route.path) for route in ROUTES), ("POST", "/mcp"), ("GET", "/metrics")]:
        for token in (None, "nonsense", f"tsk_{'A' * 43}", revoked, expired):
            assert small.ask(token, path, method=method, content=b"{broken") == (401, "unauthenticated"), path
    for route in ROUTES:
        for weaker in tokens.LEVELS[: tokens.LEVELS.index(route.access)]:
            assert small.ask(by_level[weaker], route.path, content=b"{broken") == (403, "forbidden"), route.path
    assert small.ask(by_level["read_write"], "/metrics", method="GET") == (403, "forbidden")


@pytest.mark.parametrize("whose", [{"project": "other"}, {"subject": "mallory"}], ids=["project", "subject"])
def test_no_route_shows_or_changes_anything_for_the_token_of_another(server, whose):
    requests, token = list(requests_for(server)), server.token(**whose)
    before = held(server.memory)
    for route, body in requests:
        status, answer = server.ask(token, route.path, body)
        assert status != 500, route.name
        assert SECRET not in json.dumps(answer).lower(), (route.name, body)
        assert "project" in whose or ZED not in json.dumps(answer), route.name
        if status < 300 and route.access != "read_only":  # such as an import of the export in the request
            server.memory.project("other").erase(everything=True)
            server.memory.erase(subject="mallory")
            token = server.token(**whose)
    assert held(server.memory) == before


def test_those_requests_are_ones_that_the_right_token_is_granted(small):
    """Else the test above would prove nothing."""
    requests, token = {}, small.token(subject=ZED)
    for route, body in requests_for(small):
        requests.setdefault(route.name, (route, body))
    export = small.memory.export(subject=ZED)
    answers = {}
    for name, (route, body) in requests.items():
        answers[name] = small.ask(token, route.path, body)[0]
        if route.access != "read_only" and answers[name] < 300:
            small.memory.erase(everything=True)
            small.memory.import_(export)
            small.memory.settle()
            token = small.token(subject=ZED)
    refused = {name: status for name, status in answers.items() if status not in (200, 201, 501)}
    whole_project = "ledger.list subjects.list retention.set retention.sweep retry_parked status"
    expected = {f"memory.{name}": 403 for name in whole_project.split()}
    expected |= {f"procedures.{name}": 403 for name in ("approve", "reject", "prune")}
    assert refused == expected | {"artifact.put": 409, "memory.sessions.save": 409}


def test_the_shared_pool_and_everyone_are_rights(small):
    tell(small.memory, "I live in Quilmes.")
    plain, entitled = (
        Memory(small.url, token=small.token(access="agent", writes_shared=right, reads_everyone=right))
        for right in (False, True)
    )
    fact = entitled.facts.add("located_in", "Cork", about="The office", subject=SHARED)
    for action in (
        lambda memory: memory.observe([user("Refunds take 14 days.")], subject=SHARED),
        lambda memory: memory.observe_many([{"subject": "ann"}, {"subject": SHARED}], messages=[user("Hello")]),
        lambda memory: memory.facts.pin(fact.id, subject=SHARED),
        lambda memory: memory.search(WHERE, subject=EVERYONE),
        lambda memory: memory.subjects.list(),
        lambda memory: memory.procedures.export(scope="garden"),
    ):
        with pytest.raises(ForbiddenError):
            action(plain)
        action(entitled)
    assert "14 days" in plain.recall("How long do refunds take?", subject="ann").text
    withdrawal = {"records": [{"id": fact.id, "expected_version": fact.version}]}
    assert small.ask(small.token(access="agent"), "/v1/records/retract", withdrawal) == (403, "forbidden")


def test_a_token_is_kept_hashed_and_goes_with_its_person(small, path):
    whole, bound = small.token(), small.token(subject=ZED)
    assert (len(bound), bound.lower().encode() in stored_bytes(path)) == (47, False)
    assert small.ask(bound, "/v1/observations", {"messages": [user("Hello")]})[0] == 201
    assert small.ask(whole, "/v1/erasures", {"data_subject_id": ZED})[1]["deleted"]["observation"] == 1
    assert (small.ask(bound, "/v1/freshness")[0], ZED.encode() in stored_bytes(path)) == (401, False)
    assert small.ask(whole, "/v1/memory/erase", {"everything": True})[0] == small.ask(whole, "/v1/freshness")[0] == 200
    assert small.memory.ledger.list()[-1].actor == small.memory.ledger.list()[-2].actor is not None
