"""An encoder's input: one example's `Features`, and a padded `Batch` of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from nl2sql_kit.slots.filtering import CELLS_LISTED
from nl2sql_kit.tables.cell_index import Closeness

# For each closeness: a matched cell starts at this token, covers it, ends at it.
MATCH_FLAGS = 3 * len(Closeness)


@dataclass
class Features:
    """One sequence of tokens that holds the question and every header. Plain integers, so that it can be cached."""

    token_ids: list[int]
    question_start: int  # the position of the question's first token
    offsets: Sequence[Sequence[int]]  # per question token: its first character, and the one after its last
    word_ids: list[int]  # per question token
    header_spans: Sequence[Sequence[int]]  # per column: its first position, and the one after its last
    tags: Sequence[Sequence[int]] = field(default_factory=list)  # [kinds of tag, tokens], for the encoder's own use
    matches: Sequence[Sequence[int]] = field(default_factory=list)  # (column, first token, last token, closeness)
    mentions: Sequence[Sequence[int]] = field(default_factory=list)  # (column, question token that is in its header)
    # Cells that are shown for a head to choose from: (column, first position, the one after its last, which cell).
    cells: Sequence[Sequence[int]] = field(default_factory=list)


@dataclass
class Batch:
    token_ids: Tensor  # [batch, tokens]
    token_mask: Tensor  # [batch, tokens], true where there is no padding, as in every mask
    tags: Tensor  # [batch, kinds of tag, tokens]
    question_positions: Tensor  # [batch, question tokens]
    question_mask: Tensor  # [batch, question tokens]
    offsets: Tensor  # [batch, question tokens, 2]
    word_ids: Tensor  # [batch, question tokens], -1 for padding
    header_spans: Tensor  # [batch, columns, 2]
    column_mask: Tensor  # [batch, columns]
    matches: Tensor  # [batch, columns, question tokens, MATCH_FLAGS]
    mentions: Tensor  # [batch, columns, question tokens]
    cells: Tensor  # [batch, columns, CELLS_LISTED, 3]: first position, the one after its last, which cell or -1

    @classmethod
    def of(cls, examples: Sequence[Features], device: torch.device | str = "cpu") -> "Batch":
        size = len(examples)
        lengths = np.array([[len(each.token_ids), len(each.offsets), len(each.header_spans)] for each in examples])
        tokens, question_tokens, columns = lengths.max(axis=0)
        # Each new length costs a compiled kernel, which rare, long inputs would never repay.
        tokens += -tokens % (1 if tokens <= 48 else 4 if tokens <= 64 else 16)
        token_mask, question_mask, column_mask = (
            np.arange(width) < counts[:, None]
            for width, counts in zip((tokens, question_tokens, columns), lengths.T, strict=True)
        )
        token_ids = np.zeros((size, tokens), np.int64)
        tags = np.zeros((size, len(examples[0].tags), tokens), np.int64)
        offsets = np.zeros((size, question_tokens, 2), np.int64)
        word_ids = np.full((size, question_tokens), -1, np.int64)
        header_spans = np.zeros((size, columns, 2), np.int64)
        matches = np.zeros((size, columns, question_tokens, MATCH_FLAGS), np.float32)
        mentions = np.zeros((size, columns, question_tokens), np.float32)
        cells = np.full((size, columns, CELLS_LISTED, 3), (0, 0, -1), np.int64)
        for row, each in enumerate(examples):
            token_ids[row, : len(each.token_ids)] = each.token_ids
            if each.tags:
                tags[row, :, : len(each.token_ids)] = each.tags
            offsets[row, : len(each.offsets)] = each.offsets
            word_ids[row, : len(each.offsets)] = each.word_ids
            header_spans[row, : len(each.header_spans)] = each.header_spans
            for column, first, last, closeness in each.matches:
                flags = matches[row, column, :, 3 * closeness :]
                flags[first, 0] = flags[first : last + 1, 1] = flags[last, 2] = 1
            for column, token in each.mentions:
                mentions[row, column, token] = 1
            for column, listing in groupby(each.cells, key=itemgetter(0)):
                for place, (_, *cell) in enumerate(listing):
                    cells[row, column, place] = cell
        starts = np.array([each.question_start for each in examples])
        positions = (starts[:, None] + np.arange(question_tokens)) * question_mask
        arrays = (token_ids, token_mask, tags, positions, question_mask, offsets, word_ids, header_spans, column_mask)
        return cls(*(torch.from_numpy(array).to(device) for array in (*arrays, matches, mentions, cells)))
