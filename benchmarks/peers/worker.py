"""A system in a process of its own, and for a peer in an environment of its own."""

import os
import pickle
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks import common
from benchmarks.peers.systems import REQUIREMENTS
from bethink.models.minilm import MiniLM

ROOT = Path(__file__).parents[2]
EMBEDDER = ["huggingface-hub", "numpy", "onnxruntime", "regex", "tokenizers"]
QUIET = {
    "MEM0_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LANCEDB_LOG": "error",  # else it writes two warnings for each hybrid search
}
"""No telemetry, and no logging inside what is timed."""


def install(system, keep):
    """Gives the Python that runs a system. A peer's has this one's versions of all that the embedder needs."""
    if system not in REQUIREMENTS:
        return sys.executable
    folder = keep / "environments" / system
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    pins = REQUIREMENTS[system] + [f"{name}=={version(name)}" for name in EMBEDDER]
    subprocess.run([*uv, "pip", "install", "--python", python, *pins], check=True)
    return python


class Worker:
    """Starts a system's process. Its methods are those of `Served`."""

    def __init__(self, system, keep):
        self.system = system
        paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "src")]), "MEM0_DIR": str(keep / "mem0")}
        self._process = subprocess.Popen(
            [install(system, keep), "-m", __name__, system],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | QUIET | paths,
        )

    def __getattr__(self, method):
        def ask(*arguments, **options):
            _send((method, arguments, options), self._process.stdin)
            if not self._process.stdout.peek(1):
                raise SystemExit(f"The process of {self.system} ended.")
            return pickle.load(self._process.stdout)

        return ask

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.communicate()


class Served:
    """What a system's process does. Times are in seconds and are taken here, so the pipe is no part of them."""

    def __init__(self, system):
        self._module, self._store = import_module(f"benchmarks.peers.systems.{system}"), None

    def open(self, folder, vectors=None, **settings):
        """Opens a store in place of the last, with the real embedder or with a file of kept vectors."""
        self.close()
        folder.mkdir(parents=True, exist_ok=True)
        self._store = self._module.Store(folder, common.KeptVectors(vectors) if vectors else MiniLM(), **settings)

    def close(self):
        if self._store:
            self._store.close()
        self._store = None

    def search(self, questions, limit):
        return [self._store.search(question, limit) for question in questions]

    def time(self, method, *arguments):
        return _seconds(getattr(self._store, method), *arguments)

    def time_saves(self, turns):
        return sum(self.time("save", turn) for turn in turns)

    def time_searches(self, questions, patience):
        """The first question only warms the process. A slow system is let off once `patience` has run out."""
        deadline, times = time.perf_counter() + patience, []
        self._store.search(questions[0])
        for question in questions[1:]:
            times.append(self.time("search", question))
            if time.perf_counter() > deadline:
                break
        return times

    def time_embedder(self, texts):
        return _seconds(MiniLM(), texts)


def _seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def _send(value, pipe):
    pickle.dump(value, pipe)
    pipe.flush()


def serve(system):
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that what a library prints stays out of the replies
    served = Served(system)
    while sys.stdin.buffer.peek(1):
        method, arguments, options = pickle.load(sys.stdin.buffer)
        _send(getattr(served, method)(*arguments, **options), replies)
    served.close()


if __name__ == "__main__":
    serve(sys.argv[1])
