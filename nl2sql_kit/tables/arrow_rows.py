"""The rows of a table that is held in columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nl2sql_kit.tables.arrays import Array
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.text.numbers import EXACT

_BATCH = 1 << 12


class ArrowRows(Sequence[Sequence[Cell]]):
    """Acts as a list of tuples. Each array holds floats, or text with no space around it, and nulls for empty cells."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self.arrays = arrays

    @property
    def types(self) -> list[str]:
        return ["real" if pa.types.is_floating(array.type) else "text" for array in self.arrays]

    def __len__(self) -> int:
        return len(self.arrays[0])

    def __getitem__(self, position: Any) -> Any:
        chosen = range(len(self))[position]
        if isinstance(chosen, int):
            return self[chosen : chosen + 1][0]
        return list(zip(*(cells_of(array[position]) for array in self.arrays), strict=True))

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | ArrowRows) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


class ArrowCells(Sequence[Cell]):
    """Acts as `cells_of(array)`. Its length and a few of its cells, all that most callers want, cost nothing."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, position: Any) -> Any:
        chosen = range(len(self))[position]
        return self[chosen : chosen + 1][0] if isinstance(chosen, int) else cells_of(self._array[position])

    def __iter__(self) -> Iterator[Cell]:
        return iter(cells_of(self._array))

    def __reversed__(self) -> Iterator[Cell]:
        return reversed(cells_of(self._array))


def cells_of(array: Array) -> list[Cell]:
    """With 12.0 as 12."""
    if not pa.types.is_floating(array.type):
        return array.to_pylist()
    numbers = array.to_numpy(zero_copy_only=False)
    cells, is_whole = numbers.astype(object), (np.abs(numbers) < EXACT) & (numbers == np.trunc(numbers))
    cells[is_whole], cells[np.isnan(numbers)] = numbers[is_whole].astype(np.int64), None
    return cells.tolist()
