"""What a condition means under the exact rules: as SQL, and as the rows that it keeps."""

import operator as compare
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.query import ORDERINGS, Operator
from nl2sql_kit.tables.column import Column
from nl2sql_kit.text.dates import DATE_ORDERS, Period, parse_period
from nl2sql_kit.text.numbers import Value, parse_number, tidy
from nl2sql_kit.text.quoting import quote_name, quote_value
from nl2sql_kit.text.spans import fold
from nl2sql_kit.text.times import parse_time

_COMPARISONS = {
    Operator.GREATER: compare.gt,
    Operator.AT_LEAST: compare.ge,
    Operator.LESS: compare.lt,
    Operator.AT_MOST: compare.le,
}


@dataclass(frozen=True, slots=True)
class TextTest:
    """Equality with text. The SQL lists the cells' own spellings, so it needs no custom collation."""

    column: Column
    negated: bool
    text: str

    @property
    def _positions(self) -> list[int]:
        return self.column.spellings.get(fold(self.text), [])

    def sql(self) -> str:
        spellings = [quote_value(str(self.column.distinct[position])) for position in self._positions]
        name = quote_name(self.column.name)
        if len(spellings) > 1:
            return f"{name} {'NOT IN' if self.negated else 'IN'} ({', '.join(spellings)})"
        return f"{name} {'!=' if self.negated else '='} {spellings[0] if spellings else quote_value(self.text)}"

    def rows(self) -> NDArray[np.bool_]:
        kept = np.zeros(len(self.column.distinct), dtype=bool)
        kept[self._positions] = True
        return ~kept[self.column.codes] & self.column.filled if self.negated else kept[self.column.codes]


@dataclass(frozen=True, slots=True)
class RangeTest:
    """A comparison with a number, where `first` is `last`, or with a period of time."""

    column: Column
    operator: Operator
    first: Any
    last: Any

    @property
    def _bound(self) -> Any:
        # "After May" starts once May has ended; "at most May" includes all of it.
        return self.last if self.operator in (Operator.GREATER, Operator.AT_MOST) else self.first

    def sql(self) -> str:
        if self.operator in ORDERINGS or self.first == self.last:
            return f"{ordered_sql(self.column)} {self.operator.symbol} {quote_value(self._bound)}"
        between = "BETWEEN" if self.operator == Operator.EQUAL else "NOT BETWEEN"
        return f"{ordered_sql(self.column)} {between} {quote_value(self.first)} AND {quote_value(self.last)}"

    def rows(self) -> NDArray[np.bool_]:
        column = self.column
        is_digits = column.kind == "text" and not column.holds_times
        cells: Any = np.array(column.stored, dtype=np.float64) if is_digits else column.comparable
        if self.operator in ORDERINGS:
            kept = _COMPARISONS[self.operator](cells, self._bound)
        else:
            kept = ((cells >= self.first) & (cells <= self.last)) ^ (self.operator == Operator.NOT_EQUAL)
        return np.asarray(kept[column.codes] & column.filled)


def bind(column: Column, operator: Operator, value: Value) -> TextTest | RangeTest:
    """Read the value in the column's terms, or say why that cannot be done."""
    if column.kind == "date":
        first, last = _period(column, str(value))
        whole_days = column.has_times and len(last) == len("YYYY-MM-DD")
        return RangeTest(column, operator, first, f"{last} 23:59:59" if whole_days else last)
    if column.holds_times and (time := parse_time(str(value), bare=operator in ORDERINGS)):
        return RangeTest(column, operator, time, time)
    if column.holds_times and operator in ORDERINGS:
        raise QueryError(f'"{value}" is not a time, and the column "{column.name}" holds times. Write it as 14:30.')
    if column.kind == "text" and operator not in ORDERINGS:
        test = TextTest(column, operator == Operator.NOT_EQUAL, value if isinstance(value, str) else str(tidy(value)))
        if column.has_ambiguous_dates and fold(test.text) not in column.spellings:
            raise _ambiguous_dates(column)
        return test
    ordered_sql(column)
    number = parse_number(value)
    if number is None:
        raise QueryError(f'"{value}" is not a number, and the column "{column.name}" holds numbers.')
    return RangeTest(column, operator, number, number)


def ordered_sql(column: Column) -> str:
    """The column as an expression that sorts correctly."""
    if column.kind != "text" or column.holds_times:
        return quote_name(column.name)
    if column.has_ambiguous_dates:
        raise _ambiguous_dates(column)
    for cell in column.stored:
        if cell is not None and not re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", str(cell)):
            raise QueryError(
                f'the column "{column.name}" holds text, such as "{cell}", so it has no order, sum or average. '
                "If it should hold numbers or dates, correct that cell."
            )
    return f"CAST({quote_name(column.name)} AS REAL)"


def _period(column: Column, text: str) -> Period:
    readings = {order: period for order in DATE_ORDERS if (period := parse_period(text, order))}
    if not readings:
        raise QueryError(f'"{text}" is not a date, and the column "{column.name}" holds dates. Write it as 2011-05-03.')
    if column.date_order in readings:
        return readings[column.date_order]
    if len(set(readings.values())) > 1:
        raise QueryError(f'"{text}" could have the day or the month first. Write it as 2011-05-03, or pass --dates.')
    return next(iter(readings.values()))


def _ambiguous_dates(column: Column) -> QueryError:
    example = next(cell for cell in column.stored if cell)
    return QueryError(
        f'the dates in the column "{column.name}", such as "{example}", are ambiguous: the day or the month could '
        "come first. Pass --dates day-first or --dates month-first."
    )
