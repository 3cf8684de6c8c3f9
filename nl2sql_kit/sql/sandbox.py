"""Running anyone's SQL text. It can only read the tables that it is given, within limits of time and size."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from nl2sql_kit.errors import QueryError, closest_match
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.loading import LARGE_TABLE
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.database import Database
from nl2sql_kit.text.numbers import tidy
from nl2sql_kit.text.quoting import quote_name

MAX_SECONDS = 10
MAX_RESULT_CELLS = 50_000_000
MAX_RESULT_CHARACTERS = 500_000_000
MAX_CELL_BYTES = 1_000_000

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_TABLES_STORED = "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
_STEPS_PER_CHECK = 10_000
_MISSING_TABLE = "no such table: "


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Cell, ...]]


class Sandbox:
    """A SQLite file is queried as it is stored. Other tables are queried as they were read, with their types."""

    def __init__(self, database: Database) -> None:
        self._database = database
        address = f"{database.path.resolve().as_uri()}?mode=ro" if database.path else ":memory:"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._connection.text_factory = lambda raw: raw.decode(errors="replace")
        given = {name.lower() for name in database.tables}
        stored = {name.lower(): kind for name, kind in self._connection.execute(_TABLES_STORED)}
        self._withheld = stored.keys() - given
        if self._withheld:
            self._withheld.add("sqlite_master")
        self._views = [name for name in database.tables if self._withheld and stored.get(name.lower()) == "view"]
        self.notes: list[str] = []  # from the reading of the tables that were copied in
        self._partly_loaded: list[str] = []
        self._exact: dict[float, float] = {}

    def __del__(self) -> None:
        self._connection.close()

    def run(self, text: str) -> Result:
        try:
            return self._run(text)
        finally:
            while self._partly_loaded:
                self._connection.execute(f"DROP TABLE {quote_name(self._partly_loaded.pop())}")

    def _run(self, text: str) -> Result:
        while True:
            try:
                return self._fetch(text)
            except (sqlite3.Error, ValueError, OverflowError, MemoryError) as error:
                if not str(error).startswith(_MISSING_TABLE):
                    raise QueryError(_explained(error)) from error
                self._load(str(error).removeprefix(_MISSING_TABLE), text)

    def _load(self, name: str, text: str) -> None:
        """Tables are copied in when a query first names them. Of a large one, each query gets what it needs."""
        key = self._database.find(name)
        is_loaded = any(stored == name for stored, _ in self._connection.execute(_TABLES_STORED))  # as "a.b", not a.b
        if key is None or self._database.path or is_loaded:
            listing = self._database.listing()
            raise QueryError(f'there is no table "{name}".{closest_match(name, self._database.tables)}\n  {listing}')
        table = self._database.tables[key]
        self.notes += [note for note in table.notes if note not in self.notes]
        is_large = len(table.rows) >= LARGE_TABLE
        self._exact |= engine_for(table).copy_into(self._connection, name, only_for=text if is_large else None)
        if is_large:
            self._partly_loaded.append(name)

    def _fetch(self, text: str) -> Result:
        if self._views:
            self._check_reach(text)
        with self._guarded(set() if self._views else self._withheld), closing(self._connection.execute(text)) as cursor:
            if cursor.description is None:
                raise QueryError("this is not a SELECT statement.")
            rows, characters = [], 0
            for row in cursor:
                rows.append(tuple(_cell(self._exact.get(value, value)) for value in row))
                characters += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
                if len(rows) * len(row) > MAX_RESULT_CELLS or characters > MAX_RESULT_CHARACTERS:
                    raise QueryError("its result is too large. Add a LIMIT.")
            return Result([column[0] for column in cursor.description], rows)

    def _check_reach(self, text: str) -> None:
        """A view reads withheld tables, and SQLite does not tell it apart from a WITH clause of the same name.

        So the text is first compiled with an empty table in each view's place.
        """
        try:
            for name in map(quote_name, self._views):
                self._connection.execute(f"CREATE TEMP TABLE {name} AS SELECT * FROM main.{name} LIMIT 0")
            with self._guarded(self._withheld):
                self._connection.execute(f"EXPLAIN {text}").close()
        finally:
            for name in map(quote_name, self._views):
                self._connection.execute(f"DROP TABLE IF EXISTS temp.{name}")

    @contextmanager
    def _guarded(self, withheld: set[str]) -> Iterator[None]:
        connection, deadline = self._connection, time.monotonic() + MAX_SECONDS
        # A read-only connection alone would still allow ATTACH and VACUUM INTO.
        connection.set_authorizer(partial(_authorize, withheld))
        connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_PER_CHECK)
        usual_length = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_CELL_BYTES)
        try:
            yield
        finally:
            connection.set_authorizer(None)
            connection.set_progress_handler(None, 0)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual_length)


def _authorize(withheld: set[str], action: int, table: str | None, *_: str | None) -> int:
    is_withheld = action == sqlite3.SQLITE_READ and str(table).lower() in withheld
    return sqlite3.SQLITE_OK if action in _READING and not is_withheld else sqlite3.SQLITE_DENY


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        return tidy(value)
    return value.hex() if isinstance(value, bytes) else value


def _explained(error: Exception) -> str:
    if str(error) == "interrupted":
        return f"it ran for over {MAX_SECONDS} seconds."
    if "authoriz" in str(error) or "prohibited" in str(error):
        return "it may only SELECT from the tables that it is given."
    return f"SQLite cannot run it: {str(error).rstrip('.')}."


@lru_cache(maxsize=8)
def sandbox_for(database: Database) -> Sandbox:
    return Sandbox(database)
