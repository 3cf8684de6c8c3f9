"""The dates, periods and times of day in a question."""

import re
from typing import NamedTuple

from nl2sql_kit.grounding.quantities import RANGE_MIDDLE
from nl2sql_kit.text.dates import DATE_ORDERS, MONTHS, PART_OF_YEAR, WEEKDAY, parse_period
from nl2sql_kit.text.spans import Span
from nl2sql_kit.text.terms import located_terms

_MONTH, _DAY = rf"(?:{'|'.join(MONTHS)})\b", r"\d\d?(?:st|nd|rd|th)?\b"
_DATE_START = re.compile(rf"\d|(?:{'|'.join(MONTHS)}|{PART_OF_YEAR}|{WEEKDAY})\b", re.IGNORECASE)
_YEARLESS = re.compile(rf"\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY}|{_MONTH}|(?:{PART_OF_YEAR})\b)", re.I)
_BARE_DAY = re.compile(rf"\b{_DAY}")
_TIME = re.compile(r"\b(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?:\d\d(?::\d\d)?|noon|midday|midnight)", re.IGNORECASE)
_LONGEST_DATE = 8  # in terms, with a weekday and a time


class Moment(NamedTuple):
    span: Span
    text: str  # with any month or year that it shares with the other end of its range
    has_year: bool


def find_dates(question: str) -> list[Moment]:
    found = _full_dates(question)
    for match in _YEARLESS.finditer(question):
        if not any(each.span.overlaps(Span(*match.span())) for each in found):
            found.append(Moment(Span(*match.span()), match[0].replace(" the ", " "), False))
    found.sort()
    for match in _BARE_DAY.finditer(question):  # "3 to 10 April", "April 3 to 10"
        span = Span(*match.span())
        for other in list(found):
            month = re.search(rf"{_MONTH}|(?<=\d-)\d\d(?=-)", other.text, re.IGNORECASE)
            if month and _BARE_DAY.search(other.text) and are_a_range(span, other.span, question):
                if not any(each.span.overlaps(span) for each in found):
                    found.append(Moment(span, f"{match[0]} {month[0]}", False))
                break
    return [_with_shared_year(moment, found, question) for moment in sorted(found)]


def find_times(question: str) -> list[Span]:
    return [Span(*match.span()) for match in _TIME.finditer(question)]


def _full_dates(question: str) -> list[Moment]:
    (_, spans), found, end = located_terms(question), [], 0
    for index, first in enumerate(spans):
        if first.start < end or not _DATE_START.match(question, first.start):
            continue
        for last in reversed(spans[index : index + _LONGEST_DATE]):
            text = question[first.start : last.end]
            if any(parse_period(text, order) for order in DATE_ORDERS):
                found.append(Moment(Span(first.start, last.end), text, True))
                end = last.end
                break
    return found


def are_a_range(one: Span, other: Span, question: str) -> bool:
    first, second = sorted([one, other])
    return bool(RANGE_MIDDLE.fullmatch(question, first.end, second.start))


def _with_shared_year(moment: Moment, others: list[Moment], question: str) -> Moment:
    for other in others:
        year = re.search(r"\d{4}", other.text)
        if year and not moment.has_year and are_a_range(moment.span, other.span, question):
            shared = _year_beside(moment, other, int(year[0]))
            return Moment(moment.span, f"{moment.text} {shared}", True)
    return moment


def _year_beside(moment: Moment, other: Moment, year: int) -> int:
    """A range runs forwards: "December to February 2024" starts in 2023."""
    ours, theirs = (parse_period(text, "day-first") for text in (f"{moment.text} {year}", other.text))
    if ours is None or theirs is None:
        return year
    if moment.span < other.span:
        return year - 1 if theirs.last < ours.first else year
    return year + 1 if ours.last < theirs.first else year
