"""The cells of a sheet or a text file, before the table among them has been found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.readers.number_cells import cell_figure, says_no_number
from nl2sql_kit.tables.readers.raw import RawColumn
from nl2sql_kit.text.dates import parse_month, split_date
from nl2sql_kit.text.times import parse_time

Row = list[Cell]
Rows = NDArray[np.intp]  # positions in a grid, in order
Content = Literal["nothing", "figure", "word"]


@dataclass(frozen=True)
class Grid:
    place: str
    columns: Sequence[RawColumn]
    lengths: NDArray[np.int32] | None = None  # in a text file, how many cells each row has, empty ones included
    delimiter: str = ""

    @cached_property
    def counts(self) -> NDArray[np.int32]:
        """How many cells of each row are filled."""
        counts = np.zeros(len(self.columns[0]) if self.columns else 0, dtype=np.int32)
        for column in self.columns:
            counts += column.filled
        return counts

    def row(self, position: int) -> Row:
        return [column.cell(position) for column in self.columns]

    def length(self, position: int) -> int:
        return len(self.columns) if self.lengths is None else int(self.lengths[position])


def filled(row: Row) -> list[Cell]:
    return [cell for cell in row if cell is not None]


def content_of(cell: Cell) -> Content:
    """Numbers, dates and times are all figures: what data has and headers seldom do."""
    if not isinstance(cell, str):
        return "nothing" if cell is None else "figure"
    if not says_no_number(cell):
        return "figure" if cell_figure(cell) else "nothing"
    return "figure" if _is_date(cell) or parse_time(cell) else "word"


def _is_date(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(split_date(cell, "day-first") or parse_month(cell))


def is_period(cell: Cell) -> bool:
    """A year or a date: the figures that may well name a column."""
    return _is_date(cell) or bool(re.fullmatch(r"(?:18|19|20)\d\d", str(cell)))


def figure_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that have figures and no words in these rows."""
    return [at for at, cells in enumerate(zip(*rows, strict=True)) if _only_figures(cells)]


def _only_figures(cells: Sequence[Cell]) -> bool:
    contents = (content for content in map(content_of, cells) if content != "nothing")
    return next(contents, None) == "figure" and "word" not in contents
