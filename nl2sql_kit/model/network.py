"""An encoder and a head for each slot. The model, not a head, decides what each head is given in training."""

from typing import Self

import torch
from torch import Tensor, nn

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Config
from nl2sql_kit.encoders import Batch, Encoder
from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.heads import Choices, Head, Labels
from nl2sql_kit.heads.base import checked_losses, checked_scores, operator_vocabulary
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
        self.latest_losses: dict[str, Tensor] = {}  # the parts of the last batch's loss, unweighted, for the log

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, batch: Batch, labels: Labels) -> Tensor:
        """The weighted joint loss, summed over the batch unless it is scaled in the original way."""
        losses, weights = self.losses(batch, labels), self.settings.loss_weights
        for name in weights.keys() - losses.keys():
            raise UserError(
                f'training.loss_weights: no loss is called "{name}".{closest_match(name, losses)}\n'
                f"  Losses here: {', '.join(losses)}"
            )
        self.latest_losses = {name: loss.detach() for name, loss in losses.items()}
        total = torch.zeros((), device=batch.token_ids.device)
        for name, loss in losses.items():
            total = total + weights.get(name, 1.0) * loss
        return total

    def losses(self, batch: Batch, labels: Labels) -> dict[str, Tensor]:
        """The batch's loss for each slot that trains, and each auxiliary one as "slot/name"."""
        encoding, chosen, losses = self.encoder(batch), dict(labels), {}
        is_original = self.settings.loss_scaling == "original"
        for slot, head in self.heads.items():
            feeds_prediction = slot == "where_operator" and self.settings.operator_feeding == "predicted"
            if not (self.settings.trains(slot) or feeds_prediction):
                continue
            state = head.prepare(encoding)
            scores = checked_scores(head, state, encoding, Choices.given_to(slot, chosen))
            if feeds_prediction:
                chosen[slot] = scores.argmax(-1)
            own = checked_losses(head, "losses", head.losses(scores, encoding, labels[slot]), encoding)  # [batch]
            losses[slot] = head.original_loss(own, encoding, labels[slot]) if is_original else own.sum()
            for name, more in head.auxiliary_losses(state, encoding, labels).items():
                checked_losses(head, "auxiliary_losses", more, encoding)
                losses[f"{slot}/{name}"] = more.mean() if is_original else more.sum()
        return losses

    def train(self, mode: bool = True) -> Self:
        """What is frozen as a whole has no dropout either."""
        super().train(mode)
        if self.settings.only_heads:
            self.encoder.eval()
        return self
