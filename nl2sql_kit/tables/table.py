"""A table, and the caches of what is derived from one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.arrow_column import ArrowColumn
from nl2sql_kit.tables.arrow_rows import ArrowRows
from nl2sql_kit.tables.column import Cell, Column, Conventions
from nl2sql_kit.text.dates import DATE_ORDERS, DateOrder
from nl2sql_kit.text.digits import DECIMAL_MARKS, DecimalMark
from nl2sql_kit.text.spans import UNPRINTABLE

Derived = TypeVar("Derived")
Cache = TypeVar("Cache")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table in WikiSQL's form. It is compared and cached by identity, so never change one in place."""

    id: str
    header: Sequence[str]
    types: Sequence[str]  # "text" or "real"; a text column may turn out to hold dates
    rows: Sequence[Sequence[Cell]]
    date_order: DateOrder | None = None
    notes: Sequence[str] = ()  # what its reader left out or assumed, for the user to see
    in_percent: Collection[str] = ()  # the headers of columns whose cells had percent signs
    first_year: int | None = None  # the earliest year that two digits name, if the user stated it
    decimal_mark: DecimalMark | None = None  # the one that its file uses

    def __repr__(self) -> str:
        return f"Table({self.id!r}, {len(self.header)} columns, {len(self.rows)} rows)"

    @property
    def columns(self) -> list[Column]:
        return _columns_of(self)

    def column_listing(self) -> str:
        """The columns' names for a message. Those of a wide table are cut short."""
        names, more = [column.name for column in self.columns[:_COLUMNS_LISTED]], len(self.header) - _COLUMNS_LISTED
        return ", ".join(names) + (f" and {more:,} more" if more > 0 else "")

    @classmethod
    def from_json(cls, record: dict[str, Any], place: str) -> "Table":
        for key, kind in (("id", str), ("header", list), ("types", list), ("rows", list)):
            if not isinstance(record.get(key), kind):
                raise UserError(f'{place}: a table needs "{key}", as a {"string" if kind is str else "list"}.')
        header, rows = record["header"], record["rows"]
        types = [str(kind).strip().lower() for kind in record["types"]]
        if not header or not all(isinstance(name, str) for name in header):
            raise UserError(f'{place}: "header" must be a list of one or more strings.')
        if len(types) != len(header) or not all(kind in ("text", "real") for kind in types):
            raise UserError(f'{place}: "types" must give "text" or "real" for each of the {len(header)} columns.')
        for number, row in enumerate(rows, start=1):
            if type(row) is not list or len(row) != len(header) or not _CELL_TYPES.issuperset(map(type, row)):
                raise UserError(f"{place}: row {number} must be a list of {len(header)} strings, numbers or nulls.")
        if record.get("date_order") not in (None, *DATE_ORDERS):
            raise UserError(f'{place}: "date_order" must be "day-first" or "month-first".')
        first_year, mark = record.get("first_year"), record.get("decimal_mark")
        if not isinstance(first_year, int | None) or mark not in (None, *DECIMAL_MARKS):
            raise UserError(f'{place}: "first_year" must be a year, and "decimal_mark" must be "point" or "comma".')
        return cls(
            record["id"], header, types, rows, record.get("date_order"), first_year=first_year, decimal_mark=mark
        )

    def to_json(self) -> dict[str, Any]:
        rows = self.rows if isinstance(self.rows, list) else list(self.rows)
        record = {"id": self.id, "header": self.header, "types": self.types, "rows": rows}
        stated = {"date_order": self.date_order, "first_year": self.first_year, "decimal_mark": self.decimal_mark}
        return record | {key: value for key, value in stated.items() if value}

    def with_columns(self, chosen: Sequence[int]) -> "Table":
        return replace(
            self,
            header=[self.header[index] for index in chosen],
            types=[self.types[index] for index in chosen],
            rows=[[row[index] for index in chosen] for row in self.rows],
        )


_COLUMNS_LISTED = 30
_CELL_TYPES = frozenset({str, int, float, type(None)})

# Enough for the tables of one batch. Keeping what is derived from all of a data set's tables would take gigabytes.
_TABLES_CACHED = 512
_caches: list[Any] = []


def cached_per_table(derive: Callable[[Table], Derived]) -> Callable[[Table], Derived]:
    return forgotten_with_tables(lru_cache(maxsize=_TABLES_CACHED)(derive))


def forgotten_with_tables(cache: Cache) -> Cache:
    _caches.append(cache)
    return cache


def forget_tables() -> None:
    for cache in _caches:
        cache.cache_clear()


@cached_per_table
def _columns_of(table: Table) -> list[Column]:
    conventions = Conventions(table.date_order, table.first_year, table.decimal_mark)
    kind = ArrowColumn if isinstance(table.rows, ArrowRows) and table.rows.types == list(table.types) else Column
    return [
        kind(name, table.rows, index, table.types[index] == "real", conventions)
        for index, name in enumerate(unique_names(table.header))
    ]


def unique_names(header: Sequence[str]) -> list[str]:
    """Names that SQL can tell apart: a blank one becomes "Column 3", a repeated one "Score 2"."""
    cleaned = [" ".join(UNPRINTABLE.sub(" ", name).split()) for name in header]
    given = {name.casefold() for name in cleaned}
    names: dict[str, str] = {}
    for position, name in enumerate(cleaned, start=1):
        candidate, copy = name or f"Column {position}", 1
        while candidate.casefold() in names or (candidate != name and candidate.casefold() in given):
            copy += 1
            candidate = f"{name or f'Column {position}'} {copy}"
        names[candidate.casefold()] = candidate
    return list(names.values())
