"""Finding a grid's header among its titles, group names, units and metadata."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.readers.grid import Grid, Row, content_of, figure_columns, filled, is_period
from nl2sql_kit.tables.readers.notes import quoted, rows_were
from nl2sql_kit.tables.readers.totals import has_total_label

ROWS_EXAMINED = 60
_MOST_LEVELS = 4
_UNIT = re.compile(r"[^\d]{1,12}[23]?[)\]]?|[(\[].{1,30}[)\]]|.{0,8}000s?")
_SURE_UNIT = re.compile(r"[(\[].{1,30}[)\]]|units?|[%$£€]|°[CF]", re.IGNORECASE)
_NAMES_DATES = re.compile(r"(?:date|day|week|month|quarter|year|period|time)s?", re.IGNORECASE)


class Header(NamedTuple):
    rows: list[int]  # its levels, from the top
    end: int  # the first row that may hold data
    notes: list[str]


def find_header(grid: Grid, positions: list[int]) -> Header:
    """`positions` are the grid's first rows that are not empty."""
    rows = {position: grid.row(position) for position in positions}
    width, titles, positions = int(grid.counts[positions].max()), [], list(positions)
    while len(positions) > 1 and _is_title(grid, rows, positions, width):
        titles.append(positions.pop(0))
    levels = [positions.pop(0)]
    while len(positions) > 1 and len(levels) < _MOST_LEVELS and _groups(rows, levels[-1], positions[0]):
        levels.append(positions.pop(0))
    # Totals, footnotes and repeats of the header have words where data has figures.
    body = [at for at in positions if not has_total_label(rows[at]) and rows[at] != rows[levels[-1]]]
    body = _before_a_gap([at for at in body if grid.counts[at] > 1 or at in body[:1]], rows)
    labels, notes = _label_rows(body, rows), []
    if labels and _is_units(rows[labels[0]], [rows[at] for at in body[len(labels) :]]) and len(labels) == 1:
        notes.append(f"{rows_were(labels)} read as units and left out.")
    elif labels := _with_evidence(labels, body, rows):
        chosen = _header_among([levels[-1], *labels], rows, body[len(labels) :], grid.place)
        if chosen != levels[-1]:
            titles, levels = [*titles, *levels, *labels[: labels.index(chosen)]], [chosen]
        if under := [at for at in labels if at > chosen]:
            notes.append(f"{rows_were(under)} read as notes on the header and left out.")
    elif body and _looks_like_data(rows[levels[0]], [rows[at] for at in body]):
        notes.append(f"{rows_were(levels)} read as the header, but looks like data. If it is, pass --header-row 0.")
    if len(levels) > 1:
        notes.insert(0, f"{rows_were(levels)} joined to make the header.")
    if titles:
        notes.insert(0, f"{rows_were(titles)} read as a title and left out.")
    return Header(levels, max([*levels, *labels]) + 1, notes)


def joined_names(levels: Sequence[Row]) -> list[str]:
    """One name for each column. A group's name, such as "2023", stands for the columns up to the next group's."""
    columns: list[list[Cell]] = []
    for cells in map(list, zip(*levels, strict=True)):
        first = next((level for level, cell in enumerate(cells) if cell is not None), 0)
        if columns and any(cell is not None for cell in columns[-1][first:]):
            cells[:first] = columns[-1][:first]
        columns.append(cells)
    return [" ".join(dict.fromkeys(map(str, filled(cells)))) for cells in columns]


def _has_no_letters(cell: Cell) -> bool:
    return not isinstance(cell, str) or not any(map(str.isalpha, cell))


def _is_title(grid: Grid, rows: dict[int, Row], positions: list[int], width: int) -> bool:
    here, following = positions[:2]
    cells, below, set_off = filled(rows[here]), filled(rows[following]), following - here > 1
    header_follows = not any(map(_has_no_letters, below))
    if width == 1:
        return set_off and header_follows and " " in str(cells[0])
    if len(positions) > 2 and _groups(rows, here, following):
        return False
    if re.match(r"#+ |//", str(cells[0])) and _is_comment(rows, positions):
        return True
    if len(cells) == 1:  # unless it is a header of two columns, the first of them unnamed
        return width > 2 or rows[here][0] is not None
    if len(cells) >= width:
        return False
    # A header may have blanks too. But it is as long as the rows below it, and they are not all words.
    is_label = str(cells[0]).endswith(":") or any(map(_has_no_letters, cells))
    if 2 * len(cells) <= width and (set_off or is_label or header_follows):
        return True
    return header_follows and len(below) > len(cells) and (grid.length(here) < grid.length(following) or set_off)


def _is_comment(rows: dict[int, Row], positions: list[int]) -> bool:
    """Whether a header follows. If none does, "# of goals" is the header."""
    following = rows[positions[1]]
    if str(following[0]).startswith(("#", "//")):
        return True
    return not any(map(_has_no_letters, filled(following))) and "# of" not in str(rows[positions[0]][0]).lower()


