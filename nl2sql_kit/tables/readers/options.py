"""What a person may say about a file, where the file does not."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nl2sql_kit.errors import UserError
from nl2sql_kit.text.dates import DATE_ORDERS, DateOrder
from nl2sql_kit.text.digits import DECIMAL_MARKS, DecimalMark

Totals = Literal["keep", "drop"]

_RANGE = re.compile(r"([A-Z]{0,3})([1-9][0-9]{0,8})?:([A-Z]{0,3})([1-9][0-9]{0,8})?")
_HEADER_ROWS = re.compile(r"([1-9][0-9]{0,8})(?:-([1-9][0-9]{0,8}))?")
_MOST_HEADER_ROWS = 10


class Area(NamedTuple):
    """Rows and columns, counted from 0. An end that was left open is None."""

    rows: slice
    columns: slice

    def holds(self, row: int, column: int) -> bool:
        return row in range(row + 1)[self.rows] and column in range(column + 1)[self.columns]


@dataclass(frozen=True)
class ReadOptions:
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8"
    header_row: int | str | None = None  # 3, "3-4", or 0 for none
    cell_range: str | None = None  # "B3:F40"
    totals: Totals | None = None
    first_year: int | None = None
    text_columns: Collection[str] | None = None

    def __post_init__(self) -> None:
        for name, choices in (("dates", DATE_ORDERS), ("decimal", DECIMAL_MARKS), ("totals", ("keep", "drop"))):
            if getattr(self, name) not in (None, *choices):
                raise UserError(f'--{name} must be {" or ".join(choices)}, not "{getattr(self, name)}".')
        if self.first_year is not None and self.first_year not in range(1000, 9900):
            raise UserError(f"--first-year must be a year such as 1930, not {self.first_year!r}.")

    @property
    def area(self) -> Area:
        parts = _RANGE.fullmatch((self.cell_range or ":").upper().replace("$", ""))
        if parts:
            left, top, right, bottom = _column_number(parts[1]), parts[2], _column_number(parts[3]), parts[4]
            rows = slice(int(top or 1) - 1, int(bottom) if bottom else None)
            columns = slice((left or 1) - 1, right or None)
            if all(each.stop is None or each.start < each.stop for each in (rows, columns)):
                return Area(rows, columns)
        raise UserError(f'--range "{self.cell_range}" is not a range of cells. Write it as B3:F40, B3:F or 3:40.')

    @property
    def header_rows(self) -> range | None:
        """Counted from 0. None if they are to be found."""
        if self.header_row is None:
            return None
        if str(self.header_row) == "0":
            return range(0)
        parts = _HEADER_ROWS.fullmatch(str(self.header_row))
        rows = range(int(parts[1]) - 1, int(parts[2] or parts[1])) if parts else range(0)
        if not 0 < len(rows) <= _MOST_HEADER_ROWS:
            raise UserError(f'--header-row "{self.header_row}" is not a row. Write it as 3, as 3-4, or as 0 for none.')
        return rows


def _column_number(letters: str) -> int:
    """1 for A, and 0 for no letters."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def cell_position(name: str) -> tuple[int, int]:
    """(3, 1) for B4."""
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]) - 1, _column_number(letters) - 1


def cell_name(row: int, column: int) -> str:
    letters, number = "", column + 1
    while number:
        number, last = divmod(number - 1, 26)
        letters = chr(ord("A") + last) + letters
    return f"{letters}{row + 1}"
