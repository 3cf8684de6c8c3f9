"""Dates in cells and questions, as ISO text, which sorts in date order."""

import re
from calendar import monthrange
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

DateOrder = Literal["day-first", "month-first"]
DATE_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")

_NAMES = "january february march april may june july august september october november december".split()
MONTHS = {name[:length]: number for number, name in enumerate(_NAMES, start=1) for length in (3, 9)} | {"sept": 9}
WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"

_TIME = re.compile(
    r"(?:t|,? )(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[-+](?:0\d|1[0-4])(?::?[0134][05])?)?$"
)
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
DECADE_YEAR = r"(?:1\d|2[01])\d0"
_DECADE = re.compile(rf"({DECADE_YEAR})['’]?s", re.IGNORECASE)
_MONTH_OR_YEAR = re.compile(
    rf"(?:(?P<name>[a-z]+)\.?,? (?:of )?)?(?P<year>{_FULL_YEAR})(?:-(?P<number>0[1-9]|1[0-2]))?"
)
_MONTH_FORMS = [
    re.compile(rf"(?P<year>{_FULL_YEAR})(?:[-/]|[- ]?m)(?P<month>0[1-9]|1[0-2])"),
    re.compile(rf"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>{_FULL_YEAR})"),
    re.compile(rf"(?P<month>[a-z]+)\.?,?[ -](?P<year>{_FULL_YEAR})"),
    re.compile(rf"(?P<year>{_FULL_YEAR})[ -](?P<month>[a-z]+)"),
]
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


class Calendar(NamedTuple):
    """What a column's dates leave unsaid."""

    first_year: int = 1969  # two digits name this year or one of the 99 after it
    offset: int | None = None  # minutes east of UTC to which times with a zone are moved; None leaves them as written

    def full_year(self, digits: int) -> int:
        return self.first_year + (digits - self.first_year) % 100


class WrittenDate(NamedTuple):
    year: str
    month: str
    day: str
    time: str  # " HH:MM:SS", or nothing
    offset: int | None  # minutes east of UTC

    def iso(self, calendar: Calendar) -> str | None:
        year = int(self.year) if len(self.year) == 4 else calendar.full_year(int(self.year))
        try:
            text = date(year, MONTHS.get(self.month) or int(self.month), int(self.day)).isoformat() + self.time
            if self.offset is not None and calendar.offset not in (None, self.offset):
                text = str(datetime.fromisoformat(text) + timedelta(minutes=(calendar.offset or 0) - self.offset))
        except (ValueError, OverflowError):
            return None
        return text.removesuffix(" 00:00:00")


_USUAL = Calendar()


def split_date(text: str, order: DateOrder) -> WrittenDate | None:
    """`order` decides forms such as 03/04/2021."""
    text, time, offset = _LEADING_WEEKDAY.sub("", " ".join(text.lower().split())), "", None
    if clock := _TIME.search(text):
        hour = int(clock[1]) % 12 + (12 if clock[4] == "pm" else 0) if clock[4] else int(clock[1])
        text, time = text[: clock.start()], f" {hour:02}:{clock[2]}:{clock[3] or '00'}"
        offset = _minutes_east(clock["zone"]) if clock["zone"] else None
    if numeric := _NUMERIC.fullmatch(text):
        day, month, year = numeric.group(1, 3, 4) if order == "day-first" else numeric.group(3, 1, 4)
    elif match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None):
        day, month, year = match.group("day", "month", "year")
    else:
        return None
    return WrittenDate(year, month, day, time, offset)


def _minutes_east(zone: str) -> int:
    if zone.isalpha():
        return 0
    minutes = 60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0)
    return -minutes if zone[0] == "-" else minutes


def parse_date(text: str, order: DateOrder, calendar: Calendar = _USUAL) -> str | None:
    """`YYYY-MM-DD`, followed by ` HH:MM:SS` unless that is midnight."""
    written = split_date(text, order)
    return written.iso(calendar) if written else None


def parse_month(text: str) -> str | None:
    """The first day of a month such as "2024-01", "2024M01" or "Jan 2024"."""
    match = next(filter(None, (form.fullmatch(text.lower()) for form in _MONTH_FORMS)), None)
    return WrittenDate(match["year"], match["month"], "1", "", None).iso(_USUAL) if match else None


def parse_decade(text: str) -> int | None:
    """The first year of a decade such as "1980s"."""
    match = _DECADE.fullmatch(text.strip())
    return int(match[1]) if match else None


def parse_period(text: str, order: DateOrder, calendar: Calendar = _USUAL) -> Period | None:
    """A day, a month ("May 2011"), a calendar quarter or half ("Q1 2011"), a year or a decade."""
    if (written := split_date(text, order)) and (day := written.iso(calendar)):
        is_midnight = written.offset is not None and " " not in day  # an instant, and not the whole day
        return Period(day, f"{day} 00:00:00" if is_midnight else day)
    text = text.lower().strip()
    if first := parse_decade(text):
        return Period(f"{first}-01-01", f"{first + 9}-12-31")
    if day := parse_month(text):
        return _months(day[:4], int(day[5:7]), int(day[5:7]))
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
    return Period(f"{year}-{first:02}-01", f"{year}-{last:02}-{monthrange(int(year), last)[1]}")


def needs_order(text: str) -> bool:
    """Whether the text puts day and month as bare numbers before the year."""
    return bool(_NUMERIC.match(text.strip()))
