"""Splitting text into a tokenizer's pieces, one word at a time."""

from functools import lru_cache
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from nl2sql_kit.text.spans import Span, word_spans


class Pieces(NamedTuple):
    ids: list[int]
    offsets: list[Span]
    word_ids: list[int]


class PieceSplitter:
    """No piece crosses a word boundary, so any run of words can be a value, and "[SEP]" in a cell stays text."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._unknown: int = tokenizer.sep_token_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self._word = lru_cache(maxsize=1 << 17)(self._split_word)
        self.ids = lru_cache(maxsize=1 << 16)(self._split_name)

    def split(self, text: str) -> Pieces:
        pieces = Pieces([], [], [])
        for word_id, (start, end) in enumerate(word_spans(text)):
            # Byte-level tokenizers spell a word differently after a space.
            for piece, first, last in self._word(text[start:end], start == 0 or text[start - 1].isspace()):
                pieces.ids.append(piece)
                pieces.offsets.append(Span(start + first, start + last))
                pieces.word_ids.append(word_id)
        return pieces

    def _split_name(self, text: str) -> list[int]:
        return self.split(text.encode(errors="replace").decode()).ids or [self._unknown]

    def _split_word(self, word: str, after_space: bool) -> list[tuple[int, int, int]]:
        encoded = self._tokenizer.encode(" " * after_space + word, add_special_tokens=False)
        starts = [0, *(max(start - after_space, 0) for start, _ in encoded.offsets[1:])]
        return list(zip(encoded.ids or [self._unknown], starts, [*starts[1:], len(word)], strict=True))
