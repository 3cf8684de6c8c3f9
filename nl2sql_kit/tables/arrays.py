"""Operations on Arrow arrays of text that Arrow itself lacks."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array: TypeAlias = Any  # pyarrow has no type annotations
TEXT = pa.large_string()

_BATCH = 1 << 16


def as_mask(flags: Array) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False), dtype=bool)


def matching(texts: Array, pattern: str) -> NDArray[np.bool_]:
    """Which texts hold the pattern, which is in RE2's syntax."""
    return as_mask(pc.match_substring_regex(texts, pattern))


def containing(texts: Array, pattern: str) -> NDArray[np.bool_]:
    """As `matching`, for a pattern with no anchors. It is quicker where no text holds it."""
    data, starts = bytes_of(texts)
    if matching(from_bytes(data, starts[[0, -1]]), pattern)[0]:
        return matching(texts, pattern)
    return np.zeros(len(texts), dtype=bool)


def values_of(array: Array) -> Iterator[Any]:
    """As Python objects, of which few exist at once."""
    batches = (array.slice(start, _BATCH) for start in range(0, len(array), _BATCH))
    return chain.from_iterable(batch.to_pylist() for batch in batches)


def changed_where(texts: Array, chosen: NDArray[np.bool_], change: Callable[[str], str], others: Array) -> Array:
    """`others`, but at the chosen places what Python makes of `texts`. Each distinct text is changed once."""
    if not chosen.any():
        return others
    encoded = texts.filter(chosen).dictionary_encode()
    changed = pa.array(map(change, values_of(encoded.dictionary)), TEXT)
    return pc.replace_with_mask(others, pa.array(chosen), changed.take(encoded.indices))


def bytes_of(texts: Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The texts' UTF-8, end to end, and where each starts, followed by where the last ends."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def from_bytes(data: NDArray[np.uint8], starts: NDArray[np.int64]) -> Array:
    return pa.Array.from_buffers(TEXT, len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(data)])


class Positions(Mapping[str, list[int]]):
    """For each text of an array, where it stands. It is a dictionary that holds no Python object per text."""

    def __init__(self, texts: Array) -> None:
        self._texts = texts
        hashes = np.fromiter(map(hash, values_of(texts)), np.int64, len(texts))
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]

    def find(self, text: str) -> NDArray[np.intp]:
        """In order. Texts are told apart by a 64-bit hash."""
        return np.sort(self._order[self._range(text)])

    def count(self, text: str) -> int:
        return len(self._order[self._range(text)])

    def firsts(self) -> NDArray[np.intp]:
        """Where each text first stands, in order."""
        if not len(self._order):
            return self._order
        starts = np.flatnonzero(np.concatenate([[True], self._hashes[1:] != self._hashes[:-1]]))
        return np.sort(np.minimum.reduceat(self._order, starts))

    def _range(self, text: str) -> slice:
        if not text:
            return slice(0)
        return slice(self._hashes.searchsorted(hash(text), "left"), self._hashes.searchsorted(hash(text), "right"))

    def __getitem__(self, text: str) -> list[int]:
        if not self.count(text):
            raise KeyError(text)
        return self.find(text).tolist()

    def __iter__(self) -> Iterator[str]:
        return values_of(self._distinct)

    def __len__(self) -> int:
        return len(self._distinct)

    @cached_property
    def _distinct(self) -> Array:
        return self._texts.filter(pc.not_equal(self._texts, "")).unique()
