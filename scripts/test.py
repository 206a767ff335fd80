"""Runs every check. Arguments go to pytest."""

import sys

from environment import prepare, run

prepare("dev")
run("-m", "ruff", "check")
run("-m", "ruff", "format", "--check")
run("-m", "mypy")
run("-m", "tests.programs")
run("-m", "pytest", "--numprocesses=2", *sys.argv[1:])
