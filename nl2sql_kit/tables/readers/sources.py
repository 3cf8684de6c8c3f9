"""Every kind of source, brought to one `Table`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.system.files import COMPRESSED
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.tables.readers import parquet, sqlite_file
from nl2sql_kit.tables.readers.assembly import assembled
from nl2sql_kit.tables.readers.delimited import read_delimited
from nl2sql_kit.tables.readers.frames import read_frame
from nl2sql_kit.tables.readers.grid import Grid
from nl2sql_kit.tables.readers.layout import Layout, find_layout
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.options import ReadOptions
from nl2sql_kit.tables.readers.records import are_tables, as_layout, read_records
from nl2sql_kit.tables.readers.wikisql import parse_tables
from nl2sql_kit.tables.readers.workbook import read_sheet, sheet_names
from nl2sql_kit.tables.table import Table

SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_TABLES_LISTED = 30
_JSON = (".json", ".jsonl", ".ndjson")


def read_table(source: Any, name: str | None = None, **options: Any) -> Table:
    """One table from a file or a pandas DataFrame. `name` picks a sheet or table; `options` are `ReadOptions`."""
    settings = ReadOptions(**options)
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | PathLike):
        return _from_columns(name or "data", partial(read_frame, source), "the DataFrame", settings)
    path = Path(source)
    with _reading(path):
        loaders = _loaders(path, settings)
        if name is None and len(loaders) == 1:
            (name,) = loaders
        if name is None or name not in loaders:
            cause = f"holds {len(loaders)} tables" if name is None else f'has no table "{name}"'
            listed = ", ".join([*list(loaders)[:_TABLES_LISTED], "…"] if len(loaders) > _TABLES_LISTED else loaders)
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
    if not path.is_file() and not path.is_dir():
        raise UserError(f"{path}: there is no such file. Check the path.")
    try:
        with collection_paused():
            yield
    except UserError:
        raise
    except Exception as error:  # each format's library has its own errors for a damaged file
        raise UserError(
            f"{path} cannot be read as a {path.suffix or 'table'} file: {error}. Check it, or save it again."
        ) from error


def _loaders(path: Path, options: ReadOptions) -> Mapping[str, Callable[[], Table]]:
    suffix = path.suffix.lower()
    from_columns = partial(_from_columns, place=str(path), options=options)
    if suffix in SQLITE_ENDINGS:
        return {
            name: partial(from_columns, name, partial(sqlite_file.read_table, path, name))
            for name in sqlite_file.table_names(path)
        }
    if path.is_dir() and not parquet.parts_of(path):
        raise UserError(f"{path} is a folder with no Parquet files. Name a table's file.")
    check_size(path, size=path.stat().st_size)
    if path.is_dir() or suffix in parquet.ENDINGS:
        name = path.resolve().stem if path.is_dir() else path.stem
        return {name: partial(from_columns, name, partial(parquet.read_parquet, path))}
    if suffix in _JSON:
        records = read_records(path)
        if are_tables(records, path):
            return {name: partial(_from_wikisql, table, path, options) for name, table in parse_tables(records).items()}
        return {path.stem: partial(from_columns, path.stem, partial(as_layout, records, path))}
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        sheets = {name: partial(read_sheet, path, name, options.area) for name in sheet_names(path)}
        return {name: partial(_from_grid, name, read, options) for name, read in sheets.items()}
    inner = Path(path.stem) if suffix in COMPRESSED else path
    if inner.suffix.lower() in _JSON:
        raise UserError(f"{path} is compressed JSON. Unpack it first.")
    return {inner.stem: partial(_from_grid, inner.stem, partial(read_delimited, path, options.encoding), options)}


def _from_wikisql(table: Table, path: Path, options: ReadOptions) -> Table:
    _refuse_layout_options(str(path), options)
    check_size(path, rows=len(table.rows), columns=len(table.header))
    return replace(
        table, date_order=options.dates or table.date_order, first_year=options.first_year or table.first_year
    )


def _from_grid(name: str, read: Callable[[], Grid], options: ReadOptions) -> Table:
    grid = read()
    return assembled(name, find_layout(grid, options), grid.place, options, grid.delimiter)


def _from_columns(name: str, read: Callable[[], Layout], place: str, options: ReadOptions) -> Table:
    _refuse_layout_options(place, options)
    return assembled(name, read(), place, options)


def _refuse_layout_options(place: str, options: ReadOptions) -> None:
    if options.header_row is not None or options.cell_range or options.totals == "drop":
        raise UserError(
            f"{place} has named columns, and all its rows are read. "
            "--header-row, --range and --totals are for workbooks and text files."
        )
