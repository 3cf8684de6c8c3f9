"""Finding the rows that sum up other rows. A label makes a row a candidate, and its figures decide."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.arrays import bytes_of, containing, matching
from nl2sql_kit.tables.readers.cell_types import is_mostly_numbers
from nl2sql_kit.tables.readers.grid import Row, Rows
from nl2sql_kit.tables.readers.notes import rows_were
from nl2sql_kit.tables.readers.options import ReadOptions
from nl2sql_kit.tables.readers.raw import RawColumn

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

_TOTAL = "(?:sub-? ?)?tota(?:ls?|le|al|ux|is)|sum|summ[ae]|zwischensumme|(?:ins)?gesamt(?:summe|ergebnis)?|razem|suma"
_OTHER_SCRIPTS = "итого|всего|合计|总计|小计|合計|総計|小計|합계"
_AVERAGE = "average|avg|mean"
_PLAINLY_TOTAL = rf"(?i)^(?:(?:grand|overall) )?(?:{_TOTAL}|{_OTHER_SCRIPTS}) ?:?$"
_PLAINLY_AVERAGE = rf"(?i)^(?:overall )?(?:{_AVERAGE})\.? ?:?$"
_MAYBE_TOTAL = rf"(?i)\b(?:{_TOTAL}|overall)\b|{_OTHER_SCRIPTS}"
_ANY_LABEL = rf"(?i){_TOTAL}|{_OTHER_SCRIPTS}|{_AVERAGE}|overall"
_GROUPS_SPANNED = 30  # a total may cover this many subtotals, or all of them
_ROWS_THAT_PROVE, _SUM_THAT_PROVES = 4, 20  # few or small figures add up by chance: 1, 2, 3


class FoundTotals(NamedTuple):
    dropped: Mask
    notes: list[str]


def has_total_label(row: Row) -> bool:
    return any(isinstance(cell, str) and re.search(f"{_PLAINLY_TOTAL}|{_PLAINLY_AVERAGE[4:]}", cell) for cell in row)


def find_totals(columns: Sequence[RawColumn], positions: Rows, place: str, options: ReadOptions) -> FoundTotals:
    """`columns` hold the data rows, and `positions` their places in the file."""
    dropped, notes = np.zeros(len(positions), bool), list[str]()
    if options.totals == "keep" or len(positions) < 2:
        return FoundTotals(dropped, notes)
    plain, maybe, averages = _labelled(columns)
    numeric = [is_mostly_numbers(column) for column in columns]
    figures = [_numbers(column, options) for column, holds in zip(columns, numeric, strict=True) if holds]
    has_figures = np.any([~np.isnan(numbers) for numbers in figures], axis=0) if figures else dropped
    plain, maybe, averages = plain & has_figures, maybe & has_figures, averages & has_figures

    labels = [column for column, holds in zip(columns, numeric, strict=True) if not holds]
    if maybe.any():
        # A row of subtotals leaves most other labels blank. One of a team called "Sport Total" does not.
        maybe &= plain | (np.sum([column.filled for column in labels], axis=0) <= max(2, len(labels) - 1))
    if maybe.any():
        dropped = _adding_up(figures, maybe, plain, averages)
        # "Total Wine" has turned out to be data, so it belongs in the sums.
        dropped |= _adding_up(figures, dropped | plain, plain, averages)
    doubtful = plain & ~dropped
    if options.totals == "drop" or (plain & dropped).sum() > doubtful.sum():
        dropped, doubtful = dropped | plain, np.zeros_like(plain)
    if doubtful.any():
        _check_is_no_total(figures, doubtful, ~(dropped | plain | averages), positions, place)
        kept = rows_were(positions[doubtful].tolist())
        notes.append(f"{kept} kept as data: labelled as a total, but no sum of others. If wrongly, pass --totals drop.")
    if averages.any():
        dropped |= _averaging(figures, averages, ~(dropped | averages))
    if not dropped.any():
        dropped = _unlabelled(figures, labels, len(positions))
    if dropped.any():
        left_out = rows_were(positions[dropped].tolist())
        notes.insert(0, f"{left_out} read as totals of other rows and left out. If wrongly, pass --totals keep.")
    return FoundTotals(dropped, notes)


def _labelled(columns: Sequence[RawColumn]) -> tuple[Mask, Mask, Mask]:
    """The rows that are plainly called totals, those that may be, and those called averages."""
    plain, maybe, averages = (np.zeros(len(columns[0]), bool) for _ in range(3))
    for column in columns:
        has_letters = bytes_of(column.texts)[0].max(initial=0) >= ord("A")
        if has_letters and len(rows := np.flatnonzero(containing(column.texts, _ANY_LABEL))):
            for found, label in ((plain, _PLAINLY_TOTAL), (maybe, _MAYBE_TOTAL), (averages, _PLAINLY_AVERAGE)):
                found[rows] |= matching(column.texts.take(rows), label)
    return plain, maybe | plain, averages


def _numbers(column: RawColumn, options: ReadOptions) -> Numbers:
    cells = column.number_cells
    numbers = cells.values(options.decimal if options.decimal in cells.marks else next(iter(cells.marks), "point"))
    numbers = numbers if column.numbers is None else np.fmax(numbers, column.numbers)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _is_near(stated: Numbers, computed: Numbers, count: NDArray[np.intp] | int) -> Mask:
    """Each of `count` figures may have been rounded, but together by no more than a hundredth of their sum."""
    rounding = np.minimum(0.5 * (count + 1), 0.01 * np.abs(stated))
    return (np.abs(stated - computed) <= rounding) & (stated != 0)


def _adding_up(figures: list[Numbers], candidates: Mask, plain: Mask, averages: Mask) -> Mask:
    """The candidates whose figures are the sums of a run of rows that ends, or starts, beside them."""
    rows, is_data = np.flatnonzero(candidates), ~(candidates | averages)
    bounds, own = np.concatenate([[0], rows, [len(candidates)]]), np.arange(1, len(rows) + 1)
    counts = np.concatenate([[0], np.cumsum(is_data)])[bounds]
    sums = [np.concatenate([[0], np.cumsum(np.where(is_data, np.nan_to_num(each), 0))])[bounds] for each in figures]
    stated = [each[rows] for each in figures]
    # Beside sums there may be rates. For a name such as "Total Wine", though, one column is too little evidence.
    needed = np.where(plain[rows], 1, np.maximum(1, np.sum([np.abs(each) > 0 for each in stated], axis=0) / 2))
    reach = min(len(rows), _GROUPS_SPANNED)
    steps = [step for step in (-len(bounds), *range(-reach, reach + 1), len(bounds)) if step]
    runs = [np.sort([own, np.clip(own + step, 0, len(bounds) - 1)], axis=0) for step in steps]
    found, is_proven = np.zeros(len(rows), bool), False
    for start, end in [*runs, np.array([[0], [-1]])]:
        count = counts[end] - counts[start]
        agreeing = [_is_near(told, each[end] - each[start], count) for told, each in zip(stated, sums, strict=True)]
        adds_up = np.sum(agreeing, axis=0) >= needed
        found |= adds_up
        is_proven |= bool((adds_up & (plain[rows] | (count > 1))).any())
    # A label such as "total" in a column of remarks marks many rows, of which a few add up by chance.
    loose = ~plain[rows]
    if 2 * found[loose].sum() < loose.sum():
        found &= ~loose
    result = np.zeros_like(candidates)
    result[rows] = found & is_proven
    return result


def _check_is_no_total(figures: list[Numbers], doubtful: Mask, is_data: Mask, positions: Rows, place: str) -> None:
    """A total of a table with hidden or missing cells does not add up, but it is as large as any of them."""
    largest = [each[doubtful] >= np.fmax.reduce(each[is_data], initial=-np.inf) for each in figures]
    is_last = positions[doubtful] == positions[-1]
    suspect = np.sum(largest, axis=0) >= np.where(is_last, 1, len(figures) / 2)
    if suspect.any() and is_data.sum() > 1:
        raise UserError(
            f"{place}, row {positions[doubtful][suspect][0] + 1}: it is labelled as a total, but is not the sum of "
            "the rows beside it. Pass --totals drop to leave out such rows, or --totals keep if they are data."
        )


def _averaging(figures: list[Numbers], candidates: Mask, is_data: Mask) -> Mask:
    found = np.zeros_like(candidates)
    for numbers in figures:
        data = numbers[is_data & ~np.isnan(numbers)]
        if len(data) > 1:
            found |= candidates & (np.abs(numbers - data.mean()) <= min(0.5, 0.05 * abs(data.mean())))
    return found


def _unlabelled(figures: list[Numbers], labels: list[RawColumn], height: int) -> Mask:
    """A first or last row, with no label or one such as "World", that is the sum of all the others."""
    found = np.zeros(height, bool)
    for row in (height - 1, 0):
        stated = [each for each in figures if abs(each[row]) > 0]
        parts = [each for each in stated if np.count_nonzero(np.abs(each) > 0) > 2]
        agreeing = [each[row] for each in parts if np.isclose(np.nansum(each), 2 * each[row], rtol=1e-3, atol=0)]
        is_unnamed = bool(labels) and all(column.cell(row) is None for column in labels)
        is_beyond_chance = height > _ROWS_THAT_PROVE and sum(abs(each) >= _SUM_THAT_PROVES for each in agreeing) > 1
        if (is_unnamed or is_beyond_chance) and 2 * len(agreeing) > len(stated):
            found[row] = True
            break
    return found
