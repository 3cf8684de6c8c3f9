"""Six small heads without LSTMs. They leave it to the encoder to relate columns to the question."""

from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from nl2sql_kit import registry
from nl2sql_kit.encoders import MATCH_FLAGS, Encoding
from nl2sql_kit.heads import base, core
from nl2sql_kit.heads.base import masked, of_columns
from nl2sql_kit.heads.choices import Choices


class _ColumnScores(base.Head):
    def __init__(self, *, input_size: int) -> None:
        super().__init__()
        self.output = nn.Linear(input_size, 1)

    def prepare(self, encoding: Encoding) -> Tensor:
        scores: Tensor = self.output(encoding.columns)
        return scores[..., 0]  # [batch, columns]

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return state


@registry.select_column.register("light")
class SelectColumn(_ColumnScores, core.SelectColumnHead):
    """A linear score of each column's vector."""


@registry.where_column.register("light")
class WhereColumn(_ColumnScores, core.WhereColumnHead):
    """A linear score of each column's vector."""


class _Pooled(NamedTuple):
    columns: Tensor  # [batch, columns, size]
    question: Tensor  # [batch, 2 * size]
    weights: Tensor  # [batch, 1, question tokens]


@registry.aggregation.register("light")
class Aggregation(core.AggregationHead):
    """The selected column's vector, the summary, and the question tokens that the head attends to."""

    def __init__(self, *, input_size: int, hidden_size: PositiveInt = 128) -> None:
        super().__init__()
        self.token_weight = nn.Linear(input_size, 1, bias=False)
        self.classify = _perceptron(3 * input_size, hidden_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> _Pooled:
        weights = masked(self.token_weight(encoding.question), encoding.question_mask[..., None]).softmax(1)
        question = torch.cat([(weights * encoding.question).sum(1), encoding.summary], dim=-1)
        return _Pooled(encoding.columns, question, weights.mT)

    def score(self, state: _Pooled, given: Choices) -> Tensor:
        scores: Tensor = self.classify(torch.cat([of_columns(state.columns, given.select_column), state.question], -1))
        return scores  # [batch, aggregates]

    def attention(self, state: _Pooled) -> Tensor:
        return state.weights


@registry.where_number.register("light")
class WhereNumber(core.WhereNumberHead):
    """The summary, and a gated sum of the columns, which can count them."""

    def __init__(self, *, input_size: int, hidden_size: PositiveInt = 128) -> None:
        super().__init__()
        self.gate = nn.Linear(input_size, 1)
        self.classify = _perceptron(2 * input_size + 1, hidden_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> Tensor:
        gates = self.gate(encoding.columns).sigmoid() * encoding.column_mask[..., None]  # [batch, columns, 1]
        scores: Tensor = self.classify(
            torch.cat([encoding.summary, (gates * encoding.columns).sum(1), gates.sum(1)], dim=-1)
        )
        return scores  # [batch, numbers of conditions]

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return state


@registry.where_operator.register("light")
class WhereOperator(core.WhereOperatorHead):
    """A linear map of the condition's column."""

    def __init__(self, *, input_size: int) -> None:
        super().__init__()
        self.output = nn.Linear(input_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> Tensor:
        scores: Tensor = self.output(encoding.columns)
        return scores  # [batch, columns, operators]

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return of_columns(state, given.where_columns)  # [batch, conditions, operators]


class _Projected(NamedTuple):
    question: Tensor  # [batch, question tokens, hidden]
    columns: Tensor  # [batch, columns, hidden]
    links: Tensor  # [batch, columns, question tokens, flags]


@registry.where_value.register("light")
class WhereValue(core.WhereValueHead):
    """Each token with the column, the operator, and whether one of that column's cells starts or ends there."""

    def __init__(self, *, input_size: int, hidden_size: PositiveInt = 128) -> None:
        super().__init__()
        self.token, self.column = nn.Linear(input_size, hidden_size), nn.Linear(input_size, hidden_size, bias=False)
        self.link = nn.Linear(MATCH_FLAGS + 1, hidden_size, bias=False)
        self.operator = nn.Parameter(0.1 * torch.randn(self.num_operators, hidden_size))
        self.output = nn.Linear(hidden_size, 2, bias=False)

    def prepare(self, encoding: Encoding) -> _Projected:
        return _Projected(self.token(encoding.question), self.column(encoding.columns), encoding.links)

    def score(self, state: _Projected, given: Choices) -> Tensor:
        condition = of_columns(state.columns, given.where_columns) + self.operator[given.where_operators]
        links = self.link(of_columns(state.links, given.where_columns))
        scores: Tensor = self.output((state.question[:, None] + condition[:, :, None] + links).tanh())
        return scores  # [batch, conditions, question tokens, 2]


def _perceptron(input_size: int, hidden_size: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, hidden_size), nn.SiLU(), nn.Linear(hidden_size, classes))
