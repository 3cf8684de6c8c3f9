"""One update of the weights: the config's optimiser, with each weight's rate, warm-up, decay and clipping."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from nl2sql_kit import registry
from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Training
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.network import Model
from nl2sql_kit.training.optimizers import AdamW
from nl2sql_kit.training.schedules import Schedule

_NUMBER = "number "  # before the key of a part of the state that is no tensor


class _Treatment(NamedTuple):
    rate: float
    weight_decay: float


class Optimizer:
    """The rates follow from the number of the update, so that resuming needs no scheduler state."""

    def __init__(self, model: Model, settings: Training, updates: int) -> None:
        self._settings, self._updates = settings, updates
        self._schedule: Schedule = (settings.schedule or Component(name=settings.decay)).build(registry.schedule)
        self._names: dict[Tensor, str] = {
            weight: name for name, weight in model.named_parameters() if weight.requires_grad
        }
        self.never_reached = dict(self._names)  # the weights that have had no gradient so far
        pretrained, depths = set(model.encoder.pretrained_parameters()), {}
        if settings.layer_decay < 1 and not (depths := model.encoder.depths()):
            raise UserError("training.layer_decay: this encoder does not say how deep its weights lie. Leave it at 1.")

        def treatment(weight: Any) -> _Treatment:
            rate = settings.encoder_learning_rate if weight in pretrained else settings.head_learning_rate
            weight_decay = settings.weight_decay if weight.dim() > 1 else 0
            return _Treatment(rate * settings.layer_decay ** depths.get(weight, 0), weight_decay)

        choice = settings.optimizer or Component(name="adamw")
        embeddings = model.encoder.word_embeddings()
        self._sparse: Tensor | None = None
        can_be_sparse = settings.sparse_embeddings and registry.optimizer.get(choice.name) is AdamW
        if can_be_sparse and embeddings is not None and embeddings.weight.requires_grad:
            # In MiniLM half of all weights are word embeddings, of which a batch uses one in a hundred.
            self._sparse = embeddings.weight
            embeddings.sparse = model.device.type == "cpu"  # GPUs cannot exchange sparse gradients
        dense: dict[_Treatment, list[Tensor]] = {}
        for weight in self._names:
            if weight is not self._sparse:
                dense.setdefault(treatment(weight), []).append(weight)
        groups = [
            {"params": weights, "lr": rate, "peak": rate, "weight_decay": weight_decay}
            for (rate, weight_decay), weights in dense.items()
        ]
        self._parts: list[torch.optim.Optimizer] = [choice.build(registry.optimizer, params=groups)]
        if self._sparse is not None:
            group, adam = {"params": [self._sparse], "peak": treatment(self._sparse).rate}, self._parts[0].defaults
            self._parts.append(torch.optim.SparseAdam([group], betas=adam["betas"], eps=adam["eps"]))

    def rate_share(self, update: int) -> float:
        warmup = int(self._settings.warmup * self._updates)
        if update < warmup:
            return (update + 1) / warmup
        return self._schedule.share(update - warmup, self._updates - warmup)

    def step(self, update: int) -> None:
        self.never_reached = {weight: name for weight, name in self.never_reached.items() if weight.grad is None}
        if self._sparse is not None and (gradient := self._sparse.grad) is not None:
            self._sparse.grad = gradient.coalesce() if gradient.is_sparse else gradient.to_sparse(1)
        if self._settings.clip_norm:
            found = [weight.grad for weight in self._names if weight.grad is not None]
            gradients = [each.values() if each.is_sparse else each for each in found]
            norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
            torch._foreach_mul_(gradients, (self._settings.clip_norm / (norm + 1e-6)).clamp(max=1))
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = group["peak"] * self.rate_share(update)
            part.step()
            part.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        tensors = {}
        for weight, state in (item for part in self._parts for item in part.state.items()):
            for key, value in state.items():
                if isinstance(value, Tensor):
                    tensors[f"{key}/{self._names[weight]}"] = value
                elif value is not None:
                    exact = torch.float64 if isinstance(value, float) else None
                    tensors[f"{_NUMBER}{key}/{self._names[weight]}"] = torch.tensor(value, dtype=exact)
        return tensors

    def load_tensors(self, tensors: dict[str, Tensor]) -> None:
        owners = {
            self._names[weight]: (part, weight)
            for part in self._parts
            for group in part.param_groups
            for weight in group["params"]
        }
        for stored_name, value in tensors.items():
            key, _, name = stored_name.partition("/")
            part, weight = owners[name]
            # Release 0.1.0 did not mark SparseAdam's count as a number.
            is_number = key.startswith(_NUMBER) or (key == "step" and weight is self._sparse)
            restored = value.tolist() if is_number else value.to(weight.device, copy=True)
            part.state[weight][key.removeprefix(_NUMBER)] = restored
