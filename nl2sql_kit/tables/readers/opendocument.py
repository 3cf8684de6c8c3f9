"""The merged cells of an .ods sheet, which calamine does not report."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

CellRange = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_ranges(path: Path, name: str) -> Iterator[CellRange]:
    with ZipFile(path) as archive, archive.open("content.xml") as content:
        sheet, top = None, 0
        for event, element in iterparse(content, events=("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                if sheet == name:
                    return  # later sheets need not be parsed
                sheet, top = element.get(f"{_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if sheet == name:
                    yield from _starting_in(element, top)
                top += _count(element, "rows-repeated")
                element.clear()  # or the whole document would be held in memory


def _starting_in(row: Element, top: int) -> Iterator[CellRange]:
    left = 0
    for cell in row:
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height > 1 or width > 1:
            yield (top, left), (top + height - 1, left + width - 1)
        left += _count(cell, "columns-repeated")


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
