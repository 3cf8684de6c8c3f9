"""SQLova's six heads (Hwang, Yim, Park and Seo, 2019). They share no weights."""

from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit import registry
from nl2sql_kit.encoders import Encoding
from nl2sql_kit.encoders.stock import is_stock
from nl2sql_kit.encoders.transformer import Dropout
from nl2sql_kit.heads import base, core
from nl2sql_kit.heads.base import masked, of_columns
from nl2sql_kit.heads.choices import Choices
from nl2sql_kit.heads.sqlova_layers import Attended, ColumnAttention, ColumnPair, Recurrence, classifier


class _AttendingHead(base.Head):
    def __init__(
        self,
        *,
        input_size: int,
        hidden_size: PositiveInt = 100,
        layers: PositiveInt = 2,
        dropout: Dropout = 0.3,
        column_attention: bool = True,
    ) -> None:
        super().__init__()
        self.attend = ColumnAttention(input_size, hidden_size, layers, dropout, column_attention)
        self.add_layers(hidden_size)

    def add_layers(self, hidden_size: int) -> None:
        raise NotImplementedError

    def prepare(self, encoding: Encoding) -> Attended:
        attended: Attended = self.attend(encoding)
        return attended

    def attention(self, state: Attended) -> Tensor:
        return state.weights


class _ColumnScores(_AttendingHead):
    def add_layers(self, hidden_size: int) -> None:
        self.pair, self.output = ColumnPair(hidden_size), nn.Linear(2 * hidden_size, 1)

    def score(self, state: Attended, given: Choices) -> Tensor:
        scores: Tensor = self.output(self.pair(state).tanh())
        return scores[..., 0]  # [batch, columns]


@registry.select_column.register("sqlova")
class SelectColumn(_ColumnScores, core.SelectColumnHead):
    """SCP: each column's header beside its view of the question."""


@registry.where_column.register("sqlova")
class WhereColumn(_ColumnScores, core.WhereColumnHead):
    """WCP: each column's header beside its view of the question."""


@registry.aggregation.register("sqlova")
class Aggregation(_AttendingHead, core.AggregationHead):
    """SAP: the selected column's view of the question."""

    def add_layers(self, hidden_size: int) -> None:
        self.classify = classifier(hidden_size, hidden_size, self.num_labels)

    def score(self, state: Attended, given: Choices) -> Tensor:
        scores: Tensor = self.classify(of_columns(state.context, given.select_column))
        return scores  # [batch, aggregates]


@registry.where_operator.register("sqlova")
class WhereOperator(_AttendingHead, core.WhereOperatorHead):
    """WOP: the condition's header beside its view of the question."""

    def add_layers(self, hidden_size: int) -> None:
        self.pair, self.classify = ColumnPair(hidden_size), classifier(2 * hidden_size, hidden_size, self.num_labels)

    def score(self, state: Attended, given: Choices) -> Tensor:
        scores: Tensor = self.classify(of_columns(self.pair(state), given.where_columns))
        return scores  # [batch, conditions, operators]


@registry.where_value.register("sqlova")
class WhereValue(_AttendingHead, core.WhereValueHead):
    """WVP_se: each question token beside the condition's column and operator."""

    def add_layers(self, hidden_size: int) -> None:
        self.pair, self.operator = ColumnPair(hidden_size), nn.Linear(self.num_operators, hidden_size)
        self.hidden, self.output = nn.Linear(4 * hidden_size, hidden_size), nn.Linear(hidden_size, 2)

    def score(self, state: Attended, given: Choices) -> Tensor:
        operator = self.operator(functional.one_hot(given.where_operators, self.num_operators).float())
        condition = torch.cat([of_columns(self.pair(state), given.where_columns), operator], dim=-1)
        scores: Tensor = self.output(self._joined(condition, state.question).tanh())
        return scores  # [batch, conditions, question tokens, 2]

    def _joined(self, condition: Tensor, question: Tensor) -> Tensor:
        """[batch, conditions, question tokens, hidden]: one map of [condition ; token]."""
        if not is_stock(self.hidden, [nn.Linear]):
            conditions = condition[:, :, None].expand(-1, -1, question.shape[1], -1)
            tokens = question[:, None].expand(-1, condition.shape[1], -1, -1)
            return self.hidden(torch.cat([conditions, tokens], dim=-1))
        # In two halves, so that neither is repeated for the other.
        for_condition, for_token = self.hidden.weight.split([condition.shape[-1], question.shape[-1]], dim=1)
        return (
            functional.linear(condition, for_condition, self.hidden.bias)[:, :, None]
            + functional.linear(question, for_token)[:, None]
        )


class _Counted(NamedTuple):
    scores: Tensor  # [batch, numbers of conditions]
    weights: Tensor  # [batch, 1, question tokens]


@registry.where_number.register("sqlova")
class WhereNumber(core.WhereNumberHead):
    """WNP: a summary of the headers starts the LSTM that reads the question."""

    def __init__(
        self, *, input_size: int, hidden_size: PositiveInt = 100, layers: PositiveInt = 2, dropout: Dropout = 0.3
    ) -> None:
        super().__init__()
        self.recurrence = Recurrence(input_size, hidden_size, layers, dropout)
        self.header_weight, self.token_weight = nn.Linear(hidden_size, 1), nn.Linear(hidden_size, 1)
        self.initial_hidden = nn.Linear(hidden_size, layers * hidden_size)
        self.initial_cell = nn.Linear(hidden_size, layers * hidden_size)
        self.classify = classifier(hidden_size, hidden_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> _Counted:
        headers = self.recurrence.headers(encoding)  # [batch, columns, hidden]
        table = (masked(self.header_weight(headers), encoding.column_mask[..., None]).softmax(1) * headers).sum(1)
        hidden, cell = (
            initial(table).unflatten(1, (-1, table.shape[1] // 2)).transpose(0, 1).contiguous()
            for initial in (self.initial_hidden, self.initial_cell)
        )  # each [layers * 2, batch, hidden / 2]
        question = self.recurrence.question(encoding, (hidden, cell))  # [batch, question tokens, hidden]
        weights = masked(self.token_weight(question), encoding.question_mask[..., None]).softmax(1)
        return _Counted(self.classify((weights * question).sum(1)), weights.mT)

    def score(self, state: _Counted, given: Choices) -> Tensor:
        return state.scores

    def attention(self, state: _Counted) -> Tensor:
        return state.weights
