"""The layers that each SQLova head owns a private copy of: two BiLSTMs and column attention."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads.base import masked
from nl2sql_kit.heads.lstm import BiLSTM, Packing, State


class Recurrence(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, layers: int, dropout: float) -> None:
        super().__init__()
        if hidden_size % 2:
            raise UserError(f"hidden_size is {hidden_size}, but two directions share it. Make it even.")
        self.question_lstm = BiLSTM(input_size, hidden_size, layers, dropout)
        self.header_lstm = BiLSTM(input_size, hidden_size, layers, dropout)

    def question(self, encoding: Encoding, state: State | None = None) -> Tensor:
        """[batch, question tokens, hidden]"""
        rows = _layout(encoding).question
        return rows.padded(self.question_lstm(encoding.unpadded_question, rows.packing, state))

    def headers(self, encoding: Encoding) -> Tensor:
        """[batch, columns, hidden]: the output at each header's last token, as in SQLova, not the final states."""
        rows = _layout(encoding).headers
        outputs = self.header_lstm(encoding.unpadded_headers, rows.packing)  # [all header tokens, hidden]
        return rows.padded(outputs.index_select(0, rows.packing.ends - 1))


class _Rows:
    """Sequences of these lengths, whose results belong where `mask` is true."""

    def __init__(self, lengths: Tensor, mask: Tensor) -> None:
        self.packing, self._shape, self._places = Packing(lengths), mask.shape, mask.flatten().nonzero()[:, 0]

    def padded(self, rows: Tensor) -> Tensor:
        padded = rows.new_zeros(self._shape.numel(), rows.shape[1]).index_copy(0, self._places, rows)
        return padded.unflatten(0, self._shape)


class _Layout(NamedTuple):
    question: _Rows
    headers: _Rows


_layouts: WeakKeyDictionary[Encoding, _Layout] = WeakKeyDictionary()


def _layout(encoding: Encoding) -> _Layout:
    """Worked out once for all twelve LSTMs, since a GPU must stop and report the lengths for it."""
    if encoding not in _layouts:
        _layouts[encoding] = _Layout(
            _Rows(encoding.question_mask.sum(-1), encoding.question_mask),
            _Rows(encoding.header_mask.sum(-1)[encoding.column_mask], encoding.column_mask),
        )
    return _layouts[encoding]


class Attended(NamedTuple):
    question: Tensor  # [batch, question tokens, hidden]
    headers: Tensor  # [batch, columns, hidden]
    context: Tensor  # [batch, columns, hidden]
    weights: Tensor  # [batch, columns, question tokens]


class ColumnAttention(nn.Module):
    """Each column's own summary of the question. Switched off, all columns share one summary."""

    def __init__(self, input_size: int, hidden_size: int, layers: int, dropout: float, enabled: bool) -> None:
        super().__init__()
        self.recurrence = Recurrence(input_size, hidden_size, layers, dropout)
        self.enabled = enabled
        self.key = nn.Linear(hidden_size, hidden_size if enabled else 1)

    def forward(self, encoding: Encoding) -> Attended:
        question, headers = self.recurrence.question(encoding), self.recurrence.headers(encoding)
        keys = self.key(question).mT  # [batch, hidden or 1, question tokens]
        scores = headers @ keys if self.enabled else keys.expand(-1, headers.shape[1], -1)
        weights = masked(scores, encoding.question_mask[:, None]).softmax(-1)
        return Attended(question, headers, weights @ question, weights)


class ColumnPair(nn.Module):
    """A column's context and its header, each through its own map, side by side."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.context, self.header = nn.Linear(hidden_size, hidden_size), nn.Linear(hidden_size, hidden_size)

    def forward(self, attended: Attended) -> Tensor:
        """[batch, columns, 2 * hidden]"""
        return torch.cat([self.context(attended.context), self.header(attended.headers)], dim=-1)


def classifier(input_size: int, hidden_size: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, hidden_size), nn.Tanh(), nn.Linear(hidden_size, classes))
