"""Writes requirements.lock from pyproject.toml. Pass --upgrade to move to the newest releases."""

import sys

from environment import prepare, run

prepare("dev")
options = ["--all-extras", "--universal", "--python-version=3.11", "--no-annotate", "--no-header", "--quiet"]
run("-m", "uv", "pip", "compile", "pyproject.toml", "--output-file=requirements.lock", *options, *sys.argv[1:])
