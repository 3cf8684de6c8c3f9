"""Clocks, memory and the machine's peak."""

import json
import platform
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from nl2sql_kit.config.loading import build_config, overridden
from nl2sql_kit.config.schema import Config
from nl2sql_kit.recipes import recipe_text
from nl2sql_kit.system.hardware import best_device, has_bf16

Figures = dict[str, Any]


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def peak_gigabytes() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def matrix_peak(kind: str) -> float:
    """Operations per second: the best of many products, since the aim is what the machine can do."""
    best = 0.0
    for rows, inner, columns in ((1280, 384, 1536), (1024, 1024, 1024), (4096, 768, 768)):
        dtype = {"fp32": torch.float32, "bf16": torch.bfloat16}[kind]
        first, second = (torch.randn(size, inner).to(best_device(), dtype) for size in (rows, columns))
        best = max(best, 2 * rows * inner * columns / min(seconds(torch.mm, first, second.T) for _ in range(15)))
    return best


def operations_per_token(transformer: Any) -> int:
    """In the matrix products of one forward pass. Attention, a few percent at these lengths, is left out."""
    return 2 * sum(layer.weight.numel() for layer in transformer.modules() if isinstance(layer, nn.Linear))


def machine() -> Figures:
    device = best_device()
    kinds = ["fp32"]
    if has_bf16(device):
        kinds.append("bf16")
    name = torch.cuda.get_device_name() if device.type == "cuda" else torch.cpu.get_capabilities().get("cpu_name")
    about = {"device": name or platform.machine(), "threads": torch.get_num_threads(), "torch": torch.__version__}
    return about | {f"{kind}_peak_billion_operations_per_second": matrix_peak(kind) / 1e9 for kind in kinds}


def recipe(name: str, data: Path | None, **settings: Any) -> Config:
    overrides = {"data.path": data and str(data)} | {f"training.{key}": value for key, value in settings.items()}
    return build_config(overridden(json.loads(recipe_text(name)), overrides), name)
