"""Reading a column of text as numbers.

A million cells have only a few dozen shapes: "$1,234.50" and "$9,876.25" are both "$1,111.11". So the grammar of
digits judges each shape, and Arrow converts the cells.
"""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nl2sql_kit.tables.arrays import Array, as_mask, bytes_of, changed_where, from_bytes, matching
from nl2sql_kit.tables.markers import is_marker
from nl2sql_kit.text.digits import (
    DECIMAL_MARKS,
    DIGITS,
    UNIT,
    DecimalMark,
    Figure,
    leading_figure,
    separators,
    with_ascii_digits,
)

_PHONE_NUMBER = re.compile(r"\+[0-9 ]{9,}")
_ACCOUNTING_ZERO = re.compile(rf"(?:{UNIT})\s*+[-–—]|[-–—]\s*+(?:{UNIT})")


def cell_figure(text: str) -> Figure | None:
    """The figure that is all of a cell. It may be a code."""
    figure = leading_figure(text)
    if not figure or figure.rest or figure.has_lone_bracket or not figure.marks or _PHONE_NUMBER.fullmatch(text):
        return None
    return figure


def says_no_number(text: str) -> bool:
    return not (cell_figure(text) or is_marker(text) or _ACCOUNTING_ZERO.fullmatch(text))


class NumberCells:
    def __init__(self, texts: Array) -> None:
        self._texts = texts
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            self._texts = changed_where(texts, matching(texts, r"[！-～]|[^\P{Nd}0-9]"), with_ascii_digits, texts)
        encoded = _shapes(self._texts).dictionary_encode()
        self._codes = encoded.indices.to_numpy()
        self._shapes: list[str] = encoded.dictionary.to_pylist()  # "" for an empty cell
        self._figures = [cell_figure(shape) for shape in self._shapes]
        self.figures = [figure for figure in self._figures if figure]
        self._values: dict[DecimalMark, NDArray[np.float64]] = {}

    @cached_property
    def marks(self) -> list[DecimalMark]:
        """The decimal marks under which every figure is a number."""
        return [mark for mark in DECIMAL_MARKS if all(mark in figure.marks for figure in self.figures)]

    @property
    def units(self) -> set[str]:
        return {figure.unit for figure in self.figures} - {""}

    @property
    def words(self) -> NDArray[np.bool_]:
        """Which cells are neither numbers nor empty."""
        return self._where([says_no_number(shape) for shape in self._shapes])

    @property
    def markers(self) -> NDArray[np.bool_]:
        return self._where([bool(shape) and is_marker(shape) for shape in self._shapes])

    @property
    def punctuated(self) -> NDArray[np.bool_]:
        """Which cells hold a point or a comma among their digits."""
        return self._where([bool(figure and re.search("[.,]", figure.digits)) for figure in self._figures])

    @property
    def percentages(self) -> NDArray[np.bool_]:
        return self._where([bool(figure and figure.unit == "%") for figure in self._figures])

    def values(self, mark: DecimalMark) -> NDArray[np.float64]:
        """NaN for a cell that is no number under this mark."""
        if mark not in self._values:
            self._values[mark] = self._converted(mark)
        return self._values[mark]

    def _converted(self, mark: DecimalMark) -> NDArray[np.float64]:
        is_number = self._where([bool(figure and mark in figure.marks) for figure in self._figures])
        digits = self._texts if is_number.all() else self._texts.filter(is_number)
        pairs = zip(self._shapes, self._figures, strict=True)
        if any(figure and shape.removeprefix("-") != figure.digits for shape, figure in pairs):
            for unit in self.units:
                digits = pc.replace_substring(digits, unit, "")  # "kr." has a point of its own
            digits = pc.extract_regex(digits, DIGITS).field("digits")
        used = set("".join(figure.digits for figure in self.figures))
        for separator in used.intersection(separators(mark)):
            digits = pc.replace_substring(digits, separator, "")
        if mark == "comma":
            digits = pc.replace_substring(digits, ",", ".")
        values = np.full(len(is_number), np.nan)
        values[is_number] = np.abs(digits.cast(pa.float64()).to_numpy())
        values[self._where([bool(figure and figure.is_negative) for figure in self._figures])] *= -1
        values[self._where([bool(_ACCOUNTING_ZERO.fullmatch(shape)) for shape in self._shapes])] = 0
        return values

    def _where(self, of_shapes: list[bool]) -> NDArray[np.bool_]:
        return np.array(of_shapes, dtype=bool)[self._codes] if any(of_shapes) else np.zeros(len(self._codes), bool)


def _shapes(texts: Array) -> Array:
    """Each text with 1 for every digit, but for a 0 that starts a run of digits: that one marks a code."""
    data, starts = bytes_of(texts.fill_null("") if texts.null_count else texts)
    is_digit = (data >= ord("0")) & (data <= ord("9"))
    follows_digit = np.roll(is_digit, 1)
    follows_digit[starts[starts < len(data)]] = False
    return from_bytes(np.where(is_digit & (follows_digit | (data != ord("0"))), np.uint8(ord("1")), data), starts)


def same_but_for_zeros(texts: Array) -> tuple[str, str] | None:
    """Two cells such as 1.10 and 1.1, which are one number but may be two versions."""
    padded = texts.filter(matching(texts, r"^[0-9]+\.[0-9]*[1-9]0+$"))
    twins = padded.filter(as_mask(pc.is_in(pc.utf8_rtrim(padded, "0"), texts)))
    return (twins[0].as_py(), twins[0].as_py().rstrip("0")) if len(twins) else None
