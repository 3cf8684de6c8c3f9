"""The exact execution rules, behind every answer shown to a person."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.sql.conditions import bind, ordered_sql
from nl2sql_kit.sql.query import Aggregate, Condition, Query
from nl2sql_kit.system.files import atomic
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.table import Table, cached_per_table, unique_names
from nl2sql_kit.text.numbers import tidy
from nl2sql_kit.text.quoting import quote_name


class Engine:
    """Runs queries on one table. The SQL that it prints is the SQL that it runs."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns = table.columns
        (name,) = unique_names([table.id or "data"])
        self.name = f"_{name}" if name.lower().startswith("sqlite_") else name  # SQLite reserves that prefix

    def __del__(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def sql(self, query: Query) -> str:
        query.check_width(len(self.columns))
        column = self.columns[query.select_column]
        if query.aggregate == Aggregate.NONE:
            selected = quote_name(column.name)
        elif query.aggregate == Aggregate.COUNT:
            selected = f"COUNT({quote_name(column.name)})"
        elif column.kind == "date" and query.aggregate in (Aggregate.SUM, Aggregate.AVG):
            raise QueryError(f'the column "{column.name}" holds dates, which have no sum or average.')
        else:
            selected = f"{query.aggregate.name}({ordered_sql(column)})"
        tests = [bind(self.columns[index], operator, value).sql() for index, operator, value in query.conditions]
        return f"SELECT {selected} FROM {quote_name(self.name)}" + (" WHERE " + " AND ".join(tests) if tests else "")

    def execute(self, query: Query) -> list[Cell]:
        """The result, in row order. Text and dates keep the cells' spelling."""
        sql = self.sql(query)
        with self._reporting_failure():
            cells = [cell for (cell,) in self.database.execute(sql)]
        column = self.columns[query.select_column]
        if column.kind == "date" and query.aggregate != Aggregate.COUNT:
            spellings = [column.distinct[code] for code in column.codes[self.rows(query.conditions)].tolist()]
            if query.aggregate == Aggregate.NONE:
                return [cell and spelling for cell, spelling in zip(cells, spellings, strict=True)]
            return [cell and column.distinct[column.stored.index(cell)] for cell in cells]
        return [tidy(cell) if isinstance(cell, float) else cell for cell in cells]

    def answer(self, query: Query) -> list[Cell]:
        """`execute`, for people: the maximum, sum or average of nothing is an empty answer, not a null."""
        cells = self.execute(query)
        return [] if query.aggregate != Aggregate.NONE and cells == [None] else cells

    def heading(self, query: Query) -> str:
        name = self.columns[query.select_column].name
        return name if query.aggregate == Aggregate.NONE else f"{query.aggregate.name}({name})"

    def rows(self, conditions: Iterable[Condition]) -> NDArray[np.bool_]:
        """Which rows meet all the conditions. Far quicker than `execute`, for decoders that try many."""
        kept = np.ones(len(self.table.rows), dtype=bool)
        for index, operator, value in conditions:
            kept &= bind(self.columns[index], operator, value).rows()
        return kept

    def save(self, path: Path) -> None:
        """Write the SQLite file on which `sql(query)` runs unchanged."""
        with atomic(path) as scratch, self._reporting_failure(), closing(sqlite3.connect(scratch)) as copy:
            self.database.backup(copy)

    @cached_property
    def database(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        names = [f"{quote_name(each.name)} {'REAL' if each.kind == 'number' else 'TEXT'}" for each in self.columns]
        cells = [map(column.stored.__getitem__, column.codes.data) for column in self.columns]
        with database:
            database.execute(f"CREATE TABLE {quote_name(self.name)} ({', '.join(names)})")
            marks = ", ".join("?" * len(names))
            database.executemany(f"INSERT INTO {quote_name(self.name)} VALUES ({marks})", zip(*cells, strict=True))
        return database

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        # Deliberately not a QueryError: decoders pass over those, and a broken database must not look like a bad query.
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            raise UserError(f'the database for the table "{self.table.id}" cannot be used: {error}') from error


@cached_per_table
def engine_for(table: Table) -> Engine:
    return Engine(table)
