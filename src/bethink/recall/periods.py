"""The stretches of time that a question names, in English."""

import calendar
import re
from datetime import date, timedelta

Period = tuple[date, date]
"""Both ends included."""

_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = _MONTH_NAMES.split()
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBER_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {name: value for value, name in enumerate(_NUMBER_NAMES.split(), 1)} | {
    "a": 1,
    "couple of": 2,
    "few": 3,
}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}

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
      | (?P<ago>{_COUNT})\ (?P<ago_unit>{_UNIT})s?\ ago
      | (?P<side>last|past|this)\ (?:(?P<span>{_COUNT})\ )?(?P<unit>{_UNIT})s?
      | (?:last|on|past)\ (?P<weekday>{"|".join(_WEEKDAYS)})
      | (?P<near>yesterday|last\ night|today|this\ morning)
    )\b""",
    re.VERBOSE,
)


def periods(folded: str, today: date) -> list[Period]:
    """Each date, month, year or phrase such as "two weeks ago" in folded text, as seen from `today`."""
    found = []
    for mention in _MENTION.finditer(folded):
        try:
            period = _calendar_period(mention, today) or _relative_period(mention, today)
        except ValueError:  # such as 31 February
            continue
        if period:
            found.append(period)
    return found


def _calendar_period(mention: re.Match[str], today: date) -> Period | None:
    if mention["iso"]:
        return date.fromisoformat(mention["iso"]), date.fromisoformat(mention["iso"])
    if mention["year"]:
        return date(int(mention["year"]), 1, 1), date(int(mention["year"]), 12, 31)
    day = mention["day_before"] or mention["day_after"]
    if not mention["month"] or not (day or mention["lead"] or mention["month_year"]):
        return None  # alone, "may" and "march" are verbs and "April" is a name
    month = _MONTHS.index(mention["month"][:3]) + 1
    year = int(mention["month_year"] or today.year - (month > today.month))
    if day:
        named = date(year, month, int(day.rstrip("stndrh")))
        return named, named
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _relative_period(mention: re.Match[str], today: date) -> Period | None:
    def days_back(most: float, least: float) -> Period:
        return today - timedelta(round(most)), today - timedelta(round(least))

    if mention["ago"]:
        unit = _DAYS_IN[mention["ago_unit"]]
        middle = _count(mention["ago"]) * unit
        return days_back(middle + unit // 2, middle - unit // 2)
    if mention["unit"]:
        count = _count(mention["span"]) if mention["span"] else 1
        calendar_unit = mention["side"] == "last" and not mention["span"] and mention["unit"] != "weekend"
        return days_back((count + calendar_unit) * _DAYS_IN[mention["unit"]], 0)  # "last week" began up to 14 days ago
    if mention["weekday"]:
        days = (today.weekday() - _WEEKDAYS.index(mention["weekday"]) - 1) % 7 + 1
        return days_back(days, days)
    if mention["near"]:
        days = mention["near"] in ("yesterday", "last night")
        return days_back(days, days)
    return None


def _count(word: str) -> int:
    return _NUMBERS.get(word) or int(word)
