"""A frozen transformer's outputs on disk, so that every epoch, seed and head after the first finds them ready."""

import hashlib
import shutil
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from nl2sql_kit.system.files import cache_folder

_MOST_BYTES = 4 << 30  # for one encoder; further examples are computed each time
_ENCODERS_KEPT = 2
_CHECKSUM_BYTES = 4


class VectorMemory:
    """One file for each input. A file that is cut short or damaged fails its checksum, and is written again."""

    def __init__(self, encoder_key: str) -> None:
        self._folder = cache_folder() / "vectors" / encoder_key[:32]
        self._folder.mkdir(parents=True, exist_ok=True)
        self._folder.touch()
        self._room = _MOST_BYTES - sum(path.stat().st_size for path in self._folder.iterdir())
        with suppress(OSError):  # another run is removing the same folder
            newest_first = sorted(self._folder.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
            for old in newest_first[_ENCODERS_KEPT:]:
                shutil.rmtree(old)

    def recall(
        self, compute: Callable[[dict[str, Tensor], Tensor], Tensor], inputs: dict[str, Tensor], token_mask: Tensor
    ) -> Tensor:
        """`compute(inputs, token_mask)`, [batch, tokens, size], rounded to 16 bits whether it was found or not."""
        lengths = token_mask.sum(1).tolist()
        paths = [
            self._folder / hash_of_tensors(each[row, :length] for each in inputs.values())
            for row, length in enumerate(lengths)
        ]
        found = {row: known for row, path in enumerate(paths) if (known := _read(path, lengths[row])) is not None}
        if missing := [row for row in range(len(paths)) if row not in found]:
            computed = compute({name: each[missing] for name, each in inputs.items()}, token_mask[missing]).half().cpu()
            for row, vectors in zip(missing, computed, strict=True):
                found[row] = vectors[: lengths[row]]
                self._write(paths[row], found[row])
        padded = pad_sequence([found[row] for row in range(len(paths))], batch_first=True)
        return functional.pad(padded, (0, 0, 0, token_mask.shape[1] - padded.shape[1])).to(token_mask.device).float()

    def _write(self, path: Path, vectors: Tensor) -> None:
        content = vectors.numpy().tobytes()
        if len(content) <= self._room:
            self._room -= len(content)
            with suppress(OSError):  # a full disk only costs time
                path.write_bytes(_checksum(content) + content)


def _read(path: Path, length: int) -> Tensor | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = bytearray(stored[_CHECKSUM_BYTES:])
    if not content or _checksum(content) != stored[:_CHECKSUM_BYTES]:
        return None
    return torch.frombuffer(content, dtype=torch.float16).view(length, -1)


def _checksum(content: bytes | bytearray) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def hash_of_tensors(tensors: Iterable[Tensor]) -> str:
    running = hashlib.sha256()
    for tensor in tensors:
        running.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return running.hexdigest()
