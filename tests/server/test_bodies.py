"""Bodies that are too large, too deep or malformed, and more requests than there is room for."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bethink import Memory, arguments, limits
from bethink.server import admission, calls, contract, gateway
from tests.serving import Served, begin_post
from tests.support import CORK, GARDENING, WHERE, Watched, tell, user

POSTS = [route for route in (*contract.routes(), *calls.routes()) if route.request]
MALFORMED = [
    b"{",
    b"[]",
    b"null",
    b'"SECRET"',
    b"{} {}",
    b'{"SECRET": 1}',
    b'{"question": "\xff"}',
    b'{"question": "\\ud800"}',
    b'{"limit": NaN}',
    b'{"limit": 1' + b"0" * 5_000 + b"}",
    b'{"messages":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    b'{"a":' * 50_000 + b"1" + b"}" * 50_000,
]
ODD = [
    None,
    True,
    -1,
    2**70,
    1e308,
    "",
    " ",
    "\0",
    "SECRET",
    "0001-01-01T00:00:00+23:59",
    [],
    [None],
    [[]],
    [{}],
    {},
    {"pool": []},
]


def test_a_malformed_body_is_a_400_that_repeats_nothing(small):
    headers = {"Authorization": f"Bearer {small.token()}"}
    for route in POSTS:
        for body in MALFORMED:
            response = small.http.post(route.path, content=body, headers=headers)
            code = "invalid_body" if route.of_contract else "invalid_argument"
            assert (response.status_code, response.json()["error"]["code"]) == (400, code), (route.name, body[:30])
            assert "SECRET" not in response.text


def test_no_odd_value_of_any_field_is_a_500(small):
    tell(small.memory, CORK)
    token, usual = (
        small.token(),
        {"subject": "ann", "question": WHERE, "scope": "s", "id": "x", "messages": [user(CORK)]},
    )
    for route in POSTS:
        fields = route.request.model_fields
        for name in fields:
            for value in ODD:
                body = {field: usual[field] for field in fields if field in usual and fields[field].is_required()}
                assert small.ask(token, route.path, body | {name: value})[0] < 500, (route.name, name, value)


def test_a_long_body_is_refused_before_it_is_read(small, monkeypatch):
    token = small.token()
    for path, size, expected in (("/v1/recalls", limits.BODY + 1, b"400"), ("/v1/memory/observe", 10**12, b"413")):
        for secret, status in ((token, expected), ("wrong", b"401")):
            with begin_post(small.port, path, secret, size) as connection:
                assert connection.recv(100).split()[1] == status
    assert small.ask(token, "/v1/recalls", content=iter([b" " * 2**16] * 17)) == (400, "invalid_body")
    padded = json.dumps({"question": WHERE}).encode().ljust(limits.BODY)
    assert small.ask(token, "/v1/recalls", content=iter([padded]))[0] == 200
    monkeypatch.setattr(limits, "BODY_VALUES", 1_000)
    assert small.ask(token, "/v1/memory/observe", {"turns": [0] * 600_000}) == (400, "limit_exceeded")
    assert small.ask(token, "/v1/memory/context", {"subject": "ann", "replacing": ['\\", [' * 200_000]})[0] == 200


def test_a_body_that_never_comes_is_given_up(small, monkeypatch):
    monkeypatch.setattr(gateway, "SECONDS", 0.1)
    with begin_post(small.port, "/v1/recalls", small.token(), 9) as connection:
        assert connection.recv(100).split()[1] == b"408"


def test_an_overloaded_project_gets_429_and_starves_no_other(path, monkeypatch):
    monkeypatch.setattr(admission, "IN_FLIGHT", 8)
    embedder = Watched()
    with Memory(path, embedder=embedder) as memory, Served(memory) as server, ThreadPoolExecutor(8) as pool:
        busy, quiet = server.token("busy"), server.token("quiet")
        embedder.go.clear()
        stalled = [pool.submit(server.ask, busy, "/v1/recalls", {"question": WHERE}) for _ in range(8)]
        time.sleep(0.5)
        refused = server.http.get("/v1/freshness", headers={"Authorization": f"Bearer {busy}"})
        assert (refused.status_code, refused.headers["Retry-After"], refused.json()["error"]["code"]) == (
            429,
            "1",
            "rate_limited",
        )
        assert server.ask(quiet, "/v1/observations", {"messages": [user(CORK)]})[0] == 201
        embedder.go.set()
        assert [answer.result()[0] for answer in stalled] == [200] * 8


def test_one_projects_backlog_holds_up_no_others_work(store):
    with Memory(store, worker=False) as memory:
        memory.project("a").observe_many([{"messages": [user(text)]} for text in GARDENING * 60], subject="ann")
        memory.project("b").observe([user(CORK)], subject="ann")
    with Memory(store) as memory:
        memory.project("b").settle()
        assert memory.project("a").freshness().pending > 3_000


@pytest.mark.parametrize(
    ("method", "path", "expected"), [("GET", "/mcp", 405), ("GET", "/v1/recalls", 405), ("POST", "/v1/recalls/", 404)]
)
def test_a_wrong_path_or_method_gets_the_envelope(small, method, path, expected):
    assert small.ask(small.token(), path, method=method)[0] == expected


def test_very_many_faults_are_not_listed(small, monkeypatch):
    listed = []
    monkeypatch.setattr(
        arguments, "faults", lambda error, real=arguments.faults: listed.append(error.error_count()) or real(error)
    )
    token, keys = small.token(), {f"k{number}": 1 for number in range(90_000)}
    for path in ("/v1/recalls", "/v1/memory/recall"):
        for body in ({"source_roles": [1] * 400_000}, keys, keys | {"question": "x" * limits.BODY}):
            assert small.ask(token, path, body)[0] == 400
    assert sum(count > 10 for count in listed) <= 1


def test_one_token_cannot_take_all_of_its_projects_room(small, monkeypatch):
    monkeypatch.setattr(admission, "ONE_TOKEN", 2)
    greedy, other = small.token(subject="ann"), small.token()
    with begin_post(small.port, "/v1/recalls", greedy, 9), begin_post(small.port, "/v1/recalls", greedy, 9):
        time.sleep(0.3)
        assert [small.ask(token, "/v1/freshness")[0] for token in (greedy, other)] == [429, 200]
