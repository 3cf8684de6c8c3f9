"""Deciding, from each whole column, whether it holds numbers, and how they are spelled."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.column import MISSING, Cell
from nl2sql_kit.text.numbers import tidy

DecimalMark = Literal["point", "comma"]
Reading = dict[str, int | float | None]

_UNIT = r"[A-Z]{0,2}[$£¤¥\u20a0-\u20bf]|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|CNY|kr\.?|zł"
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-−–+])?\s*(?P<before>{_UNIT})?\s*(?P<late_sign>[-−]|\()?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’ \u00a0\u202f]*[0-9])?(?:[eE][-+][0-9]{{1,3}})?)"
    rf"\s*(?P<after>{_UNIT})?(?P<close>[-)])?"
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_DAY_ZERO, _PLAUSIBLE_DAYS = date(1899, 12, 30), range(18_264, 73_051)  # a spreadsheet's day numbers, 1950 to 2099
_PHONE_NUMBER = re.compile(r"\+[0-9 ]{9,}")


def _spelling(group: str, decimal: str) -> re.Pattern[str]:
    # No leading zeros and at most 15 digits: anything else is a code, which a float would damage.
    group = f"[{group}'’ \u00a0\u202f]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}}){{0,3}}{group}[0-9]{{3}}"
    return re.compile(rf"(?:0|[1-9][0-9]{{0,14}}|{grouped}|(?=[{decimal}]))(?:[{decimal}][0-9]+)?(?:[eE][-+][0-9]+)?")


_SPELLINGS = {"point": _spelling(group=",", decimal="."), "comma": _spelling(group=".", decimal=",")}


def as_cell(value: Any) -> Cell:
    """A value from any source as text, a number or nothing."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or value != value:  # NaN and its kin differ from themselves
        return None
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        exact = math.isfinite(value) and not (isinstance(value, int) and abs(value) >= 2**53)
        return tidy(float(value)) if exact else str(value)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")[:19].removesuffix(" 00:00:00")
    return value.isoformat() if isinstance(value, date) else str(value)


def typed_columns(
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    place: str,
    stated: DecimalMark | None,
    usual: DecimalMark | None,
) -> tuple[list[str], list[list[Cell]]]:
    """Each column's type and cells.

    "1,200" can be read in two ways. The user's `stated` mark decides, then the file's other columns, then what is
    `usual` in this kind of file.
    """
    cells = [_cells_by_value(column) for column in columns]
    readings = [_readings(list(found.values())) for found in cells]
    proven = {mark for reading in readings if len(reading) == 1 for mark in reading}
    preferred = stated or (proven.pop() if len(proven) == 1 else None if proven else usual)
    types, typed = [], []
    for name, column, found, reading in zip(names, columns, cells, readings, strict=True):
        types.append("real" if reading else "text")
        if reading:
            numbers = _settled(reading, preferred, f'{place}, column "{name}"')
            found = {value: numbers[cell] if isinstance(cell, str) else cell for value, cell in found.items()}
        else:
            found = {value: None if cell is None else str(cell) for value, cell in found.items()}
        if reading and (days := _as_days(name, found)):
            types[-1], found = "text", days
        typed.append(list(map(found.get, column)))
    return types, typed


def _as_days(name: str, numbers: dict[Any, Cell]) -> dict[Any, Cell] | None:
    """A column of dates that lost its format on export, leaving a spreadsheet's day numbers."""
    filled = [number for number in numbers.values() if number is not None]
    if not re.search(r"(?<![a-z])(?<!to.)date$", name.lower()) or not all(
        type(each) is int and each in _PLAUSIBLE_DAYS for each in filled
    ):
        return None
    return {value: day and (_DAY_ZERO + timedelta(int(day))).isoformat() for value, day in numbers.items()}


def _cells_by_value(column: Sequence[Any]) -> dict[Any, Cell]:
    return {value: as_cell(value) for value in dict.fromkeys(column)}


def _readings(cells: list[Cell]) -> dict[DecimalMark, Reading]:
    """The decimal marks under which every cell is a number, each with the value of every text among the cells."""
    readings: dict[DecimalMark, Reading] = {"point": {}, "comma": {}}
    units, any_number = set(), False
    for cell in cells:
        if not isinstance(cell, str):
            any_number |= cell is not None
        elif cell.lower() in MISSING:
            for reading in readings.values():
                reading[cell] = None
        elif (parts := _DECORATED.fullmatch(cell.translate(_FULL_WIDTH))) and not _PHONE_NUMBER.fullmatch(cell):
            any_number = True
            units.add(parts["before"] or parts["after"])
            for mark in list(readings):
                if (number := _number(parts, mark)) is None:
                    del readings[mark]
                else:
                    readings[mark][cell] = number
        else:
            return {}
    return readings if any_number and len(units - {None}) <= 1 else {}  # dollars and euros do not add up


def _number(parts: re.Match[str], mark: DecimalMark) -> int | float | None:
    digits = parts["digits"]
    if not _SPELLINGS[mark].fullmatch(digits) or ("(" in (parts["open"], parts["late_sign"])) != (
        parts["close"] == ")"
    ):
        return None
    if not digits.isdigit():
        digits = re.sub(r"[^-+0-9eE.]", "", digits.replace(".", "").replace(",", ".") if mark == "comma" else digits)
    negative = parts["sign"] not in (None, "+") or parts["late_sign"] or parts["close"]
    return tidy(-float(digits) if negative else float(digits)) if math.isfinite(float(digits)) else None


def _settled(readings: dict[DecimalMark, Reading], preferred: DecimalMark | None, place: str) -> Reading:
    if preferred in readings:
        return readings[preferred]
    first, *others = readings.values()
    for cell, number in first.items():
        if others and others[0][cell] != number:
            raise UserError(
                f'{place}: "{cell}" is ambiguous: it could be {number} or {others[0][cell]}. '
                "Pass --decimal point or --decimal comma."
            )
    return first
