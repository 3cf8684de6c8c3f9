"""The tables and views of an SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from nl2sql_kit.tables.readers import limits
from nl2sql_kit.tables.readers.layout import Layout
from nl2sql_kit.tables.readers.raw import RawColumn, from_arrow, from_values
from nl2sql_kit.text.quoting import quote_name

_CELLS_AT_ONCE = 20_000


def table_names(path: Path) -> list[str]:
    with _opened(path) as database:
        found = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [name for (name,) in found if not name.startswith("sqlite_")]


def read_table(path: Path, name: str) -> Layout:
    with _opened(path) as database:
        everything = f"SELECT * FROM {quote_name(name)} LIMIT {limits.MAX_ROWS + 1}"
        ((count,),) = database.execute(f"SELECT COUNT(*) FROM ({everything})")
        cursor = database.execute(everything)
        names = [column[0] for column in cursor.description]
        limits.check_size(f'{path}, table "{name}",', rows=count, columns=len(names))
        pieces: list[list[Any]] = [[] for _ in names]
        while rows := cursor.fetchmany(_CELLS_AT_ONCE // len(names) + 1):
            for column, cells in zip(pieces, zip(*rows, strict=True), strict=True):
                column.append(_packed(cells))
    return Layout([name.strip() for name in names], [_joined(column) for column in pieces], [])


def _packed(cells: tuple[Any, ...]) -> Any:
    """An Arrow array if the cells are of one type. SQLite lets each have its own."""
    try:
        array = pa.array(cells)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return cells
    return cells if pa.types.is_binary(array.type) else array


def _joined(pieces: list[Any]) -> RawColumn:
    kinds = {piece.type if isinstance(piece, pa.Array) else None for piece in pieces} - {pa.null()}
    if len(kinds) == 1 and (kind := kinds.pop()):
        return from_arrow(pa.chunked_array([piece.cast(kind) for piece in pieces]))
    return from_values(
        [cell for piece in pieces for cell in (piece if isinstance(piece, tuple) else piece.to_pylist())]
    )


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))
