"""The stretches of time that a text names, in English."""

import re
from datetime import date, timedelta
from typing import NamedTuple


class Period(NamedTuple):
    first: date
    last: date
    about: bool = False
    """Whether it is a margin round one day, as "two weeks ago" is."""

    @property
    def start(self) -> date:
        """The best guess at when something began, that began in it."""
        return self.first + (self.last - self.first) / 2 if self.about else self.first


_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = _MONTH_NAMES.split()
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {name: value for value, name in enumerate(_NUMBER_NAMES.split(), 1)} | {
    "a": 1,
    "an": 1,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "couple of": 2,
    "few": 3,
}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30.44, "year": 365.25}

_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
_DAY = r"[0-3]?[0-9](?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)[0-9]{2}"
_COUNT = rf"[0-9]{{1,2}}|{'|'.join(_NUMBERS)}"
_UNIT = r"day|weekend|week|month|year"
_MENTION = re.compile(
    rf"""\b(?:
        (?P<iso>{_YEAR}-[01][0-9]-[0-3][0-9])
      | (?P<lead>(?:in|of|on|during|since|last|this|and|early|late|mid)\ )?
        (?:(?P<day_before>{_DAY})\ (?:of\ )?)? (?P<month>{_MONTH})\b\.?
        (?:\ (?P<day_after>{_DAY})\b)? (?:,?\ ?(?:of\ )?(?P<month_year>{_YEAR}))?
      | (?<![-\#$£€])(?P<year>{_YEAR})(?!-)
      | (?P<ago>{_COUNT})\ (?P<ago_unit>{_UNIT})s?\ (?:ago|back)
      | for\ (?:(?:about|around|over|almost|nearly|a)\ )?(?P<lasting>{_COUNT})\ (?P<lasting_unit>{_UNIT})s?
      | (?:last|this\ past|in\ the)\ (?P<season>{"|".join(_SEASONS)})(?!\ of)
      | (?P<side>last|past|this)\ (?:(?P<span>{_COUNT})\ )?(?P<unit>{_UNIT})s?
      | (?:last|on|past)\ (?P<weekday>{"|".join(_WEEKDAYS)})
      | (?P<near>yesterday|last\ night|today|this\ morning)
    )\b""",
    re.VERBOSE,
)


def periods(folded: str, today: date, durations: bool = False) -> list[Period]:
    """Each date, month, year or phrase such as "two weeks ago" in folded text, as seen from `today`.

    With `durations`, "for six years" names the time when that began.
    """
    found = []
    for mention in _MENTION.finditer(folded):
        try:
            period = _calendar_period(mention, today) or _relative_period(mention, today)
        except ValueError:  # such as 31 February
            continue
        if period and (durations or not mention["lasting"]):
            found.append(period)
    return found


def _calendar_period(mention: re.Match[str], today: date) -> Period | None:
    if mention["iso"]:
        return Period(date.fromisoformat(mention["iso"]), date.fromisoformat(mention["iso"]))
    if mention["year"]:
        return _months(int(mention["year"]), 1, 12)
    day = mention["day_before"] or mention["day_after"]
    if not mention["month"] or not (day or mention["lead"] or mention["month_year"]):
        return None  # alone, "may" and "march" are verbs and "April" is a name
    month = _MONTHS.index(mention["month"][:3]) + 1
    year = int(mention["month_year"] or today.year - (month > today.month))
    if day:
        named = date(year, month, int(day.rstrip("stndrh")))
        return Period(named, named)
    return _months(year, month, 1)


def _relative_period(mention: re.Match[str], today: date) -> Period | None:
    def days_back(most: int, least: int, about: bool = False) -> Period:
        return Period(today - timedelta(most), today - timedelta(least), about)

    if count := mention["ago"] or mention["lasting"]:
        unit = _DAYS_IN[mention["ago_unit"] or mention["lasting_unit"]]
        middle = round(_count(count) * unit)
        return days_back(middle + int(unit / 2), middle - int(unit / 2), about=True)
    if mention["season"]:
        seasons = (_months(today.year - back, _SEASONS[mention["season"]], 3) for back in range(3))
        return next(season for season in seasons if season.last < today)
    if mention["unit"] == "weekend" and not mention["span"]:
        return days_back(today.weekday() + 2, today.weekday() + 1)
    if mention["unit"] and (mention["span"] or mention["side"] == "past"):
        return days_back(round(_count(mention["span"] or "one") * _DAYS_IN[mention["unit"]]), 0)
    if mention["unit"]:
        back = int(mention["side"] == "last")
        return {
            "day": days_back(back, back),
            "week": days_back(today.weekday() + 7 * back, today.weekday() + 7 * back - 6),
            "month": _months(today.year, today.month - back, 1),
            "year": _months(today.year - back, 1, 12),
        }[mention["unit"]]
    if mention["weekday"]:
        days = (today.weekday() - _WEEKDAYS.index(mention["weekday"]) - 1) % 7 + 1
        return days_back(days, days)
    if mention["near"]:
        days = mention["near"] in ("yesterday", "last night")
        return days_back(days, days)
    return None


def _months(year: int, month: int, count: int) -> Period:
    first, following = (divmod(year * 12 + month - 1 + ahead, 12) for ahead in (0, count))
    return Period(date(first[0], first[1] + 1, 1), date(following[0], following[1] + 1, 1) - timedelta(1))


def _count(word: str) -> int:
    return _NUMBERS.get(word) or int(word)
