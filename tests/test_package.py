import asyncio
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

import bethink
from bethink import AsyncMemory, ClosedError
from tests.support import CORK, WHERE, Watched, endpoint, output, python, run_of, user

ROOT = Path(__file__).parent.parent


def test_the_exports_are_these():
    expected = """
        AsyncMemory AsyncProject BadReplyError BethinkError Captured Citation ClosedError ConflictError DeadlineError
        EVERYONE Entity Evidence Explanation Fact Feedback Forgotten Freshness IdempotencyError InvalidArgumentError
        LimitError Match Memory Message MissingExtraError ModelJudge ModelUnavailableError NotAStoreError
        NotFoundError OpenAIEmbedder OpenAIModel Page Passage Person Predicate Procedure Project Pruned Recall
        RedactionError Refusal Report Run SHARED SaveError Step StoreError StoreTooNewError StoreUnavailableError
        ToolCall Turn Version Context Summary LoadedSession SavedSession Erasure LedgerEntry ErasedError
        InvalidExportError Status Backlog ANONYMOUS AuthenticationError ForbiddenError RateLimitedError
    """
    assert sorted(bethink.__all__) == sorted(expected.split())
    errors = [getattr(bethink, name) for name in bethink.__all__ if name.endswith("Error")]
    assert all(getattr(bethink, name) for name in bethink.__all__)
    assert all(issubclass(error, bethink.BethinkError) for error in errors)
    assert len({error.code for error in errors}) == len(errors)


def test_importing_loads_no_framework_and_no_model():
    script = "import sys; from bethink import *; print(*sys.modules)"
    assert not {"agent_framework", "onnxruntime", "openai", "psycopg", "alembic"} & set(output(python(script)).split())


@pytest.mark.parametrize(
    ("missing", "use", "extra"),
    [
        ("agent_framework", "import bethink.adapters.agent_framework", "agent-framework"),
        ("agent_framework", "import bethink.testing", "agent-framework"),
        ("fastapi", "import bethink.server.app", "server"),
        ("mcp", "import bethink.server.tools_over_stdio", "mcp"),
        ("psycopg", "bethink.Memory('postgresql://127.0.0.1:1/db')", "postgres"),
        ("openai", "bethink.OpenAIEmbedder('model')", "openai"),
    ],
)
def test_a_missing_extra_names_its_install_command(missing, use, extra):
    _, errors = python(f"import sys, bethink; sys.modules['{missing}'] = None; {use}").communicate()
    assert f'pip install "bethink[{extra}]"' in errors.splitlines()[-1]


@pytest.mark.anyio
async def test_async_memory_has_every_call_and_leaves_the_loop_free(path):
    embedder = Watched()
    async with AsyncMemory(path, embedder=embedder) as memory:
        views = [name for name, held in vars(bethink.Project).items() if isinstance(held, property)]
        for awaitable in (memory, *(getattr(memory, name) for name in views)):
            for name, method in inspect.getmembers(awaitable.sync, inspect.ismethod):
                if not name.startswith("_") and name not in ("project", "in_thread", "from_env"):
                    assert inspect.iscoroutinefunction(getattr(awaitable, name)), name
                    assert (
                        inspect.signature(getattr(awaitable, name)).parameters == inspect.signature(method).parameters
                    )
        acme = memory.project("acme")
        await acme.observe([user(CORK)], subject="ann")
        embedder.go.clear()
        recalling = asyncio.ensure_future(acme.recall(WHERE, subject="ann"))
        await asyncio.sleep(0.05)
        assert not recalling.done()
        embedder.go.set()
        assert CORK in (await recalling).text
    with pytest.raises(ClosedError):
        await acme.freshness()


def test_the_instruments_cover_both_memories_and_hold_no_content(path):
    script = f"""
        import sys, bethink
        from opentelemetry import metrics, trace
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
        memory = bethink.Memory(sys.argv[1], guard=lambda run: True, judge=lambda run: int(run.request)).project("zq")
        reader, tracing = InMemoryMetricReader(), TracerProvider()
        tracing.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
        metrics.set_meter_provider(MeterProvider([reader]))
        trace.set_tracer_provider(tracing)
        memory.observe([{user("zq words")}], subject="zq")
        memory.procedures.capture([{user("zq words")}], scope="zq")
        memory.procedures.capture({run_of("zq request", "zq_tool")}, scope="zq")
        memory.settle()
        memory.recall("zq", subject="zq")
        memory.procedures.find("zq request", scope="zq")
        try:
            memory.procedures.approve("zq", scope="zq")
        except bethink.NotFoundError:
            print(reader.get_metrics_data().to_json())
    """
    printed = output(python(script, path))
    names = "observe recall guard judge procedures.find turns captures errors operation.duration recall.returned"
    assert all(f'"bethink.{name}"' in printed for name in names.split())
    assert all(word in printed for word in ("no_tool_calls", "new_procedure", '"error.type": "not_found"'))
    assert "zq" not in printed


def demo(**settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")} | settings
    return subprocess.check_output([sys.executable, ROOT / "examples/two_stories.py"], env=environment, text=True)


def test_the_demo_tells_both_stories():
    shown = demo()
    assert "scripted" in shown.splitlines()[0]
    assert shown.index("You live in Cork.") < shown.index("bob:") < shown.index("I don't know where you live.")
    assert 'because: "I moved to Cork last month' in shown
    assert shown.index("user, outdated] I moved to Cork") < shown.index("You live in Galway.")
    assert "2. payments_refund(payment_id from step 1)" in shown
    assert shown.rstrip().endswith("runs: 2")


def test_the_demo_uses_an_endpoint_when_one_is_set():
    def answer(body):
        message = {"role": "assistant", "content": f"I read {len(body['messages'])} messages."}
        return {
            "id": "1",
            "created": 0,
            "model": "m",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        }

    with endpoint(answer) as url:
        shown = demo(OPENAI_BASE_URL=url, OPENAI_CHAT_MODEL="tiny")
    assert "scripted" not in shown
    assert re.findall(r"I read (\d)", shown)[:3] == ["2", "3", "2"]


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_the_code_in_the_docs_runs_and_their_links_lead_somewhere(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    output(python("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), cwd=tmp_path))


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    files = {path for path in (ROOT / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"}
    with ZipFile(wheel) as archive:
        assert {"bethink/py.typed", *(path.relative_to(ROOT / "src").as_posix() for path in files)} <= {
            *archive.namelist()
        }
