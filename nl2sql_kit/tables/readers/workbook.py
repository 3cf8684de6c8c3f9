"""Spreadsheets, as rows of the values that their cells show."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum

from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.opendocument import merged_ranges

_OPEN_XML = (".xlsx", ".xlsm")
_ROWS_FOR_FORMATS = 100


def sheet_names(path: Path) -> list[str]:
    """Without the blank sheets that new workbooks come with, unless there is no other."""
    if path.suffix.lower() != ".xls":
        with ZipFile(path) as archive:
            check_size(f"{path}, unpacked,", size=sum(member.file_size for member in archive.infolist()))
    with CalamineWorkbook.from_path(path) as workbook:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if len(names) == 1:
            return names
        if path.suffix.lower() not in _OPEN_XML:
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [sheet.name for sheet in sheets if sheet.height] or names[:1]
    # calamine would load each sheet whole, before its size has been checked.
    with _streamed(path) as streamed:
        return [name for name in names if _has_a_cell(streamed[name])] or names[:1]


def read_sheet(path: Path, name: str) -> list[list[Any]]:
    formats = _number_formats(path, name) if path.suffix.lower() in _OPEN_XML else {}
    is_opendocument = path.suffix.lower() == ".ods"
    with CalamineWorkbook.from_path(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_opendocument)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A cell merged down several rows belongs to each of them.
    merged = merged_ranges(path, name) if is_opendocument else sheet.merged_cell_ranges
    for (top, left), (bottom, right) in merged or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    # A sheet stores 12% as 0.12 and the code 00712 as 712, but questions use what it shows.
    for column, pattern in formats.items():
        is_percent, is_code = "%" in re.sub(r'".*?"|\\.', "", pattern), re.fullmatch("00+", pattern)
        for row in rows if is_percent or is_code else ():
            if type(cell := row[column]) in (int, float):
                row[column] = f"{100 * cell:.15g}%" if is_percent else f"{cell:0{len(pattern)}.0f}"
    return rows


def _number_formats(path: Path, name: str) -> dict[int, str]:
    """Each column's number format. calamine, which is far quicker at reading cells, does not report them."""
    with _streamed(path) as workbook:
        sheet = workbook[name]
        check_size(f'{path}, sheet "{name}",', rows=sheet.max_row or 0, columns=sheet.max_column or 0)
        return {
            cell.column - 1: cell.number_format
            for row in sheet.iter_rows(max_row=_ROWS_FOR_FORMATS)
            for cell in row
            if cell.value is not None and cell.data_type in ("n", "f")
        }


def _has_a_cell(sheet: Any) -> bool:
    sheet.reset_dimensions()  # or rows are padded to a stated width, and cut at a stated height that may be wrong
    return any(cell is not None for row in sheet.iter_rows(values_only=True) for cell in row)


@contextmanager
def _streamed(path: Path) -> Iterator[Any]:
    import openpyxl  # slow to import

    with warnings.catch_warnings(action="ignore"), closing(openpyxl.load_workbook(path, read_only=True)) as workbook:
        yield workbook
