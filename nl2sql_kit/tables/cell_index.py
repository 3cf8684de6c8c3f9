"""Which cells a question mentions, found through an index that is built once per table."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from nl2sql_kit.tables.arrow_column import ArrowColumn
from nl2sql_kit.tables.arrow_terms import ArrowTerms
from nl2sql_kit.tables.cell_terms import SHORTEST_TYPO, CellTerms, DictionaryTerms, anchors
from nl2sql_kit.tables.table import Table, cached_per_table
from nl2sql_kit.tables.views import TableView
from nl2sql_kit.text.spans import Span, fold
from nl2sql_kit.text.terms import STOP_TERMS, located_terms, term_spans, terms

_LONGEST_PARTIAL_CELL = 8  # in words; longer cells are prose, not names
_CELLS_SCANNED = 200  # per partial match, so that a common word costs the same in a table of any size
_QUESTIONS_REMEMBERED = 1024  # per table
_LARGE_TABLE = 10_000  # rows


class Closeness(IntEnum):
    EXACT = 0  # equal but for case and spacing
    CLOSE = 1  # equal but for accents, plurals, punctuation, number spelling or a typo
    PARTIAL = 2  # some consecutive words of the cell


class Match(NamedTuple):
    column: int
    span: Span
    closeness: Closeness
    cell: str


class TableIndex:
    def __init__(self, table: Table) -> None:
        self.columns = table.columns
        self._terms = _cell_terms(table)
        self._recent: dict[str, list[Match]] = {}  # the encoder and the decoder ask about the same question

    def matches(self, question: str) -> list[Match]:
        """Every mention of a cell that no longer mention in the same column contains, from left to right."""
        if question not in self._recent:
            if len(self._recent) >= _QUESTIONS_REMEMBERED:
                del self._recent[next(iter(self._recent))]
            self._recent[question] = _longest(list(self._find(question)))
        return self._recent[question]

    def _find(self, question: str) -> Iterator[Match]:
        written, spans = located_terms(question)
        found = [term if self._terms.count(term) else self._corrected(term) for term in written]
        for first, span in enumerate(spans):
            if written[first][0].isdigit():
                yield from self._numbers(question, span, written[first])
            run: list[str] = []
            for last in range(first, len(spans)):
                if not (term := found[last]):
                    break
                run.append(term)
                key, place = " ".join(run), Span(span.start, spans[last].end)
                for column, cell in self._terms.cells(key)[:_CELLS_SCANNED]:
                    yield _whole_match(question, column, place, cell)
                # A corrected word on its own is too weak to stand for a longer cell.
                if _is_name(run) and (len(run) > 1 or term == written[last]):
                    for column, cell in self._cells_containing(key, _CELLS_SCANNED):
                        yield Match(column, place, Closeness.PARTIAL, cell)

    def _numbers(self, question: str, span: Span, term: str) -> Iterator[Match]:
        try:
            number = float(term)
        except ValueError:
            return
        signed = question[: span.start].endswith(("-", "−", "–")) and not question[: span.start - 1][-1:].isalnum()
        if signed:
            number, span = -number, Span(span.start - 1, span.end)
        for index, column in enumerate(self.columns):
            if column.holds_number(number):
                yield Match(index, span, Closeness.EXACT, span.cut(question))

    def cells_like(self, text: str, column: int) -> list[str]:
        """The cells of a column that the text could stand for: all of one, or else a part of one."""
        key = " ".join(term if self._terms.count(term) else self._corrected(term) or term for term in terms(text))
        whole = [cell for index, cell in self._terms.cells(key) if index == column]
        return whole or self._containing_in(column, key)

    def cells_around(self, text: str, column: int) -> list[str]:
        """The longer cells of a column that hold these words."""
        return self._containing_in(column, " ".join(terms(text)))

    def _containing_in(self, column: int, key: str) -> list[str]:
        # The limit counts this column's cells only, or a word that is common in another column would hide them.
        found = (cell for index, cell in self._cells_containing(key, None) if index == column)
        return list(islice(found, _CELLS_SCANNED))

    def _cells_containing(self, key: str, limit: int | None) -> Iterator[tuple[int, str]]:
        """Longer cells in which these terms occur in a row."""
        rarest = min(key.split(), key=self._terms.count, default="")
        for holder in islice(self._terms.holders(rarest), limit):
            if holder != key and holder.count(" ") < _LONGEST_PARTIAL_CELL and f" {key} " in f" {holder} ":
                yield from self._terms.cells(holder)

    def _corrected(self, term: str) -> str | None:
        """The table's word that is one edit away, if any."""
        if len(term) < SHORTEST_TYPO or not term.isalpha() or term in STOP_TERMS:
            return None
        for anchor in anchors(term):
            bucket = self._terms.anchored(anchor)
            if bucket and (best := process.extractOne(term, bucket, scorer=OSA.distance, score_cutoff=1)):
                return best[0]
        return None


def _cell_terms(table: Table) -> CellTerms:
    texts = {
        index: each
        for index, each in enumerate(table.columns)
        if isinstance(each, ArrowColumn) and each.kind != "number"
    }
    return ArrowTerms(texts) if texts and len(table.rows) >= _LARGE_TABLE else DictionaryTerms(table.columns)


def _is_name(run: list[str]) -> bool:
    if run[0] in STOP_TERMS or run[-1] in STOP_TERMS:
        return False
    return any(term.isalpha() and (len(term) > 2 or (len(run) > 1 and not term.isascii())) for term in run)


def _whole_match(question: str, column: int, place: Span, cell: str) -> Match:
    """The match, grown to take in the punctuation that the cell starts or ends with."""
    start, end = place
    if not (cell[0].isalnum() and cell[-1].isalnum()):
        inner = term_spans(cell)
        for mark in "".join(reversed(cell[: inner[0].start])).replace(" ", ""):
            if (before := question[:start].rstrip()).endswith(mark):
                start = len(before) - 1
        for mark in cell[inner[-1].end :].replace(" ", ""):
            if (after := question[end:].lstrip()).startswith(mark):
                end = len(question) - len(after) + 1
    exact = fold(question[start:end]).replace(" ", "") == fold(cell).replace(" ", "")
    return Match(column, Span(start, end), Closeness.EXACT if exact else Closeness.CLOSE, cell)


def _longest(matches: list[Match]) -> list[Match]:
    kept: dict[int, list[Match]] = {}
    whole = {match.span for match in matches if match.closeness == Closeness.EXACT}
    for match in sorted(matches, key=lambda match: (match.closeness, match.span.start - match.span.end)):
        rivals = kept.setdefault(match.column, [])
        if any(rival.span.contains(match.span) for rival in rivals):
            continue
        # Words that spell one cell exactly are not also part of another.
        if match.closeness != Closeness.PARTIAL or not any(span.contains(match.span) for span in whole):
            rivals.append(match)
    return sorted((match for rivals in kept.values() for match in rivals), key=lambda match: match.span)


@cached_per_table
def index_for(table: Table) -> TableIndex:
    return TableIndex(table)


def find_matches(question: str, table: Table) -> list[Match]:
    if not isinstance(table, TableView):
        return index_for(table).matches(question)
    return [
        match._replace(column=table.chosen.index(match.column))
        for match in index_for(table.source).matches(question)
        if match.column in table.chosen
    ]
