"""The `bethink` command, as a process."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from bethink import SHARED, Memory
from bethink.adapters.scripted import ScriptedEndpoint
from tests.serving import Served, bethink
from tests.support import CORK, WHERE, run_of, stored_bytes, tell


@pytest.fixture
def run(path):
    """Runs a command on the test's store. Gives what it printed, or with a `code` what it complained of."""

    def running(*arguments, code=0, typed=None, env=None):
        process = bethink(
            *arguments, env={"BETHINK_STORE": str(path)} | (env or {}), stdin=subprocess.PIPE, cwd=path.parent
        )
        printed, complaints = process.communicate(typed, timeout=120)
        assert (process.returncode, "Traceback" in complaints) == (code, False), complaints
        return complaints if code else json.loads(printed) if "--json" in arguments else printed

    return running


def at_terminal(*arguments, typed):
    ours, theirs = pty.openpty()
    process = bethink(*arguments, stdin=theirs)
    os.write(ours, typed.encode())
    printed, complaints = process.communicate(timeout=120)
    os.close(ours), os.close(theirs)
    return process.returncode, printed + complaints


def test_help_names_every_command_and_loads_nothing_heavy(run):
    names = (
        "demo chat remember recall facts procedures ingest import export erase backup status serve worker mcp ui tokens"
    )
    assert set(names.split()) <= set(re.findall(r"^  (\w+)", run("--help"), re.MULTILINE))
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, bethink.cli; print(*sys.modules)"], text=True)
    assert not {"numpy", "sqlalchemy", "pydantic", "rich"} & set(loaded.split())


def test_remember_recall_export_erase_and_import(run, path):
    assert "The user lives in Leeds." in run("remember", "I", "live", "in", "Leeds.", "-s", "ann", "--at", "2024-03-01")
    assert "No longer: The user lives in Leeds." in run("remember", "-", typed=CORK, env={"BETHINK_SUBJECT": "ann"})
    assert [fact["object"] for fact in run("facts", "-s", "ann", "--as-of", "2024-04-01", "--json")] == ["Leeds"]
    assert re.search(r"given .*Cork.*meaning \+", run("recall", WHERE, "-s", "ann", "--explain"))
    assert "Turns: 2" in run("export", "-s", "ann", "-o", "ann.json")
    assert path.with_name("ann.json").stat().st_mode & 0o777 == 0o600
    assert "File exists" in run("export", "-s", "ann", "-o", "ann.json", code=2)
    assert "--yes" in run("erase", "-s", "ann", code=2, typed="y\n")
    assert at_terminal("erase", "-s", "ann", "--store", path, typed="n\n")[0] == 1
    assert run("backup", "copy.db", "--json")["bytes"] > 0
    assert re.search(r"turns +2 +0", at_terminal("erase", "-s", "ann", "--store", path, typed="y\n")[1])
    assert b"cork" not in stored_bytes(path)
    assert run("import", "ann.json", "--json")["new"] == 2
    assert run("status", "--json") | {"freshness": 0} == run("status", "--store", "copy.db", "--json") | {
        "freshness": 0
    }


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["facts"], 2, "--subject"),
        (["facts", "-s", "ann", "--store", "typo.db"], 2, "no store at typo.db"),
        (["facts", "-s", "ann", "--as-of", "1/2/24"], 2, "2024-03-31"),
        (["remember", " ", "-s", "ann"], 2, "no text"),
        (["erase", "--yes"], 2, "Say what to erase"),
        (["import", "missing.json", "-s", "ann"], 2, "missing.json"),
        (["procedures", "show", "abc"], 2, "abc"),
        (["remember", "Hi", "-s", "ann", "--store", "~typo.db"], 2, "no such user"),
        (["backup", "~typo.db"], 2, "no such user"),
        (["erase", "--everything", "--yes", "--store", ""], 2, "--store: must not be blank"),
        (["erase", "--everything", "-s", "ann"], 2, "no other choice"),
        (["chat", "m", "-s", "ann", "--url", "http://127.0.0.1:11434v1"], 2, "malformed"),
        (["remember", "Hi", "-s", "ann", "--model", "m", "--model-url", "http://127.0.0.1:11434v1"], 2, "malformed"),
        (["status", "--store", "https://127.0.0.1"], 2, "token"),
    ],
)
def test_a_mistake_gets_a_line_and_no_traceback(run, local, path, arguments, code, said):
    assert said in run(*arguments, code=code, env={"BETHINK_SUBJECT": "ann"} if "erase" in arguments else {})
    assert not path.with_name("typo.db").exists()


