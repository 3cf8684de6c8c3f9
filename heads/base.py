"""The contract of a head. A slot's base class owns its masking, log-probabilities, loss and best choices."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads.choices import Choices, Labels
from nl2sql_kit.slots import PADDING, UNKNOWN, Choice
from nl2sql_kit.sql.query import Operator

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


class Head(nn.Module, ABC):
    """By default a head makes one choice: its scores are [batch, choices], read through a softmax."""

    @abstractmethod
    def prepare(self, encoding: Encoding) -> Any:
        """The costly work, done once per batch. The result is passed to `score` as `state`."""

    @abstractmethod
    def score(self, state: Any, given: Choices) -> Tensor:
        """Raw scores. A decoder may call this many times, so keep it cheap and leave `state` as it is."""

    @abstractmethod
    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        """The name and size of each dimension that `score` must return."""

    def attention(self, state: Any) -> Tensor | None:
        """[batch, columns or 1, question tokens], for `explain`, if the head has any."""
        return None

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return scores.float().log_softmax(-1)

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        """[batch]: each example's loss. `labels` are [batch, choices made], and negative where there is none."""
        return -picked(self.log_probabilities(scores, encoding), labels[:, 0])

    def auxiliary_losses(self, state: Any, encoding: Encoding, gold: Labels) -> dict[str, Tensor]:
        """Further losses by name, each [batch], from what `prepare` returned. `gold` has every slot's labels."""
        return {}

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        """The batch's loss as SQLova scales it."""
        return losses.mean()

    def best_choices(self, log_probabilities: Tensor, count: int) -> list[tuple[float, Choice]]:
        """From one example's log-probabilities: its likeliest choices, each after its log-probability."""
        scores, positions = log_probabilities.topk(min(count, len(log_probabilities)))
        pairs = zip(scores.tolist(), positions.tolist(), strict=True)
        return [(score, (position,)) for score, position in pairs if score > PADDING_SCORE / 2]


class LabelHead(Head):
    """Scores: [batch, num_labels]."""

    num_labels: int
    _labels_are = "labels"

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        return {"batch": len(encoding.summary), self._labels_are: self.num_labels}


class ConditionHead(Head):
    """A head that makes a choice for each condition."""

    def __init__(self) -> None:
        super().__init__()
        self.num_operators = _operator_count.get()

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return -picked(self.log_probabilities(scores, encoding), widened(labels, scores.shape[1])).sum(-1)


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.float().masked_fill(~mask, PADDING_SCORE)


def picked(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """Each label's entry in the last dimension, and 0 where there is no label."""
    return log_probabilities.gather(-1, labels.clamp(min=0)[..., None])[..., 0].masked_fill(labels < 0, 0)


def widened(labels: Tensor, width: int) -> Tensor:
    return nn.functional.pad(labels, (0, width - labels.shape[1]), value=PADDING)


def set_losses(scores: Tensor, labels: Tensor) -> Tensor:
    """[batch], for scores of [batch, members] that are each read through a sigmoid. Labels list the members."""
    members = (labels[..., None] == torch.arange(scores.shape[1], device=labels.device)).any(1)
    losses = nn.functional.binary_cross_entropy_with_logits(scores, members.float(), reduction="none").sum(-1)
    return losses.masked_fill((labels == UNKNOWN).any(-1), 0)


def of_columns(per_column: Tensor, columns: Tensor) -> Tensor:
    """[batch, columns, ...] at the given columns, which are [batch] or [batch, conditions]."""
    rows = torch.arange(len(columns), device=columns.device).view(-1, *[1] * (columns.dim() - 1))
    return per_column[rows, columns]


def checked_scores(head: Head, state: Any, encoding: Encoding, given: Choices) -> Tensor:
    scores, shape = head.score(state, given), head.shape(encoding, given)
    if not isinstance(scores, Tensor) or list(scores.shape) != list(shape.values()):
        raise UserError(
            f"{type(head).__name__}.score returned {_form_of(scores)}. "
            f"Return a tensor of [{', '.join(shape)}], which here is {list(shape.values())}."
        )
    return scores


def checked_losses(head: Head, method: str, losses: Tensor, encoding: Encoding) -> Tensor:
    size = len(encoding.summary)
    if not isinstance(losses, Tensor) or losses.shape != (size,):
        raise UserError(
            f"{type(head).__name__}.{method} returned {_form_of(losses)}. Return one loss for each example, "
            f'which here is [{size}]. PyTorch\'s losses need reduction="none".'
        )
    return losses


def _form_of(value: object) -> str:
    return f"shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
