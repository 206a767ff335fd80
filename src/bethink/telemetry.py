"""The log, and the OpenTelemetry instruments. None ever holds what a person said, who they are, or a tool's name."""

import functools
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from bethink.errors import BethinkError, describe

log = logging.getLogger("bethink")


def count(name: str, amount: int = 1, **attributes: str) -> None:
    _counter(name).add(amount, attributes)


def measure(name: str, value: float, unit: str = "", **attributes: str) -> None:
    _histogram(name, unit).record(value, attributes)


def report(stage: str, error: BaseException, places: Sequence[str] = ()) -> None:
    """Records a failure that was not raised to the caller."""
    log.warning("%s failed: %s", stage, " at ".join([describe(error), *places[::-1]]))
    count("errors", stage=stage, code=_code(error))


@contextmanager
def operation(name: str) -> Iterator[None]:
    """A span, a count and a duration. An exception is recorded by its code alone, since its text may quote.

    It also serves as a decorator.
    """
    started, outcome = time.perf_counter(), "ok"
    with _tracer().start_as_current_span(
        f"bethink.{name}", record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield
        except BaseException as error:
            outcome = _code(error)
            span.set_attribute("error.type", outcome)
            span.set_status(_api("trace").StatusCode.ERROR)
            raise
        finally:
            count("operations", operation=name, outcome=outcome)
            measure("operation.duration", time.perf_counter() - started, "s", operation=name)


def _code(error: BaseException) -> str:
    return error.code if isinstance(error, BethinkError) else "exception"


def _api(name: str) -> Any:
    """Imported at first use, to keep start-up quick."""
    return import_module(f"opentelemetry.{name}")


@functools.cache
def _tracer() -> Any:
    return _api("trace").get_tracer("bethink")


@functools.cache
def _counter(name: str) -> Any:
    return _api("metrics").get_meter("bethink").create_counter(f"bethink.{name}")


@functools.cache
def _histogram(name: str, unit: str) -> Any:
    return _api("metrics").get_meter("bethink").create_histogram(f"bethink.{name}", unit)
