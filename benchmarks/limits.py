"""Each limit, tried just below and at ten times its size, in a process with a cap on memory and time."""

import contextlib
import itertools
import json
import multiprocessing
import resource
import signal
import tempfile
import time
from functools import partial
from pathlib import Path
from uuid import UUID

from benchmarks import common
from benchmarks.procedures import transcript
from bethink import BethinkError, LimitError, Memory, importers, limits
from bethink.privacy.archive import _digest
from tests.serving import Served

MEMORY, SECONDS = 4 * 2**30, 300  # of processor time, which holds steady on a busy machine
QUICKLY = 5
CLIPPED = {"QUESTION_READ", "FACTS_PER_TURN", "FACTS_READ", "MODEL_READ", "ANSWER_READ", "PROCEDURE_STEPS"}
"""These refuse nothing. Their cases check that what is beyond them is left out."""
CASES = []
"""A limit's name, a label, and a function that builds an input of a given size and gives the call to measure."""
SAID = []
ANN = {"subject": "ann"}


def case(limit, label):
    def register(build):
        CASES.append((limit, label, build))
        return build

    return register


def prose(size):
    text = " ".join(SAID)
    return text * (size // len(text)) + text[: size % len(text)]


def says(text, count=1):
    return [{"role": "user", "content": text}] * count


def nested(depth):
    value = 0
    for _ in range(depth):
        value = {"in": value}
    return value


def calls(count):
    return [{"name": f"tool_{number}", "arguments": {"id": f"value-{number}"}} for number in range(count)]


def filled(memory, turns=2_000):
    memory.observe_many(({"messages": says(text)} for text in SAID[:turns]), **ANN)
    return memory


def served(memory):
    server = Served(memory).__enter__()  # until the process ends
    return Memory(server.url, token=server.token(), timeout=SECONDS)


def posting(memory, path, body):
    """A request as any client might send it, which nothing has checked."""

    def run():
        status, answer = server.ask(token, f"/v1/memory/{path}", content=body, timeout=SECONDS)
        if answer == LimitError.code:
            raise LimitError
        assert status == 200

    server = Served(memory).__enter__()
    token = server.token()
    return run


def worked(**options):
    """A memory that has done the queued work."""
    memory = Memory("memory.db", **options)
    memory.settle()
    return memory


for limit, label, arguments in [
    ("NAME", "conversation", lambda size: {"conversation": "n" * size}),
    ("SUBJECT", "of two-byte letters", lambda size: {"subject": "é" * (size // 2)}),
    ("KEY", "observe", lambda size: {"key": "k" * size}),
    ("TURN_MESSAGES", "observe", lambda size: {"messages": says(SAID[1], size)}),
    ("TURN_CHARACTERS", "prose", lambda size: {"messages": says(prose(size))}),
    ("TURN_CHARACTERS", "one word", lambda size: {"messages": says("a" * size)}),
    ("TURN_CHARACTERS", "Chinese", lambda size: {"messages": says("我上个月搬到了北京。" * (size // 10))}),
    ("METADATA_CHARACTERS", "observe", lambda size: {"metadata": {"note": "n" * size}}),
    ("METADATA_DEPTH", "observe", lambda size: {"metadata": nested(size)}),
]:
    case(limit, label)(
        lambda memory, size, more=arguments: partial(memory.observe, **{"messages": says("Hello.")} | ANN | more(size))
    )


@case("BATCH_TURNS", "observe_many")
def many_turns(memory, size):
    turns = [{"messages": says(text)} for text in SAID]
    return partial(memory.observe_many, itertools.islice(itertools.cycle(turns), size), **ANN)


@case("BATCH_CHARACTERS", "observe_many")
def long_turns(memory, size):
    return partial(memory.observe_many, [{"messages": says(prose(10_000))}] * (size // 10_000), **ANN)


@case("QUESTION_CHARACTERS", "recall")
def long_question(memory, size):
    return partial(filled(memory).recall, prose(size), **ANN)


@case("QUESTION_READ", "search")
def question_read(memory, size):
    def run():
        question = f"{'the ' * (size // 8 - 1)}bees {'the ' * (size // 8 - 1)}"
        assert memory.search(question, **ANN)
        assert any("bees" in text for text in seen) == (size < limits.QUESTION_READ)

    seen = []
    memory.observe(says("Hello."), **ANN)
    memory = worked(embedder=lambda texts: seen.extend(texts) or [[1.0, 0.0]] * len(texts))
    return run


@case("RECENT_MESSAGES", "recall")
def recent_in_recall(memory, size):
    recent = [says(text)[0] for text in itertools.islice(itertools.cycle(SAID), size)]
    return partial(filled(memory).recall, "What did I paint?", recent=recent, **ANN)


@case("RECENT_MESSAGES", "context")
def recent_in_context(memory, size):
    said = [f"{text} {number}" for number, text in zip(range(size), itertools.cycle(SAID))]
    memory.observe_many(({"messages": says(text)} for text in said[: limits.RECENT_MESSAGES]), **ANN)
    return partial(memory.context, recent=[says(text)[0] for text in said], **ANN)


@case("RECALL_CHARACTERS", "recall")
def large_recall(memory, size):
    return partial(filled(memory).recall, "What did I paint?", max_characters=size, **ANN)


@case("RECALL_CHARACTERS", "context")
def large_context(memory, size):
    for _ in range(5):
        filled(memory)
    return partial(memory.context, max_characters=size, **ANN)


@case("SEARCH_RESULTS", "search")
def many_results(memory, size):
    return partial(filled(memory).search, "What did I paint?", limit=size, **ANN)


@case("PAGE", "turns.list")
def long_page(memory, size):
    return partial(filled(memory).turns.list, limit=size, **ANN)


@case("FACT_PART", "facts.add")
def long_object(memory, size):
    return partial(memory.facts.add, "prefers", "t" * size, **ANN)


@case("STATEMENT", "facts.add")
def long_statement(memory, size):
    return partial(memory.facts.add, "prefers", "tea", statement=prose(size), **ANN)


@case("FACTS_PER_TURN", "by patterns")
def many_facts(memory, size):
    def run():
        assert len(worked().facts.list(**ANN)) == min(size, limits.FACTS_PER_TURN)

    memory.observe(says(" ".join(f"I own a kayak{number}." for number in range(size))), **ANN)
    return run


@case("FACTS_READ", "by patterns")
def facts_read(memory, size):
    def run():
        assert bool(worked().facts.list(**ANN)) == (size < limits.FACTS_READ)

    memory.observe(says("The sky was grey. " * (size // 18) + "I live in Cork."), **ANN)
    return run


@case("MODEL_READ", "a model's facts")
def model_read(memory, size):
    def model(instructions, data, schema):
        shown.extend(message["text"] for message in json.loads(data).get("messages", ()))
        return '{"facts": []}'

    def run():
        (reading := Memory("memory.db", model=model)).observe(says(prose(size)), **ANN)
        reading.settle()
        assert len(shown[0]) == min(size, limits.MODEL_READ)

    shown = []
    return run


@case("TRANSCRIPT_MESSAGES", "capture")
def long_transcript(memory, size):
    earlier = transcript("Find my order.", calls(4)) * (size // 10)
    return partial(memory.procedures.capture, earlier, scope="agent")


@case("TRANSCRIPT_MESSAGES", "capture, one task")
def long_task(memory, size):
    return partial(memory.procedures.capture, transcript("Poll it.", calls(1) * (size // 2)), scope="agent")


@case("TRANSCRIPT_MESSAGES", "context(replacing=)")
def much_replaced(memory, size):
    return partial(filled(memory).context, replacing=list(itertools.islice(itertools.cycle(SAID), size)), **ANN)


@case("ANSWER_READ", "a judge")
def answer_read(memory, size):
    def run():
        judged = Memory("memory.db", judge=lambda run: shown.append(run.answer))
        answer = {"role": "assistant", "content": "a" * size}
        judged.procedures.capture([*transcript("Find my order.", calls(1))[:-1], answer], scope="agent")
        judged.settle()
        assert len(shown[0]) == min(size, limits.ANSWER_READ)

    shown = []
    return run


@case("PROCEDURE_STEPS", "capture and find")
def many_steps(memory, size):
    def run():
        memory.procedures.capture(transcript("Do it all.", calls(size)), scope="agent")
        assert bool(worked().procedures.find("Do it all.", scope="agent")) == (size < limits.PROCEDURE_STEPS)

    return run


@case("PROCEDURE_MATCHES", "find")
def many_matches(memory, size):
    for call in calls(100):
        memory.procedures.capture(transcript("Find my order.", [*calls(3), call]), scope="agent")
    return partial(worked().procedures.find, "Find my order.", scope="agent", limit=size)


@case("BODY", "sessions.list")
def body(memory, size):
    return partial(served(memory).sessions.list, prefix="p" * size, **ANN)


@case("LARGE_BODY", "the client")
def large_call(memory, size):
    return partial(served(memory).context, replacing=[prose(100_000)] * (size // 100_500), **ANN)


@case("LARGE_BODY", "the server")
def large_body(memory, size):
    texts = [json.dumps(prose(100_000), ensure_ascii=False).encode() + b","] * (size // 100_500)
    return posting(memory, "context", b"".join([b'{"subject": "ann", "replacing": [', *texts, b'""]}']))


@case("BODY_VALUES", "the server")
def many_values(memory, size):
    turn = json.dumps({"messages": says("Hello."), "metadata": {"values": [0] * 5_000}} | ANN).encode()
    return posting(memory, "observe", b'{"turns": [%b]}' % b",".join([turn] * (size // 5_000)))


@case("SESSION_ID", "sessions.save")
def long_id(memory, size):
    return partial(memory.sessions.save, "i" * size, b"state", **ANN)


@case("SESSION_BYTES", "sessions.save")
def large_session(memory, size):
    return partial(memory.sessions.save, "chat", bytes(size), **ANN)


@case("ERASED_TURNS", "erase")
def many_erased(memory, size):
    turns = memory.observe_many([{"messages": says("Hello.")}] * min(size, limits.BATCH_TURNS), **ANN)
    return partial(memory.erase, turns=list(itertools.islice(itertools.cycle(turn.id for turn in turns), size)))


def importing(memory, text, count, sound):
    """An export of one turn, many times over. One that is to be refused is the same row throughout, to save memory."""
    memory.observe(says(text), **ANN)
    export = memory.export(**ANN)
    (row,), sections = export["sections"]["turns"], export["sections"]
    sections["turns"] = [row | {"turn": at, "id": str(UUID(int=at))} if sound else row for at in range(count)]
    export["rows"]["turns"], export["digest"] = count, _digest(sections) if sound else ""
    return partial(memory.project("other").import_, export)


@case("IMPORT_ROWS", "short turns")
def many_rows(memory, size):
    return importing(memory, "Hello.", size, size < limits.IMPORT_ROWS)


@case("IMPORT_CHARACTERS", "long turns")
def large_export(memory, size):
    return importing(memory, prose(100_000), size // 100_500, size < limits.IMPORT_CHARACTERS)


def written(name, pieces):
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(pieces)
    return [name]


@case("DOCUMENT_BYTES", "ingest")
def large_document(memory, size):
    piece = prose(10_000).encode("ascii", "replace").decode()
    return partial(importers.ingest, memory, written("book.txt", [piece] * (size // 10_000)), **ANN)


for limit, extra in [
    ("RECORD_CHARACTERS", lambda size: ['"', *["x" * 10_000] * (size // 10_000), '"']),
    ("RECORD_TOKENS", lambda size: ["[", *["0," * 1_000] * (size // 1_000), "0]"]),
    ("RECORD_DEPTH", lambda size: ["[" * size, "]" * size]),
]:

    @case(limit, "import_files")
    def large_record(memory, size, extra=extra):
        pieces = ['[{"role": "user", "content": "Hello.", "extra": ', *extra(size), "}]"]
        return partial(importers.import_files, memory, written("chat.json", pieces), **ANN)


def attempt(build, size, folder, answer):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    with contextlib.chdir(folder):
        call, outcome = build(Memory("memory.db", worker=False), size), "works"
        started = time.process_time()
        try:
            call()
        except BethinkError as error:
            outcome = f"refused: {error.code}"
        except Exception as error:  # noqa: BLE001  # which is reported as a miss
            outcome = type(error).__name__
        seconds = time.process_time() - started
        answer.send((outcome, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def capped(build, size):
    """Gives the outcome, the call's processor time, and the process's peak megabytes, which include the input."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        (process := context.Process(target=attempt, args=(build, size, folder, answer))).start()
        answer.close()
        try:
            return answers.recv() if answers.poll(5 * SECONDS) else ("hung", 0, 0)
        except EOFError:
            process.join()
            return "out of time" if process.exitcode == -signal.SIGKILL else "crashed", 0, 0
        finally:
            process.kill()
            process.join()


def main():
    parser = common.parser(__doc__)
    known = {name: value for name, value in vars(limits).items() if name.isupper()}
    parser.add_argument("--only", nargs="+", choices=known, default=known, metavar="LIMIT")
    arguments, report, missed = parser.parse_args(), common.Report(), 0
    if untried := known.keys() - {limit for limit, _, _ in CASES}:
        raise SystemExit(f"These limits have no case: {', '.join(sorted(untried))}")
    chats = common.rows(arguments.data, "recall/locomo")
    SAID.extend(message["content"] for chat in chats for turn in common.turns(chat) for message in turn["messages"])
    print(f"{'':<42}{'Just below':<25}{'s':>7}{'MB':>6}   {'Ten times':<25}{'s':>7}{'MB':>6}")
    for limit, label, build in CASES:
        if limit in arguments.only:
            below, above = capped(build, known[limit] - known[limit] // 100), capped(build, 10 * known[limit])
            expected = ("works",) if limit in CLIPPED else ("refused: limit_exceeded", "refused: invalid_argument")
            met = below[0] == "works" and above[0] in expected and (limit in CLIPPED or above[1] <= QUICKLY)
            cells = "".join(f"{outcome:<25}{seconds:>7.2f}{peak:>6.0f}   " for outcome, seconds, peak in (below, above))
            print(f"{f'{limit}: {label}':<42}{cells}{'' if met else 'MISSED'}", flush=True)
            missed += not met
    report.add(f"cases that fail below their limit, or are not refused above it in {QUICKLY} s", missed, at_most=0)
    report.finish()


if __name__ == "__main__":
    main()
