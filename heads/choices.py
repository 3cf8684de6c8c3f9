"""What a head is told (`Choices`), and what only its loss is told (`Labels`)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nl2sql_kit.slots import PADDING, SLOTS, Choice

Labels = Mapping[str, Tensor]  # by slot: [batch, choices made], negative where there is none

_NOTHING = torch.empty(0, 1, dtype=torch.long)


@dataclass(frozen=True)
class Choices:
    """Earlier choices. Only those that the head's slot is given are filled, for any number of conditions."""

    by_slot: Mapping[str, Tensor]  # each [batch, choices made], 0 for padding

    @classmethod
    def given_to(cls, slot: str, labels: Labels) -> "Choices":
        """Only the choices that the slot declares, so that no head can read its own answer."""
        return cls({earlier: labels[earlier].clamp(min=0) for earlier in SLOTS[slot].given})

    def __getitem__(self, slot: str) -> Tensor:
        return self.by_slot.get(slot, _NOTHING)

    @property
    def select_column(self) -> Tensor:
        """[batch]"""
        return self["select_column"][:, 0]

    @property
    def where_columns(self) -> Tensor:
        """[batch, conditions]"""
        return self["where_column"]

    @property
    def where_operators(self) -> Tensor:
        """[batch, conditions]"""
        return self["where_operator"]


def padded_labels(choices: Mapping[str, Sequence[Choice]], device: torch.device | str = "cpu") -> Labels:
    """From each slot's choices, one for each example."""
    labels = {}
    for slot, rows in choices.items():
        width = max(1, *map(len, rows))
        labels[slot] = torch.tensor([[*row, *[PADDING] * (width - len(row))] for row in rows], device=device)
    return labels
