"""Installs Bethink as its users do, outside the checkout. Arguments are the Pythons to try; by default this one."""

import subprocess
import sys
import tempfile
from pathlib import Path

from environment import PYTHON, ROOT, prepare

USES = {
    "agent-framework": "import bethink.adapters.agent_framework, bethink.testing",
    "langchain": "import bethink.adapters.langchain",
    "pydantic-ai": "import bethink.adapters.pydantic_ai",
    "openai-agents": "import bethink.adapters.openai_agents",
    "openai": "import bethink.adapters.openai; bethink.OpenAIModel('m')",
    "postgres": "import bethink.storage.dialects as d; d.dialect_of('postgresql://localhost/db').engine()",
    "mcp": "import bethink.server.tools_over_stdio",
    "server": "import bethink.server.app; bethink.server.app.create_app(bethink.Memory('m.db')).openapi()",
    "demo": "import bethink.adapters.agent_framework, agent_framework.openai",
}


def check(folder, python, requirement, *command):
    """No lock is used, since a user has none."""
    home = Path(tempfile.mkdtemp(dir=folder))
    uv("venv", "--python", python, home)
    uv("pip", "install", "--python", home, requirement)
    subprocess.run([home / "bin" / command[0], *command[1:]], cwd=home, check=True, stdout=subprocess.DEVNULL)
    print(f"ok: {requirement.rpartition('/')[2]} on {python}", flush=True)


def uv(*arguments):
    subprocess.run([PYTHON, "-m", "uv", "--quiet", *arguments], check=True)


prepare("dev")
with tempfile.TemporaryDirectory() as scratch:
    uv("build", "--out-dir", scratch, ROOT)
    (wheel,) = Path(scratch).glob("*.whl")
    for interpreter in sys.argv[1:] or [sys.executable]:
        for source in (str(wheel), f"git+{ROOT.as_uri()}"):
            check(scratch, interpreter, source, "bethink", "demo")
        for extra, use in USES.items():
            check(scratch, interpreter, f"{wheel}[{extra}]", "python", "-c", use)
