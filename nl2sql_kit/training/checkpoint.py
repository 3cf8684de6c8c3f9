"""All that resuming needs, in one file, so that a kill can never leave two halves that disagree."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from nl2sql_kit.model.network import Model
from nl2sql_kit.model.tensors import load_tensors, open_tensors, save_tensors, under
from nl2sql_kit.training.averaging import Average
from nl2sql_kit.training.optimizer import Optimizer

_WEIGHT, _AVERAGE = "weight/", "average weight/"


@dataclass
class Progress:
    updates: int = 0
    loss_sum: float = 0.0  # over this epoch's updates
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)  # one record per finished epoch
    part_sums: dict[str, float] = field(default_factory=dict)  # as `loss_sum`, for each part of the loss
    part_updates: int = 0  # behind those sums; a checkpoint of release 0.1.0 has none

    def add(self, loss: float, parts: dict[str, float]) -> None:
        self.updates += 1
        self.loss_sum += loss
        self.part_updates += 1
        for name, part in parts.items():
            self.part_sums[name] = self.part_sums.get(name, 0) + part

    def close_epoch(self, record: dict[str, Any]) -> None:
        self.history.append(record)
        self.loss_sum, self.part_sums, self.part_updates, self.seconds = 0.0, {}, 0, record["seconds"]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    model: Model
    optimizer: Optimizer
    average: Average

    def save(self, progress: Progress) -> None:
        tensors = {_WEIGHT + name: tensor for name, tensor in self.model.state_dict().items()}
        tensors |= {_AVERAGE + name: tensor for name, tensor in self.average.weights.items()}
        save_tensors(self.path, tensors | self.optimizer.tensors(), {"progress": json.dumps(asdict(progress))})

    def load(self) -> Progress:
        if not self.path.exists():
            return Progress()
        tensors = load_tensors(self.path)
        self.model.load_state_dict(under(_WEIGHT, tensors))
        for name, tensor in under(_AVERAGE, tensors).items():
            self.average.weights[name].copy_(tensor)
        self.optimizer.load_tensors({key: each for key, each in tensors.items() if not _is_weight(key)})
        with open_tensors(self.path) as stored:
            return _progress(stored)


def read_weights(path: Path) -> tuple[dict[str, Tensor], Progress]:
    """The weights to predict with. From one opening of the file, since a running training may replace it."""
    with open_tensors(path) as stored:
        tensors = {name: stored.get_tensor(name) for name in filter(_is_weight, stored.keys())}
        return under(_WEIGHT, tensors) | under(_AVERAGE, tensors), _progress(stored)


def _is_weight(name: str) -> bool:
    return name.startswith((_WEIGHT, _AVERAGE))


def _progress(stored: Any) -> Progress:
    return Progress(**json.loads(stored.metadata()["progress"]))
