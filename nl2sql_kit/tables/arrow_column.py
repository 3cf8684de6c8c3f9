"""A column of a table that was read from a file. It gives what `Column` gives, with Arrow doing the work."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nl2sql_kit.tables.arrays import Array, Positions, as_mask, changed_where, matching, values_of
from nl2sql_kit.tables.arrow_rows import ArrowCells, ArrowRows, cells_of
from nl2sql_kit.tables.column import Cell, Column
from nl2sql_kit.tables.date_cells import DateReading, read_months
from nl2sql_kit.tables.markers import is_marker
from nl2sql_kit.text.dates import Calendar, DateOrder, split_date
from nl2sql_kit.text.spans import fold

_ISO = r"^[1-9]\d{3}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)?)?$"
_TO_SECONDS = len("YYYY-MM-DD HH:MM:SS")
_FIRST_CELLS, _MOST_CELLS_LISTED = 20, 10_000


class ArrowColumn(Column):
    """It also knows more markers of an empty cell, and months. WikiSQL's tables don't: saved weights saw them so."""

    @property
    def array(self) -> Array:
        return cast(ArrowRows, self._rows).arrays[self._index]

    @property
    def distinct_array(self) -> Array:
        return self._encoded.dictionary

    @cached_property
    def _encoded(self) -> Array:
        return self.array.dictionary_encode(null_encoding="encode")

    @cached_property
    def distinct(self) -> Sequence[Cell]:
        array = self.distinct_array
        return ArrowCells(array) if len(array) > _MOST_CELLS_LISTED else cells_of(array)

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        return np.asarray(self._encoded.indices.to_numpy(), dtype=np.int32)

    @cached_property
    def stored(self) -> list[Cell]:
        return super().stored if self._stored_array is None else self._stored_array.to_pylist()

    def stored_at(self, rows: NDArray[np.intp]) -> list[Cell]:
        return self.array.take(rows).to_pylist() if self._is_stored_as_read else super().stored_at(rows)

    @cached_property
    def _stored_array(self) -> Array | None:
        """`stored`, where Arrow can make it."""
        return self.distinct_array if self._is_stored_as_read else self._iso_dates

    @property
    def _is_stored_as_read(self) -> bool:
        return self.kind != "date" and not self.holds_times

    def holds_number(self, number: float) -> bool:
        return self.kind == "number" and bool(pc.any(pc.equal(self.array, float(number))).as_py())

    @cached_property
    def spellings(self) -> Mapping[str, list[int]]:
        if self.kind == "number":
            return super().spellings
        texts = self.distinct_array.fill_null("")
        return Positions(changed_where(texts, matching(texts, "[^ -~]|  "), fold, pc.ascii_lower(texts)))

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        has_no_markers = self._is_stored_as_read or self._iso_dates is not None
        return as_mask(self.array.is_valid()) if has_no_markers else super().filled

    @cached_property
    def comparable(self) -> NDArray[np.float64] | NDArray[np.str_]:
        if self.kind == "number":
            return np.asarray(self.distinct_array.to_numpy(zero_copy_only=False), dtype=np.float64)
        return super().comparable

    @cached_property
    def has_times(self) -> bool:
        if self._iso_dates is not None:
            return bool(pc.max(pc.binary_length(self._iso_dates)).as_py() > len("YYYY-MM-DD"))
        return super().has_times

    @property
    def assumed_reading(self) -> DateReading | None:
        """How its dates were read, if the first of them show a short year or a zone. Others are read on first use."""
        first = (split_date(text, "day-first") for text in values_of(self._first))
        if not any(each and (len(each.year) == 2 or each.offset is not None) for each in first):
            return None
        return next(iter(self._date_readings.values()), None)

    @cached_property
    def _date_readings(self) -> dict[DateOrder, DateReading]:
        if self._real:
            return {}
        if self._iso_dates is not None:
            return {
                "day-first": DateReading({}, Calendar(offset=0 if self._is_utc else None))
            }  # `stored` needs no look-up
        if readings := super()._date_readings:
            return readings
        months = read_months(self._texts())
        return {"day-first": months} if months else {}

    @cached_property
    def _iso_dates(self) -> Array | None:
        """The distinct cells as they are stored, if all are dates in ISO form."""
        if self._real or not len(self._first) or not matching(self._first, _ISO).all():
            return None
        if not pc.all(pc.match_substring_regex(self.distinct_array, _ISO)).as_py():
            return None
        dates = pc.replace_substring(pc.utf8_slice_codeunits(self.distinct_array, 0, _TO_SECONDS), "T", " ")
        try:
            dates.cast(pa.timestamp("s"))
        except pa.ArrowInvalid:
            return None
        return pc.replace_substring(dates, " 00:00:00", "")

    @property
    def _is_utc(self) -> bool:
        return bool(matching(self._first, "[Z+]").any())

    @cached_property
    def _first(self) -> Array:
        return self.array.drop_null()[:_FIRST_CELLS]

    def _texts(self) -> Iterator[str]:
        # The first cells usually show that a column is plain text, before its distinct cells have been sought.
        texts = chain(values_of(self._first), self._distinct_texts())
        return (text for text in texts if not is_marker(text))

    def _distinct_texts(self) -> Iterator[str]:
        yield from values_of(self.distinct_array.drop_null())
