"""`CellTerms` for a large table, held in arrays. Python sees only the cells and words that need its rules."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nl2sql_kit.tables.arrays import (
    TEXT,
    Array,
    Positions,
    as_mask,
    bytes_of,
    changed_where,
    containing,
    from_bytes,
    matching,
)
from nl2sql_kit.tables.arrow_column import ArrowColumn
from nl2sql_kit.tables.cell_terms import LONGEST_CELL, SHORTEST_TYPO, key_of
from nl2sql_kit.text.numbers import NUMBER_WORDS
from nl2sql_kit.text.terms import term_of

# In ASCII text with no number such as 1,200 or 3.5, the words are simply the runs of letters and digits.
_NOT_SIMPLE = r"[^\x00-\x7f]|[0-9][.,][0-9]"
_LOWER_OR_SPACE = np.array(
    [ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256)], np.uint8
)
# `term_of` leaves every other such word as it is.
_MAY_CHANGE = f"(?:[sy]|[isxzh]e|^(?:{'|'.join(NUMBER_WORDS)}))$"
_HOLDERS_AT_ONCE = 256


class ArrowTerms:
    def __init__(self, columns: dict[int, ArrowColumn]) -> None:
        cells = [column.distinct_array.drop_null() for column in columns.values()]
        self._indices, self._ends = list(columns), np.cumsum([len(each) for each in cells])
        self._cells = pa.concat_arrays(cells)
        self._keys = _keys_of(self._cells)
        self._by_key = Positions(self._keys)
        first = self._by_key.firsts()
        words = pc.split_pattern(self._keys if len(first) == len(self._keys) else self._keys.take(first), " ")
        self._words, self._holders = words.flatten(), first[pc.list_parent_indices(words).to_numpy()]
        self._by_word = Positions(self._words)
        self._anchored: dict[str, list[str]] = {}

    def cells(self, key: str) -> Sequence[tuple[int, str]]:
        found = self._by_key.find(key)
        columns = self._ends.searchsorted(found, "right")
        return [(self._indices[column], self._cells[at].as_py()) for column, at in zip(columns, found, strict=True)]

    def holders(self, term: str) -> Iterator[str]:
        found = self._holders[self._by_word.find(term)]
        for start in range(0, len(found), _HOLDERS_AT_ONCE):
            yield from self._keys.take(found[start : start + _HOLDERS_AT_ONCE]).to_pylist()

    def count(self, term: str) -> int:
        return self._by_word.count(term)

    def anchored(self, anchor: str) -> Sequence[str]:
        if anchor not in self._anchored:
            words = self._long_words
            chosen = pc.ends_with(words, anchor[1:]) if anchor[0] == "-" else pc.starts_with(words, anchor)
            self._anchored[anchor] = words.filter(chosen).unique().to_pylist()
        return self._anchored[anchor]

    @cached_property
    def _long_words(self) -> Array:
        words = self._words
        return words.filter(pc.and_(pc.greater_equal(pc.utf8_length(words), SHORTEST_TYPO), pc.utf8_is_alpha(words)))


def _keys_of(cells: Array) -> Array:
    data, starts = bytes_of(cells)
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(from_bytes(_LOWER_OR_SPACE[data], starts)))
    flat = words.flatten()
    terms = changed_where(flat, matching(flat, _MAY_CHANGE), term_of.__wrapped__, flat)
    keys = pc.binary_join(pa.ListArray.from_arrays(words.offsets, terms), pa.scalar(" ", TEXT))
    is_odd = containing(cells, _NOT_SIMPLE) | as_mask(pc.greater(pc.binary_length(cells), LONGEST_CELL))
    return changed_where(cells, is_odd, key_of, keys)
