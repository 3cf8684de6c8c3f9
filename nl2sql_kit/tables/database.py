"""Tables that belong together: those of one file, or of one folder of files."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from nl2sql_kit.tables.table import Table, unique_names

_TABLES_LISTED = 30


def sql_name(table_id: str) -> str:
    """What SQL calls a table."""
    (name,) = unique_names([table_id or "data"])
    return f"_{name}" if name.lower().startswith("sqlite_") else name  # SQLite reserves that prefix


@dataclass(frozen=True, eq=False)
class Database:
    id: str
    tables: Mapping[str, Table]
    path: Path | None = None  # the SQLite file that holds them, if one does

    @classmethod
    def of(cls, table: Table) -> "Database":
        return cls(table.id, {table.id: table})

    def find(self, name: str) -> str | None:
        """A table's own name. Like SQL, this ignores letter case."""
        return name if name in self.tables else self._names.get(sql_name(name).lower())

    def listing(self) -> str:
        names = list(self.tables)
        more = ", …" if len(names) > _TABLES_LISTED else ""
        return f"Tables: {', '.join(names[:_TABLES_LISTED]) or 'none'}{more}"

    @cached_property
    def _names(self) -> dict[str, str]:
        return {sql_name(name).lower(): name for name in self.tables}


class LazyTables(Mapping[str, Table]):
    """Each table is read when it is first needed."""

    def __init__(self, loaders: Mapping[str, Callable[[], Table]]) -> None:
        self._loaders = {name: cache(load) for name, load in loaders.items()}

    def __getitem__(self, name: str) -> Table:
        return self._loaders[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._loaders

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)
