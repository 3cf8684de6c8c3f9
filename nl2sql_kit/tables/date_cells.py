"""Reading a whole column as dates, which settles what no one cell can: its century, its zone, months or seasons."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from nl2sql_kit.text.dates import Calendar, DateOrder, parse_month, split_date

_BIRTH = re.compile(r"born|birth|\bdob\b", re.IGNORECASE)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
# What a year between today and a column's last date weighs, where a year between two of its dates weighs 1.
_PAST, _FUTURE = 0.5, 2.0


class DateReading(NamedTuple):
    dates: dict[str, str]  # each cell's date, as ISO text
    calendar: Calendar = Calendar()
    short_years: range = range(0)  # from the first to the last of the years that were written with two digits
    mixes_zones: bool = False


def read_dates(cells: Iterable[str], order: DateOrder, header: str, first_year: int | None) -> DateReading | None:
    """None at the first cell that is not a date."""
    written = {}
    for cell in cells:
        if not (parts := split_date(cell, order)):
            return None
        written[cell] = parts
    short = {int(parts.year) for parts in written.values() if len(parts.year) == 2}
    offsets = {parts.offset for parts in written.values()} - {None}
    mixes_zones = len(offsets) > 1
    calendar = Calendar(first_year or _likeliest_start(short, header), 0 if mixes_zones else next(iter(offsets), None))
    dates = {cell: day for cell, parts in written.items() if (day := parts.iso(calendar))}
    if not dates or len(dates) < len(written):
        return None
    years = sorted(map(calendar.full_year, short))
    return DateReading(dates, calendar, range(years[0], years[-1] + 1) if years else range(0), mixes_zones)


def _likeliest_start(short_years: Collection[int], header: str) -> int:
    """The start of the hundred years that keep these close together and close to today. No one is born later."""
    if not short_years:
        return Calendar().first_year
    today = date.today().year

    def cost(start: int) -> tuple[float, int]:
        years = [Calendar(start).full_year(digits) for digits in short_years]
        first, last = min(years), max(years)
        distance = _FUTURE * (last - today) if last > today else _PAST * (today - last)
        return last - first + distance, abs(start + 50 - (first + last) // 2)

    return min(range(today - 120, today - 98 if _BIRTH.search(header) else today - 20), key=cost)


def read_months(cells: Iterable[str]) -> DateReading | None:
    """Each cell's first day, if all are months. A column of "2009-10", "2010-11" holds seasons."""
    dates = {}
    for cell in cells:
        if not (day := parse_month(cell)):
            return None
        dates[cell] = day
    seasons = (_SEASON.fullmatch(cell) for cell in dates)
    if all(season and int(season[1]) + 1 == int(season[2]) for season in seasons):
        return None
    return DateReading(dates)
