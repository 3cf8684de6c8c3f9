"""A table's cells of text, looked up by their terms. A cell's key is its terms, joined by spaces."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Protocol

from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.table import forgotten_with_tables
from nl2sql_kit.text.terms import terms

SHORTEST_TYPO = 5  # shorter words are too often one letter away from another word
LONGEST_CELL = 400  # in characters; no question spells out more


class CellTerms(Protocol):
    """Everything comes in the order of the columns, and then of the rows."""

    def cells(self, key: str) -> Sequence[tuple[int, str]]:
        """Each distinct cell with this key, with its column."""

    def holders(self, term: str) -> Iterable[str]:
        """The keys that hold the term, once for each time that they do."""

    def count(self, term: str) -> int:
        """The number of its holders."""

    def anchored(self, anchor: str) -> Sequence[str]:
        """The words that are long enough for a typo and have this as one of their `anchors`."""


def anchors(term: str) -> tuple[str, str]:
    # One edit leaves either the first two letters or the last two as they were.
    return term[:2], f"-{term[-2:]}"


def key_of(cell: str) -> str:
    return _joined_terms(cell) if len(cell) <= LONGEST_CELL else ""


@forgotten_with_tables
@lru_cache(maxsize=1 << 15)  # cells recur in a data set's tables, and in their perturbed copies
def _joined_terms(cell: str) -> str:
    return " ".join(terms(cell))


class DictionaryTerms:
    """The quickest to build for a small table."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._cells: dict[str, list[tuple[int, str]]] = {}
        self._holders: dict[str, list[str]] = {}
        for index, column in enumerate(columns):
            if column.kind != "number":
                for cell in column.distinct:
                    if cell is not None:
                        self._add(index, str(cell))

    def _add(self, column: int, cell: str) -> None:
        key = key_of(cell)
        if key in self._cells:
            self._cells[key].append((column, cell))
        elif key:
            self._cells[key] = [(column, cell)]
            for term in key.split(" "):
                self._holders.setdefault(term, []).append(key)

    def cells(self, key: str) -> Sequence[tuple[int, str]]:
        return self._cells.get(key, ())

    def holders(self, term: str) -> Sequence[str]:
        return self._holders.get(term, ())

    def count(self, term: str) -> int:
        return len(self._holders.get(term, ()))

    def anchored(self, anchor: str) -> Sequence[str]:
        return self._by_anchor.get(anchor, ())

    @cached_property
    def _by_anchor(self) -> dict[str, list[str]]:
        buckets: dict[str, list[str]] = {}
        for term in self._holders:
            if len(term) >= SHORTEST_TYPO and term.isalpha():
                for anchor in anchors(term):
                    buckets.setdefault(anchor, []).append(term)
        return buckets
