"""The console, in a real browser."""

import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from bethink import Memory
from bethink.server.console.visits import PAGES
from tests import programs
from tests.serving import Served, bethink
from tests.support import (
    CORK,
    WHERE,
    Watched,
    assistant,
    calls,
    day,
    endpoint,
    objects,
    result,
    stored_bytes,
    tell,
    user,
)

MARKUP = '<img src=x onerror="document.title=1"></blockquote><script>document.title=1</script>{{7*7}}'


@pytest.fixture
def page():
    """Also requires that nothing is loaded from elsewhere, and that no rule of the page's policy is broken."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=programs.find("chromium"), args=["--disable-quic"])
        opened, hosts, complaints = browser.new_page(), set(), []
        opened.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        opened.on("console", lambda message: complaints.append(message.text))
        yield opened
        browser.close()
    assert hosts == {"127.0.0.1"}
    assert not [text for text in complaints if "Content Security Policy" in text]


def sign_in(page, server, token):
    page.goto(server.url)
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_a_persons_timeline_is_read_corrected_exported_and_erased(page, small, path):
    tell(small.memory, "Well, I live in Leeds. I own a kayak.", occurred_at=day(2024, 3, 1))
    tell(small.memory, CORK)
    sign_in(page, small, "tsk_wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    sign_in(page, small, small.token())
    page.get_by_role("link", name="ann", exact=True).click()
    cork, leeds, kayak = (
        page.get_by_role("listitem").filter(has=page.get_by_role("heading", name=word))
        for word in ("Cork", "Leeds", "kayak")
    )
    expect(leeds.locator("mark")).to_have_text("I live in Leeds")
    expect(leeds).to_contain_text("superseded")
    assert leeds.locator(".bar").bounding_box()["x"] < cork.locator(".bar").bounding_box()["x"]
    cork.get_by_text("Correct or retract").click()
    cork.get_by_label("The right value").fill("Cobh")
    cork.get_by_role("button", name="Correct").click()
    kayak.get_by_text("Correct or retract").click()
    kayak.get_by_role("button", name="Retract").click()
    expect(page.get_by_role("listitem")).to_have_count(2)
    assert objects(small.memory, "lives_in") == ["Cobh"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert json.loads(download.value.path().read_text())["rows"]["turns"] == 3
    page.get_by_role("link", name="Erase").click()
    page.get_by_label("Type").fill("erase")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading")).to_have_text("Erased, and nothing is left")
    assert b"cobh" not in stored_bytes(path)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_an_id_with_a_line_break_is_erased_as_it_is(page, small):
    small.memory.observe([user(CORK)], subject="ann\n")
    sign_in(page, small, small.token())
    page.get_by_role("link", name="ann").click()
    page.get_by_role("link", name="Erase").click()
    page.get_by_label("Type").fill("erase")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading")).to_have_text("Erased, and nothing is left")
    assert not small.memory.turns.list(subject="ann\n")


def test_the_playground_shows_what_the_model_would_read_and_markup_stays_text(page, small):
    subject = '"><b>x&y=/#'
    small.memory.observe([user(f"I live in Cork. {MARKUP}", name=MARKUP)], subject=subject)
    small.memory.facts.add("owns", MARKUP, subject=subject)
    small.memory.procedures.capture(
        [user("Do it"), calls(("c", "act", {})), result("c"), assistant("Done.")], scope=MARKUP
    )
    small.memory.settle()
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, small, small.token())

    def check(text):
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main :is(img, script, b)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("link", name=subject).click()
    check(MARKUP)
    page.get_by_role("link", name="Try a recall").click()
    page.get_by_label("What they say").fill(f"{WHERE} {MARKUP}")
    page.get_by_role("button", name="Recall").click()
    check("conversation meaning")
    assert page.locator("pre").inner_text() == small.memory.recall(f"{WHERE} {MARKUP}", subject=subject).text
    page.get_by_role("link", name="Procedures").click()
    check(MARKUP)


def test_procedures_are_drawn_and_reviewed_and_parked_jobs_retried(page, path, monkeypatch):
    monkeypatch.setattr("bethink.turns.queue.ATTEMPTS", 1)
    embedder = Watched()
    embedder.poison = "Cork"
    with Memory(path, review=True, embedder=embedder) as memory, Served(memory) as server:
        steps = [
            calls(("a", "orders_get", {})),
            result("a", "pay_7781"),
            calls(("b", "refund", {"payment_id": "pay_7781"})),
            result("b"),
        ]
        memory.procedures.capture([user("Refund my order"), *steps, assistant("Done.")], scope="support")
        tell(memory, CORK)
        sign_in(page, server, server.token())
        page.get_by_role("link", name="Procedures").click()
        expect(page.locator(".graph .tool")).to_have_text(["orders_get", "refund"])
        expect(page.locator(".graph text.flow")).to_have_text("payment_id")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("heading", level=2)).to_have_text("In use")
        page.get_by_role("link", name="Queue").click()
        expect(page.get_by_role("row").last).to_contain_text("ValueError")
        embedder.poison = None
        page.get_by_role("button", name="Retry parked jobs").click()
        assert memory.settle().parked == 0


def test_a_page_on_another_port_cannot_act_with_our_cookie(page, small):
    tell(small.memory, CORK)
    sign_in(page, small, small.token())
    page.goto(f"{small.url}/console/erase?subject=ann")
    form = page.locator("main form").evaluate("form => form.outerHTML").replace('action="', f'action="{small.url}')
    with endpoint(lambda body: {}) as elsewhere:
        page.goto(elsewhere)
        page.set_content(form)
        page.get_by_label("Type").fill("erase")
        page.get_by_role("button").click()
        expect(page.get_by_role("alert")).to_have_text("This form was sent from another site.")
    assert objects(small.memory, "lives_in") == ["Cork"]


def test_each_page_needs_a_token_its_rights_and_the_forms_proof(small):
    tell(small.memory, CORK)
    (fact,) = small.memory.facts.list(subject="ann")
    fields = {
        "subject": "ann",
        "question": WHERE,
        "id": fact.id,
        "version": fact.version,
        "object": "Mars",
        "confirmation": "erase",
        "scope": "s",
    }

    def statuses(by, token, proven=True):
        small.http.cookies.clear()
        small.http.post("/console/sign-in", data={"token": token})
        proof = re.search('name="proof" value="(\\w+)"', small.http.get("/console/recall?pool=shared").text)
        sent = fields | ({"proof": proof[1]} if proof and proven else {})
        answers = {
            path[8:]: small.http.request(method, path, params=fields, data=sent)
            for method, path in PAGES
            if method == by
        }
        assert all("default-src 'none'" in answer.headers["Content-Security-Policy"] for answer in answers.values())
        return {path: answer.status_code for path, answer in answers.items()}

    assert set(statuses("GET", "").values()) == {401}
    assert statuses("GET", small.token(subject="bob")) == {
        "": 303,
        "/facts": 403,
        "/erase": 403,
        "/recall": 403,
        "/procedures": 200,
        "/queue": 403,
    }
    assert (
        set(statuses("POST", small.token(), proven=False).values())
        == set(statuses("POST", small.token(subject="bob")).values())
        == {403}
    )
    assert {path for path, status in statuses("POST", small.token(access="read_only")).items() if status != 403} == {
        "/export",
        "/recall",
    }
    assert small.http.get(f"/console/sign-in?token={small.token()}").headers.get("Set-Cookie") is None
    assert small.memory.facts.list(subject="ann") == [fact]


def test_the_local_console_opens_by_its_link_alone(page, local):
    tell(local.project("acme"), CORK)
    console = bethink("ui", "--store", local.location, "--project", "acme")
    try:
        link = console.stdout.readline().strip()
        assert page.goto(link.partition("/sign-in")[0]).status == 401
        page.goto(link)
        expect(page.get_by_role("row").last).to_contain_text("ann")
        assert "token" not in page.url
    finally:
        console.terminate()
        console.communicate()
