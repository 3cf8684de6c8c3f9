"""A query as SQL text in SQLite's dialect, or the reason why it makes no sense on its table."""

from collections.abc import Sequence

from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.conditions import bind, ordered_sql, sorting_sql
from nl2sql_kit.sql.query import Aggregate, DatePart, Query, Term
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.quoting import quote_name, quote_value

DATE_FORMATS = {DatePart.YEAR: "%Y", DatePart.MONTH: "%Y-%m"}


def write_sql(query: Query, table: str, columns: Sequence[Column]) -> str:
    query.check_width(len(columns))
    parts = ["SELECT DISTINCT" if query.distinct and not query.counts_a_column else "SELECT"]
    parts.append(", ".join(_term(item, query, columns) for item in query.items))
    parts.append(f"FROM {quote_name(table)}")
    if query.conditions:
        parts.append(f"WHERE {_where(query, table, columns)}")
    if query.group:
        parts.append(f"GROUP BY {_term(Term(query.group.column), query, columns)}")
    if query.having:
        term, operator, value = query.having
        if not query.group or term.aggregate == Aggregate.NONE:
            raise QueryError("HAVING needs groups, and an aggregate to test them by.")
        parts.append(f"HAVING {_term(term, query, columns)} {operator.symbol} {quote_value(value)}")
    if query.order:
        parts.append(f"ORDER BY {_order(query.order.term, query.order.descending, query, columns)}")
    if query.limit is not None:
        parts.append(f"LIMIT {query.limit}")
    return " ".join(parts)


def part_of(term: Term, query: Query) -> DatePart:
    """Which part of its dates a term stands for."""
    return query.group.part if query.group and term == Term(query.group.column) else DatePart.WHOLE


def _term(term: Term, query: Query, columns: Sequence[Column]) -> str:
    if term.column == ROWS:
        if term.aggregate not in (Aggregate.NONE, Aggregate.COUNT):
            raise QueryError(f"{term.aggregate.name} needs a column.")
        return "*" if term.aggregate == Aggregate.NONE else "COUNT(*)"
    column = columns[term.column]
    name = quote_name(column.name)
    if (part := part_of(term, query)) != DatePart.WHOLE:
        if not column.holds_dates:
            raise QueryError(f'the column "{column.name}" holds no dates, so it has no {part}.')
        return f"strftime('{DATE_FORMATS[part]}', {ordered_sql(column)})"
    if term.aggregate == Aggregate.NONE:
        return name
    if term.aggregate == Aggregate.COUNT:
        return f"COUNT(DISTINCT {name})" if query.distinct else f"COUNT({name})"
    if term.aggregate in (Aggregate.SUM, Aggregate.AVG) and (column.kind == "date" or column.holds_times):
        raise QueryError(f'the column "{column.name}" holds dates or times, which have no sum or average.')
    return f"{term.aggregate.name}({ordered_sql(column)})"


def _where(query: Query, table: str, columns: Sequence[Column]) -> str:
    tests = [bind(condition, table, columns).sql() for condition in query.conditions]
    lists = [[tests[position] for position in positions] for positions in query.alternatives]
    if len(lists) == 1:
        return " OR ".join(lists[0])
    return " AND ".join(each[0] if len(each) == 1 else f"({' OR '.join(each)})" for each in lists)


def _order(term: Term, descending: bool, query: Query, columns: Sequence[Column]) -> str:
    if term == Term(ROWS) or (term.aggregate != Aggregate.NONE and not query.group):
        raise QueryError("rows are ordered by a column, and only groups by an aggregate.")
    is_plain = term.aggregate == Aggregate.NONE and part_of(term, query) == DatePart.WHOLE
    key = sorting_sql(columns[term.column]) if is_plain else _term(term, query, columns)
    if descending:
        return f"{key} DESC"
    # SQLite puts empty cells first, which would make one of them the cheapest or the earliest.
    can_be_empty = term.aggregate != Aggregate.COUNT and None in columns[term.column].stored
    return f"{key} NULLS LAST" if can_be_empty else key
