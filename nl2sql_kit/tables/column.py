"""One column of a table, with its cells understood as text, numbers or dates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.tables.date_cells import DateReading, read_dates
from nl2sql_kit.text.dates import DATE_ORDERS, Calendar, DateOrder, needs_order
from nl2sql_kit.text.digits import DecimalMark
from nl2sql_kit.text.numbers import Value, parse_number
from nl2sql_kit.text.spans import fold
from nl2sql_kit.text.times import parse_time

Cell = Value | None
Kind = Literal["text", "number", "date"]

# What people type for "nothing here". Among numbers and dates it is an empty cell; among text it is text.
MISSING = frozenset(
    ["", *"- – — ? n/a na n.a. null none nan tbd #n/a #div/0! #value! #ref! #num! #name? #null!".split()]
)


@dataclass(frozen=True)
class Conventions:
    """What a table's cells leave open, where its user or its file settled it."""

    date_order: DateOrder | None = None
    first_year: int | None = None
    decimal_mark: DecimalMark | None = None


class Column:
    """Everything is computed on first use, and once per distinct cell."""

    def __init__(
        self, name: str, rows: Sequence[Sequence[Cell]], index: int, real: bool, conventions: Conventions
    ) -> None:
        self.name = name
        self.decimal_mark: DecimalMark = conventions.decimal_mark or "point"  # for reading a value such as "1.000"
        self._rows, self._index, self._real, self._conventions = rows, index, real, conventions

    @property
    def height(self) -> int:
        return len(self._rows)

    @cached_property
    def distinct(self) -> Sequence[Cell]:
        index = self._index
        return list(dict.fromkeys([row[index] for row in self._rows]))

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        """For each row, its cell's position in `distinct`."""
        positions, index = {cell: position for position, cell in enumerate(self.distinct)}, self._index
        return np.array([positions[row[index]] for row in self._rows], dtype=np.int32)

    @cached_property
    def kind(self) -> Kind:
        return "number" if self._real else "date" if len(self._date_readings) == 1 else "text"

    @cached_property
    def stored(self) -> list[Cell]:
        """`distinct` as the database holds it: floats, ISO dates, 24-hour times or text, and None for an empty cell."""
        if self.kind == "number":
            return [None if cell is None else parse_number(cell) for cell in self.distinct]
        if self.kind == "date":
            (reading,) = self._date_readings.values()
            return [reading.dates.get(str(cell)) for cell in self.distinct]
        if self.holds_times:
            return [None if cell is None else parse_time(str(cell)) for cell in self.distinct]
        return [None if cell is None or not str(cell).strip() else str(cell) for cell in self.distinct]

    def stored_at(self, rows: NDArray[np.intp]) -> list[Cell]:
        return list(map(self.stored.__getitem__, self.codes[rows].tolist()))

    @cached_property
    def numbers(self) -> frozenset[Cell]:
        return frozenset(self.stored if self.kind == "number" else ())

    def holds_number(self, number: float) -> bool:
        return number in self.numbers

    @cached_property
    def spellings(self) -> Mapping[str, list[int]]:
        """For each folded text, the positions in `distinct` that spell it."""
        found: dict[str, list[int]] = {}
        for position, cell in enumerate(self.distinct):
            if cell is not None and (key := fold(str(cell))):
                found.setdefault(key, []).append(position)
        return found

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        """For each row, whether its cell holds anything."""
        return np.array([cell is not None for cell in self.stored], dtype=bool)[self.codes]

    @cached_property
    def comparable(self) -> NDArray[np.float64] | NDArray[np.str_]:
        """`stored` as an array that NumPy can compare. For numbers, dates and times only."""
        if self.kind == "number":
            return np.array(self.stored, dtype=np.float64)
        return np.array([cell or "" for cell in self.stored], dtype=np.str_)

    @cached_property
    def is_mostly_digits(self) -> bool:
        """Whether most of the first cells have no letters: scores, codes or numbers."""
        sample = [str(cell) for cell in self.distinct[:50] if cell is not None]
        return 2 * sum(not any(map(str.isalpha, cell)) for cell in sample) > len(sample)

    @cached_property
    def has_times(self) -> bool:
        return self.kind == "date" and any(len(str(day)) > len("YYYY-MM-DD") for day in self.stored)

    @cached_property
    def holds_times(self) -> bool:
        """Whether every cell is a time of day. To encoders such a column is text."""
        if self.kind != "text":
            return False
        times = map(parse_time, self._texts())
        return next(times, None) is not None and all(times)

    @property
    def has_ambiguous_dates(self) -> bool:
        return len(self._date_readings) > 1

    @property
    def holds_dates(self) -> bool:
        """Also where `kind` is text, because the order of day and month is unknown."""
        return self.kind == "date" or self.has_ambiguous_dates

    @cached_property
    def tells_years(self) -> bool:
        """Whether it holds dates, or numbers that could be years. Their median is judged: 0 may stand for unknown."""
        if self.kind != "number":
            return self.kind == "date"
        numbers: Any = self.comparable
        known = numbers[~np.isnan(numbers)]
        return bool(len(known) and (known == known.round()).all() and 1000 <= np.median(known) < 2200)

    @cached_property
    def decades(self) -> list[int]:
        """The first year of each decade in which it has a cell, in order. Only if it `tells_years`."""
        values: Any = self.comparable
        years = values[~np.isnan(values)] if self.kind == "number" else values[values != ""].astype("U4")
        return [int(first) for first in np.unique(years.astype(float) // 10 * 10)]

    @cached_property
    def date_order(self) -> DateOrder | None:
        """The order of day and month, if the user stated it or the cells prove it."""
        if self.kind == "date" and any(needs_order(str(cell)) for cell in self.distinct):
            return next(iter(self._date_readings))
        return self._conventions.date_order

    @property
    def calendar(self) -> Calendar:
        """The century and the time zone in which its dates were read, and in which a value should be."""
        return next((reading.calendar for reading in self._date_readings.values()), Calendar())

    @cached_property
    def _date_readings(self) -> dict[DateOrder, DateReading]:
        """The different ways in which every cell reads as a date."""
        readings: dict[DateOrder, DateReading] = {}
        for order in DATE_ORDERS:
            reading = read_dates(self._texts(), order, self.name, self._conventions.first_year)
            if reading and reading not in readings.values():
                readings[order] = reading
            if reading and not any(map(needs_order, reading.dates)):
                break
        stated = self._conventions.date_order
        return {stated: readings[stated]} if stated in readings else readings

    def _texts(self) -> Iterator[str]:
        """Each cell that says something, at least once."""
        return (str(cell) for cell in self.distinct if cell is not None and fold(str(cell)) not in MISSING)
