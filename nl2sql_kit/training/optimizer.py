"""Adam with two learning rates, warm-up, decay and clipping."""

import torch
from torch import Tensor

from nl2sql_kit.config.schema import Training
from nl2sql_kit.model.network import Model


class Optimizer:
    """The rates follow from the number of the update, so that resuming needs no scheduler state."""

    def __init__(self, model: Model, settings: Training, updates: int) -> None:
        self._settings, self._updates = settings, updates
        pretrained = set(model.encoder.pretrained_parameters())
        self._names: dict[Tensor, str] = {
            weight: name for name, weight in model.named_parameters() if weight.requires_grad
        }

        def group(weights: list[Tensor]) -> dict[str, object]:
            rate = settings.encoder_learning_rate if weights[0] in pretrained else settings.head_learning_rate
            return {"params": weights, "peak": rate}

        self._parts: list[torch.optim.Optimizer] = []
        self._sparse: Tensor | None = None
        embeddings = model.encoder.word_embeddings()
        if settings.sparse_embeddings and embeddings is not None and embeddings.weight.requires_grad:
            # In MiniLM half of all weights are word embeddings, of which a batch uses one in a hundred.
            self._sparse = embeddings.weight
            embeddings.sparse = model.device.type == "cpu"  # GPUs cannot exchange sparse gradients
            self._parts.append(torch.optim.SparseAdam([group([embeddings.weight])]))
        dense: dict[tuple[bool, bool], list[Tensor]] = {}
        for weight in self._names:
            if weight is not self._sparse:
                dense.setdefault((weight in pretrained, weight.dim() > 1), []).append(weight)
        groups = [
            group(weights) | {"weight_decay": settings.weight_decay * is_matrix}
            for (_, is_matrix), weights in dense.items()
        ]
        self._parts.append(torch.optim.AdamW(groups, fused=True))

    def rate_share(self, update: int) -> float:
        warmup = int(self._settings.warmup * self._updates)
        if update < warmup:
            return (update + 1) / warmup
        return (self._updates - update) / (self._updates - warmup) if self._settings.decay == "linear" else 1.0

    def step(self, update: int) -> None:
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
        return {
            f"{key}/{self._names[weight]}": torch.as_tensor(value)
            for part in self._parts
            for weight, state in part.state.items()
            for key, value in state.items()
        }

    def load_tensors(self, tensors: dict[str, Tensor]) -> None:
        for part in self._parts:
            for weight in (weight for group in part.param_groups for weight in group["params"]):
                for key in ("step", "exp_avg", "exp_avg_sq"):
                    if (value := tensors.get(f"{key}/{self._names[weight]}")) is not None:
                        is_count = key == "step" and weight is self._sparse  # SparseAdam counts in a plain integer
                        part.state[weight][key] = int(value) if is_count else value.to(weight.device, copy=True)
