"""What calamine does not report about an .xlsx sheet: its cells' formats, its formulas and its true size."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from nl2sql_kit.tables.readers.options import cell_position
from nl2sql_kit.tables.readers.sheet_facts import Position, SheetFacts, telling_pattern

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_PIECE, _OVERLAP = 1 << 16, 32  # bytes
# A formula; a cell beyond column Z or row 999,999, which could put the sheet over a limit; or unusual XML.
_NOT_PLAIN = [
    re.compile(rb"<f[ >/]"),
    re.compile(rb'r="[A-Z](?:[A-Z]|\d{7})'),
    re.compile(rb":c "),
    re.compile(rb"r='"),
]


class OpenXmlWorkbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book = fromstring(archive.read("xl/workbook.xml"))
        links = {link.get("Id"): link.attrib for link in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
        parts = {key: posixpath.normpath(posixpath.join("/xl", link["Target"]))[1:] for key, link in links.items()}
        self._parts = {
            sheet.get("name"): parts[key]
            for sheet in book.iterfind(".//{*}sheet")
            for attribute, key in sheet.items()
            if attribute.endswith("}id") and key in parts
        }
        styles = [parts[key] for key, link in links.items() if link["Type"].endswith("/styles")]
        self._formats = self._formats_by_style(styles[0]) if styles else {}
        self._asks_to_calculate = any(each.get("fullCalcOnLoad") == "1" for each in book.iterfind("{*}calcPr"))

    def is_blank(self, name: str) -> bool:
        return not any(facts.height for facts in self.scan(name))

    def is_plain(self, name: str) -> bool:
        """Whether a scan, which takes longer than reading the cells, would find nothing that matters."""
        if self._formats:
            return False
        with self._archive.open(self._parts[name]) as sheet:
            text = b""
            while piece := sheet.read(_PIECE):
                text = text[-_OVERLAP:] + piece
                if any(pattern.search(text) for pattern in _NOT_PLAIN):
                    return False
        return True

    def uncalculated(self, facts: SheetFacts) -> list[Position]:
        """The formulas with no stored value. Some programs store 0 for each, and ask for them to be calculated."""
        if self._asks_to_calculate and set(facts.formulas.values()) == {"0"}:
            return list(facts.formulas)
        return [position for position, value in facts.formulas.items() if not value]

    def scan(self, name: str) -> Iterator[SheetFacts]:
        """What is known so far, after each piece of the sheet."""
        scanner = _Scanner(self._formats)
        with self._archive.open(self._parts[name]) as sheet:
            while piece := sheet.read(_PIECE):
                scanner.parser.Parse(piece)
                yield scanner.facts

    def _formats_by_style(self, part: str) -> dict[str, str]:
        """Only those that show another number than the one stored."""
        if part not in self._archive.namelist():
            return {}
        styles = fromstring(self._archive.read(part))
        own = {each.attrib["numFmtId"]: each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
        formats = {}
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if pattern := telling_pattern((_BUILT_IN_FORMATS | own).get(style.get("numFmtId", ""), "")):
                formats[str(number)] = pattern
        return formats


class _Scanner:
    def __init__(self, formats: dict[str, str]) -> None:
        self.facts, self._formats = SheetFacts(), formats
        self._row, self._column = -1, -1
        self._cell: dict[str, str] = {}
        self._columns: dict[str, int] = {}  # by their letters
        self.parser = ParserCreate()
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._cell, self.parser.CharacterDataHandler = attributes, None
            self._column = self._column_of(attributes["r"]) if "r" in attributes else self._column + 1
        elif tag in ("v", "is"):
            self._value()
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            self.parser.CharacterDataHandler = None
        elif tag == "f" and self._cell:
            self.facts.formulas[self._row, self._column] = "text" if self._cell.get("t") == "str" else ""
        elif tag == "extLst":  # the formulas of charts and rules follow
            self._cell, self.parser.CharacterDataHandler = {}, None

    def _column_of(self, name: str) -> int:
        letters = name.rstrip("0123456789")
        if letters not in self._columns:
            self._columns[letters] = cell_position(name)[1]
        return self._columns[letters]

    def _value(self) -> None:
        facts, position = self.facts, (self._row, self._column)
        facts.height, facts.width = max(facts.height, self._row + 1), max(facts.width, self._column + 1)
        if position in facts.formulas:
            self.parser.CharacterDataHandler = self._formula_value
        facts.add_format(position, self._formats.get(self._cell.get("s", "0"), ""))

    def _formula_value(self, text: str) -> None:
        self.facts.formulas[self._row, self._column] += text.strip()
