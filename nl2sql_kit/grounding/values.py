"""What some words of a question are, as the value of a condition on one column."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from nl2sql_kit.errors import Ambiguous, QueryError
from nl2sql_kit.grounding.decades import Decade, find_decades, first_year
from nl2sql_kit.grounding.moments import Moment, are_a_range, find_dates, find_times
from nl2sql_kit.grounding.quantities import Quantity, find_quantities, scale_factor
from nl2sql_kit.grounding.units import conversion
from nl2sql_kit.sql.conditions import decade_ends, read_period
from nl2sql_kit.sql.query import BOUNDS_AT_END, ORDERINGS, PATTERNS, UPPER_BOUNDS, Operator
from nl2sql_kit.tables.cell_index import find_matches, index_for
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import TableView, whole
from nl2sql_kit.text.dates import MONTHS, parse_period
from nl2sql_kit.text.numbers import Value, tidy
from nl2sql_kit.text.periods import period_name
from nl2sql_kit.text.spans import Span, fold
from nl2sql_kit.text.terms import STOP_TERMS, terms
from nl2sql_kit.text.times import parse_time

_OPTIONS_LISTED = 5
_QUOTES = "\"'“”‘’ "

Found = TypeVar("Found", Quantity, Moment, Decade)


class Grounded(NamedTuple):
    value: Value
    note: str = ""  # how it was read, where that is not obvious
    absent: bool = False  # text that is nowhere in its column


class Grounder:
    def __init__(self, question: str, table: Table) -> None:
        self.question, self.table, self.columns = question, table, table.columns

    @cached_property
    def quantities(self) -> list[Quantity]:
        return find_quantities(self.question, whole(self.table).decimal_mark or "point")

    @cached_property
    def dates(self) -> list[Moment]:
        return find_dates(self.question)

    @cached_property
    def decades(self) -> list[Decade]:
        return find_decades(self.question)

    @cached_property
    def times(self) -> list[Span]:
        return find_times(self.question)

    def ground(self, column: int, operator: Operator, span: Span) -> Grounded:
        """Raises `QueryError` if the words are no value for this column."""
        cells, written = self.columns[column], span.cut(self.question)
        if operator in PATTERNS:
            return self._part_of_text(column, written.strip(_QUOTES) or written)
        if decade := self.decade_at(column, span):
            return self._decade(cells, operator, decade)
        if cells.kind == "number":
            return self._number(column, operator, span)
        if cells.kind == "date" or (cells.holds_dates and fold(written) not in cells.spellings):
            return self._date(cells, operator, span)
        if cells.holds_times:
            return self._time(cells, operator, span)
        if operator in ORDERINGS:
            raise QueryError(f'the column "{cells.name}" holds text, which has no order.')
        return self._text(column, span)

    def quantity_at(self, span: Span) -> Quantity | None:
        return _at(span, self.quantities)

    def decade_at(self, column: int, span: Span) -> Decade | None:
        """On a column of other numbers, "60s" is an age or some seconds."""
        decade = _at(span, self.decades)
        return decade if decade and self.columns[column].tells_years else None

    def _decade(self, cells: Column, operator: Operator, decade: Decade) -> Grounded:
        written = decade.span.cut(self.question)
        first = first_year(decade, written, cells)
        name, note = f"{first}s", f'"{written}" was read as {first} to {first + 9}.'
        if operator not in ORDERINGS:
            return Grounded(name, note)
        start, end = decade_ends(cells, first)
        return Grounded(end if operator in BOUNDS_AT_END else start, note)

    def _number(self, column: int, operator: Operator, span: Span) -> Grounded:
        cells, written, quantity = self.columns[column], span.cut(self.question), self.quantity_at(span)
        if quantity is None:
            part = re.fullmatch("q([1-4])", written.lower())
            if number := MONTHS.get(written.lower()) or (part and int(part[1])):
                return Grounded(number, f'"{written}" was read as {number}.')
            raise QueryError(f'"{written}" is not a number, and the column "{cells.name}" holds numbers.')
        factor = 0.01 if self._is_percent_of_fractions(quantity, column) else scale_factor(quantity, cells)
        value, written = tidy(float(f"{quantity.number * factor:.15g}")), quantity.span.cut(self.question)
        notes = []
        if value != quantity.plain:
            notes.append(f'"{written}" was read as {value:,.10g}, in the unit of "{cells.name}".')
        elif quantity.unit and conversion(quantity.unit, cells.name) is None:
            notes.append(f'"{cells.name}" states no unit, so {written} was compared with its numbers as they are.')
        if operator == Operator.EQUAL and not cells.holds_number(value):
            notes.append(f'{written} is not in the column "{cells.name}".')
        return Grounded(value, " ".join(notes))

    def _is_percent_of_fractions(self, quantity: Quantity, column: int) -> bool:
        """Whether the question says 10% where the column would say 0.1."""
        numbers: Any = self.columns[column].comparable
        header = whole(self.table).header[self._in_whole(column)]
        if not quantity.is_percent or header in whole(self.table).in_percent or (abs(numbers) > 1).any():
            return False
        if not re.search("%|percent|pct", header.lower()):
            return True
        if abs(quantity.number) > 1:
            raise Ambiguous(
                f'"{header}" has no number above 1, so 0.5 there could be 0.5% or 50%. '
                "Write the number as the column would, without a percent sign."
            )
        return False

    def _date(self, cells: Column, operator: Operator, span: Span) -> Grounded:
        moment = _at(span, self.dates)
        if moment is None:
            raise QueryError(f'"{span.cut(self.question)}" is not a date, and the column "{cells.name}" holds dates.')
        text = moment.text if moment.has_year else f"{moment.text} {_only_year(moment.text, cells)}"
        try:
            period = read_period(cells, text)
        except QueryError as error:
            raise Ambiguous(str(error)) from error
        bound = period.last if operator in BOUNDS_AT_END else period.first
        value = bound if operator in ORDERINGS else period_name(period) or text
        return Grounded(value, "" if moment.has_year else f'"{moment.text}" was read as {text}.')

    def _time(self, cells: Column, operator: Operator, span: Span) -> Grounded:
        written = next((time for time in self.times if time.overlaps(span)), span).cut(self.question)
        time = parse_time(written, bare=True)
        if time is None:
            raise QueryError(f'"{written}" is not a time, and the column "{cells.name}" holds times.')
        if time == "00:00" and operator in UPPER_BOUNDS:  # "before midnight" means the one that ends the day
            return Grounded("23:59:59")
        afternoon = parse_time(f"{written} pm")
        ends = [
            parse_time(each.cut(self.question))
            for each in self.times
            if each > span and are_a_range(span, each, self.question)
        ]
        if afternoon and any(end and afternoon <= end for end in ends):  # "between 2 and 4pm"
            return Grounded(afternoon)
        earliest = min(str(cell) for cell in cells.stored if cell)
        # No cell is within hours of 03:00, so "after 3" means the afternoon.
        if afternoon and not written.startswith("0") and int(time[:2]) + 2 < int(earliest[:2]):
            return Grounded(afternoon, f'"{written}" was read as {afternoon}.')
        return Grounded(time)

    def _text(self, column: int, span: Span) -> Grounded:
        cells = self.columns[column]
        if sign := re.match(r"[-+#]+(?!\w)", self.question[span.end :]):  # a grade, or a language
            span = Span(span.start, span.end + sign.end())
        if fold(span.cut(self.question)) not in cells.spellings:
            span = self._trimmed(column, span)
        written = span.cut(self.question)
        if positions := cells.spellings.get(fold(written)):
            return Grounded(str(cells.distinct[positions[0]]), self._note_on_lists(written, column))
        alike = index_for(whole(self.table)).cells_like(written, self._in_whole(column))
        # "A-" is not a misspelling of "A+", nor "C#" of "C".
        near = {fold(cell): cell for cell in alike if _signs(cell) == _signs(written)}
        if len(near) > 1:
            options = ", ".join(f'"{cell}"' for cell in list(near.values())[:_OPTIONS_LISTED])
            raise Ambiguous(
                f'"{written}" could be several cells of "{cells.name}", such as {options}. Name one in full.'
            )
        for cell in near.values():
            return Grounded(cell, "" if terms(cell) == terms(written) else f'"{written}" was read as "{cell}".')
        return Grounded(written, f'"{written}" is not in the column "{cells.name}".', absent=True)

    def _part_of_text(self, column: int, written: str) -> Grounded:
        """As written, unless only its singular is in a cell."""
        singular, cells = written.removesuffix("s") or written, self.columns[column]
        is_plural = singular != written and not _is_in_a_cell(written, cells)
        return Grounded(singular if is_plural and _is_in_a_cell(singular, cells) else written)

    def _trimmed(self, column: int, span: Span) -> Span:
        """The mention of a cell that differs from the span only by words such as "the", or by the column's name."""
        spare = STOP_TERMS.union(header_terms(self.columns[column].name), terms(self.table.id))
        for match in sorted(find_matches(self.question, self.table), key=lambda match: match.closeness):
            around = f"{self.question[span.start : match.span.start]} {self.question[match.span.end : span.end]}"
            keeps_signs = _signs(match.span.cut(self.question)) == _signs(span.cut(self.question))
            if match.column == column and match.span.overlaps(span) and keeps_signs and spare.issuperset(terms(around)):
                return match.span
        return span

    def _note_on_lists(self, written: str, column: int) -> str:
        for cell in index_for(whole(self.table)).cells_around(written, self._in_whole(column)):
            items = re.split(r"\s*[,;|]\s*", fold(cell))
            if len(items) > 1 and fold(written) in items:
                return f'Only whole cells are compared, so cells such as "{cell}" do not count as "{written}".'
        return ""

    def _in_whole(self, column: int) -> int:
        return self.table.chosen[column] if isinstance(self.table, TableView) else column


