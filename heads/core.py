"""The base classes of SQLova's six slots."""

from torch import Tensor
from torch.nn import functional

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.heads.base import ConditionHead, Head, LabelHead, masked, picked, set_losses, widened
from nl2sql_kit.heads.choices import Choices
from nl2sql_kit.slots import PADDING
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate


class _PerColumnHead(Head):
    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        return dict(zip(("batch", "columns"), encoding.column_mask.shape, strict=True))


class SelectColumnHead(_PerColumnHead):
    """Scores: [batch, columns]."""

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, encoding.column_mask).log_softmax(-1)


class AggregationHead(LabelHead):
    """Scores: [batch, num_labels], given `select_column`."""

    num_labels = len(Aggregate)
    _labels_are = "aggregates"


class WhereNumberHead(LabelHead):
    """Scores: [batch, num_labels], for no conditions up to four."""

    num_labels = MAX_CONDITIONS + 1
    _labels_are = "numbers of conditions"


class WhereColumnHead(_PerColumnHead):
    """Scores: [batch, columns], each read through a sigmoid."""

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return functional.logsigmoid(masked(scores, encoding.column_mask))

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return set_losses(masked(scores, encoding.column_mask), labels)

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return losses.sum() / encoding.column_mask.numel()


class WhereOperatorHead(ConditionHead):
    """Scores: [batch, conditions, num_labels], given `where_columns`."""

    @property
    def num_labels(self) -> int:
        return self.num_operators

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, conditions = given.where_columns.shape
        return {"batch": size, "conditions": conditions, "operators": self.num_labels}

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return _summed_means(losses, labels)


class WhereValueHead(ConditionHead):
    """Scores: [batch, conditions, question tokens, 2], given `where_columns` and `where_operators`.

    The two scores are for being the value's first token, and its last.
    """

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, conditions = given.where_columns.shape
        return {"batch": size, "conditions": conditions, "tokens": encoding.question_mask.shape[1], "start and end": 2}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, encoding.question_mask[:, None, :, None]).log_softmax(2)

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        spans = widened(labels, 2 * scores.shape[1]).unflatten(1, (-1, 2))  # [batch, conditions, 2]
        return -picked(self.log_probabilities(scores, encoding).mT, spans).sum((1, 2))

    def original_loss(self, losses: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return _summed_means(losses, labels[:, ::2])


def _summed_means(losses: Tensor, per_condition: Tensor) -> Tensor:
    return (losses / (per_condition != PADDING).sum(-1).clamp(min=1)).sum()
