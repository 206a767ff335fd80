"""The virtual environment that the other scripts run in. Needs only Python."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts" if os.name == "nt" else "bin") / "python"


def prepare(extra):
    """Installs the project and one of its extras at the locked versions, unless that is done."""
    if sys.version_info < (3, 11):  # noqa: UP036  # this is the check
        sys.exit("Bethink needs Python 3.11 or later.")
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.lock"))
    stamp = HOME / f"installed-{extra}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {HOME.name} (once)...", flush=True)
    if not shutil.which(PYTHON):
        venv.create(HOME)
    run("-m", "ensurepip", stdout=subprocess.DEVNULL)
    run("-m", "pip", "install", "--quiet", "--constraint", "requirements.lock", "--editable", f".[{extra}]")
    stamp.write_bytes(wanted)


def run(*arguments, **options):
    """Runs the environment's Python, and exits if it fails."""
    if code := subprocess.run([PYTHON, *arguments], cwd=ROOT, check=False, **options).returncode:
        sys.exit(code)