def _at(span: Span, found: Iterable[Found]) -> Found | None:
    """The one that the span touches. A span that touches two is neither."""
    touched = [each for each in found if each.span.overlaps(span)]
    return touched[0] if len(touched) == 1 else None


def _is_in_a_cell(text: str, cells: Column) -> bool:
    folded = fold(text)
    return any(folded in cell for cell in cells.spellings)


def _only_year(text: str, cells: Column) -> str:
    """The column's one year, or else the one in which it has cells in that month, quarter or day."""
    if cells.has_ambiguous_dates:
        return "2000"  # whichever: the engine will ask for --dates
    days = sorted({str(day)[: len("YYYY-MM-DD")] for day in cells.stored if day})
    years = sorted({day[:4] for day in days})
    periods = {year: period for year in years if (period := parse_period(f"{text} {year}", "day-first"))}
    fitting = [year for year, period in periods.items() if period.first <= days[-1] and days[0] <= period.last]
    if len(years) > 1 and len(fitting) != 1:
        raise Ambiguous(f'"{text}" has no year, and "{cells.name}" spans several. Write it as in "{text} {years[-1]}".')
    return (fitting or years)[0]


def _signs(text: str) -> list[str]:
    return re.findall(r"[+#](?!\w)|[-−]$|^[-−]", text)
