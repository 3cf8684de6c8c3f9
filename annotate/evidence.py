"""The rows and columns that a reviewer needs in order to decide, at the top left of the tables."""

import re
from contextlib import suppress

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.display import table_html
from nl2sql_kit.label_studio.outcomes import database_of
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Condition, Operator, Query
from nl2sql_kit.tables.cell_index import Match, find_matches
from nl2sql_kit.tables.table import Table

_ROWS_SHOWN = 50
_ROWS_OF_OTHER_TABLES = 5
_OTHER_TABLES_SHOWN = 30
_ROWS_IN_VIEW, _COLUMNS_IN_VIEW = 6, 7  # without scrolling
_FIRST_KEPT = 3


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
    tested = [condition.column for condition in query.conditions] if query else []
    kept = _rows_kept(query, table) if query and tested else []
    is_wide = len(table.header) > _COLUMNS_IN_VIEW
    matches = find_matches(question, table) if is_wide or len(table.rows) > _ROWS_IN_VIEW else []
    # A cell that the query overlooks must not be crowded out of view, by its rows or by a commoner cell's.
    overlooked = [match for match in matches if not kept or match.column not in tested]
    mentioned = sorted((_rows_with(match, table) for match in overlooked), key=len)
    rows = [*kept[:_FIRST_KEPT], *(each[0] for each in mentioned if each), *kept[:limit]]
    rows += [row for each in mentioned for row in each[:limit]]
    columns = [*tested, *(query.columns if query else ()), *(match.column for match in matches)] if is_wide else []
    return table_html(table, limit, titled=titled, first_rows=rows, first_columns=columns, tinted=set(kept))


def _rows_with(match: Match, table: Table) -> list[int]:
    return _rows_kept(Query(match.column, conditions=(Condition(match.column, Operator.EQUAL, match.cell),)), table)


def _rows_kept(query: Query, table: Table) -> list[int]:
    with suppress(QueryError):
        return engine_for(table).rows_kept(query).nonzero()[0].tolist()
    return []
