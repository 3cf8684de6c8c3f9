"""The numbers and dates in a question, each with the comparison that its wording states."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from nl2sql_kit.asking.cues import AFTER_VALUE, BEFORE_VALUE, RANGE_MIDDLE, RANGE_OPENING
from nl2sql_kit.asking.periods import completed_periods
from nl2sql_kit.asking.units import SCALES, Unit, unit_after
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.sql.query import Operator
from nl2sql_kit.text.dates import DATE_ORDERS, MONTHS, PART_OF_YEAR, WEEKDAY, parse_period
from nl2sql_kit.text.numbers import NUMBER_WORDS, parse_number
from nl2sql_kit.text.spans import Span, blanked

_WORD = "|".join(NUMBER_WORDS)
_TENS = "|".join(word for word, number in NUMBER_WORDS.items() if number >= 20)
_UNITS = "|".join(word for word, number in NUMBER_WORDS.items() if 0 < number < 10)
_NUMBER = re.compile(
    r"(?<![\w.])(?<![^\W\d]-)"  # not the tail of a code such as "S-103"
    r"(?P<number>(?:(?<![\w%])[-−])?[$£€¥₹]?(?:\d+(?:[.,]\d+| \d{3}\b)*|\.\d+)"
    rf"|(?:(?:{_TENS})[- ](?:{_UNITS})|{_WORD})\b)"
    rf"(?: ?(?P<scale>{'|'.join(SCALES)})\b)?(?: ?%|[a-z]*)"
)
_COMPOUND = re.compile(rf"\b(?:hundred|thousand|million)(?P<joined> and)? (?:{_WORD}|hundred|thousand|million)\b")
_DATE_START = re.compile(rf"\d|(?:{'|'.join(MONTHS)}|{PART_OF_YEAR}|{WEEKDAY})\b")
_LONGEST_DATE = 8  # in terms, with a weekday and a time


@dataclass(frozen=True)
class Quantity:
    span: Span
    number: float | None  # None for a date; a bare year is both
    is_date: bool
    extent: Span  # the span with its cue
    scale: str = ""
    unit: Unit | None = None
    operator: Operator | None = None  # None where the wording leaves it open
    closes_range: bool = False  # it shares the column of the quantity before it
    year: str = ""  # of a date that is written without one


def find_quantities(wording: Wording) -> list[Quantity]:
    dates, text = list(_dates(wording)), wording.plain
    found = [
        Quantity(span, parse_number(span.cut(text)) if span.end - span.start == 4 else None, True, span)
        for span in dates
    ]
    found += [Quantity(span, None, True, span, year=year) for span, year in completed_periods(wording, dates)]
    dates = [quantity.span for quantity in found]
    for match in _NUMBER.finditer(text):
        span, number = Span(*match.span()), parse_number(match["number"])
        if number is not None and not any(span.overlaps(date) for date in dates):
            found.append(Quantity(span, number, False, span, match["scale"] or ""))
    found = [replace(quantity, unit=unit_after(wording.question, quantity.span)) for quantity in found]
    found = [_with_cue(quantity, text) for quantity in sorted(found, key=lambda quantity: quantity.span)]
    for index, (low, high) in enumerate(zip(found, found[1:], strict=False)):  # noqa: RUF007 - `found` is changed
        opening = RANGE_OPENING.search(text, 0, low.span.start)
        if opening and RANGE_MIDDLE.fullmatch(text, low.span.end, high.span.start):
            operators = [Operator.AT_LEAST, Operator.AT_MOST]
            scale = low.scale or (high.scale if (low.number or 0) < (high.number or 0) else "")  # "2 and 5 million"
            unit = low.unit or high.unit
            if (scale, unit) == (high.scale, high.unit) and (low.number or 0) > (high.number or low.number or 0):
                operators.reverse()
            extent = Span(opening.start(), high.span.end)
            found[index] = replace(low, operator=operators[0], extent=extent, scale=scale, unit=unit)
            found[index + 1] = replace(high, operator=operators[1], extent=extent, closes_range=True)
    # "Which one" and the like are not numbers.
    return [each for each in found if each.operator is not None or each.span.cut(text) != "one"]


def has_compound_number(text: str, quantities: list[Quantity]) -> bool:
    """As in "two hundred and fifty", which would be misread as two numbers. The "and" of a range is another."""
    second_halves = {quantity.span.start for quantity in quantities if quantity.closes_range}
    return any(match.end("joined") + 1 not in second_halves for match in _COMPOUND.finditer(text))


def has_mixed_units(text: str, quantities: list[Quantity]) -> bool:
    """As in "1 hour 30 minutes", which would be misread as two conditions."""
    return any(
        first.unit
        and second.unit
        and first.unit.measures == second.unit.measures
        and not second.closes_range
        and re.fullmatch(r" ?\S*(?: and)? ?", text[first.span.end : second.span.start])
        for first, second in pairwise(quantities)
    )


def _dates(wording: Wording) -> Iterator[Span]:
    spans, end = wording.spans, 0
    for index, first in enumerate(spans):
        if first.start < end or not _DATE_START.match(wording.plain, first.start):
            continue
        for last in reversed(spans[index : index + _LONGEST_DATE]):
            span = Span(first.start, last.end)
            is_inside_code = span.end - span.start == 4 and not _NUMBER.match(wording.plain, span.start)
            if not is_inside_code and any(parse_period(span.cut(wording.plain), order) for order in DATE_ORDERS):
                if span.end - span.start > 4 or not re.match(r"[-−$£€¥₹]", wording.plain[span.start - 1 : span.start]):
                    yield span
                    end = span.end
                break


def _with_cue(quantity: Quantity, text: str) -> Quantity:
    start, end = quantity.span
    for operator, pattern in AFTER_VALUE:
        if cue := pattern.match(text, end):
            return replace(quantity, operator=operator, extent=Span(start, cue.end()))
    # The column's name may stand between the cue and the value: "more goals than 5", "after the year 2000".
    before = re.sub(r"(?:the |an? )?(?:\0+ (?:of )?|year |age )$|\bthe $", "", text[:start])
    before = re.sub(r"(\b(?:more|fewer|less|\w+er))( \0+)( than )$", r"\2\1\3", before)
    for operator, pattern in BEFORE_VALUE:
        if cue := pattern.search(before):
            return replace(quantity, operator=operator, extent=Span(cue.start(), end))
    if quantity.unit and (cue := re.search(r"\bwithin $", before)):  # but "within 2024" is no bound
        return replace(quantity, operator=Operator.AT_MOST, extent=Span(cue.start(), end))
    if cue := re.search(r"\b(?:\w+er|more \w+|less \w+) than $", before):  # "faster than": the model knows which way
        return replace(quantity, extent=Span(cue.start(), end)) if "other" not in cue[0] else quantity
    return quantity


def without_cues(text: str, quantities: list[Quantity]) -> str:
    """The text with each comparison's words blanked, so that "at least" is not taken for a superlative."""
    before = [Span(quantity.extent.start, quantity.span.start) for quantity in quantities]
    after = [Span(quantity.span.end, quantity.extent.end) for quantity in quantities]
    return blanked(text, before + after)
