"""Copying a table's cells into SQLite."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.tables.column import Column
from nl2sql_kit.text.quoting import quote_name

LARGE_TABLE = 10_000  # rows. From here on, a query is given only the cells that it needs.

_VALUES_AT_ONCE = 990  # one statement for many rows is three times as quick as one for each
_CELLS_AT_ONCE = 100_000
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)


def copy_cells(
    database: sqlite3.Connection,
    name: str,
    columns: Sequence[Column],
    rows: NDArray[np.intp] | None = None,
    only_for: str | None = None,
) -> dict[float, float]:
    """Make a table of these columns and rows, for any SQL or `only_for` this text.

    SQLite reads a few numbers in SQL text, such as 100.179786, as the float beside the nearest one. Cells are stored as
    it reads them, or no condition would find them. The result leads from such stored numbers back to the cells.
    """
    if only_for is None:
        numbers: Iterable[Any] = {number for column in columns for number in column.numbers if number is not None}
    else:
        numbers = {sign * float(written) for written in _NUMBER.findall(only_for) for sign in (1, -1)}
    misread = _misread(database, [number for number in numbers if number % 1 > 0])
    rows = np.arange(columns[0].height) if rows is None else rows
    names = [f"{quote_name(each.name)} {'REAL' if each.kind == 'number' else 'TEXT'}" for each in columns]
    step = _CELLS_AT_ONCE // len(columns)
    with database:
        database.execute(f"CREATE TABLE {quote_name(name)} ({', '.join(names)})")
        for start in range(0, len(rows), step):
            chosen = rows[start : start + step]
            values: list[Any] = [None] * (len(chosen) * len(columns))
            for position, column in enumerate(columns):
                values[position :: len(columns)] = column.stored_at(chosen)
            if misread:
                values = [misread.get(value, value) for value in values]
            _insert(database, name, values, len(columns))
    return {stored: number for number, stored in misread.items()}


def _insert(database: sqlite3.Connection, name: str, values: list[Any], width: int) -> None:
    row, step = f"({', '.join('?' * width)})", max(1, _VALUES_AT_ONCE // width) * width
    for start in range(0, len(values), step):
        some = values[start : start + step]
        database.execute(f"INSERT INTO {quote_name(name)} VALUES {', '.join([row] * (len(some) // width))}", some)


def _misread(database: sqlite3.Connection, numbers: list[float]) -> dict[float, float]:
    found: dict[float, float] = {}
    for start in range(0, len(numbers), _VALUES_AT_ONCE):
        some = numbers[start : start + _VALUES_AT_ONCE]
        casts = ", ".join(["CAST(? AS REAL)"] * len(some))
        read = database.execute(f"SELECT {casts}", list(map(repr, some))).fetchone()
        found |= {number: stored for number, stored in zip(some, read, strict=True) if number != stored}
    return found


def columns_named_in(text: str, columns: Sequence[Column]) -> Sequence[Column]:
    """At least every column that the SQL text can read."""
    text = re.sub(r"count\s*\(\s*\*\s*\)", "count()", text.lower())
    if "*" in text or "natural" in text or re.search(r"\bin\b\s*+(?!\()", text):  # "x IN sales" reads whole rows too
        return columns
    # A name with a quotation mark or a star may be spelled in another way.
    return [each for each in columns if each.name.lower() in text or re.search("[\"'`*]", each.name)] or columns[:1]
