"""Small heads for the optional slots. Like the six light ones, they leave the hard work to the encoder."""

from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit import registry
from nl2sql_kit.encoders import Encoding
from nl2sql_kit.heads import optional
from nl2sql_kit.heads.base import Head, LabelHead, masked, of_columns
from nl2sql_kit.heads.choices import Choices
from nl2sql_kit.slots.filtering import Source
from nl2sql_kit.sql.query import Aggregate

_RARELY = -3.0  # the starting score of one choice among many that are mostly not taken


class _Gist(nn.Module):
    """The summary, with the strongest sign of each feature anywhere in the question or among the columns."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.token, self.column, self.summary = (nn.Linear(input_size, hidden_size) for _ in range(3))

    def forward(self, encoding: Encoding) -> Tensor:
        """[batch, hidden]"""
        tokens = masked(self.token(encoding.question), encoding.question_mask[..., None]).amax(1)
        columns = masked(self.column(encoding.columns), encoding.column_mask[..., None]).amax(1)
        gist: Tensor = tokens + columns + self.summary(encoding.summary)
        return gist


class _GistHead(Head):
    """A head that is given no earlier choice, so that `prepare` does all the work."""

    def __init__(self, *, input_size: int, hidden_size: PositiveInt = 128) -> None:
        super().__init__()
        self.gist = _Gist(input_size, hidden_size)
        self.add_layers(input_size, hidden_size)

    def add_layers(self, input_size: int, hidden_size: int) -> None:
        raise NotImplementedError

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return state


class _Label(_GistHead, LabelHead):
    """A linear map of the gist."""

    def add_layers(self, input_size: int, hidden_size: int) -> None:
        self.output = nn.Linear(hidden_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> Tensor:
        scores: Tensor = self.output(functional.silu(self.gist(encoding)))
        return scores  # [batch, labels]


class _ColumnChoice(_GistHead, optional.ColumnChoiceHead):
    def add_layers(self, input_size: int, hidden_size: int) -> None:
        self.column, self.none = nn.Linear(input_size, hidden_size), nn.Linear(hidden_size, 1)
        self.options = nn.ModuleList(nn.Linear(hidden_size, size, bias=False) for size in self.factors)

    def prepare(self, encoding: Encoding) -> Tensor:
        gist = self.gist(encoding)
        hidden = functional.silu(self.column(encoding.columns) + gist[:, None])  # [batch, columns, hidden]
        # A variant's score is the sum of its factors', so that "descending" is learned once for every aggregate.
        scores = hidden.new_full((*hidden.shape[:2], 1), _RARELY)
        for options in self.options:
            scores = (scores[..., None] + options(hidden)[..., None, :]).flatten(2)  # [batch, columns, variants]
        return torch.cat([self.none(functional.silu(gist)), scores.flatten(1)], dim=1)


class _NumberChoice(_GistHead, optional.NumberChoiceHead):
    def add_layers(self, input_size: int, hidden_size: int) -> None:
        self.labels, self.token = nn.Linear(hidden_size, self.num_labels), nn.Linear(input_size, 1)

    def prepare(self, encoding: Encoding) -> Tensor:
        tokens = self.token(encoding.question)[..., 0] + _RARELY  # [batch, question tokens]
        return torch.cat([self.labels(functional.silu(self.gist(encoding))), tokens], dim=1)


@registry.heads["select_items"].register("light")
class SelectItems(_GistHead, optional.SelectItemsHead):
    """Each column's vector beside the gist."""

    def add_layers(self, input_size: int, hidden_size: int) -> None:
        self.column, self.output = nn.Linear(input_size, hidden_size), nn.Linear(hidden_size, len(Aggregate))

    def prepare(self, encoding: Encoding) -> Tensor:
        scores: Tensor = self.output(functional.silu(self.column(encoding.columns) + self.gist(encoding)[:, None]))
        return scores + _RARELY  # [batch, columns, aggregates]


class _Sources(NamedTuple):
    conditions: Tensor  # [batch, columns, hidden]
    cells: Tensor  # [batch, columns, listed cells, hidden]
    cell_mask: Tensor  # [batch, columns, listed cells]
    others: Tensor  # [batch, columns, hidden]


@registry.heads["where_source"].register("light")
class WhereSource(optional.WhereSourceHead):
    """The condition's column and operator: alone, beside each of its listed cells, and beside each other column."""

    def __init__(self, *, input_size: int, hidden_size: PositiveInt = 128) -> None:
        super().__init__()
        self.column, self.cell, self.other = (nn.Linear(input_size, hidden_size) for _ in range(3))
        self.operator = nn.Parameter(0.1 * torch.randn(self.num_operators, hidden_size))
        self.kinds = nn.Linear(hidden_size, len(Source))
        self.cell_output, self.other_output = nn.Linear(hidden_size, 1), nn.Linear(hidden_size, 1)

    def prepare(self, encoding: Encoding) -> _Sources:
        columns = encoding.columns
        return _Sources(self.column(columns), self.cell(encoding.cells), encoding.listed >= 0, self.other(columns))

    def score(self, state: _Sources, given: Choices) -> Tensor:
        columns = given.where_columns
        condition = of_columns(state.conditions, columns) + self.operator[given.where_operators]
        beside = condition[:, :, None]  # [batch, conditions, 1, hidden]
        cells = self.cell_output(functional.silu(beside + of_columns(state.cells, columns)))[..., 0]
        others = self.other_output(functional.silu(beside + state.others[:, None]))[..., 0] + _RARELY
        cells = masked(cells, of_columns(state.cell_mask, columns))
        return torch.cat([self.kinds(functional.silu(condition)), cells, others], dim=-1)


@registry.heads["where_connective"].register("light")
class WhereConnective(_Label, optional.WhereConnectiveHead):
    """A linear map of the gist."""


@registry.heads["group_by"].register("light")
class GroupBy(_ColumnChoice, optional.GroupByHead):
    """Each column's vector beside the gist."""


@registry.heads["having"].register("light")
class Having(_ColumnChoice, optional.HavingHead):
    """Each column's vector beside the gist."""


@registry.heads["having_value"].register("light")
class HavingValue(_NumberChoice, optional.HavingValueHead):
    """A linear map of the gist, and of each token."""


@registry.heads["order_by"].register("light")
class OrderBy(_ColumnChoice, optional.OrderByHead):
    """Each column's vector beside the gist."""


@registry.heads["limit"].register("light")
class Limit(_NumberChoice, optional.LimitHead):
    """A linear map of the gist, and of each token."""


@registry.heads["distinct"].register("light")
class Distinct(_Label, optional.DistinctHead):
    """A linear map of the gist."""


@registry.heads["answerable"].register("light")
class Answerable(_Label, optional.AnswerableHead):
    """A linear map of the gist."""
