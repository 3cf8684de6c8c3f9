"""The rows and columns that a reviewer needs in order to decide, at the top left of the tables."""

import re
from contextlib import suppress

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.display import table_html
from nl2sql_kit.label_studio.outcomes import database_of
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Condition, Operator, Query
from nl2sql_kit.tables.cell_index import find_matches
from nl2sql_kit.tables.table import Table

_ROWS_SHOWN = 50
_ROWS_OF_OTHER_TABLES = 5
_OTHER_TABLES_SHOWN = 30
_ROWS_IN_VIEW, _COLUMNS_IN_VIEW = 6, 7  # a table that is no larger is shown in its own order


def tables_html(example: Example, query: Query | None, sql: str) -> str:
    """The example's table, then those that the SQL names. If the question names no table, the others follow."""
    database = database_of(example)
    others = [name for name in database.tables if name != example.table.id] if sql or not example.names_table else []
    words = sql.lower()
    named = [name for name in others if name.lower() in words and _is_read(name, sql)]
    spare = [] if example.names_table else [name for name in others if name not in named][:_OTHER_TABLES_SHOWN]
    titled = bool(named or spare)
    return "".join(
        [
            _focused(example.table, example.question, query, titled, _ROWS_SHOWN),
            *(_focused(database.tables[name], example.question, None, titled, _ROWS_OF_OTHER_TABLES) for name in named),
            *(table_html(database.tables[name], _ROWS_OF_OTHER_TABLES, titled=True) for name in spare),
        ]
    )


def _is_read(table: str, sql: str) -> bool:
    return bool(re.search(rf"""(?:from|join|,)\s*["`\[]?{re.escape(table)}(?!\w)""", sql, re.IGNORECASE))


def _focused(table: Table, question: str, query: Query | None, titled: bool, limit: int) -> str:
    """First the rows that the query keeps, then those with a cell that the question mentions."""
    if query and max(query.columns, default=0) >= len(table.header):
        query = None
    kept = _rows_kept(query, table, limit) if query and query.conditions else []
    rows, columns = list(kept), [condition.column for condition in query.conditions] if query else []
    columns += query.columns if query else []
    if len(table.rows) > _ROWS_IN_VIEW or len(table.header) > _COLUMNS_IN_VIEW:
        for match in sorted(find_matches(question, table), key=lambda match: match.closeness):
            mentioned = Query(match.column, conditions=(Condition(match.column, Operator.EQUAL, match.cell),))
            rows += _rows_kept(mentioned, table, limit)
            columns.append(match.column)
    first_columns = columns if len(table.header) > _COLUMNS_IN_VIEW else []
    return table_html(table, limit, titled=titled, first_rows=rows, first_columns=first_columns, tinted=len(kept))


def _rows_kept(query: Query, table: Table, limit: int) -> list[int]:
    with suppress(QueryError):
        return list(map(int, engine_for(table).rows_kept(query).nonzero()[0][:limit]))
    return []
