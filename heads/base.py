"""The six slots. Each base class owns its slot's masking, log-probabilities and loss."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads.choices import UNALIGNED, Choices, Labels
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate, Operator

PADDING_SCORE = -1e10

_operator_count = ContextVar("operator_count", default=Operator.PLACEHOLDER + 1)


@contextmanager
def operator_vocabulary(count: int) -> Iterator[None]:
    """Heads built in this block know the first `count` operators, with no argument to pass on to the base class."""
    token = _operator_count.set(count)
    try:
        yield
    finally:
        _operator_count.reset(token)


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.float().masked_fill(~mask, PADDING_SCORE)


class Head(nn.Module, ABC):
    @abstractmethod
    def prepare(self, encoding: Encoding) -> Any:
        """The costly work, done once per batch. The result is passed to `score` as `state`."""

    @abstractmethod
    def score(self, state: Any, given: Choices) -> Tensor:
        """Raw scores. A decoder may call this many times, so keep it cheap and leave `state` as it is."""

    def attention(self, state: Any) -> Tensor | None:
        """[batch, columns or 1, question tokens], for `explain`, if the head has any."""
        return None

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return scores.float().log_softmax(-1)

    @abstractmethod
    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        """The name and size of each dimension that `score` must return."""

    @abstractmethod
    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        """[batch]: each example's loss."""

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        """The batch's loss as SQLova scales it."""
        return losses.mean()


class _PerColumnHead(Head):
    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        return dict(zip(("batch", "columns"), encoding.column_mask.shape, strict=True))


class SelectColumnHead(_PerColumnHead):
    """Scores: [batch, columns]."""

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, encoding.column_mask).log_softmax(-1)

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        return -_picked(self.log_probabilities(scores, encoding), labels.select_column)


class AggregationHead(Head):
    """Scores: [batch, num_labels], given `select_column`."""

    num_labels = len(Aggregate)

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        return {"batch": len(encoding.summary), "aggregates": self.num_labels}

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        return -_picked(self.log_probabilities(scores, encoding), labels.aggregate)


class WhereNumberHead(Head):
    """Scores: [batch, num_labels], for no conditions up to four."""

    num_labels = MAX_CONDITIONS + 1

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        return {"batch": len(encoding.summary), "numbers of conditions": self.num_labels}

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        return -_picked(self.log_probabilities(scores, encoding), labels.condition_mask.sum(-1))


class WhereColumnHead(_PerColumnHead):
    """Scores: [batch, columns], each read through a sigmoid."""

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return functional.logsigmoid(masked(scores, encoding.column_mask))

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        used = functional.one_hot(labels.where_columns, scores.shape[1]) * labels.condition_mask[..., None]
        scores = masked(scores, encoding.column_mask)
        return functional.binary_cross_entropy_with_logits(scores, used.amax(1).float(), reduction="none").sum(-1)

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        return losses.sum() / encoding.column_mask.numel()


class _ConditionHead(Head):
    def __init__(self) -> None:
        super().__init__()
        self.num_operators = _operator_count.get()

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        return (losses / labels.condition_mask.sum(-1).clamp(min=1)).sum()


class WhereOperatorHead(_ConditionHead):
    """Scores: [batch, conditions, num_labels], given `where_columns`."""

    @property
    def num_labels(self) -> int:
        return self.num_operators

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, conditions = given.where_columns.shape
        return {"batch": size, "conditions": conditions, "operators": self.num_labels}

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        picked = _picked(self.log_probabilities(scores, encoding), labels.where_operators)
        return -(picked * labels.condition_mask).sum(-1)


class WhereValueHead(_ConditionHead):
    """Scores: [batch, conditions, question tokens, 2], given `where_columns` and `where_operators`.

    The two scores are for being the value's first token, and its last.
    """

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, conditions = given.where_columns.shape
        return {"batch": size, "conditions": conditions, "tokens": encoding.question_mask.shape[1], "start and end": 2}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, encoding.question_mask[:, None, :, None]).log_softmax(2)

    def losses(self, scores: Tensor, encoding: Encoding, labels: Labels) -> Tensor:
        picked = _picked(self.log_probabilities(scores, encoding).mT, labels.spans.clamp(min=0))
        return -(picked * (labels.spans != UNALIGNED)).sum((1, 2))


def _picked(log_probabilities: Tensor, classes: Tensor) -> Tensor:
    return log_probabilities.gather(-1, classes[..., None])[..., 0]


def of_columns(per_column: Tensor, columns: Tensor) -> Tensor:
    """[batch, columns, ...] at the given columns, which are [batch] or [batch, conditions]."""
    rows = torch.arange(len(columns), device=columns.device).view(-1, *[1] * (columns.dim() - 1))
    return per_column[rows, columns]


def checked_scores(head: Head, state: Any, encoding: Encoding, given: Choices) -> Tensor:
    scores, shape = head.score(state, given), head.shape(encoding, given)
    if not isinstance(scores, Tensor) or list(scores.shape) != list(shape.values()):
        found = f"shape {list(scores.shape)}" if isinstance(scores, Tensor) else type(scores).__name__
        raise UserError(
            f"{type(head).__name__}.score returned {found}. "
            f"Return a tensor of [{', '.join(shape)}], which here is {list(shape.values())}."
        )
    return scores
