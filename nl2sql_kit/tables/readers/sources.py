"""Every kind of source, brought to one `Table`."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.system.files import read_json, read_json_lines
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.tables.readers.cell_types import DecimalMark, as_cell, typed_columns
from nl2sql_kit.tables.readers.delimited import read_delimited
from nl2sql_kit.tables.readers.layout import find_layout
from nl2sql_kit.tables.readers.limits import MAX_ROWS, check_size
from nl2sql_kit.tables.readers.wikisql import parse_tables
from nl2sql_kit.tables.readers.workbook import read_sheet, sheet_names
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.dates import DateOrder
from nl2sql_kit.text.quoting import quote_name

SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_TABLES_LISTED = 30
_CELLS_FOR_SIGNS = 100


@dataclass(frozen=True)
class ReadOptions:
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8"


def read_table(source: Any, name: str | None = None, **options: Any) -> Table:
    """One table from a file or a pandas DataFrame. `name` picks a sheet or table; `options` are `ReadOptions`."""
    settings = ReadOptions(**options)
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | PathLike):
        return _from_frame(source, name or "data", settings)
    path = Path(source)
    with _reading(path):
        loaders = _loaders(path, settings)
        if name is None and len(loaders) == 1:
            (name,) = loaders
        if name is None or name not in loaders:
            cause = f"holds {len(loaders)} tables" if name is None else f'has no table "{name}"'
            listed = ", ".join(list(loaders)[:_TABLES_LISTED]) + ", …" * (len(loaders) > _TABLES_LISTED)
            raise UserError(
                f"{path} {cause}. "
                f"Name one with --table.{closest_match(name or '', loaders)}\n  Tables: {listed or 'none'}"
            )
        return loaders[name]()


def read_tables(path: Path, name: str | None = None, **options: Any) -> dict[str, Table]:
    """All the tables of a file by id, or the one named."""
    if name is not None:
        return {name: read_table(path, name, **options)}
    with _reading(path):
        return {name: load() for name, load in _loaders(path, ReadOptions(**options)).items()}


def table_names(path: Path) -> list[str]:
    with _reading(path):
        return list(_loaders(path, ReadOptions()))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file. Check the path.")
    try:
        with collection_paused():
            yield
    except UserError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        raise UserError(
            f"{path} cannot be read as a {path.suffix} file: {error}. Check it, or save it again."
        ) from error


def _loaders(path: Path, options: ReadOptions) -> Mapping[str, Callable[[], Table]]:
    suffix = path.suffix.lower()
    if suffix in SQLITE_ENDINGS:
        return {name: partial(_from_sqlite, path, name, options) for name in _sqlite_names(path)}
    check_size(path, size=path.stat().st_size)
    if suffix in (".jsonl", ".json"):
        tables = parse_tables(read_json_lines(path) if suffix == ".jsonl" else [(str(path), read_json(path))])
        return {name: partial(_from_wikisql, table, path, options) for name, table in tables.items()}
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return {name: partial(_from_sheet, path, name, options) for name in sheet_names(path)}
    return {path.stem: partial(_from_parquet if suffix in (".parquet", ".pq") else _from_text, path, options)}


def _from_wikisql(table: Table, path: Path, options: ReadOptions) -> Table:
    check_size(path, rows=len(table.rows), columns=len(table.header))
    return replace(table, date_order=options.dates or table.date_order)


def _from_text(path: Path, options: ReadOptions) -> Table:
    grid, delimiter = read_delimited(path, options.encoding)
    # Semicolons are what spreadsheets write where the comma is the decimal mark, so nothing is usual there.
    return _from_grid(path.stem, grid, str(path), options, None if delimiter == ";" else "point")


def _from_sheet(path: Path, name: str, options: ReadOptions) -> Table:
    return _from_grid(name, read_sheet(path, name), f'{path}, sheet "{name}"', options, "point")


def _from_grid(
    name: str, grid: Sequence[Sequence[Any]], place: str, options: ReadOptions, usual: DecimalMark | None
) -> Table:
    header, rows, notes = find_layout(grid, place)
    check_size(place, rows=len(rows), columns=len(header))
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    # Margins and trailing separators leave columns with neither a name nor a cell.
    used = [at for at, title in enumerate(header) if any(as_cell(cell) is not None for cell in (title, *columns[at]))]
    table = _assembled(name, [header[at] for at in used], [columns[at] for at in used], place, options, usual)
    return replace(table, notes=notes)


def _from_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet  # slow to import

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(path, rows=file.metadata.num_rows, columns=len(file.schema_arrow))
        data = file.read()
    names = [name for name in data.column_names if not name.startswith("__index_level_")]
    return _assembled(path.stem, names, [_hashable(data[name].to_pylist()) for name in names], str(path), options)


def _from_frame(frame: Any, name: str, options: ReadOptions) -> Table:
    import pandas  # slow to import

    if not isinstance(frame, pandas.DataFrame):
        raise UserError(f"a table must be a path, a pandas DataFrame or a Table, not a {type(frame).__name__}.")
    check_size("the DataFrame", rows=len(frame), columns=len(frame.columns))
    if any(frame.index.names) or not pandas.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_hashable(column.astype(object).where(column.notna(), None).tolist()) for _, column in frame.items()]
    return _assembled(name, list(frame.columns), columns, "the DataFrame", options)


def _hashable(cells: list[Any]) -> list[Any]:
    return [cell if cell.__hash__ else str(cell) for cell in cells]


def _open_sqlite(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


def _sqlite_names(path: Path) -> list[str]:
    with _open_sqlite(path) as database:
        found = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [name for (name,) in found if not name.startswith("sqlite_")]


def _from_sqlite(path: Path, name: str, options: ReadOptions) -> Table:
    with _open_sqlite(path) as database:
        everything = f"SELECT * FROM {quote_name(name)} LIMIT {MAX_ROWS + 1}"
        ((count,),) = database.execute(f"SELECT COUNT(*) FROM ({everything})")
        cursor = database.execute(everything)
        header = [column[0] for column in cursor.description]
        check_size(f'{path}, table "{name}",', rows=count, columns=len(header))
        columns = list(zip(*cursor, strict=True)) or [()] * len(header)
    return _assembled(name, header, columns, str(path), options)


def _assembled(
    name: str,
    header: Sequence[Any],
    columns: Sequence[Sequence[Any]],
    place: str,
    options: ReadOptions,
    usual: DecimalMark | None = "point",
) -> Table:
    if not header:
        raise UserError(f"{place} has no columns.")
    names = ["" if (cell := as_cell(title)) is None else str(cell) for title in header]
    types, cells = typed_columns(names, columns, place, options.decimal, usual)
    in_percent = {
        title
        for title, column in zip(names, columns, strict=True)
        if any("%" in cell for cell in islice(filter(None, column), _CELLS_FOR_SIGNS) if isinstance(cell, str))
    }
    return Table(name, names, types, list(zip(*cells, strict=True)), options.dates, in_percent=in_percent)
