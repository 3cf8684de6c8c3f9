"""Columns of dates that are written as plain numbers."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nl2sql_kit.tables.arrays import TEXT, Array

_DAY_ZERO, _FIRST_DAY, _LAST_DAY = np.datetime64("1899-12-30"), 18_264, 73_050  # a spreadsheet's, 1950 to 2099
_NAMES_A_DATE = re.compile(r"(?<![a-z])(?<!to.)(?:date|datum|dob|deadline)$|^date(?![a-z])|ed[ _](?:on|at)$|^joined$")
_ABOUT_DATES = re.compile(r"date|datum|fecha|birth|(?<![a-z])(?:day|dt|dob|born|ymd|yyyymmdd)(?![a-z])")
_DAYS_THAT_PROVE = 12  # so many numbers, in several months, are not all dates by chance


class DayNumbers(NamedTuple):
    texts: Array
    form: str


def as_dates(name: str, numbers: NDArray[np.float64]) -> DayNumbers | None:
    low, high, name = np.fmin.reduce(numbers), np.fmax.reduce(numbers), name.lower()
    are_serial = _NAMES_A_DATE.search(name) and low >= _FIRST_DAY and high <= _LAST_DAY
    if not (are_serial or 1900_00_00 < low <= high < 2100_00_00) or (numbers % 1 > 0).any():
        return None
    is_empty = np.isnan(numbers)
    whole = np.where(is_empty, low, numbers).astype(np.int64)
    if are_serial:
        return DayNumbers(pa.array(_DAY_ZERO + whole, mask=is_empty).cast(TEXT), "a spreadsheet's day numbers")
    encoded = pa.array(whole, mask=is_empty).dictionary_encode()
    days = pc.replace_substring_regex(encoded.dictionary.cast(TEXT), r"(....)(..)(..)", r"\1-\2-\3")
    try:
        days.cast(pa.date32())
    except pa.ArrowInvalid:
        return None
    if _ABOUT_DATES.search(name) or (len(days) >= _DAYS_THAT_PROVE and high - low > 100):
        return DayNumbers(days.take(encoded.indices), f"numbers such as {whole[0]}")
    return None
