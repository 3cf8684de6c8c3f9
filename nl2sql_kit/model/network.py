"""An encoder and six heads. The model, not a head, decides what each head is given in training."""

import torch
from torch import Tensor, nn

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Config
from nl2sql_kit.encoders import Batch, Encoder
from nl2sql_kit.heads import Choices, Head, Labels
from nl2sql_kit.heads.base import checked_scores, operator_vocabulary


class Model(nn.Module):
    def __init__(self, config: Config, encoder: Encoder, operator_count: int) -> None:
        super().__init__()
        self.encoder, self.operator_count, self.settings = encoder, operator_count, config.training
        with operator_vocabulary(operator_count):
            self.heads: dict[str, Head] = {
                slot: head.build(registry.heads[slot], input_size=encoder.output_size) for slot, head in config.heads
            }
        self.head = nn.ModuleDict(self.heads)  # registers the weights; `heads` keeps their types

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, batch: Batch, labels: Labels) -> Tensor:
        """The joint loss, summed over the batch unless it is scaled in the original way."""
        encoding = self.encoder(batch)
        total = torch.zeros((), device=batch.token_ids.device)
        operators = labels.where_operators
        for slot, head in self.heads.items():
            given = given_to(slot, Choices(labels.select_column, labels.where_columns, operators))
            scores = checked_scores(head, head.prepare(encoding), encoding, given)
            if slot == "where_operator" and self.settings.operator_feeding == "predicted":
                operators = scores.argmax(-1)
            losses = head.losses(scores, encoding, labels)  # [batch]
            original = self.settings.loss_scaling == "original"
            total = total + (head.original_loss(losses, encoding, labels) if original else losses.sum())
        return total


def given_to(slot: str, choices: Choices) -> Choices:
    """Only the choices that come before the slot, so that no head can read its own answer."""
    return {
        "aggregation": Choices(select_column=choices.select_column),
        "where_operator": Choices(where_columns=choices.where_columns),
        "where_value": Choices(where_columns=choices.where_columns, where_operators=choices.where_operators),
    }.get(slot, Choices())
