"""Surviving `os.fork()`, as under gunicorn or multiprocessing.

A child inherits locks but not the threads that hold them, and an SQLite connection that crosses a fork
corrupts the file. So a fork waits until no thread is inside a database or a local model, and every
participant lets go of what must not cross.
"""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager


class Participant:
    """Something that holds connections, threads or locks."""

    def __init__(self) -> None:
        self.reset()
        with _gate:
            _participants.add(self)

    def reset(self) -> None:
        """Creates the state that belongs to one process. Runs at construction, and in each child."""

    def before_fork(self) -> None:
        """Lets go of what must not cross."""


_participants: "weakref.WeakSet[Participant]" = weakref.WeakSet()
_gate = threading.Condition()
_inside = 0
_forking = 0


@contextmanager
def postponed() -> Iterator[None]:
    """Keeps forks waiting during the block. Blocks must not nest, nor call an application's code."""
    global _inside
    with _gate:
        _gate.wait_for(lambda: not _forking)
        _inside += 1
    try:
        yield
    finally:
        with _gate:
            _inside -= 1
            _gate.notify_all()


def _before() -> None:
    global _forking
    _gate.acquire()
    _forking += 1
    _gate.wait_for(lambda: not _inside)
    for participant in _participants:
        participant.before_fork()


def _in_parent() -> None:
    global _forking
    _forking -= 1
    _gate.notify_all()
    _gate.release()


def _in_child() -> None:
    global _gate, _forking
    _gate, _forking = threading.Condition(), 0
    for participant in _participants:
        participant.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
