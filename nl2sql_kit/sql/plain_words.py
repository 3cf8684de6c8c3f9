"""A query read back in plain words, for a person who does not know SQL."""

from collections.abc import Sequence

from nl2sql_kit.sql.query import (
    VALUELESS,
    Aggregate,
    Condition,
    DatePart,
    Operator,
    Order,
    OtherColumn,
    Query,
    Statistic,
    Term,
)
from nl2sql_kit.sql.writing import part_of
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.dates import parse_decade

_AGGREGATES = {Aggregate.MAX: "highest", Aggregate.MIN: "lowest", Aggregate.SUM: "total", Aggregate.AVG: "average"}
_AGGREGATES_IN_TIME = {Aggregate.MAX: "latest", Aggregate.MIN: "earliest"}
_EQUALITIES = (Operator.EQUAL, Operator.NOT_EQUAL)
_OPERATORS = {
    Operator.EQUAL: "is",
    Operator.NOT_EQUAL: "is not",
    Operator.GREATER: "is more than",
    Operator.LESS: "is less than",
    Operator.AT_LEAST: "is at least",
    Operator.AT_MOST: "is at most",
}
_OPERATORS_IN_TIME = {
    Operator.GREATER: "is after",
    Operator.LESS: "is before",
    Operator.AT_LEAST: "is no earlier than",
    Operator.AT_MOST: "is no later than",
}


def in_plain_words(query: Query, columns: Sequence[Column]) -> str:
    items = [
        item for item in query.items if not (query.group and query.is_aggregated and item == Term(query.group.column))
    ]
    if any(item.aggregate != Aggregate.NONE for item in items) and query.group:
        text = f"{_listed([_term(item, query, columns) for item in items])} for each {_group(query, columns)}"
    elif query.group:
        text = f"each {_group(query, columns)}"
    else:
        text = _listed([_term(item, query, columns) for item in query.items])
    if query.distinct and not query.counts_a_column:
        text += ", without repeats"
    if query.conditions:
        lists = [" or ".join(_condition(query.conditions[at], columns) for at in each) for each in query.alternatives]
        text += f", where {' and '.join(f'({each})' if len(lists) > 1 and ' or ' in each else each for each in lists)}"
    if query.having:
        term, operator, value = query.having
        text += f", if {_term(term, query, columns)} {_OPERATORS[operator]} {value}"
    if query.order:
        text += f", by {_term(query.order.term, query, columns)}, {_direction(query.order, columns)} first"
    if query.limit is not None:
        text += f", keeping only the first{'' if query.limit == 1 else f' {query.limit}'}"
    return f"{text[0].upper()}{text[1:]}."


def _listed(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _is_time(column: Column) -> bool:
    return column.holds_dates or column.holds_times


def _group(query: Query, columns: Sequence[Column]) -> str:
    assert query.group
    name = columns[query.group.column].name
    return name if query.group.part == DatePart.WHOLE else f"{query.group.part} of {name}"


def _term(term: Term, query: Query, columns: Sequence[Column]) -> str:
    if term.column == ROWS:
        return "the number of rows" if term.aggregate == Aggregate.COUNT else "whole rows"
    column = columns[term.column]
    if part_of(term, query) != DatePart.WHOLE:
        return f"the {_group(query, columns)}"
    if term.aggregate == Aggregate.NONE:
        return f"the {column.name}"
    if term.aggregate == Aggregate.COUNT:
        return f"the number of {'different' if query.distinct else 'filled'} cells of {column.name}"
    return f"the {_aggregate(term.aggregate, column)} {column.name}"


def _aggregate(aggregate: Aggregate, column: Column) -> str:
    return (_AGGREGATES | _AGGREGATES_IN_TIME if _is_time(column) else _AGGREGATES)[aggregate]


def _condition(condition: Condition, columns: Sequence[Column]) -> str:
    column, operator, value = columns[condition.column], condition.operator, condition.value
    verb = (_OPERATORS | _OPERATORS_IN_TIME if _is_time(column) else _OPERATORS).get(operator, operator.symbol)
    if operator in VALUELESS:
        return f"{column.name} {verb}"
    if isinstance(value, Statistic):
        return f"{column.name} {verb} the {_aggregate(value.aggregate, column)} of all rows"
    if isinstance(value, OtherColumn):
        return f"{column.name} {verb} {columns[value.column].name}"
    if parse_decade(str(value)) and operator in _EQUALITIES and column.tells_years:
        return f"{column.name} {verb} in the {value}"
    if column.holds_dates and operator in _EQUALITIES and str(value).count("-") < 2:
        return f"{column.name} {verb} in {value}"
    is_text = column.kind == "text" and not _is_time(column)
    return f'{column.name} {verb} "{value}"' if is_text else f"{column.name} {verb} {value}"


def _direction(order: Order, columns: Sequence[Column]) -> str:
    if order.term.aggregate == Aggregate.COUNT or columns[order.term.column].kind == "number":
        return "highest" if order.descending else "lowest"
    if _is_time(columns[order.term.column]):
        return "latest" if order.descending else "earliest"
    return "Z" if order.descending else "A"
