"""Times, as programs and people write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache

_ADVICE = "Write it as 2024-03-31T14:30:00Z."
_NUMBER = re.compile(r"(-?\d{9,}(?:\.\d+)?)|/Date\((-?\d+)(?:[+-]\d{4})?\)/")  # the second is PowerShell's
_CLOCK = re.compile(
    r"(?:t|at )?(\d{1,2}):(\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)? ?([+-]\d\d(?::?\d\d)?)?"
)
_FILLER = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=\bsep)t\b|\bof\b|[-/.,]")
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")


def read_time(value: object) -> datetime:
    """Raises `ValueError`, which does not quote the value, rather than guess."""
    if isinstance(value, str) and (number := _NUMBER.fullmatch(value.strip())):
        value = float(number[1] or number[2])
    if isinstance(value, str) and len(value) <= 100:
        moment = _written(" ".join(value.split()))
    elif isinstance(value, int | float) and 1e8 <= value < 1e20:
        while value > 1e11:  # seconds after the year 5000 are taken for milli-, micro- or nanoseconds
            value /= 1000
        moment = datetime.fromtimestamp(value, UTC)
    else:
        raise ValueError(f"not a date or a Unix time. {_ADVICE}")
    if not 1000 < moment.year < 9000:
        raise ValueError("must lie between the years 1000 and 9000.")
    return moment


def _written(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text, clock = text.lower(), time()
    if found := _CLOCK.search(text):
        hour, rest, half, utc, offset = found.groups()
        hour = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        with suppress(ValueError):  # else the clock stays in the text, which is then no day
            clock = time.fromisoformat(f"{hour:02}:{rest}{offset or ('Z' if utc else '')}")
            text = f"{text[: found.start()]} {text[found.end() :]}"
    return datetime.combine(_day(" ".join(_FILLER.sub(" ", text).split())), clock)


@lru_cache(256)
def _day(text: str) -> date:
    readings = set()
    for pattern in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(text, pattern).replace(tzinfo=UTC).date())
    if len(readings) != 1:
        raise ValueError(f"{'either number may be the month' if readings else 'not a date that is known'}. {_ADVICE}")
    return readings.pop()
