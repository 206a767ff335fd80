"""The `bethink` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import sys

from bethink.cli import chat, data, demo, managing, people, procedures, serving
from bethink.cli.commands import app
from bethink.errors import BethinkError, InvalidArgumentError, NotFoundError

__all__ = ["app", "chat", "data", "demo", "main", "managing", "people", "procedures", "serving"]


def main() -> None:
    """Exits with 2 for a mistake in the command, and with 1 for anything else that went wrong."""
    from bethink.cli.output import complain

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="bethink")
    except BethinkError as error:
        complain(f"Error: {error}")
        sys.exit(2 if isinstance(error, InvalidArgumentError | NotFoundError) else 1)
    except UnicodeError:
        complain("Error: the input is not text in this terminal's encoding.")
        sys.exit(2)
    except OSError as error:
        complain(f"Error: {error.strerror}{f': {os.fsdecode(error.filename)}' if error.filename else ''}")
        sys.exit(2 if isinstance(error, FileExistsError | FileNotFoundError) else 1)
