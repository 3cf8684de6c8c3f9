"""A table as a model is shown it."""

from collections.abc import Sequence
from typing import Any

from nl2sql_kit.tables.column import Cell, Column
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import as_words

ROWS = -1  # in place of a column: whole rows, or SQL's `*`. A view shows it last, where this index also points.


class TableView(Table):
    """Some columns of a table. It shares the table's cells and all derived from them, so it costs nothing to make.

    If `chosen` ends in `ROWS`, one more column, with no cells, bears the table's name, and headers are read as words.
    """

    source: Table
    chosen: list[int]

    def __init__(self, source: Table, chosen: list[int]) -> None:
        header = [source.id if index == ROWS else source.header[index] for index in chosen]
        types = ["text" if index == ROWS else source.types[index] for index in chosen]
        if ROWS in chosen:
            header = list(map(as_words, header))
        super().__init__(source.id, header, types, _ChosenCells(source.rows, chosen), source.date_order)
        self.source, self.chosen = source, chosen

    @property
    def columns(self) -> list[Column]:
        columns = self.source.columns
        return [_ROW_COLUMN if index == ROWS else columns[index] for index in self.chosen]


def rows_position(table: Table) -> int | None:
    """Where the table shows the column that stands for whole rows, if it does."""
    return len(table.header) - 1 if isinstance(table, TableView) and table.chosen[-1] == ROWS else None


def whole(table: Table) -> Table:
    return table.source if isinstance(table, TableView) else table


class _ChosenCells(Sequence[Sequence[Cell]]):
    def __init__(self, rows: Sequence[Sequence[Cell]], chosen: list[int]) -> None:
        self._rows, self._chosen = rows, chosen

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return _ChosenCells(self._rows[position], self._chosen)
        return [None if index == ROWS else self._rows[position][index] for index in self._chosen]


(_ROW_COLUMN,) = Table("", ["(rows)"], ["text"], []).columns
