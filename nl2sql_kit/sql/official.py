"""WikiSQL's official execution rules, quirks included. They serve comparable scores, never answers for people."""

import re
import sqlite3
from typing import Any

from babel.numbers import NumberFormatError, parse_decimal

from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.sql.query import Aggregate, Operand, Query
from nl2sql_kit.tables.table import Table

# The quirk: only a number with a decimal point keeps its sign.
_LEFTMOST_NUMBER = re.compile(r"[-+]?\d*\.\d+|\d+")


class OfficialEngine:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._database = sqlite3.connect(":memory:")
        columns = ", ".join(f"col{index} {kind}" for index, kind in enumerate(table.types))
        self._database.execute(f"CREATE TABLE data ({columns})")
        rows = ([cell.lower() if isinstance(cell, str) else cell for cell in row] for row in table.rows)
        try:
            self._database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(table.types))})", rows)
        except (OverflowError, UnicodeError) as error:
            raise UserError(f'the table "{table.id}" has a cell that SQLite cannot hold: {error}.') from error

    def __del__(self) -> None:
        self._database.close()

    def execute(self, query: Query) -> list[Any]:
        if not query.is_basic:
            raise QueryError("the official rules know only WikiSQL's queries.")
        query.check_width(len(self.table.header))
        selected = f"col{query.select_column}"
        if query.aggregate != Aggregate.NONE:
            selected = f"{query.aggregate.name}({selected})"
        # The quirk: parameters are named after columns, so conditions on one column share the last value.
        parameters = {f"col{column}": self._bind(column, value) for column, _, value in query.conditions}
        tests = " AND ".join(f"col{column} {operator.symbol} :col{column}" for column, operator, _ in query.conditions)
        try:
            rows = self._database.execute(f"SELECT {selected} FROM data WHERE {tests or 1}", parameters)
            return [cell for (cell,) in rows]
        except (OverflowError, UnicodeError, sqlite3.OperationalError) as error:
            raise QueryError(f"SQLite cannot run the query: {error}.") from error

    def _bind(self, column: int, value: Operand) -> Operand:
        if not isinstance(value, str):
            return value
        if self.table.types[column] != "real":
            return value.lower()
        try:
            return float(parse_decimal(value.lower(), locale="en_US"))
        except (NumberFormatError, ValueError):
            if number := _LEFTMOST_NUMBER.search(value):
                return float(number[0])
            raise QueryError(f'"{value}" holds no number, but column {column} is a number column.') from None
