"""Finding the table in a grid of cells: its header, and which rows are its data."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.arrays import as_mask
from nl2sql_kit.tables.readers.grid import Grid, Row, Rows, content_of, figure_columns, filled, is_period
from nl2sql_kit.tables.readers.header import ROWS_EXAMINED, Header, find_header, joined_names
from nl2sql_kit.tables.readers.notes import quoted, rows_were
from nl2sql_kit.tables.readers.options import ReadOptions
from nl2sql_kit.tables.readers.raw import RawColumn
from nl2sql_kit.tables.readers.totals import find_totals, has_total_label

_FOOTNOTE = re.compile(r"(?:sources?|notes?|footnotes?|quelle)(?: ?:|$)|[*†©]+ ?\w|# |[(\[]\w[)\]] |```", re.IGNORECASE)
_GAPS_EXAMINED, _ROWS_THAT_SHOW_SPACING = 200, 3


class Layout(NamedTuple):
    names: list[str]
    columns: list[RawColumn]
    notes: list[str]


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    """Pass over titles, units, empty rows, repeated headers, totals and footnotes, and say so."""
    area, stated = options.area, options.header_rows
    if area.columns != slice(0, None):
        grid = replace(grid, columns=grid.columns[area.columns], lengths=None)
    rows = np.arange(len(grid.counts))[area.rows]
    rows = rows[grid.counts[rows] > 0]
    if not len(rows):
        where = f"the range {options.cell_range} of {grid.place}" if options.cell_range else grid.place
        raise UserError(f"{where} is empty. A table needs at least a header row.")
    header = find_header(grid, rows[:ROWS_EXAMINED].tolist()) if stated is None else _stated_header(grid, stated)
    rows, notes = rows[rows >= header.end], list(header.notes)
    if header.rows:
        rows = _without_repeats(grid, rows, header.rows, notes)
    if area.rows.stop is None and len(rows) and grid.counts.max() > 1:
        end = _end_of_data(grid, rows, header)
        if end < len(rows):
            notes.append(f"{rows_were(rows[end:].tolist())} read as footnotes and left out.")
        rows = rows[:end]
    if header.rows:
        _check_lengths(grid, rows, max(map(grid.length, header.rows)))

    names = joined_names([grid.row(at) for at in header.rows]) if header.rows else [""] * len(grid.columns)
    # Margins and trailing separators leave columns with neither a name nor a cell.
    used = [at for at, column in enumerate(grid.columns) if names[at] or column.filled[rows].any()]
    columns = [grid.columns[at].take(rows) for at in used]
    if columns:
        totals = find_totals(columns, rows, grid.place, options)
        notes += totals.notes
        if totals.dropped.any():
            columns = [column.take(np.flatnonzero(~totals.dropped)) for column in columns]
    return Layout([names[at] for at in used], columns, notes)


def _stated_header(grid: Grid, rows: range) -> Header:
    if rows and (rows.stop > len(grid.counts) or not grid.counts[rows].any()):
        raise UserError(f"{grid.place}: row {rows.stop} is empty, so it is not the header. Check --header-row.")
    return Header(list(rows), rows.stop, [])


def _without_repeats(grid: Grid, rows: Rows, header: list[int], notes: list[str]) -> Rows:
    """Files that were printed in pages, or joined end to end, have their header again further down."""
    repeats = np.zeros(len(grid.counts), bool)
    for level in header:
        if grid.counts[level] > 1:
            same = grid.counts == grid.counts[level]
            same[: header[-1] + 1] = False
            for column, cell in zip(grid.columns, grid.row(level), strict=True):
                if cell is not None and same.any():
                    same &= as_mask(pc.equal(column.texts, cell)) if isinstance(cell, str) else column.numbers == cell
            repeats |= same
    if repeats[rows].any():
        notes.append(f"{rows_were(rows[repeats[rows]].tolist())} read as repeats of the header and left out.")
    return rows[~repeats[rows]]


def _end_of_data(grid: Grid, rows: Rows, header: Header) -> int:
    """How many of the rows are data. What follows an empty row may be footnotes, or another table."""
    gaps: list[int] = (np.flatnonzero(np.diff(np.cumsum(grid.counts == 0)[rows])) + 1).tolist()
    if 2 * len(gaps) > len(rows) > _ROWS_THAT_SHOW_SPACING:  # a file with an empty line after each row
        gaps = []
    wide = np.flatnonzero(grid.counts[rows] > 1)
    first = [grid.row(at) for at in rows[: min(gaps[0], ROWS_EXAMINED)] if grid.counts[at] > 1] if gaps else []
    columns = figure_columns([row for row in first if not has_total_label(row)])
    for gap in gaps[:_GAPS_EXAMINED]:
        positions = rows[wide[wide.searchsorted(gap) :][:3]]
        if len(positions) and _is_heading(heading := grid.row(positions[0]), columns):
            has_figures = any("figure" in map(content_of, grid.row(at)[1:]) for at in positions[1:])
            label = str(filled(grid.row(rows[gap]))[0])
            is_note = label.endswith(":") or _FOOTNOTE.match(label)
            if is_note and not has_figures and len(rows) - gap < ROWS_EXAMINED:
                return gap
            start, top = positions[0] + 1, (header.rows or rows)[0] + 1
            raise UserError(
                f"{grid.place}, row {start}: another table seems to start here, with {quoted(filled(heading)[0])}. "
                f"Choose one, with --range {top}:{rows[gap - 1] + 1} or --range {start}:, "
                f"or read them as one with --range {top}:{rows[-1] + 1}."
            )
    # Rows of one cell at the end are footnotes if they are set off, or start like one.
    end = int(wide[-1]) + 1 if len(wide) else 1
    set_off = next((gap for gap in gaps if gap >= end), len(rows))
    tail = range(end, min(set_off, end + ROWS_EXAMINED))
    return next((at for at in tail if _FOOTNOTE.match(str(filled(grid.row(rows[at]))[0]))), set_off)


def _is_heading(row: Row, columns_of_figures: list[int]) -> bool:
    figures = [cell for cell in row if content_of(cell) == "figure"]
    return any(content_of(row[at]) == "word" for at in columns_of_figures) and all(map(is_period, figures))


def _check_lengths(grid: Grid, rows: Rows, length: int) -> None:
    for column in grid.columns[length:]:
        if len(longer := rows[column.filled[rows]]):
            raise UserError(
                f"{grid.place}, row {longer[0] + 1}: it has {grid.length(longer[0])} cells, but the header has "
                f"{length}. Put cells that hold the separator in quotes."
            )
