"""All that resuming needs, in one file, so that a kill can never leave two halves that disagree."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from nl2sql_kit.model.network import Model
from nl2sql_kit.model.runs import load_tensors, open_tensors, save_tensors
from nl2sql_kit.training.optimizer import Optimizer

_WEIGHT = "weight/"


@dataclass
class Progress:
    updates: int = 0
    loss_sum: float = 0.0  # over this epoch's updates
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)  # one record per finished epoch


def save_checkpoint(path: Path, model: Model, optimizer: Optimizer, progress: Progress) -> None:
    weights = {_WEIGHT + name: tensor for name, tensor in model.state_dict().items()}
    save_tensors(path, weights | optimizer.tensors(), {"progress": json.dumps(asdict(progress))})


def load_checkpoint(path: Path, model: Model, optimizer: Optimizer) -> Progress:
    if not path.exists():
        return Progress()
    weights, progress = read_weights(path)
    model.load_state_dict(weights)
    optimizer.load_tensors(load_tensors(path))
    return progress


def read_weights(path: Path) -> tuple[dict[str, Tensor], Progress]:
    """From one opening of the file, since a running training may replace it."""
    with open_tensors(path) as stored:
        names = filter(lambda name: name.startswith(_WEIGHT), stored.keys())
        weights = {name.removeprefix(_WEIGHT): stored.get_tensor(name) for name in names}
        return weights, Progress(**json.loads(stored.metadata()["progress"]))
