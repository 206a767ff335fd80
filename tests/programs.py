"""The programs that the tests start. Run as a module, it installs those that are missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

AS_ROOT = os.geteuid() == 0
PACKAGES = {"initdb": "postgresql", "pgbouncer": "pgbouncer", "chromium": "chromium"}


def find(program):
    patterns = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin", "usr/sbin")
    folders = [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern))[::-1]]
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found and Path(found).resolve()


def install(packages):
    if not shutil.which("apt-get"):
        sys.exit(f"The tests need {', '.join(packages)}. Install them, and put them on the PATH.")
    apt = [*([] if AS_ROOT else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--no-install-recommends", *packages], check=True)


if __name__ == "__main__" and (missing := [package for program, package in PACKAGES.items() if not find(program)]):
    install(missing)
