"""Finding the table in a grid of cells: its header, and where its data ends."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from nl2sql_kit.errors import UserError

Row = Sequence[Any]

_ROWS_EXAMINED = 30
_UNIT = re.compile(r"[^\d]{1,12}[23]?[)\]]?")
_TOTAL = re.compile(r"\s*((grand |overall )?totals?|sum)\s*:?\s*", re.IGNORECASE)


class Layout(NamedTuple):
    header: Row
    rows: list[Row]
    notes: list[str]


def find_layout(grid: Sequence[Row], place: str) -> Layout:
    """Pass over titles, units, empty rows, repeated headers, footnotes and a closing row of totals."""
    numbers = [number for number, row in enumerate(grid) if any(map(_is_filled, row))]
    if not numbers:
        raise UserError(f"{place} is empty. A table needs at least a header row.")
    width = max(len(_filled(grid[number])) for number in numbers[:_ROWS_EXAMINED])
    notes = []
    while len(numbers) > 1 and _is_title(grid[numbers[0]], grid[numbers[1]], width, numbers[1] - numbers[0] > 1):
        notes.append(f"Row {numbers.pop(0) + 1} was read as a title and left out.")
    header = grid[numbers.pop(0)]
    if len(numbers) > 2 and _is_units(grid[numbers[0]], [grid[number] for number in numbers[1:_ROWS_EXAMINED]]):
        notes.append(f"Row {numbers.pop(0) + 1} was read as units and left out.")

    # Footnotes: rows of one cell, set off from the table by an empty row.
    end = len(numbers)
    while end and width > 1 and len(_filled(grid[numbers[end - 1]])) == 1:
        end -= 1
    gap = next((at for at in range(max(end, 1), len(numbers)) if numbers[at] - numbers[at - 1] > 1), None)
    if gap is not None:
        notes.append(f"Row {numbers[gap] + 1} and any below it were read as footnotes and left out.")
        del numbers[gap:]
    if len(numbers) > 1 and _is_total(grid[numbers[-1]]):
        notes.append(f"Row {numbers.pop() + 1} holds totals and was left out.")

    rows = []
    for number in numbers:
        row = grid[number]
        if len(row) != len(header):
            if _filled(row[len(header) :]):
                raise UserError(
                    f"{place}, row {number + 1}: it has {len(row)} cells, but the header has {len(header)}. "
                    "Put cells that hold the separator in quotes."
                )
            row = [*row, *[None] * len(header)][: len(header)]
        if row != header or width == 1:
            rows.append(row)
    return Layout(header, rows, notes)


def _is_filled(cell: Any) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def _filled(row: Row) -> list[Any]:
    return list(filter(_is_filled, row))


def _is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or not any(map(str.isalpha, cell))


def _is_title(row: Row, following: Row, width: int, set_off: bool) -> bool:
    cells, below = _filled(row), _filled(following)
    looks_like_header = not any(map(_is_number, below))
    if width == 1:
        return False if not set_off else looks_like_header and " " in str(cells[0]).strip()
    if len(cells) == 1:  # unless it is a header of two columns, the first of them unnamed
        return width > 2 or _is_filled(row[0])
    if len(cells) >= width:
        return False
    # A header may have blanks too. But it is as long as the rows below it, and they are not all words.
    is_label = str(cells[0]).rstrip().endswith(":") or any(map(_is_number, cells))
    sparse = 2 * len(cells) <= width
    return (sparse and (set_off or is_label or looks_like_header)) or (
        looks_like_header and len(below) > len(cells) and (len(row) < len(following) or set_off)
    )


def _is_units(row: Row, below: list[Row]) -> bool:
    """Whether every filled cell is a short label that stands over nothing but numbers, and some are empty."""
    labelled = [at for at, cell in enumerate(row) if _is_filled(cell)]
    return len(labelled) < len(row) and all(
        isinstance(row[at], str)
        and _UNIT.fullmatch(row[at].strip())
        and all(at < len(other) and _is_filled(other[at]) and _is_number(other[at]) for other in below)
        for at in labelled
    )


def _is_total(row: Row) -> bool:
    label, *rest = _filled(row)
    return bool(_TOTAL.fullmatch(str(label))) and bool(rest) and all(map(_is_number, rest))
