"""The percentages and zero-padded codes of an .xls sheet."""

import io
from pathlib import Path

from nl2sql_kit.tables.readers.sheet_facts import SheetFacts, telling_pattern


def binary_excel_facts(path: Path, name: str) -> SheetFacts:
    import xlrd  # seldom needed

    facts = SheetFacts()
    # It would print its remarks to standard output, and refuse harmless flaws that exporters leave in the container.
    options = {"logfile": io.StringIO(), "ignore_workbook_corruption": True}
    with xlrd.open_workbook(path, formatting_info=True, on_demand=True, ragged_rows=True, **options) as book:
        patterns = [telling_pattern(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
        if any(patterns):
            for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
                for column, cell in enumerate(cells):
                    if cell.ctype == xlrd.XL_CELL_NUMBER:
                        facts.add_format((row, column), patterns[cell.xf_index])
    return facts
