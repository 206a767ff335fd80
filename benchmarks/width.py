"""Every operation, MCP tool, command and adapter, for a person with 600 messages and for one with 6,000."""

import asyncio
import gc
import itertools
import json
import re
import resource
import subprocess
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median_low
from uuid import uuid4

import agents
import typer

from benchmarks import adapters, common
from benchmarks.procedures import transcript
from benchmarks.speed import spelled
from bethink import Memory, cli
from bethink.adapters.scripted import ScriptedEndpoint
from bethink.api.operations import OPERATIONS
from bethink.server.tools import TOOLS
from tests.serving import Served, bethink

SIZES = 600, 6_000
FLAT, GROWS = 2, 13
"""The most that a time may grow: if its job is the same at both sizes, and if that is tenfold."""
ROUNDS, ENOUGH = 15, 2  # a row ends early once it has taken this many seconds
ANN, SCOPE = {"subject": "ann"}, {"scope": "timed"}
QUESTION, REQUEST = "What did Melanie paint last year?", "Find me a bus to Fresno tomorrow."
YEAR = timedelta(days=365)
words = map(spelled, itertools.count(10**6))


def says(text=None):
    return [{"role": "user", "content": text or f"I own a {next(words)}."}]


def run_of(request=REQUEST, tool="find_bus"):
    return transcript(request, [{"name": tool, "arguments": {"to": "Fresno"}}])


