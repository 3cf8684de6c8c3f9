"""A column as its source holds it, before its type has been decided."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nl2sql_kit.tables.arrays import TEXT, Array, as_mask
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.readers.number_cells import NumberCells
from nl2sql_kit.text.numbers import EXACT, tidy


class Percentage(float):
    """A number that its sheet shows with a percent sign."""


@dataclass(frozen=True)
class RawColumn:
    """Each cell is a text, a number that the source itself typed, or neither."""

    texts: Array
    numbers: NDArray[np.float64] | None = None  # NaN where there is none
    percentages: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def filled(self) -> NDArray[np.bool_]:
        filled = as_mask(self.texts.is_valid())
        return filled if self.numbers is None else filled | ~np.isnan(self.numbers)

    @cached_property
    def number_cells(self) -> NumberCells:
        return NumberCells(self.texts)

    def cell(self, row: int) -> Cell:
        if self.numbers is None or math.isnan(self.numbers[row]):
            return self.texts[row].as_py()
        return tidy(float(self.numbers[row]))

    def take(self, rows: NDArray[np.intp]) -> "RawColumn":
        """The rows must be in order."""
        is_run = len(rows) > 0 and rows[-1] - rows[0] + 1 == len(rows)
        texts = self.texts.slice(rows[0], len(rows)) if is_run else self.texts.take(rows)
        numbers = None if self.numbers is None else self.numbers[rows]
        return RawColumn(texts, numbers, None if self.percentages is None else self.percentages[rows])

    def as_texts(self) -> Array:
        if self.numbers is None:
            return self.texts
        spelled = [None if math.isnan(number) else str(tidy(number)) for number in self.numbers.tolist()]
        return pc.coalesce(self.texts, pa.array(spelled, TEXT))


def from_texts(texts: Array) -> RawColumn:
    trimmed = pc.utf8_trim_whitespace(texts)
    trimmed = (trimmed.combine_chunks() if isinstance(trimmed, pa.ChunkedArray) else trimmed).cast(TEXT)
    is_empty = pc.equal(pc.binary_length(trimmed), 0)
    return RawColumn(pc.if_else(is_empty, None, trimmed) if is_empty.true_count else trimmed)


def from_values(values: Sequence[Any]) -> RawColumn:
    """From Python objects of any types."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return from_texts(pa.array(values, TEXT))
    cells = [as_cell(value) for value in values]
    texts = pa.array([cell if isinstance(cell, str) else None for cell in cells], TEXT)
    numbers = np.array([None if isinstance(cell, str) else cell for cell in cells], dtype=np.float64)
    percentages = np.array([type(value) is Percentage for value in values]) if Percentage in kinds else None
    return RawColumn(texts, None if np.isnan(numbers).all() else numbers, percentages)


def from_arrow(array: Array) -> RawColumn:
    """From a typed array, whole or in chunks."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        if kind.value_type not in (pa.string(), TEXT):
            return from_arrow(array.cast(kind.value_type))
        chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        texts = [from_texts(chunk.dictionary).texts.take(chunk.indices) for chunk in chunks]
        return RawColumn(texts[0] if len(texts) == 1 else pa.chunked_array(texts, TEXT).combine_chunks())
    if kind in (pa.string(), TEXT):
        return from_texts(array)
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return _from_moments(array)
    if pa.types.is_float32(kind):
        array = array.cast(TEXT).cast(pa.float64())  # 19.99, not 19.989999771118164
    if pa.types.is_integer(kind) or pa.types.is_float32(kind) or pa.types.is_float64(kind):
        numbers = np.asarray(array.to_numpy(zero_copy_only=False), dtype=np.float64)
        if not (np.abs(numbers) >= (EXACT if pa.types.is_integer(kind) else math.inf)).any():
            return RawColumn(pa.nulls(len(array), TEXT), numbers)
    return from_values(array.to_pylist())


def _from_moments(array: Array) -> RawColumn:
    if pa.types.is_timestamp(array.type):
        local = pc.local_timestamp(array) if array.type.tz else array
        array = pc.floor_temporal(local, unit="second").cast(pa.timestamp("s"))
    encoded = (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).dictionary_encode()
    return RawColumn(pc.replace_substring(encoded.dictionary.cast(TEXT), " 00:00:00", "").take(encoded.indices))


def as_cell(value: Any) -> Cell:
    """A value from any source as text, a number or nothing."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or value != value:  # NaN and its kin differ from themselves
        return None
    if isinstance(value, float):
        return tidy(value) if math.isfinite(value) else str(value)
    if isinstance(value, int | np.integer | Decimal) and not isinstance(value, bool):
        if -EXACT < value < EXACT:
            return tidy(float(value))
        return f"{value:f}" if isinstance(value, Decimal) else str(value)
    if isinstance(value, np.floating):
        return as_cell(float(str(value)))
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return str(value).removeprefix("0 days ")
    return value.isoformat() if isinstance(value, date) else str(value)
