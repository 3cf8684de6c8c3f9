"""Splitting text into a tokenizer's pieces, each with its characters and its word."""

import re
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any, NamedTuple

from tokenizers import Tokenizer
from tokenizers.models import WordPiece

from nl2sql_kit.text.spans import Span, word_spans

_NO_WORD = -1  # of a piece that stands for a space alone, at which no value can start or end
_CLAUSE_END = re.compile(r"[?,](?=\s|$)|\.(?=\s*$)")


class Pieces(NamedTuple):
    ids: list[int]
    offsets: list[Span]
    word_ids: list[int]


class Splitter(ABC):
    """A special token's name in a question or a cell, such as "[SEP]", stays text."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._unknown: int = tokenizer.sep_token_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.ids = lru_cache(maxsize=1 << 16)(self._split_name)

    @abstractmethod
    def split(self, text: str) -> Pieces:
        """The pieces of a question."""

    def _split_name(self, text: str) -> list[int]:
        # After a space, so that a byte-level tokenizer spells a header or a cell as it would in the question.
        return self.split(" " + text.encode(errors="replace").decode()).ids or [self._unknown]


def splitter_for(tokenizer: Any) -> Splitter:
    is_word_piece = isinstance(tokenizer.backend_tokenizer.model, WordPiece)
    return WordSplitter(tokenizer) if is_word_piece else SentenceSplitter(tokenizer)


class WordSplitter(Splitter):
    """One word at a time, as WordPiece works anyway. No piece crosses a word's edge, so any words can be a value."""

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer)
        self._word = lru_cache(maxsize=1 << 17)(self._split_word)

    def split(self, text: str) -> Pieces:
        pieces = Pieces([], [], [])
        for word_id, (start, end) in enumerate(word_spans(text)):
            # Byte-level tokenizers spell a word differently after a space.
            space = " " if start == 0 or text[start - 1].isspace() else ""
            for piece, first, last in self._word(space, text[start:end]):
                pieces.ids.append(piece)
                pieces.offsets.append(Span(start + first, start + last))
                pieces.word_ids.append(word_id)
        return pieces

    def _split_word(self, space: str, word: str) -> list[tuple[int, int, int]]:
        encoded = self._tokenizer.encode(space + word, add_special_tokens=False)
        starts = [0, *(max(start - len(space), 0) for start, _ in encoded.offsets[1:])]
        return list(zip(encoded.ids or [self._unknown], starts, [*starts[1:], len(word)], strict=True))


class SentenceSplitter(Splitter):
    """The whole text at once, for SentencePiece and byte-level tokenizers, whose pieces may span several words."""

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer)
        self._tokenizer.encode_special_tokens = True
        self._special = set(tokenizer.all_special_ids)

    def split(self, text: str) -> Pieces:
        words = word_spans(text)
        if not words:
            return Pieces([], [], [])
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        ids = [self._unknown if piece in self._special else piece for piece in encoded.ids] or [self._unknown]
        offsets = list(map(_characters, [text] * len(ids), encoded.tokens, encoded.offsets)) or [words[0]]
        if offsets[0].start > words[0].start:  # the tokenizer dropped the first characters
            offsets[0] = Span(words[0].start, offsets[0].end)
        return Pieces(ids, offsets, _word_ids(offsets, words))


def _characters(text: str, token: str, offsets: tuple[int, int]) -> Span:
    """A piece's characters as part of a value: without spaces, and without the "?" of a piece such as ")?"."""
    start, end = offsets
    if token == "▁":  # SentencePiece's space takes the offsets of the next character, if there was no space to take
        return Span(start, start)
    start = end - len(text[start:end].lstrip())
    return Span(start, end - 1 if end - start > 1 and _CLAUSE_END.match(text, end - 1) else end)


def _word_ids(offsets: list[Span], words: list[Span]) -> list[int]:
    """Pieces are one word unless a word's edge lies between them or inside either, so that every value has a span."""
    edges = {edge for word in words for edge in word}
    word_ids, word_id, previous = [], -1, None
    for span in offsets:
        if span.start == span.end:
            word_ids.append(_NO_WORD)
            continue
        shares_character = previous is not None and span.start < previous.end  # each has some of its bytes
        if previous is None or (not shares_character and not edges.isdisjoint(range(previous.start + 1, span.end))):
            word_id += 1
        word_ids.append(word_id)
        previous = span
    return word_ids