def test_a_persons_words_never_go_to_the_shared_pool_by_a_stray_flag(run, local):
    assert "only one of --subject and --shared" in run("remember", CORK, "-s", "ann", "--shared", code=2)
    run("remember", "Refunds take 14 days.", "--shared", env={"BETHINK_SUBJECT": "ann"})
    assert [turn.messages[0].content for turn in local.turns.list(subject=SHARED)] == ["Refunds take 14 days."]


def test_a_date_is_shown_as_it_was_typed_in_any_time_zone(run):
    run("remember", "I live in Leeds.", "-s", "ann", "--at", "2024-03-31", env={"TZ": "JST-9"})
    assert "2024-03-31" in run("facts", "-s", "ann", env={"TZ": "JST-9"})


@pytest.mark.parametrize("arguments", [("remember", CORK), ("ingest", "notes.md")])
def test_a_command_does_not_wait_for_an_embedder_that_cannot_be_had(path, arguments):
    path.with_name("notes.md").write_text(CORK)
    offline = {"HF_HOME": str(path.parent), "HF_HUB_CACHE": str(path.parent), "HF_HUB_OFFLINE": "1"}
    process = bethink(*arguments, "-s", "ann", "--store", path, env=offline, cwd=path.parent)
    assert ("The work stays queued" in process.communicate(timeout=120)[1], process.returncode) == (True, 0)
    with Memory(path, worker=False) as memory:
        assert [fact.object for fact in memory.facts.list(subject="ann")] == ["Cork"]


def test_stored_text_cannot_drive_the_terminal(run, local):
    local.facts.add("owns", "[red]a kayak\x1b[2J\u202e", subject="ann")
    for printed in (run("facts", "-s", "ann"), run("recall", "my kayak", "-s", "ann", "--explain")):
        assert ("[red]a kayak\\x1b[2J\\u202e" in printed, "\x1b" in printed) == (True, False)


def test_no_command_embeds_a_store_again_unasked(run, path):
    with Memory(path, embedder=lambda texts: [[len(text), 1.0] for text in texts]) as memory:
        tell(memory, CORK)
    assert CORK in run("recall", "Cork", "-s", "ann")
    assert "--embedder" in run("serve", code=2)
    assert run("status", "--json")["embedder"] == "callable"


def test_procedures_are_listed_shown_and_reviewed(run, path):
    with Memory(path, review=True) as memory:
        for tool in ("water", "prune", "dig"):
            memory.procedures.capture(run_of(f"Please {tool} the roses", "look", tool), scope="garden")
        memory.settle()
        first, *_ = run("procedures", "list", "--json")
        assert "1. look()" in run("procedures", "show", first["id"][:8])
        assert len(run("procedures", "review", "--approve", first["id"][:8], "--json")) == 2
        assert at_terminal("procedures", "review", "--store", path, typed="what\nreject\n\n")[0] == 0
        assert sorted(held.status for held in memory.procedures.list(scope="garden")) == ["active", "pending_review"]


def test_ingest_works_through_a_server_too(run, local, path):
    path.with_name("refunds.md").write_text("Refunds take 14 days.")
    with Served(local) as server:
        env = {"BETHINK_STORE": server.url, "BETHINK_TOKEN": server.token("acme")}
        assert run("ingest", "refunds.md", "--shared", env=env).strip() == "New files: 1"
        assert "14 days" in run("recall", "How long do refunds take?", "-s", "ann", "--json", env=env)["text"]
    assert run("projects", "--json")[0]["project"] == "acme"


def test_chat_remembers_from_one_run_to_the_next(run):
    with ScriptedEndpoint("Congratulations!", "Anything else?", "In Cork.") as endpoint:
        assert (
            run("chat", "m", "--url", endpoint.url, "-s", "ann", typed=f"{CORK}\n\nThanks\n")
            == "Congratulations!\nAnything else?\n"
        )
        assert run("chat", "m", "--url", endpoint.url, "-s", "ann", "--json", typed=WHERE)["content"] == "In Cork."
        assert ("Congratulations!" in endpoint.requests[1].text, CORK in endpoint.requests[2].text) == (True, True)
    assert "failed" in run("chat", "m", "--url", endpoint.url, "-s", "ann", typed="Hello", code=1)


def test_the_demo_tells_its_three_stories(run):
    shown = run("demo")
    assert (
        shown.index("user, outdated] Hi! I live in Leeds")
        < shown.index("payment_id from step 1")
        < shown.index("Nothing left: True")
    )
