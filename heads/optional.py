"""The base classes of the optional slots."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.heads.base import PADDING_SCORE, ConditionHead, Head, LabelHead, masked, set_losses
from nl2sql_kit.heads.choices import Choices
from nl2sql_kit.slots import Choice, shaping
from nl2sql_kit.slots.filtering import FIRST_COLUMN
from nl2sql_kit.sql.query import COMPARISONS, Aggregate, DatePart

_ITEMS_IN_DOUBT = 7  # every combination of this many is weighed
_SOURCES_TRIED = 4  # for each condition


class ColumnChoiceHead(Head):
    """Scores: [batch, 1 + columns * variants]. First "none", then each column's variants."""

    factors: tuple[int, ...]  # a variant is one option of each factor, the last varying fastest

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, columns = encoding.column_mask.shape
        return {"batch": size, "1 + columns * variants": 1 + columns * torch.Size(self.factors).numel()}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        mask = encoding.column_mask.repeat_interleave(torch.Size(self.factors).numel(), dim=1)
        return masked(scores, functional.pad(mask, (1, 0), value=True)).log_softmax(-1)


class NumberChoiceHead(Head):
    """Scores: [batch, num_labels + question tokens]. First numbers that need no words, then the one at each token."""

    num_labels: int

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, tokens = encoding.question_mask.shape
        return {"batch": size, "labels + question tokens": self.num_labels + tokens}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, functional.pad(encoding.question_mask, (self.num_labels, 0), value=True)).log_softmax(-1)


class WhereSourceHead(ConditionHead):
    """Scores: [batch, conditions, kinds + listed cells + columns], given `where_columns` and `where_operators`."""

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, conditions = given.where_columns.shape
        return {"batch": size, "conditions": conditions, "sources": FIRST_COLUMN + encoding.column_mask.shape[1]}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        mask = functional.pad(encoding.column_mask, (FIRST_COLUMN, 0), value=True)  # [batch, sources]
        return masked(scores, mask[:, None]).log_softmax(-1)

    def best_choices(self, log_probabilities: Tensor, count: int) -> list[tuple[float, Choice]]:
        per_condition = [Head.best_choices(self, row, _SOURCES_TRIED) for row in log_probabilities]
        combined: list[tuple[float, Choice]] = [
            (sum(score for score, _ in parts), [source for _, (source,) in parts]) for parts in product(*per_condition)
        ]
        return sorted(combined, reverse=True)[:count]


class WhereConnectiveHead(LabelHead):
    """Scores: [batch, 2], for AND and OR."""

    num_labels = 2


class SelectItemsHead(Head):
    """Scores: [batch, columns, aggregates], each read through a sigmoid. The set includes the first item."""

    def shape(self, encoding: Encoding, given: Choices) -> dict[str, int]:
        size, columns = encoding.column_mask.shape
        return {"batch": size, "columns": columns, "aggregates": len(Aggregate)}

    def log_probabilities(self, scores: Tensor, encoding: Encoding) -> Tensor:
        """[batch, columns * aggregates, 2]: of an item's being left out, and of its being selected."""
        odds = self._log_odds(scores, encoding)
        return functional.logsigmoid(torch.stack([-odds, odds], dim=-1))

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        return set_losses(self._log_odds(scores, encoding), labels)

    def best_choices(self, log_probabilities: Tensor, count: int) -> list[tuple[float, Choice]]:
        best, is_selected = log_probabilities.max(-1)  # [items]
        costs, doubted = log_probabilities.diff()[:, 0].abs().topk(min(_ITEMS_IN_DOUBT, len(best)), largest=False)
        flips = (torch.arange(2 ** len(costs))[:, None] >> torch.arange(len(costs))) & 1  # [sets, doubted items]
        scores, kept = (best.sum() - flips.float() @ costs).topk(min(count, len(flips)))
        likeliest = set(is_selected.nonzero()[:, 0].tolist())
        return [
            (score, sorted(likeliest ^ {item for item, flip in zip(doubted.tolist(), row, strict=True) if flip}))
            for score, row in zip(scores.tolist(), flips[kept].tolist(), strict=True)
            if score > PADDING_SCORE / 2
        ]

    def _log_odds(self, scores: Tensor, encoding: Encoding) -> Tensor:
        return masked(scores, encoding.column_mask[..., None]).flatten(1)  # [batch, columns * aggregates]


class GroupByHead(ColumnChoiceHead):
    """A column's variants: the whole cell, its year, its month."""

    factors = (len(DatePart),)


class HavingHead(ColumnChoiceHead):
    """A column's variants: each aggregate, with each comparison."""

    factors = (len(Aggregate), len(COMPARISONS))


class HavingValueHead(NumberChoiceHead):
    """The labels are 0 and 1."""

    num_labels = len(shaping.THRESHOLDS.unspelled)


class OrderByHead(ColumnChoiceHead):
    """A column's variants: each aggregate, ascending and descending."""

    factors = (len(Aggregate), 2)


class LimitHead(NumberChoiceHead):
    """The labels are no limit, and one row."""

    num_labels = len(shaping.LIMITS.unspelled)


class DistinctHead(LabelHead):
    """Scores: [batch, 2], for no and yes."""

    num_labels = 2


class AnswerableHead(LabelHead):
    """Scores: [batch, 4]: it can be answered; the table lacks something; it is vague; it is beyond the language."""

    num_labels = len(shaping.REFUSALS)