class Store(ExitStack):
    """One person's turns, facts, sessions, runs and procedures, all in proportion. Its queue moves only in `drain`."""

    def __init__(self, size, data, embedder):
        super().__init__()
        self.folder, self.embedder = Path(self.enter_context(tempfile.TemporaryDirectory())), embedder
        self.path = self.folder / "memory.db"
        self.memory = self.enter_context(Memory(self.path, worker=False))
        self._fill(size, data)
        self.server = self.enter_context(Served(self.memory))
        self.tokens = self.server.tokens("default", "copy")
        self.remote = self.enter_context(Memory(self.server.url, token=self.tokens))
        self.endpoint = self.enter_context(ScriptedEndpoint())

    def _fill(self, size, data):
        memory, began = self.memory, datetime(2023, 1, 1, tzinfo=UTC)
        said = [turn["messages"] for turn in common.exchanges(common.rows(data, "recall/locomo"))]
        turns = [
            {
                "messages": exchange if at % 10 else [*says(), exchange[1]],
                "conversation": f"chat {at // 10}",
                "occurred_at": began + timedelta(hours=at),
            }
            for at, exchange in zip(range(size // 2), itertools.cycle(said))
        ]
        memory.observe_many(turns, **ANN)
        for at in range(size // 20):
            memory.sessions.save(f"chat {at}", bytes(2_000), **ANN)
        taught = [row for row in common.rows(data, "procedures/sgd") if row["phase"] == "learn"]
        for at, row in zip(range(size // 6), itertools.cycle(taught)):
            messages = run_of(f"{row['request']} {spelled(at)}", spelled(at // 5))
            self.run = memory.procedures.capture(messages, **SCOPE, **ANN)
        self.drain()
        self.export = memory.export(**ANN)

    def drain(self):
        if self.memory.project("copy").status().turns:
            self.emptied()
        if self.memory.freshness().pending:
            with Memory(self.path, embedder=self.embedder) as working:
                working.settle()

    def fact(self):
        return self.memory.facts.add("owns", next(words), **ANN)

    def settled_fact(self):
        """With nothing queued, which `forget` would wait for."""
        fact = self.fact()
        self.drain()
        return fact

    def edit(self):
        """Arguments that name a new fact."""
        return {"id": (fact := self.fact()).id, "expected_version": fact.version} | ANN

    def noted(self):
        return (edit := self.edit()) | {"id": self.memory.facts.feedback(edit["id"], "Not so.", **ANN).id}

    def turn(self, **more):
        return self.memory.observe(says(), **ANN, **more)

    def session(self):
        return self.memory.sessions.save(next(words), bytes(2_000), **ANN)

    def pending(self):
        """The id of a new procedure that waits for review."""
        with Memory(self.path, embedder=self.embedder, review=True) as working:
            run = working.procedures.capture(run_of(f"Do {next(words)}.", next(words)), **SCOPE)
            working.settle()
            return working.procedures.run(run, **SCOPE).procedure_id

    def copied(self):
        """The name of a project with a fresh copy of the person."""
        self.memory.project(self.emptied()).import_(self.export)
        return "copy"

    def emptied(self):
        self.memory.project("copy").erase(everything=True)
        return "copy"

    def file(self, suffix, text=None):
        path = self.folder / f"{next(words)}{suffix}"
        if text is not None:
            path.write_text(text)
        return path


def after(_, call):
    """The call, once what stands before it has been done."""
    return call


def formed(store, write):
    """A write with all the background work that it leads to."""
    working = Memory(store.path)
    write(working)
    working.settle()
    return lambda: (write(working), working.settle(), working.close())


def first_recall(store):
    with Memory(store.path, worker=False) as fresh:
        fresh.recall(QUESTION, **ANN)


# Each case prepares what it needs, from a store `s` and a memory `m`, and gives the call to time.
CALLS = {
    "observe": (FLAT, lambda s, m: partial(m.observe, says(), key=uuid4(), **ANN)),
    "recall": (GROWS, lambda s, m: partial(m.recall, QUESTION, **ANN)),
    "recall: after a write": (GROWS, lambda s, m: after(s.fact(), partial(m.recall, QUESTION, **ANN))),
    "recall: after an erasure": (
        GROWS,
        lambda s, m: after(m.erase(turns=[s.turn().id]), partial(m.recall, QUESTION, **ANN)),
    ),
    "recall: with themes": (GROWS, lambda s, m: partial(m.recall, "What do I own?", themes=True, **ANN)),
    "recall: as known then": (GROWS, lambda s, m: partial(m.recall, QUESTION, as_known_at=datetime.now(UTC), **ANN)),
    "search": (GROWS, lambda s, m: partial(m.search, QUESTION, **ANN)),
    "context": (GROWS, lambda s, m: partial(m.context, **ANN)),
    "context: one conversation": (FLAT, lambda s, m: partial(m.context, conversation="chat 7", **ANN)),
    "forget": (GROWS, lambda s, m: partial(m.forget, s.settled_fact().quote, **ANN)),
    "export": (GROWS, lambda s, m: partial(m.export, **ANN)),
    "import": (GROWS, lambda s, m: partial(m.project(s.emptied()).import_, s.export)),
    "erase": (GROWS, lambda s, m: partial(m.project(s.copied()).erase, **ANN)),
    "erase: one turn": (FLAT, lambda s, m: partial(m.erase, turns=[s.turn().id])),
    "erase: one conversation": (
        FLAT,
        lambda s, m: partial(m.erase, conversation=s.turn(conversation="x").conversation),
    ),
    "erase: a newcomer": (FLAT, lambda s, m: partial(m.erase, subject=m.observe(says(), subject="bob").subject)),
    "settle": (FLAT, lambda s, m: m.settle),
    "retry_parked": (FLAT, lambda s, m: m.retry_parked),
    "status": (FLAT, lambda s, m: m.status),
    "freshness": (FLAT, lambda s, m: m.freshness),
    "turns.list": (FLAT, lambda s, m: partial(m.turns.list, **ANN)),
    "turns.list: one conversation": (FLAT, lambda s, m: partial(m.turns.list, conversation="chat 7", **ANN)),
    "subjects.list": (FLAT, lambda s, m: m.subjects.list),
    "ledger.list": (FLAT, lambda s, m: partial(m.ledger.list, limit=10)),
    "retention.get": (FLAT, lambda s, m: m.retention.get),
    "retention.set": (FLAT, lambda s, m: partial(m.retention.set, YEAR)),
    "retention.sweep": (FLAT, lambda s, m: after(m.retention.set(YEAR), m.retention.sweep)),
    "sessions.save": (FLAT, lambda s, m: partial(m.sessions.save, next(words), bytes(2_000), **ANN)),
    "sessions.load": (FLAT, lambda s, m: partial(m.sessions.load, "chat 7", **ANN)),
    "sessions.delete": (FLAT, lambda s, m: partial(m.sessions.delete, s.session().id, **ANN)),
    "sessions.list": (FLAT, lambda s, m: partial(m.sessions.list, limit=10, **ANN)),
    "facts.list": (GROWS, lambda s, m: partial(m.facts.list, **ANN)),
    "facts.entities": (GROWS, lambda s, m: partial(m.facts.entities, **ANN)),
    "facts.reports": (GROWS, lambda s, m: partial(m.facts.reports, **ANN)),
    "facts.refusals": (FLAT, lambda s, m: partial(m.facts.refusals, limit=5, **ANN)),
    "facts.add": (FLAT, lambda s, m: partial(m.facts.add, "owns", next(words), **ANN)),
    "facts.correct": (FLAT, lambda s, m: partial(m.facts.correct, object=next(words), **s.edit())),
    "facts.retract": (FLAT, lambda s, m: partial(m.facts.retract, **s.edit())),
    "facts.pin": (FLAT, lambda s, m: partial(m.facts.pin, s.fact().id, pinned=False, **ANN)),
    "facts.history": (FLAT, lambda s, m: partial(m.facts.history, s.fact().id, **ANN)),
    "facts.cite": (FLAT, lambda s, m: partial(m.facts.cite, s.fact().id, **ANN)),
    "facts.feedback": (FLAT, lambda s, m: partial(m.facts.feedback, s.fact().id, "Not so.", **ANN)),
    "facts.list_feedback": (FLAT, lambda s, m: partial(m.facts.list_feedback, **ANN)),
    "facts.promote": (FLAT, lambda s, m: partial(m.facts.promote, **s.noted())),
    "facts.purge": (GROWS, lambda s, m: partial(m.facts.purge, s.fact().object, confirm=True, **ANN)),
    "facts.rebuild": (GROWS, lambda s, m: partial(m.project(s.copied()).facts.rebuild, **ANN)),
    "procedures.capture": (FLAT, lambda s, m: partial(m.procedures.capture, run_of(), **SCOPE, **ANN)),
    "procedures.find": (GROWS, lambda s, m: partial(m.procedures.find, REQUEST, **SCOPE)),
    "procedures.run": (FLAT, lambda s, m: partial(m.procedures.run, s.run, **SCOPE)),
    "procedures.feedback": (FLAT, lambda s, m: partial(m.procedures.feedback, s.run, worked=True, **SCOPE)),
    "procedures.list": (FLAT, lambda s, m: partial(m.procedures.list, limit=10, **SCOPE)),
    "procedures.scopes": (FLAT, lambda s, m: m.procedures.scopes),
    "procedures.approve": (FLAT, lambda s, m: partial(m.procedures.approve, s.pending(), **SCOPE)),
    "procedures.reject": (FLAT, lambda s, m: partial(m.procedures.reject, s.pending(), **SCOPE)),
    "procedures.prune": (GROWS, lambda s, m: partial(m.procedures.prune, runs_older_than=YEAR, unused_for=YEAR)),
    "procedures.export": (GROWS, lambda s, m: partial(m.procedures.export, **SCOPE)),
}
PARTS_OF_CAPTURE = {"procedures.submit", "procedures.wants_answers"}
EMBEDDED_ONLY = {
    "opening, and a first recall": (GROWS, lambda s: partial(first_recall, s)),
    "observe, and its background work": (FLAT, lambda s: formed(s, lambda m: m.observe(says(), **ANN))),
    "capture, and its background work": (
        GROWS,
        lambda s: formed(s, lambda m: m.procedures.capture(run_of(f"Do {next(words)}."), **SCOPE)),
    ),
    "backup": (GROWS, lambda s: partial(s.memory.backup, s.file(".db"))),
}
TOOL_ARGUMENTS = {
    "recall": (GROWS, lambda s: {"question": QUESTION}),
    "observe": (FLAT, lambda s: {"messages": says(), "idempotency_key": str(uuid4())}),
    "freshness": (FLAT, lambda s: {}),
    "context": (GROWS, lambda s: {}),
    "resolve_citation": (FLAT, lambda s: {"id": s.fact().id}),
    "report_feedback": (FLAT, lambda s: {"record_id": s.fact().id, "note": "Not so."}),
    "find_procedure": (GROWS, lambda s: {"question": REQUEST}),
    "record_procedure": (FLAT, lambda s: {"request": REQUEST, "steps": [{"tool": "find_bus"}]}),
}
COMMAND_ARGUMENTS = {
    "remember": (FLAT, lambda s: [f"I own a {next(words)}.", "-s", "ann"]),
    "recall": (GROWS, lambda s: [QUESTION, "-s", "ann"]),
    "facts": (GROWS, lambda s: ["-s", "ann"]),
    "chat": (GROWS, lambda s: ["scripted", "--url", s.endpoint.url, "-s", "ann"]),
    "ingest": (FLAT, lambda s: [s.file(".md", f"I own a {next(words)}."), "-s", "ann"]),
    "import": (FLAT, lambda s: [s.file(".json", json.dumps(says())), "-s", "ann"]),
    "export": (GROWS, lambda s: ["-s", "ann"]),
    "erase": (GROWS, lambda s: ["--project", s.copied(), "-s", "ann", "--yes"]),
    "backup": (GROWS, lambda s: [s.file(".db")]),
    "status": (FLAT, lambda s: []),
    "projects": (FLAT, lambda s: []),
    "retention": (FLAT, lambda s: [365, "--yes"]),
    "procedures list": (GROWS, lambda s: []),
    "procedures show": (FLAT, lambda s: [s.memory.procedures.run(s.run, **SCOPE).procedure_id]),
    "procedures review": (FLAT, lambda s: ["--approve", s.pending()]),
    "jobs list": (FLAT, lambda s: []),
    "jobs retry": (FLAT, lambda s: []),
    "tokens create": (FLAT, lambda s: []),
    "tokens list": (FLAT, lambda s: []),
    "tokens revoke": (FLAT, lambda s: [s.server.token()]),
    "mcp": (FLAT, lambda s: ["--subject", "ann"]),
    "serve": (FLAT, lambda s: ["--port", 0]),
    "ui": (FLAT, lambda s: []),
    "worker": (FLAT, lambda s: []),
}
ENDLESS = ("serve", "ui", "worker")  # timed until they say that they have begun


def use_tool(store, name, arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    headers = {"Authorization": f"Bearer {store.tokens['default']}", "Accept": "application/json"}
    result = store.server.http.post("/mcp", params=ANN | SCOPE, json=request, headers=headers).json()["result"]
    assert not result.get("isError"), result


def run_command(store, name, arguments):
    with bethink(*name.split(), *arguments, "--store", store.path, stdin=subprocess.PIPE) as process:
        if name in ENDLESS:
            notice = process.stderr.readline()
            process.kill()
            assert re.match("Serving|Open that|Working", notice), notice
        else:
            errors = process.communicate(QUESTION if name == "chat" else "")[1]
            assert process.returncode == 0, errors


def commands(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands(command, f"{name} ") if hasattr(command, "commands") else [prefix + name]


def rows():
    """Each row's name, its target, and its case for each way of calling."""
    for name, (most, case) in CALLS.items():
        yield name, most, [lambda s, case=case: case(s, s.memory), lambda s, case=case: case(s, s.remote)]
    for name, (most, case) in EMBEDDED_ONLY.items():
        yield name, most, [case]
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    for name, build in adapters.CONTENDERS.items():

        def agent(store, build=build):
            run = partial(adapters.milliseconds, loop, *build(store.endpoint, store.memory, "ann"))
            return after(run("Hello."), partial(run, QUESTION))

        yield f"adapter {name}", GROWS, [agent]
    for kind, run, cases in (("tool", use_tool, TOOL_ARGUMENTS), ("bethink", run_command, COMMAND_ARGUMENTS)):
        for name, (most, case) in cases.items():
            yield f"{kind} {name}", most, [lambda s, run=run, name=name, case=case: partial(run, s, name, case(s))]


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(stores, case, clock):
    """Median milliseconds for each store. They take turns, so that a busy moment falls on both."""
    rounds, until = [], time.monotonic() + ENOUGH
    while len(rounds) < 2 or (len(rounds) < ROUNDS and time.monotonic() < until):
        rounds.append([])
        for store in stores:
            call, started = case(store), clock()
            call()
            rounds[-1].append((clock() - started) * 1000)
    for store in stores:
        store.drain()
    return [median_low(times) for times in zip(*rounds, strict=True)]  # which leaves out a cold first round


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the rows to run")
    parser.add_argument("--cpu", action="store_true", help="count processor time, which a busy machine changes less")
    arguments, report, missed = parser.parse_args(), common.Report(), 0
    untimed = (OPERATIONS.keys() - CALLS.keys() - PARTS_OF_CAPTURE) | (TOOLS.keys() - TOOL_ARGUMENTS.keys())
    if untimed := untimed | (set(commands(typer.main.get_command(cli.app))) - COMMAND_ARGUMENTS.keys() - {"demo"}):
        raise SystemExit(f"These have no case: {', '.join(sorted(untimed))}")
    agents.set_tracing_disabled(True)
    clock, embedder = processor_time if arguments.cpu else time.perf_counter, common.KeptVectors(":memory:")
    with ExitStack() as stack:
        stores = [stack.enter_context(Store(size, arguments.data, embedder)) for size in SIZES]
        gc.freeze()  # else a collection walks every framework, at some row's cost
        print(f"{'Milliseconds':<34}at most      600    6,000 growth   HTTP 600    6,000 growth")
        for name, most, ways in rows():
            if re.search(arguments.only, name):
                times = [measure(stores, way, clock) for way in ways]
                met = all(large <= most * small for small, large in times)
                cells = "  ".join(f"{small:>9.1f}{large:>9.1f}{large / small:>7.1f}" for small, large in times)
                print(f"{name:<34}{most:>7}{cells}{'' if met else '  MISSED'}", flush=True)
                missed += not met
    report.add("rows that grow faster than their job", missed, at_most=0)
    report.finish()


if __name__ == "__main__":
    main()
