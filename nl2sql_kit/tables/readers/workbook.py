"""Spreadsheets, as grids of the values that their cells show."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.readers.binary_excel import binary_excel_facts
from nl2sql_kit.tables.readers.grid import Grid
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.open_xml import OpenXmlWorkbook
from nl2sql_kit.tables.readers.opendocument import opendocument_facts
from nl2sql_kit.tables.readers.options import Area, cell_name
from nl2sql_kit.tables.readers.raw import Percentage, from_values
from nl2sql_kit.tables.readers.sheet_facts import SheetFacts


def sheet_names(path: Path) -> list[str]:
    """Without the blank sheets that new workbooks come with, unless there is no other."""
    if _members(path):
        with ZipFile(path) as archive:
            check_size(f"{path}, unpacked,", size=sum(member.file_size for member in archive.infolist()))
    with _opened(path) as workbook:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if len(names) == 1:
            return names
        if "xl/workbook.xml" not in _members(path):
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [sheet.name for sheet in sheets if sheet.height] or names[:1]
    # calamine would load each sheet whole, before its size has been checked.
    with ZipFile(path) as archive:
        book = OpenXmlWorkbook(archive)
        return [name for name in names if not book.is_blank(name)] or names[:1]


def read_sheet(path: Path, name: str, area: Area) -> Grid:
    place, members = f'{path}, sheet "{name}"', _members(path)
    facts = _checked_facts(path, name, place, area) if "xl/workbook.xml" in members else SheetFacts()
    is_opendocument = "content.xml" in members
    with _opened(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_opendocument)
        check_size(f"{place},", rows=sheet.height - 1, columns=sheet.width)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    columns = [list(map(_shown, cells)) for cells in zip(*rows, strict=True)]
    if is_opendocument:  # only now, when the sheet is known to be within the limits
        facts = opendocument_facts(path, name)
    elif not members:
        facts = binary_excel_facts(path, name)

    def number_at(row: int, column: int) -> float | None:
        cell = columns[column][row] if column < len(columns) and row < len(rows) else None
        return cell if type(cell) in (int, float) else None

    # A sheet stores 12% as 0.12 and the code 00712 as 712, but questions use what it shows.
    for row, column in facts.percentages:
        if (number := number_at(row, column)) is not None:
            columns[column][row] = Percentage(_shown(100.0 * number))
    for (row, column), digits in facts.padded.items():
        if (number := number_at(row, column)) is not None:
            columns[column][row] = f"{number:0{digits}.0f}"
    # A cell merged down several rows belongs to each of them.
    merged = facts.merged if is_opendocument else sheet.merged_cell_ranges
    for (top, left), (bottom, right) in merged or ():
        if left == right < len(columns):
            for row in range(top + 1, min(bottom + 1, len(rows))):
                columns[left][row] = columns[left][top]
    return Grid(place, [from_values(cells) for cells in columns])


def _shown(cell: Any) -> Any:
    if type(cell) is float and not cell.is_integer():
        return float(f"{cell:.15g}")  # a sheet shows and compares 15 digits, so 19.99 * 5 is 99.95
    return str(cell) if isinstance(cell, CellError) else cell


def _checked_facts(path: Path, name: str, place: str, area: Area) -> SheetFacts:
    with ZipFile(path) as archive:
        book, facts = OpenXmlWorkbook(archive), SheetFacts()
        for facts in () if book.is_plain(name) else book.scan(name):
            check_size(f"{place},", rows=facts.height - 1, columns=facts.width)
    for row, column in book.uncalculated(facts):
        if area.holds(row, column):
            raise UserError(
                f"{place}, cell {cell_name(row, column)}: its formula has no stored value, because the program that "
                "wrote the file did not calculate it. Open the file in a spreadsheet and save it, or leave out such "
                "cells with --range."
            )
    return facts


def _members(path: Path) -> list[str]:
    """The files in a zipped workbook. They tell its format, since exports are often given the wrong ending."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            return []
        return ZipFile(stream).namelist()


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
        yield workbook
