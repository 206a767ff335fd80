"""The log and the counters. Neither ever holds what a person said, or who they are."""

import functools
import logging
from typing import TYPE_CHECKING

from bethink.errors import BethinkError, describe

if TYPE_CHECKING:
    from opentelemetry.metrics import Counter

log = logging.getLogger("bethink")


def count(name: str, **attributes: str) -> None:
    _counter(name).add(1, attributes)


def report(stage: str, error: BaseException) -> None:
    """Records a failure that was not raised to the caller."""
    log.warning("%s failed: %s", stage, describe(error))
    count("errors", stage=stage, code=error.code if isinstance(error, BethinkError) else "exception")


@functools.cache
def _counter(name: str) -> "Counter":
    from opentelemetry import metrics

    return metrics.get_meter("bethink").create_counter(f"bethink.{name}")
