"""A run with its weights in eight bits, a quarter of the size, for shipping."""

import shutil
from pathlib import Path
from typing import Any

from nl2sql_kit.encoders.rounding import rounded
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.card import write_card
from nl2sql_kit.model.runs import PACKED_RUN_FORMAT, SCALES, Run
from nl2sql_kit.model.tensors import save_tensors
from nl2sql_kit.system.files import atomic, write_json

_SMALLEST_PACKED = 20_000  # weights in a matrix; smaller ones cost little, and hold the heads' last layers


def pack(source: Run, folder: Path) -> None:
    if folder.exists():
        raise UserError(f"{folder} already exists. Choose another folder with --out.")
    tensors = {}
    for name, weight in source.weights().items():
        if weight.dim() == 2 and weight.is_floating_point() and weight.numel() >= _SMALLEST_PACKED:
            tensors[name], tensors[name + SCALES] = rounded(weight)
        else:
            tensors[name] = weight
    with atomic(folder) as scratch:
        run = Run(scratch)
        shutil.copytree(source.encoder_folder, run.encoder_folder)
        shutil.copy(source.decoder_path, run.decoder_path)
        save_tensors(run.weights_path, tensors)
        write_json(run.config_path, _without_folders(source.config.model_dump(mode="json")))
        changes = {"format": PACKED_RUN_FORMAT, "finished": True, "checksums": run.checksums()}
        write_json(run.about_path, source.about | changes)
        write_card(run)


def _without_folders(value: Any) -> Any:
    """A packed run is for other people, who should not learn where its maker keeps things."""
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
