"""An encoder and a head for each slot. The model, not a head, decides what each head is given in training."""

import torch
from torch import Tensor, nn

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Config
from nl2sql_kit.encoders import Batch, Encoder
from nl2sql_kit.heads import Choices, Head, Labels
from nl2sql_kit.heads.base import checked_scores, operator_vocabulary
from nl2sql_kit.slots import SLOTS


class Model(nn.Module):
    def __init__(self, config: Config, encoder: Encoder, operator_count: int) -> None:
        super().__init__()
        self.encoder, self.operator_count, self.settings = encoder, operator_count, config.training
        with operator_vocabulary(operator_count):
            self.heads: dict[str, Head] = {
                slot: config.slots[slot].build(registry.heads[slot], input_size=encoder.output_size)
                for slot in SLOTS
                if slot in config.slots
            }
        self.head = nn.ModuleDict(self.heads)  # registers the weights; `heads` keeps their types

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, batch: Batch, labels: Labels) -> Tensor:
        """The joint loss, summed over the batch unless it is scaled in the original way."""
        encoding = self.encoder(batch)
        total = torch.zeros((), device=batch.token_ids.device)
        chosen = dict(labels)
        for slot, head in self.heads.items():
            scores = checked_scores(head, head.prepare(encoding), encoding, Choices.given_to(slot, chosen))
            if slot == "where_operator" and self.settings.operator_feeding == "predicted":
                chosen[slot] = scores.argmax(-1)
            losses = head.losses(scores, encoding, labels[slot])  # [batch]
            original = self.settings.loss_scaling == "original"
            total = total + (head.original_loss(losses, encoding, labels[slot]) if original else losses.sum())
        return total
