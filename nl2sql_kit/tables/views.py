"""A table as a model is shown it."""

from collections.abc import Sequence
from typing import Any

from nl2sql_kit.tables.column import Cell, Column
from nl2sql_kit.tables.table import Table


class TableView(Table):
    """Some columns of a table. It shares the table's cells and all derived from them, so it costs nothing to make."""

    source: Table
    chosen: list[int]

    def __init__(self, source: Table, chosen: list[int]) -> None:
        header, types = ([items[index] for index in chosen] for items in (source.header, source.types))
        super().__init__(source.id, header, types, _ChosenCells(source.rows, chosen), source.date_order)
        self.source, self.chosen = source, chosen

    @property
    def columns(self) -> list[Column]:
        columns = self.source.columns
        return [columns[index] for index in self.chosen]


class _ChosenCells(Sequence[Sequence[Cell]]):
    def __init__(self, rows: Sequence[Sequence[Cell]], chosen: list[int]) -> None:
        self._rows, self._chosen = rows, chosen

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return _ChosenCells(self._rows[position], self._chosen)
        return [self._rows[position][index] for index in self._chosen]
