"""A moving average of the weights that train."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Average:
    """Without a `decay` it holds nothing, and changes nothing."""

    def __init__(self, model: nn.Module, decay: float | None) -> None:
        self._decay = decay or 0
        self._live = {name: weight for name, weight in model.named_parameters() if decay and weight.requires_grad}
        self.weights: dict[str, Tensor] = {name: weight.detach().clone() for name, weight in self._live.items()}

    @torch.no_grad()
    def update(self, number: int) -> None:
        # Quicker at first, or a short run would mostly keep its starting point.
        decay = min(self._decay, (1 + number) / (10 + number))
        for name, weight in self._live.items():
            self.weights[name].lerp_(weight, 1 - decay)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """In this block the model has the average in place of its latest weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, weight in self._live.items():
            former = weight.detach().clone()
            weight.copy_(self.weights[name])
            self.weights[name] = former
