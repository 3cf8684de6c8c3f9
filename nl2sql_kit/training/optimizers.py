"""The built-in optimisers. Each is given groups of weights that already carry their "lr" and "weight_decay"."""

from typing import Annotated, Any

import torch
from pydantic import Field, PositiveFloat
from torch.optim import Optimizer as Optimizer

from nl2sql_kit import registry

Decay = Annotated[float, Field(ge=0, lt=1)]


@registry.optimizer.register("adamw")
class AdamW(torch.optim.AdamW):
    """Adam with decoupled weight decay."""

    def __init__(self, params: Any, *, beta1: Decay = 0.9, beta2: Decay = 0.999, epsilon: PositiveFloat = 1e-8) -> None:
        super().__init__(params, betas=(beta1, beta2), eps=epsilon, fused=True)


@registry.optimizer.register("sgd")
class SGD(torch.optim.SGD):
    """Gradient descent with momentum."""

    def __init__(self, params: Any, *, momentum: Decay = 0.9) -> None:
        super().__init__(params, momentum=momentum)


@registry.optimizer.register("adafactor")
class Adafactor(torch.optim.Adafactor):
    """Adafactor, which keeps far less state than Adam. Its rates are relative to each weight's size."""

    def __init__(self, params: Any) -> None:
        super().__init__(params)
