"""Files of tensors, with no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import atomic


def save_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    # safetensors refuses tensors that share a buffer, as tied weights do, and an LSTM's on a GPU.
    copies, buffers = {}, set()
    for name, tensor in tensors.items():
        buffer = tensor.untyped_storage().data_ptr()
        copies[name] = tensor.detach().to("cpu", copy=buffer in buffers).contiguous()
        buffers.add(buffer)
    with atomic(path) as scratch:
        scratch.touch()
        usual_mode = scratch.stat().st_mode  # safetensors would make a file that its owner alone can read
        try:
            save_file(copies, scratch, metadata)
        except SafetensorError as error:
            raise UserError(f"{path} could not be written: {error}. Check the path and the disk.") from error
        scratch.chmod(usual_mode)


def load_tensors(path: Path) -> dict[str, Tensor]:
    with open_tensors(path) as stored:
        return {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118 - not a dict


@contextmanager
def open_tensors(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as stored:
            yield stored
    except SafetensorError as error:
        raise UserError(f"{path} is damaged: {error}. Copy the run folder again.") from error


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start so, by the rest of their names."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
