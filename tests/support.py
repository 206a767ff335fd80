"""Small builders that many tests use."""

import json
import sqlite3
import subprocess
import sys
import textwrap
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg

from bethink import limits
from bethink.models.minilm import MiniLM

LONGEST_NAME = "".join(chr(0x20000 + number * 97) for number in range(limits.NAME))
CORK = "I moved to Cork last month for a new job."
WHERE = "Where do I live now?"

_THINGS = [
    "tomatoes",
    "roses",
    "compost heap",
    "greenhouse",
    "apple tree",
    "lawn",
    "runner beans",
    "pond",
    "hedge",
    "shed",
]
_NEWS = [
    "I spent the morning on the {}.",
    "The {} could do with more attention after all that rain.",
    "My neighbour gave me some advice about the {}.",
    "Do you think the {} will get through the frost?",
    "We are very pleased with the {} this year.",
]
GARDENING = [news.format(thing) for thing in _THINGS for news in _NEWS]


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def day(year, month, number):
    return datetime(year, month, number, 12, tzinfo=UTC)


def tell(memory, *texts, subject="ann", **options):
    """Stores each text as a turn, and waits until it is formed."""
    turns = memory.observe_many([{"messages": [user(text)]} for text in texts], subject=subject, **options)
    memory.settle()
    return turns


def triples(facts):
    return [(fact.subject, fact.predicate, fact.object) for fact in facts]


def objects(memory, predicate, subject="ann", **options):
    return [fact.object for fact in memory.facts.list(subject=subject, **options) if fact.predicate == predicate]


def texts(passages):
    return [passage.text for passage in passages]


def calls(*specs):
    """An assistant message that makes these calls, each (id, tool, arguments)."""
    made = [
        {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        for id, tool, arguments in specs
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


def result(id, text="ok", **fields):
    return {"role": "tool", "tool_call_id": id, "content": text, **fields}


def run_of(request, *tools):
    """A transcript that calls these tools one after another, and answers."""
    steps = [message for tool in tools for message in (calls(("c", tool, {})), result("c"))]
    return [user(request), *steps, assistant("Done.")]


class Watched:
    """The real embedder, which a test can count, break or hold up."""

    name = MiniLM.name

    def __init__(self):
        self.seen = []
        self.down = False
        self.poison = None
        self.go = threading.Event()
        self.go.set()

    def __call__(self, texts):
        self.go.wait(30)
        if self.down:
            raise ConnectionError("no route to the model")
        if self.poison and any(self.poison in text for text in texts):
            raise ValueError(f"cannot embed {texts}")
        self.seen += [(threading.current_thread().name, text) for text in texts]
        return MiniLM()(texts)


def connect(store):
    """A driver's own connection, in autocommit."""
    if str(store).startswith("postgresql://"):
        return psycopg.connect(store, autocommit=True)
    return closing(sqlite3.connect(store, isolation_level=None, check_same_thread=False))


def python(code, *arguments, **options):
    """Starts a script in a process of its own."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def output(process):
    printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return printed.strip()


@contextmanager
def endpoint(answer):
    """A JSON API on loopback. `answer` takes a request's body and gives a body, or a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if data.startswith(b"data:") else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


class Summariser:
    """A chat model that proposes `facts` once, and sums anything up by its first and last words."""

    def __init__(self):
        self.facts, self.stretches = [], []
        self.go, self.asked = threading.Event(), threading.Event()
        self.go.set()

    def __call__(self, instructions, data, schema):
        self.asked.set()
        self.go.wait(30)
        given, (wanted,) = json.loads(data), schema["properties"]
        if wanted == "summary":
            self.stretches.append(given)
            first, last = (part.get("text") or part["summary"] for part in (given[0], given[-1]))
            return json.dumps({"summary": f"From {first[:60]} to {last[-60:]}"})
        if wanted == "summaries":
            return json.dumps({"summaries": {theme: f"in short, {facts[0].lower()}" for theme, facts in given.items()}})
        facts, self.facts = self.facts, []
        usual = {"ordinal": 0, "subject": "I", "polarity": "asserted", "tense": "present"}
        return json.dumps({"facts": [usual | fact for fact in facts]})


def stored_bytes(store):
    """All that the files of an SQLite store hold, or that the tables of a PostgreSQL one do, in lower case."""
    if not str(store).startswith("postgresql://"):  # by another process, since closing a file drops SQLite's locks
        return subprocess.check_output(["cat", *Path(store).parent.glob(f"{Path(store).name}*")]).lower()
    with connect(store) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE tablename LIKE 'bethink%'").fetchall()
        return repr([connection.execute(f"SELECT * FROM {table}").fetchall() for (table,) in tables]).encode().lower()
