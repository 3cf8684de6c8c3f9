"""Dates in cells and questions, as ISO text, which sorts in date order."""

import calendar
import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, NamedTuple

DateOrder = Literal["day-first", "month-first"]
DATE_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")

_NAMES = "january february march april may june july august september october november december".split()
MONTHS = {name[:length]: number for number, name in enumerate(_NAMES, start=1) for length in (3, 9)} | {"sept": 9}
WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"

_TIME = re.compile(r"(?:t|,? )(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?(?:z|\+00:?00)?$")
_LEADING_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})"),
    re.compile(rf"{_DAY}[ /-](?:of )?(?P<month>[a-z]+)[.,]?[ /-]{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]+)\.? {_DAY} ?,? {_YEAR}"),
]
_NUMERIC = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)")
_FULL_YEAR = r"1[5-9]\d\d|2[01]\d\d"
_MONTH_OR_YEAR = re.compile(
    rf"(?:(?P<name>[a-z]+)\.?,? (?:of )?)?(?P<year>{_FULL_YEAR})(?:-(?P<number>0[1-9]|1[0-2]))?"
)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4}
PART_OF_YEAR = r"q[1-4]|h[12]|(?:first|second|1st|2nd) (?:quarter|half)|(?:third|fourth|3rd|4th) quarter"
_PARTS_OF_YEARS = [
    re.compile(rf"(?P<part>{PART_OF_YEAR})(?: of | in |,? |[-/])(?P<year>{_FULL_YEAR})"),
    re.compile(rf"(?P<year>{_FULL_YEAR})[- /]?(?P<part>{PART_OF_YEAR})"),
]


class Period(NamedTuple):
    """The first and last day, or moment, of what a value names. Both are included."""

    first: str
    last: str


def parse_date(text: str, order: DateOrder) -> str | None:
    """`YYYY-MM-DD`, followed by ` HH:MM:SS` unless that is midnight. `order` decides forms such as 03/04/2021."""
    text, time = _LEADING_WEEKDAY.sub("", " ".join(text.lower().split())), ""
    if clock := _TIME.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
        text, time = text[: clock.start()], f" {hour:02}:{clock[2]}:{clock[3] or '00'}".replace(" 00:00:00", "")
    if numeric := _NUMERIC.fullmatch(text):
        day, month, year = numeric.group(1, 3, 4) if order == "day-first" else numeric.group(3, 1, 4)
    elif match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        day, month, year = match.group("day", "month", "year")
    else:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # the POSIX rule
    try:
        return date(century + int(year), MONTHS.get(month) or int(month), int(day)).isoformat() + time
    except ValueError:
        return None


def parse_period(text: str, order: DateOrder) -> Period | None:
    """A day, a month ("May 2011"), a calendar quarter or half ("Q1 2011") or a year."""
    if day := parse_date(text, order):
        return Period(day, day)
    text = text.lower().strip()
    if match := next(filter(None, (form.fullmatch(text) for form in _PARTS_OF_YEARS)), None):
        part = match["part"]
        number = _ORDINALS.get(part.split()[0]) or int(re.sub(r"\D", "", part))
        length = 3 if "q" in part else 6
        return _months(match["year"], (number - 1) * length + 1, number * length)
    match = _MONTH_OR_YEAR.fullmatch(text)
    if not match or (match["name"] and match["name"] not in MONTHS):
        return None
    year, month = match["year"], MONTHS.get(match["name"]) or int(match["number"] or 0)
    return _months(year, month or 1, month or 12)


def _months(year: str, first: int, last: int) -> Period:
    return Period(f"{year}-{first:02}-01", f"{year}-{last:02}-{calendar.monthrange(int(year), last)[1]}")


def read_dates(cells: Iterable[str], order: DateOrder) -> dict[str, str] | None:
    """Every cell's date, or None at the first cell that is not one."""
    found = {}
    for cell in cells:
        if not (day := parse_date(cell, order)):
            return None
        found[cell] = day
    return found


def needs_order(text: str) -> bool:
    """Whether the text puts day and month as bare numbers before the year."""
    return bool(_NUMERIC.match(text.strip()))
