"""What a condition means under the exact rules: as SQL, and as the rows that it keeps."""

import operator as compare
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.query import (
    BOUNDS_AT_END,
    ORDERINGS,
    PATTERNS,
    VALUELESS,
    Aggregate,
    Condition,
    Operator,
    OtherColumn,
    Statistic,
)
from nl2sql_kit.tables.column import Column
from nl2sql_kit.text.dates import DATE_ORDERS, Period, parse_decade, parse_period
from nl2sql_kit.text.numbers import Value, parse_number, tidy
from nl2sql_kit.text.quoting import quote_name, quote_value
from nl2sql_kit.text.spans import fold
from nl2sql_kit.text.times import parse_time

_COMPARISONS = {
    Operator.EQUAL: compare.eq,
    Operator.NOT_EQUAL: compare.ne,
    Operator.GREATER: compare.gt,
    Operator.AT_LEAST: compare.ge,
    Operator.LESS: compare.lt,
    Operator.AT_MOST: compare.le,
}
_STATISTICS: dict[Aggregate, Callable[[Any], Any]] = {Aggregate.AVG: fmean, Aggregate.MAX: max, Aggregate.MIN: min}
_DIGITS = re.compile(r"-?[0-9]+(\.[0-9]+)?")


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
        rows = kept.take(self.column.codes)  # indexing would first widen every code
        return ~rows & self.column.filled if self.negated else rows


@dataclass(frozen=True, slots=True)
class RangeTest:
    """A comparison with a number, where `first` is `last`, or with a period of time."""

    column: Column
    operator: Operator
    first: Any
    last: Any

    @property
    def _bound(self) -> Any:
        return self.last if self.operator in BOUNDS_AT_END else self.first

    def sql(self) -> str:
        if self.operator in ORDERINGS or self.first == self.last:
            return f"{ordered_sql(self.column)} {self.operator.symbol} {quote_value(self._bound)}"
        between = "BETWEEN" if self.operator == Operator.EQUAL else "NOT BETWEEN"
        return f"{ordered_sql(self.column)} {between} {quote_value(self.first)} AND {quote_value(self.last)}"

    def rows(self) -> NDArray[np.bool_]:
        column = self.column
        cells: Any = column.comparable if has_order(column) else np.array(column.stored, dtype=np.float64)
        if self.operator in ORDERINGS:
            kept = _COMPARISONS[self.operator](cells, self._bound)
        else:
            kept = ((cells >= self.first) & (cells <= self.last)) ^ (self.operator == Operator.NOT_EQUAL)
        return np.asarray(kept.take(column.codes) & column.filled)


@dataclass(frozen=True, slots=True)
class PatternTest:
    """SQL's LIKE, which ignores the case of ASCII letters alone."""

    column: Column
    operator: Operator
    text: str

    def sql(self) -> str:
        escaped = re.sub(r"[%_\\]", r"\\\g<0>", self.text)
        before = "" if self.operator == Operator.STARTS_WITH else "%"
        after = "" if self.operator == Operator.ENDS_WITH else "%"
        like = "NOT LIKE" if self.operator == Operator.LACKS else "LIKE"
        test = f"{quote_name(self.column.name)} {like} {quote_value(before + escaped + after)}"
        return test if escaped == self.text else f"{test} ESCAPE '\\'"

    def rows(self) -> NDArray[np.bool_]:
        anchored = {Operator.STARTS_WITH: r"\A{}", Operator.ENDS_WITH: r"{}\Z"}.get(self.operator, "{}")
        search = re.compile(anchored.format(re.escape(self.text)), re.IGNORECASE | re.ASCII).search
        found = np.array([bool(search(str(cell))) for cell in self.column.stored], dtype=bool)[self.column.codes]
        return (~found if self.operator == Operator.LACKS else found) & self.column.filled


@dataclass(frozen=True, slots=True)
class EmptinessTest:
    column: Column
    filled: bool

    def sql(self) -> str:
        return f"{quote_name(self.column.name)} IS {'NOT NULL' if self.filled else 'NULL'}"

    def rows(self) -> NDArray[np.bool_]:
        return self.column.filled if self.filled else ~self.column.filled


@dataclass(frozen=True, slots=True)
class StatisticTest:
    """A comparison with the column's own average, highest or lowest cell."""

    column: Column
    operator: Operator
    aggregate: Aggregate
    table: str

    def sql(self) -> str:
        name = quote_name(self.column.name)
        return f"{name} {self.operator.symbol} (SELECT {self.aggregate.name}({name}) FROM {quote_name(self.table)})"

    def rows(self) -> NDArray[np.bool_]:
        cells: Any = self.column.comparable[self.column.codes]
        filled = cells[self.column.filled].tolist()
        if not filled:
            return self.column.filled
        return np.asarray(_COMPARISONS[self.operator](cells, _STATISTICS[self.aggregate](filled)) & self.column.filled)


