"""Words of a question as the value of a condition, read as `ask` reads them."""

from contextlib import suppress
from dataclasses import replace

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Condition, Query
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.spans import Span


def meaning(condition: Condition, table: Table) -> str | None:
    """Equal for conditions that make the same test, as with 1200 and "1,200". None for one that makes no sense."""
    try:
        return engine_for(table).sql(Query(ROWS, conditions=(condition,))).lower()
    except QueryError:
        return None


def grounded(condition: Condition, span: Span, example: Example) -> Condition:
    """With the cell or number that the words stand for. A value that already says as much is left as it is."""
    with suppress(QueryError):
        value = Grounder(example.question, example.table).ground(condition.column, condition.operator, span).value
        changed = condition._replace(value=value)
        if meaning(changed, example.table) not in (None, meaning(condition, example.table)):
            return changed
    return condition


def as_asked(query: Query, example: Example) -> Query:
    """The query with its values grounded: `predict` may leave them as the question's words."""
    if max(query.columns, default=0) >= len(example.table.header):
        return query
    spans = align(replace(example, query=query))
    conditions = [
        grounded(condition, span, example) if span and isinstance(condition.value, str) else condition
        for condition, span in zip(query.conditions, spans, strict=True)
    ]
    return replace(query, conditions=tuple(conditions))
