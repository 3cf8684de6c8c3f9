"""The merged cells, percentages and zero-padded codes of an .ods sheet."""

import re
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from nl2sql_kit.tables.readers.sheet_facts import SheetFacts

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_KIND = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_PADDED = re.compile(r"0\d+")


def opendocument_facts(path: Path, name: str) -> SheetFacts:
    facts = SheetFacts()
    with ZipFile(path) as archive, archive.open("content.xml") as content:
        sheet, top = None, 0
        for event, element in iterparse(content, events=("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                if sheet == name:
                    break  # later sheets need not be parsed
                sheet, top = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows = range(top, top + _count(element, "rows-repeated"))
                if sheet == name:
                    _add_row(facts, element, rows)
                top = rows.stop
                element.clear()  # or the whole document would be held in memory
    return facts


def _add_row(facts: SheetFacts, row: Element, rows: range) -> None:
    left = 0
    for cell in row:
        columns = range(left, left + _count(cell, "columns-repeated"))
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height > 1 or width > 1:
            facts.merged.append(((rows.start, left), (rows.start + height - 1, left + width - 1)))
        if pattern := _telling_pattern(cell):
            for position in product(rows, columns):
                facts.add_format(position, pattern)
        left = columns.stop


def _telling_pattern(cell: Element) -> str:
    """Each cell stores the text that it shows, so its style need not be looked up."""
    if cell.get(_KIND) == "percentage":
        return "%"
    shown = cell.findtext(_PARAGRAPH, "") if cell.get(_KIND) == "float" else ""
    return "0" * len(shown) if _PADDED.fullmatch(shown) else ""


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
