"""Days, months and quarters that a question names without their year."""

import re
from collections.abc import Iterator

from nl2sql_kit.asking.answer import Declined
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.dates import MONTHS, PART_OF_YEAR, WEEKDAY, parse_period
from nl2sql_kit.text.spans import Span

_MONTH, _DAY = f"(?:{'|'.join(MONTHS)})", r"\d\d?(?:st|nd|rd|th)?"
_NOTHING_COUNTED = r"(?=[ ?.!]*$|, | (?:and|to|through|in|at|for|from|by|with) )"  # unlike "in May 10 orders came"
# Without the preposition, Jan could be a person and "may" a verb. "The first half" could be a match's.
_INTRODUCED = re.compile(
    r"\b(?P<lead>in|on|of|for|during|from|to|through|since|after|before|until|between|and) (?:the )?"
    rf"(?P<period>(?:{WEEKDAY},? )?(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}{_NOTHING_COUNTED})"
    rf"|{_MONTH}(?! \d)|(?!\w+ half)(?:{PART_OF_YEAR}))\b"
)
# _ stands for a number or a date.
_UNDATED = re.compile(
    rf"\b(?:{'|'.join(sorted(MONTHS.keys() - {'may'}))}|(?<=in |of )may|(?<=_ )may|may(?= _)"
    rf"|(?<!\0 )(?:{PART_OF_YEAR}))\b"  # but "shelf H1" is a code
)
_MONTHS_IN = {"month": 1, "quarter": 3}


def completed_periods(wording: Wording, dates: list[Span]) -> Iterator[tuple[Span, str]]:
    """Each such period with its year, if the table and the question's full `dates` know only one."""
    text = wording.plain
    spans = [
        Span(*match.span("period"))
        for match in _INTRODUCED.finditer(text)
        if match["lead"] != "and" or re.search(rf"between|\b{_MONTH} $", text[: match.start()])
    ]
    spans = [span for span in spans if not any(map(span.overlaps, dates))]
    # A table's own quarters may be fiscal ones.
    if not spans or any(header_terms(column.name) & _MONTHS_IN.keys() for column in wording.columns):
        return
    years = {str(day)[:4] for column in wording.columns if column.kind == "date" for day in column.stored if day}
    if len(years) != 1:
        return
    (year,) = years
    if all(year in span.cut(text) for span in dates):
        yield from ((span, year) for span in spans if parse_period(f"{span.cut(text)} {year}", "day-first"))


def check_periods(text: str, wording: Wording) -> None:
    """Decline a period that `text`, the question without its quantities and headers, still holds."""
    undated = _UNDATED.search(text)
    period = undated and parse_period(f"{undated[0]} 2024", "day-first")
    if not undated or not period:
        return
    written, (first, last) = Span(*undated.span()).cut(wording.question), (int(day[5:7]) for day in period)
    for unit, months in reversed(_MONTHS_IN.items()):
        for column in wording.columns:
            if column.kind == "number" and header_terms(column.name) == {unit} and last - first + 1 >= months:
                low, high = (first - 1) // months + 1, last // months
                numbers = low if low == high else f"between {low} and {high}"
                raise Declined(f'"{column.name}" holds numbers. Write "{written}" as "{unit} {numbers}".')
    if any(column.holds_dates for column in wording.columns):
        raise Declined(f'"{written}" has no year. Write it as in "{written} 2024".')
