"""Deciding, from each whole column, whether it holds numbers, and how they are spelled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.arrays import Array, matching
from nl2sql_kit.tables.readers.day_numbers import as_dates
from nl2sql_kit.tables.readers.notes import counted, listed
from nl2sql_kit.tables.readers.number_cells import NumberCells, same_but_for_zeros, says_no_number
from nl2sql_kit.tables.readers.options import ReadOptions
from nl2sql_kit.tables.readers.raw import RawColumn
from nl2sql_kit.text.digits import DecimalMark
from nl2sql_kit.text.numbers import parse_number, tidy

_SAMPLE, _CELLS_FOR_VERSIONS = 50, 10_000
_NUMBERING = re.compile(r"(?<![a-z])(?:version|ver|release|section|clause|chapter|paragraph|code|id)$", re.IGNORECASE)


@dataclass
class TypedColumn:
    array: Array
    in_percent: bool = False
    notes: list[str] = field(default_factory=list)


def typed_columns(
    names: Sequence[str], columns: Sequence[RawColumn], place: str, options: ReadOptions, delimiter: str
) -> tuple[list[TypedColumn], DecimalMark | None]:
    """The columns, and the file's decimal mark if the user stated it or the cells prove it."""
    drafts = [
        _Draft(name, column, name in (options.text_columns or ())) for name, column in zip(names, columns, strict=True)
    ]
    proven = {draft.marks[0] for draft in drafts if len(draft.marks) == 1}
    mark = options.decimal or (next(iter(proven)) if len(proven) == 1 else None)
    typed = [draft.typed(mark, ";" if proven else delimiter, place) for draft in drafts]
    for draft, column in zip(drafts, typed, strict=True):
        if draft.assumption:  # the same for every column, so it is said once
            column.notes.append(draft.assumption)
            break
    return typed, mark


def is_mostly_numbers(column: RawColumn) -> bool:
    """By its first cells, which spares most columns of text a closer look."""
    first = column.take(np.flatnonzero(column.filled)[:_SAMPLE])
    return 2 * sum(map(says_no_number, first.texts.drop_null().to_pylist())) <= len(first)


class _Draft:
    """A column of which it is known whether it holds numbers, but not yet with which decimal mark."""

    def __init__(self, name: str, column: RawColumn, is_text: bool) -> None:
        self._name, self._column, self._notes = name, column, list[str]()
        self._cells: NumberCells | None = None
        self.marks: list[DecimalMark] = []  # none for a column of text
        self.assumption = ""
        has_typed_numbers = column.numbers is not None and not np.isnan(column.numbers).all()
        if is_text:
            return
        if column.texts.null_count == len(column):
            self.marks = ["point", "comma"] if has_typed_numbers else []
        elif is_mostly_numbers(column):
            self._cells = column.number_cells
            if (self._cells.figures or has_typed_numbers) and self._are_numbers(self._cells):
                self.marks = self._cells.marks

    def _are_numbers(self, cells: NumberCells) -> bool:
        texts, words = self._column.texts, cells.words
        if any(figure.is_code for figure in cells.figures):
            return False
        if words.any():
            if 2 * words.sum() < self._column.filled.sum():
                self._note(f"was read as text, because of {listed(texts.filter(words))} among its numbers.")
            return False
        if len(cells.units) > 1:  # dollars and euros do not add up
            self._note(f"was read as text, because it mixes {' and '.join(sorted(cells.units))}.")
            return False
        if not cells.marks:
            self._note("was read as text, because it mixes decimal points and decimal commas.")
            return False
        first = texts[:_CELLS_FOR_VERSIONS]
        if _NUMBERING.search(self._name) and matching(first, r"^[0-9]+\.[0-9]*[1-9]0+$").any():
            return False
        if twins := same_but_for_zeros(first):
            self._note(f"has {twins[0]} and {twins[1]}, which were read as one number. If they differ, pass --text.")
        return True

    def typed(self, mark: DecimalMark | None, delimiter: str, place: str) -> TypedColumn:
        column, cells = self._column, self._cells
        if not self.marks:
            return TypedColumn(column.as_texts(), notes=self._notes)
        numbers = np.full(len(column), np.nan) if column.numbers is None else column.numbers
        percentages = np.zeros(len(column), bool) if column.percentages is None else column.percentages
        if cells:
            mark = mark if mark in self.marks else self._own_mark(cells, delimiter, place)
            numbers = np.where(np.isnan(numbers), cells.values(mark or "point"), numbers)
            percentages = percentages | cells.percentages
            if np.isinf(numbers).any():
                return TypedColumn(column.as_texts())
            self._note_markers(cells.markers)
        if dates := as_dates(self._name, numbers):
            self._note(f"holds {dates.form}, which were read as dates. To keep them as they are, pass --text.")
            return TypedColumn(dates.texts, notes=self._notes)
        if percentages.any() and (~percentages & (np.abs(numbers) > 0)).any():
            self._note("mixes percentages with other numbers. Each was read as it is shown: 12% as 12.")
        # Adding zero turns -0.0 into 0.0.
        return TypedColumn(pa.array(numbers + 0.0, from_pandas=True), bool(percentages.any()), self._notes)

    def _own_mark(self, cells: NumberCells, delimiter: str, place: str) -> DecimalMark:
        """Where the file's other columns do not settle a number such as 1.234."""
        if len(self.marks) == 1 or not cells.punctuated.any():
            return self.marks[0]
        texts = self._column.texts.filter(cells.punctuated)
        # Commas between cells speak for a decimal point, and semicolons against it. Tabs and bars say nothing, but
        # there "1,200" is seldom a fraction.
        pointed = texts.filter(matching(texts, r"\."))
        cell = (pointed if len(pointed) else texts)[0].as_py()
        first, second = (tidy(parse_number(cell, mark) or 0) for mark in self.marks)
        if delimiter == ";" or (delimiter in ("\t", "|") and len(pointed)):
            raise UserError(
                f'{place}, column "{self._name}": "{cell}" is ambiguous: it could be {first} or {second}. '
                "Pass --decimal point or --decimal comma."
            )
        self.assumption = f'"{cell}" and its like were read as {first}. If it is {second}, pass --decimal comma.'
        return "point"

    def _note_markers(self, markers: NDArray[np.bool_]) -> None:
        if markers.any():
            cells = counted(int(markers.sum()), "cell")
            self._note(f"has {cells} marked {listed(self._column.texts.filter(markers))}, read as empty.")

    def _note(self, text: str) -> None:
        self._notes.append(f'The column "{self._name}" {text}')
