"""What an encoder hands to the heads."""

from functools import cached_property

import torch
from torch import Tensor

from nl2sql_kit.encoders.features import Batch


class Encoding:
    """Views of one vector per token. An encoder may replace `columns` and `summary` with something better."""

    def __init__(self, tokens: Tensor, batch: Batch) -> None:
        self.tokens = tokens  # [batch, tokens, size]; like the unpadded views it may be bf16, while all else is fp32
        self.question = self._at(batch.question_positions).float()  # [batch, question tokens, size]
        self._question_positions = batch.question_positions
        self.question_mask = batch.question_mask  # [batch, question tokens]
        self.word_ids = batch.word_ids  # [batch, question tokens]
        self.offsets = batch.offsets  # [batch, question tokens, 2], in characters of the original question
        self.column_mask = batch.column_mask  # [batch, columns]
        self.header_spans = batch.header_spans  # [batch, columns, 2], positions in `tokens`
        self.matches = batch.matches  # [batch, columns, question tokens, MATCH_FLAGS]; zero if no cells were read
        self.mentions = batch.mentions  # [batch, columns, question tokens]: the token is a word of the header
        self.listed = batch.cells[..., 2]  # [batch, columns, listed cells]: which of the column's cells, or -1
        self._cell_spans = batch.cells[..., :2]
        self.summary = tokens[:, 0].float()  # [batch, size]
        self.attention: Tensor | None = None  # [batch, columns, question tokens], for `explain`, if the encoder has any

    @cached_property
    def columns(self) -> Tensor:
        """[batch, columns, size]: the mean of each header's tokens."""
        return self._means(self.header_spans)

    @cached_property
    def cells(self) -> Tensor:
        """[batch, columns, listed cells, size]: the mean of each listed cell's tokens."""
        return self._means(self._cell_spans.flatten(1, 2)).unflatten(1, self.listed.shape[1:])

    @cached_property
    def header_mask(self) -> Tensor:
        """[batch, columns, header tokens]"""
        lengths = self.header_spans.diff(dim=-1)  # [batch, columns, 1]
        return torch.arange(int(lengths.max()), device=lengths.device) < lengths

    @cached_property
    def header_tokens(self) -> Tensor:
        """[batch, columns, header tokens, size]"""
        return self._at(self._header_positions).float()

    @cached_property
    def unpadded_question(self) -> Tensor:
        """[all question tokens, size], example after example."""
        return self._unpadded(self._question_positions, self.question_mask)

    @cached_property
    def unpadded_headers(self) -> Tensor:
        """[all header tokens, size], header after header."""
        return self._unpadded(self._header_positions, self.header_mask)

    @cached_property
    def links(self) -> Tensor:
        """[batch, columns, question tokens, MATCH_FLAGS + 1]: `matches` and `mentions` side by side."""
        return torch.cat([self.matches, self.mentions[..., None]], dim=-1)

    @property
    def _header_positions(self) -> Tensor:
        steps = torch.arange(self.header_mask.shape[-1], device=self.tokens.device)
        return (self.header_spans[..., :1] + steps) * self.header_mask

    def _means(self, spans: Tensor) -> Tensor:
        """[batch, spans, size], for spans of [batch, spans, 2]."""
        positions = torch.arange(self.tokens.shape[1], device=self.tokens.device)
        inside = (spans[..., :1] <= positions) & (positions < spans[..., 1:])
        return (inside / inside.sum(-1, keepdim=True).clamp(min=1)) @ self.tokens.float()

    def _at(self, positions: Tensor) -> Tensor:
        """[batch, ..., size], for positions of [batch, ...]."""
        return self.tokens.flatten(0, 1).index_select(0, self._rows(positions).flatten()).unflatten(0, positions.shape)

    def _unpadded(self, positions: Tensor, mask: Tensor) -> Tensor:
        return self.tokens.flatten(0, 1).index_select(0, self._rows(positions)[mask])

    def _rows(self, positions: Tensor) -> Tensor:
        """The same positions, counted through the whole batch."""
        starts = torch.arange(len(positions), device=positions.device) * self.tokens.shape[1]
        return positions + starts.view(-1, *[1] * (positions.dim() - 1))
