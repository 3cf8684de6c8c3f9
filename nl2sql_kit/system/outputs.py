"""One rule for every command: it may replace its own earlier output, and nothing else unless it is told to.

The cache folder remembers which command wrote which file, and the file's hash. So a file that was edited, copied or
written by anything else counts as a person's, whatever its format.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import (
    cache_folder,
    digest,
    refuse_existing,
    refuse_folder_as_file,
    refuse_input_as_output,
    sha256_of,
    write_text,
)


def check_output(command: str, path: Path | None, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Call it before the work starts. An input is never replaced."""
    if path is None:
        return
    refuse_folder_as_file(path)
    refuse_input_as_output(path, *inputs)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(
            f"{path} cannot be written, since {folder} is not a folder that is open to you. Choose another."
        )
    if not overwrite and not _is_own(command, path):
        refuse_existing(path, overwrite)


def record_output(command: str, path: Path) -> None:
    with suppress(OSError):  # without a cache, the next run merely needs --overwrite
        write_text(_record_path(path), _signature(command, path))


def _is_own(command: str, path: Path) -> bool:
    record = _record_path(path)
    return path.is_file() and os.path.isfile(record) and record.read_bytes() == _signature(command, path).encode()


def _signature(command: str, path: Path) -> str:
    return f"{command} {sha256_of(path)}"


def _record_path(path: Path) -> Path:
    return cache_folder() / "outputs" / digest(str(path.resolve()))[:32]
