"""Trying a recall: exactly what the model would read, and why."""

import time
from contextlib import suppress
from dataclasses import replace

from bethink.errors import BethinkError
from bethink.server.console.visits import Shown, Visit, page, show


@page("GET", "/recall")
@page("POST", "/recall")
def recall(visit: Visit) -> Shown:
    """The question is posted, so that it is in no address bar or proxy's log."""
    subject, budget, recalled, started = visit.subject, visit.number("budget", 4_000), None, time.perf_counter()
    if question := visit["question"].strip():
        recalled = visit.call("recall", question=question, subject=subject, max_characters=budget, explain=True)
    milliseconds = 1000 * (time.perf_counter() - started)
    shown = show(
        "recall", subject=subject, question=question, budget=budget, recalled=recalled, milliseconds=milliseconds
    )

    def load() -> None:
        """A long history's index takes a moment, which passes while they type their first question."""
        with suppress(BethinkError):
            visit.call("search", question="?", subject=subject, limit=1)

    return shown if question else replace(shown, afterwards=load)
