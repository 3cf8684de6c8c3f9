"""pandas DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.readers.layout import Layout
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.raw import RawColumn, as_cell, from_arrow, from_values

Named = Sequence[tuple[Any, RawColumn]]

_FIRST_YEAR, _LAST_YEAR = 1800, 2200


def read_frame(frame: Any) -> Layout:
    import pandas  # slow to import

    if not isinstance(frame, pandas.DataFrame):
        raise UserError(f"a table must be a path, a pandas DataFrame or a Table, not a {type(frame).__name__}.")
    check_size("the DataFrame", rows=len(frame), columns=len(frame.columns))
    index = [(name, _column(frame.index.get_level_values(at))) for at, name in enumerate(frame.index.names)]
    return header_of(index, [(name, _column(cells)) for name, cells in frame.items()])


def _column(cells: Any) -> RawColumn:
    if cells.dtype.kind in "iufM" or cells.dtype == "string":
        return from_arrow(pa.array(cells, from_pandas=True))
    return from_values(cells.astype(object).where(cells.notna(), None).tolist())


def header_of(index: Named, columns: Named) -> Layout:
    """The levels of an index become the first columns, unless the index only numbers the rows."""
    notes = []
    if len(index) == 1 and not _name(index[0][0]):
        cells = index[0][1]
        numbers = cells.numbers if cells.texts.null_count == len(cells) else None
        if not len(cells) or (numbers is not None and (numbers == np.arange(len(cells))).all()):
            index = []
        elif numbers is not None and not (numbers % 1).any():
            if numbers.min() >= _FIRST_YEAR and numbers.max() <= _LAST_YEAR:
                index = [("Year", cells)]
                notes.append('The index has no name and seems to hold years, so it became the column "Year".')
            else:  # what is left of the rows' numbers after sorting or filtering
                index = []
                notes.append("The index was read as row numbers and left out. To keep it, give it a name.")
    named = [
        *((_name(name) or "index", cells) for name, cells in index),
        *((_name(name), cells) for name, cells in columns),
    ]
    return Layout([name for name, _ in named], [cells for _, cells in named], notes)


def _name(label: Any) -> str:
    """("Sales", 2023) is "Sales 2023"."""
    cells = map(as_cell, label if isinstance(label, tuple) else [label])
    parts = [str(cell) for cell in cells if cell is not None]
    return " ".join(part for part in parts if len(parts) == 1 or not part.startswith("Unnamed: "))
