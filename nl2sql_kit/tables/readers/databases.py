"""Opening a file or a folder as a database of tables, or as Spider's folder of databases."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.tables.database import Database, LazyTables
from nl2sql_kit.tables.readers.parquet import is_in_parts
from nl2sql_kit.tables.readers.sources import SQLITE_ENDINGS, read_table, read_tables, table_names
from nl2sql_kit.tables.table import Table

_ONE_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")


def open_database(path: Path, name: str | None = None, **options: Any) -> Database:
    """A file's tables, or a folder's files, each named after its stem. With `name`, that table alone."""
    database = _opened(path, name, options)
    if not database.tables:
        called = f' called "{name}"' if name else ""
        raise UserError(f"{path} holds no table{called}. Give a table's file, or a folder of them.")
    return database


def _opened(path: Path, name: str | None, options: dict[str, Any]) -> Database:
    if path.is_dir() and not is_in_parts(path):
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in _ONE_TABLE_ENDINGS)
        loaders = {file.stem: partial(_named_after_file, file, options) for file in files if name in (None, file.stem)}
        return Database(path.name, LazyTables(loaders))
    if path.suffix.lower() not in SQLITE_ENDINGS:
        return Database(path.stem, read_tables(path, name, **options))
    names = table_names(path)
    if name is not None:
        names = [name if name in names else read_table(path, name, **options).id]  # which says that there is none
    return Database(path.stem, LazyTables({each: partial(read_table, path, each, **options) for each in names}), path)


def _named_after_file(file: Path, options: dict[str, Any]) -> Table:
    return replace(read_table(file, **options), id=file.stem)


class TableSource:
    """Where the tables of a file of questions are. A question's "db_id" picks `NAME/NAME.sqlite` in a folder."""

    def __init__(self, location: Path | Database, **options: Any) -> None:
        self._location, self._options = location, options
        self._opened: dict[str, Database] = {}

    def database(self, name: object, place: str) -> Database:
        if name is None or not self._files:
            return self._whole
        if str(name) not in self._files:
            raise UserError(
                f'{place}: {self._location} has no database "{name}".{closest_match(str(name), self._files)}'
            )
        if str(name) not in self._opened:
            self._opened[str(name)] = open_database(self._files[str(name)], **self._options)
        return self._opened[str(name)]

    @cached_property
    def _whole(self) -> Database:
        location = self._location
        return location if isinstance(location, Database) else open_database(location, **self._options)

    @cached_property
    def _files(self) -> dict[str, Path]:
        if isinstance(self._location, Database) or not self._location.is_dir():
            return {}
        found = sorted([*self._location.glob("*"), *self._location.glob("*/*")])
        return {file.stem: file for file in found if file.suffix.lower() in SQLITE_ENDINGS}