def _groups(rows: dict[int, Row], above: int, below: int) -> bool:
    """Whether one row names groups of columns, and the next cannot name the columns without it."""
    upper, lower = rows[above], rows[below]
    groups, names = filled(upper), filled(lower)
    if below - above > 1 or (len(groups) == 1 and upper[0] is not None) or str(groups[0]).endswith(":"):
        return False
    if not all(content_of(name) == "word" or is_period(name) for name in names):
        return False
    start = next(at for at, cell in enumerate(upper) if cell is not None)
    spanned = [at for at in range(start + 1, len(upper)) if upper[at] in (None, upper[at - 1])]
    if not any(lower[at] is not None and lower[at - 1] is not None for at in spanned):
        return False
    # Under a header with a blank or a repeat there may simply be data. Figures further down tell the two apart.
    data = [row for at, row in rows.items() if at > below][-3:]
    if not any(lower[at] is not None for at in figure_columns(data) if at in spanned):
        return False
    stands_alone = any(top is not None and bottom in (None, top) for top, bottom in zip(upper, lower, strict=True))
    has_words = any(content_of(lower[at]) == "word" for at in spanned)
    return len(set(names)) < len(names) or (stands_alone and (has_words or lower[0] in (None, upper[0])))


def _before_a_gap(body: list[int], rows: dict[int, Row]) -> list[int]:
    """Without what follows an empty row, unless rows with figures have yet to come."""
    for count in range(2, len(body)):
        is_gap = any(at not in rows for at in range(body[count - 1], body[count]))
        if is_gap and "figure" not in map(content_of, rows[body[count]]) and figure_columns([rows[body[count - 1]]]):
            return body[:count]
    return body


def _label_rows(body: list[int], rows: dict[int, Row]) -> list[int]:
    """The first rows, as long as each has a word in a column that further down has only figures."""
    columns = figure_columns([rows[at] for at in body[(len(body) + 1) // 2 :]])
    count = 0
    while count < len(body) and any(content_of(rows[body[count]][at]) == "word" for at in columns):
        count += 1
    return body[:count]


def _is_units(row: Row, below: list[Row]) -> bool:
    columns = figure_columns(below)
    labels = [str(row[at]) for at in columns if row[at] is not None]
    others = [str(cell) for at, cell in enumerate(row) if at not in columns and cell is not None]
    if not labels or not all(_UNIT.fullmatch(label) for label in labels):
        return False
    if others:
        return all(_SURE_UNIT.fullmatch(cell) for cell in others)
    return None in row or any(_SURE_UNIT.fullmatch(label) for label in labels)


def _with_evidence(labels: list[int], body: list[int], rows: dict[int, Row]) -> list[int]:
    """A stray word, or one remark across a row, is data. Different words over most columns of figures are not."""
    below = [rows[at] for at in body[len(labels) :]]
    columns = figure_columns(below)

    def names_columns(row: Row) -> bool:
        words = [row[at] for at in columns if content_of(row[at]) == "word"]
        has_figures = any(content_of(row[at]) == "figure" for at in columns)
        return not has_figures and len(set(words)) > 1 and 2 * len(words) > len(columns)

    return labels if len(below) > 1 and any(names_columns(rows[at]) for at in labels) else []


def _header_among(candidates: list[int], rows: dict[int, Row], body: list[int], place: str) -> int:
    first = rows[body[0]]
    dated = [at for at, cell in enumerate(first) if is_period(cell)]
    naming = [at for at in candidates if any(_NAMES_DATES.fullmatch(str(rows[at][column])) for column in dated)]
    if len(naming) == 1:
        return naming[0]
    top, bottom = candidates[0], candidates[-1]
    is_whole = all(name is not None for name, cell in zip(rows[bottom], first, strict=True) if cell is not None)
    if len(candidates) == 2 and is_whole and len(filled(rows[top])) + 1 < len(filled(rows[bottom])):
        return bottom  # under names of groups, it names every column by itself
    raise UserError(
        f"{place}: rows {top + 1} to {bottom + 1} all have words above columns of figures, so it is not clear which "
        f"is the header. Name it, as in --header-row {bottom + 1} for the row that starts with "
        f"{quoted(filled(rows[bottom])[0])}, or --header-row {top + 1}-{bottom + 1} to join them. "
        f"To leave out the rows under a header, pass --header-row {top + 1} --range {body[0] + 1}:"
    )


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    """Whether it has figures over all the columns of figures. A header may have years, dates or 1, 2, 3."""
    cells = [row[at] for at in figure_columns(below)]
    are_names = all(map(is_period, cells))
    return not are_names and all(content_of(cell) == "figure" for cell in cells)