@dataclass(frozen=True, slots=True)
class ColumnTest:
    """A comparison of two cells of one row."""

    column: Column
    operator: Operator
    other: Column

    def sql(self) -> str:
        return f"{quote_name(self.column.name)} {self.operator.symbol} {quote_name(self.other.name)}"

    def rows(self) -> NDArray[np.bool_]:
        ours, theirs = (each.comparable[each.codes] for each in (self.column, self.other))
        return np.asarray(_COMPARISONS[self.operator](ours, theirs) & self.column.filled & self.other.filled)


Test = TextTest | RangeTest | PatternTest | EmptinessTest | StatisticTest | ColumnTest


def bind(condition: Condition, table: str, columns: Sequence[Column]) -> Test:
    """Read the condition in its column's terms, or say why that cannot be done."""
    column, operator, value = columns[condition.column], condition.operator, condition.value
    if operator in VALUELESS:
        return EmptinessTest(column, operator == Operator.FILLED)
    if operator in PATTERNS:
        if column.kind == "number" or not isinstance(value, Value):
            raise QueryError(f'"{operator.symbol}" needs text, in the column "{column.name}" and as its value.')
        return PatternTest(column, operator, str(value))
    if isinstance(value, Statistic):
        if value.aggregate not in _STATISTICS or value.aggregate not in legal_aggregates(column):
            raise QueryError(f'the column "{column.name}" cannot be compared with its {value.aggregate.name}.')
        return StatisticTest(column, operator, value.aggregate, table)
    if isinstance(value, OtherColumn):
        other = columns[value.column]
        if column.kind != other.kind or (operator in ORDERINGS and not (has_order(column) and has_order(other))):
            raise QueryError(f'the columns "{column.name}" and "{other.name}" hold things that cannot be compared.')
        return ColumnTest(column, operator, other)
    return _bind_value(column, operator, value)


def has_order(column: Column) -> bool:
    return column.kind != "text" or column.holds_times


def legal_aggregates(column: Column) -> tuple[Aggregate, ...]:
    """Text can only be listed or counted, and dates and times also ranked."""
    if column.kind == "number":
        return tuple(Aggregate)
    if has_order(column) or column.holds_dates:
        return (Aggregate.NONE, Aggregate.COUNT, Aggregate.MAX, Aggregate.MIN)
    return (Aggregate.NONE, Aggregate.COUNT)


def _bind_value(column: Column, operator: Operator, value: Value) -> TextTest | RangeTest:
    if column.kind == "date":
        first, last = read_period(column, str(value))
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
    if (decade := parse_decade(str(value))) and column.tells_years:
        return RangeTest(column, operator, *decade_ends(column, decade))
    ordered_sql(column)
    number = parse_number(value, column.decimal_mark)
    if number is None:
        raise QueryError(f'"{value}" is not a number, and the column "{column.name}" holds numbers.')
    return RangeTest(column, operator, number, number)


def ordered_sql(column: Column) -> str:
    """The column as an expression that sorts correctly."""
    if has_order(column):
        return quote_name(column.name)
    if column.has_ambiguous_dates:
        raise _ambiguous_dates(column)
    for cell in column.stored:
        if cell is not None and not _DIGITS.fullmatch(str(cell)):
            raise QueryError(
                f'the column "{column.name}" holds text, such as "{cell}", so it has no order, sum or average. '
                "If it should hold numbers or dates, correct that cell."
            )
    return f"CAST({quote_name(column.name)} AS REAL)"


def sorting_sql(column: Column) -> str:
    """As `ordered_sql`, but words are put in alphabetical order."""
    if has_order(column) or column.has_ambiguous_dates:
        return ordered_sql(column)
    cells = [str(cell) for cell in column.stored if cell is not None]
    if all(map(_DIGITS.fullmatch, cells)):
        return ordered_sql(column)
    name = quote_name(column.name)
    return f"{name} COLLATE NOCASE" if any(cell[:1].islower() for cell in cells) else name


def read_period(column: Column, text: str) -> Period:
    readings = {order: period for order in DATE_ORDERS if (period := parse_period(text, order, column.calendar))}
    if not readings:
        raise QueryError(f'"{text}" is not a date, and the column "{column.name}" holds dates. Write it as 2011-05-03.')
    if column.date_order in readings:
        return readings[column.date_order]
    if len(set(readings.values())) > 1:
        raise QueryError(f'"{text}" could have the day or the month first. Write it as 2011-05-03, or pass --dates.')
    return next(iter(readings.values()))


def decade_ends(column: Column, first_year: int) -> tuple[Value, Value]:
    """A decade's first and last day on a column of dates, and otherwise its first and last year."""
    return read_period(column, f"{first_year}s") if column.kind == "date" else (first_year, first_year + 9)


def _ambiguous_dates(column: Column) -> QueryError:
    example = next(cell for cell in column.stored if cell)
    return QueryError(
        f'the dates in the column "{column.name}", such as "{example}", are ambiguous: the day or the month could '
        "come first. Pass --dates day-first or --dates month-first."
    )
