"""The exact execution rules, behind every answer shown to a person."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.sql.conditions import bind
from nl2sql_kit.sql.loading import LARGE_TABLE, columns_named_in, copy_cells
from nl2sql_kit.sql.query import Aggregate, Condition, DatePart, Query, Statistic, Term
from nl2sql_kit.sql.writing import part_of, write_sql
from nl2sql_kit.system.files import atomic
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.database import sql_name
from nl2sql_kit.tables.table import Table, cached_per_table
from nl2sql_kit.tables.views import ROWS, TableView
from nl2sql_kit.text.numbers import tidy


class Engine:
    """Runs queries on one table. The SQL that it prints is the SQL that it runs."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns = table.columns
        self.name = sql_name(table.id)
        self._exact: dict[float, float] = {}  # of `database`

    def __del__(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def sql(self, query: Query) -> str:
        return write_sql(query, self.name, self.columns)

    @collection_paused()
    def result(self, query: Query) -> list[tuple[Cell, ...]]:
        """The result's rows. Text, dates and times keep the cells' spelling."""
        sql = self.sql(query)
        with self._reporting_failure():
            rows, exact = self._run(sql, query)
        spellings = [self._spellings(term, query) for term in self.shown_terms(query)]
        columns = zip(zip(*rows, strict=True), spellings, strict=False)  # no rows make no columns
        return list(zip(*(_shown(cells, exact, spelled) for cells, spelled in columns), strict=True))

    def _run(self, sql: str, query: Query) -> tuple[list[Any], dict[float, float]]:
        if len(self.table.rows) < LARGE_TABLE:
            return self.database.execute(sql).fetchall(), self._exact
        named = {*query.columns, *(term.column for term in self.shown_terms(query))} - {ROWS}
        columns = [self.columns[index] for index in sorted(named) or [0]]
        # A comparison with the column's average needs the rows that fail it too.
        needs_all = any(isinstance(condition.value, Statistic) for condition in query.conditions)
        rows = None if needs_all else np.flatnonzero(self.rows_kept(query))
        with closing(sqlite3.connect(":memory:")) as database:
            exact = copy_cells(database, self.name, columns, rows, only_for=sql)
            return database.execute(sql).fetchall(), exact

    def execute(self, query: Query) -> list[Any]:
        """The result: its cells if it has one column, and otherwise its rows."""
        return flattened(self.result(query))

    def answer(self, query: Query) -> list[Any]:
        """`execute`, for people: the maximum, sum or average of nothing is an empty answer, not a null."""
        rows = self.result(query)
        if query.is_aggregated and len(rows) == 1 and all(cell is None for cell in rows[0]):
            return []
        return flattened(rows)

    def shown_terms(self, query: Query) -> list[Term]:
        """What each column of the result holds."""
        every_column = [Term(column) for column in range(len(self.columns))]
        return [term for item in query.items for term in (every_column if item == Term(ROWS) else [item])]

    def headings(self, query: Query) -> list[str]:
        return [self._heading(term, query) for term in self.shown_terms(query)]

    def rows(self, conditions: Iterable[Condition]) -> NDArray[np.bool_]:
        """Which rows meet all the conditions. Far quicker than `execute`, for decoders that try many."""
        kept = np.ones(len(self.table.rows), dtype=bool)
        for condition in conditions:
            kept &= bind(condition, self.name, self.columns).rows()
        return kept

    def rows_kept(self, query: Query) -> NDArray[np.bool_]:
        """Which rows pass its WHERE clause."""
        kept = self.rows([])
        for listed in query.alternatives:
            kept &= np.any([self.rows([query.conditions[position]]) for position in listed], axis=0)
        return kept

    def _heading(self, term: Term, query: Query) -> str:
        name = "*" if term.column == ROWS else self.columns[term.column].name
        if (part := part_of(term, query)) != DatePart.WHOLE:
            return f"{name} ({part})"
        if query.distinct and term.aggregate == Aggregate.COUNT and term.column != ROWS:
            return f"COUNT(DISTINCT {name})"
        return name if term.aggregate == Aggregate.NONE else f"{term.aggregate.name}({name})"

    def _spellings(self, term: Term, query: Query) -> dict[Cell, Cell]:
        """For dates and times: from what the database holds to the first cell that spells it."""
        if term.aggregate == Aggregate.COUNT or part_of(term, query) != DatePart.WHOLE:
            return {}
        column = self.columns[term.column]
        if column.kind != "date" and not column.holds_times:
            return {}
        return dict(zip(reversed(column.stored), reversed(column.distinct), strict=True)) | {None: None}

    @cached_property
    def database(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        self._exact = self.copy_into(database, self.name)
        return database

    def copy_into(self, database: sqlite3.Connection, name: str, only_for: str | None = None) -> dict[float, float]:
        """As `copy_cells`. With `only_for`, columns that this SQL text does not name are left out."""
        columns = self.columns if only_for is None else columns_named_in(only_for, self.columns)
        with self._reporting_failure():
            return copy_cells(database, name, columns, only_for=only_for)

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        # Deliberately not a QueryError: decoders pass over those, and a broken database must not look like a bad query.
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            raise UserError(f'the database for the table "{self.table.id}" cannot be used: {error}') from error


class ViewEngine(Engine):
    """Takes queries that are numbered for a view, and runs them on the whole table."""

    def __init__(self, view: TableView) -> None:
        super().__init__(view)
        self._chosen, self._whole = view.chosen, engine_for(view.source)

    def sql(self, query: Query) -> str:
        return self._whole.sql(self._on_whole(query))

    def result(self, query: Query) -> list[tuple[Cell, ...]]:
        return self._whole.result(self._on_whole(query))

    def rows(self, conditions: Iterable[Condition]) -> NDArray[np.bool_]:
        return self._whole.rows(self._on_whole(Query(ROWS, conditions=tuple(conditions))).conditions)

    def _on_whole(self, query: Query) -> Query:
        renumbered = query.renumbered(self._chosen)
        if any(condition.column == ROWS for condition in renumbered.conditions):
            raise QueryError("a condition tests a column, not whole rows.")
        return renumbered


def _shown(cells: Iterable[Cell], exact: dict[float, float], spellings: dict[Cell, Cell]) -> list[Cell]:
    return [tidy(exact.get(cell, cell)) if isinstance(cell, float) else spellings.get(cell, cell) for cell in cells]


def save_tables(tables: Iterable[Table], path: Path) -> None:
    """Write the SQLite file on which each table's `Engine.sql` runs unchanged."""
    with atomic(path) as scratch, closing(sqlite3.connect(scratch)) as copy:
        for engine in map(engine_for, tables):
            engine.copy_into(copy, engine.name)


def flattened(rows: Sequence[Sequence[Cell]]) -> list[Any]:
    """A result as callers get it: one list of cells if it has one column, and otherwise a list for each row."""
    return [row[0] if len(row) == 1 else list(row) for row in rows]


@cached_per_table
def engine_for(table: Table) -> Engine:
    return Engine(table)
