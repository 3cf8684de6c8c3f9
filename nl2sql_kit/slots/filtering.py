"""The optional slots of WHERE: where a value comes from, and what joins the conditions."""

from collections import Counter
from dataclasses import replace
from enum import IntEnum

from nl2sql_kit.errors import Ambiguous, QueryError
from nl2sql_kit.grounding.flags import flags_of, is_no, is_yes
from nl2sql_kit.slots.base import UNKNOWN, Choice, Context, Slot
from nl2sql_kit.sql.conditions import bind
from nl2sql_kit.sql.query import (
    LISTABLE,
    ORDERINGS,
    VALUELESS,
    Aggregate,
    Condition,
    Connective,
    Operator,
    OtherColumn,
    Query,
    Statistic,
)
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.numbers import Value
from nl2sql_kit.text.spans import Span, fold

CELLS_LISTED = 7  # at most, for each column


class Source(IntEnum):
    """After these come the column's listed cells, and then the other columns."""

    WORDS = 0
    YES = 1
    NO = 2
    ZERO = 3
    AVERAGE = 4
    HIGHEST = 5
    LOWEST = 6


FIRST_CELL, FIRST_COLUMN = len(Source), len(Source) + CELLS_LISTED
_STATISTICS = {Source.AVERAGE: Aggregate.AVG, Source.HIGHEST: Aggregate.MAX, Source.LOWEST: Aggregate.MIN}


def _source_of(condition: Condition, span: Span | None, context: Context) -> int:
    column, value = context.table.columns[condition.column], condition.value
    if condition.operator in VALUELESS:
        return UNKNOWN
    if isinstance(value, Statistic):
        return next((source for source, each in _STATISTICS.items() if each == value.aggregate), UNKNOWN)
    if isinstance(value, OtherColumn):
        return FIRST_COLUMN + value.column
    if flags_of(column) and condition.operator not in ORDERINGS and (is_yes(value) or is_no(value)):
        return Source.YES if is_yes(value) else Source.NO
    if span:
        return Source.WORDS
    if value == 0:
        return Source.ZERO
    cells = [fold(str(column.distinct[position])) for position in context.listed[condition.column]]
    return FIRST_CELL + cells.index(fold(str(value))) if fold(str(value)) in cells else UNKNOWN


def sourced(column: int, operator: Operator, source: int, span: Span, context: Context) -> Condition | None:
    """The condition whose value comes from this source, or None if the column cannot be tested so."""
    try:
        condition = _sourced(column, operator, source, span, context)
        if condition and not context.table.columns[column].has_ambiguous_dates:
            bind(condition, "", context.table.columns)
        return condition
    except Ambiguous:  # it stays as it was written, so that no less likely reading takes its place
        return Condition(column, operator, span.cut(context.question))
    except QueryError:
        return None


def _sourced(column: int, operator: Operator, source: int, span: Span, context: Context) -> Condition | None:
    cells = context.table.columns[column]
    if operator in VALUELESS:
        return Condition(column, operator)
    if source == Source.WORDS:
        return Condition(column, operator, context.grounder.ground(column, operator, span).value)
    if source >= FIRST_COLUMN:
        other = source - FIRST_COLUMN
        is_real = other != column and other < len(context.table.header) and context.column(other) != ROWS
        return Condition(column, operator, OtherColumn(other)) if is_real else None
    if source >= FIRST_CELL:
        listed = context.listed[column][source - FIRST_CELL :]
        return Condition(column, operator, str(cells.distinct[listed[0]])) if listed else None
    if source == Source.ZERO:
        return Condition(column, operator, 0) if cells.kind == "number" else None
    if source in _STATISTICS:
        return Condition(column, operator, Statistic(_STATISTICS[Source(source)]))
    flags = flags_of(cells)
    if flags is None or operator not in (Operator.EQUAL, Operator.NOT_EQUAL):
        return None
    wants_yes = (source == Source.YES) == (operator == Operator.EQUAL)
    if wants_yes:
        return Condition(column, Operator.EQUAL, flags.yes) if flags.yes is not None else _other_than(column, flags.no)
    if flags.no is None and None in cells.stored:  # a column of ticks leaves "no" blank
        return Condition(column, Operator.EMPTY)
    return Condition(column, Operator.EQUAL, flags.no) if flags.no is not None else _other_than(column, flags.yes)


def _other_than(column: int, cell: Value | None) -> Condition:
    return Condition(column, Operator.NOT_EQUAL, "" if cell is None else cell)


def _write_sources(query: Query, choice: Choice, context: Context) -> Query | None:
    conditions = [
        sourced(column, operator, source, span or Span(0, 0), context)
        for (column, operator, _), source, span in zip(query.conditions, choice, context.spans, strict=True)
    ]
    return None if None in conditions else replace(query, conditions=tuple(filter(None, conditions)))


def _describe_source(source: int, context: Context) -> str:
    if source >= FIRST_COLUMN:
        return f"the column {context.table.header[source - FIRST_COLUMN]}"
    return f"listed cell {source - FIRST_CELL + 1}" if source >= FIRST_CELL else Source(source).name.lower()


def _label_connective(query: Query, context: Context) -> Choice:
    """A list of a column's values counts as AND, since the other conditions still narrow it."""
    has_equality = any(each.operator == Operator.EQUAL for each in query.conditions)
    return [
        int(query.connective == Connective.OR or (query.connective == Connective.ALTERNATIVES and not has_equality))
    ]


def _write_connective(query: Query, choice: Choice, context: Context) -> Query:
    listable = [each for each in query.conditions if each.operator in LISTABLE]
    if not choice[0] and all(each.operator != Operator.EQUAL for each in listable):
        return query  # one cell can contain two things
    longest_list = max(Counter(each.column for each in listable).values(), default=0)
    if choice[0] and longest_list < len(query.conditions):
        return replace(query, connective=Connective.OR)
    # No cell is two values at once, so "Oslo and Bern" lists alternatives, just as "Oslo or Bern" does.
    return replace(query, connective=Connective.ALTERNATIVES if longest_list > 1 else Connective.AND)


DECLARED = (
    Slot(
        "where_source",
        "nl2sql_kit.heads.optional:WhereSourceHead",
        label=lambda query, context: [
            _source_of(condition, span, context)
            for condition, span in zip(query.conditions, context.spans, strict=True)
        ],
        read=lambda query: frozenset(each for each in query.conditions if not isinstance(each.value, Value)),
        write=_write_sources,
        describe=lambda choice, context: ", ".join(_describe_source(source, context) for source in choice),
        given=("where_column", "where_operator"),
        applies=lambda query: bool(query.conditions),
        title="source",
    ),
    Slot(
        "where_connective",
        "nl2sql_kit.heads.optional:WhereConnectiveHead",
        label=_label_connective,
        read=lambda query: query.connective,
        write=_write_connective,
        describe=lambda choice, _: ("AND", "OR")[choice[0]],
        applies=lambda query: len(query.conditions) > 1,
        title="or",
    ),
)
