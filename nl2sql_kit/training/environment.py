"""The state of PyTorch and accelerate that training cannot do without. A caller gets its own back afterwards."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers

from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.process import owns_process

if torch.distributed.is_available():
    import torch.distributed.nn  # before any process group exists, or its default arguments would keep that alive


def new_accelerator(config: Config, folder: Path | None = None) -> Accelerator:
    # Only CUDA and CPUs are chosen: other back ends lack the sparse and fused optimisers.
    return Accelerator(
        cpu=not torch.cuda.is_available(),
        mixed_precision="no",  # the encoder applies bf16 where it pays
        log_with=list(config.training.trackers) or None,
        project_dir=folder,
    )


@contextmanager
def accelerated(config: Config, folder: Path) -> Iterator[Accelerator]:
    """The first `Accelerator` of a process fixes the settings of all later ones, unless its state is reset."""
    is_first = not PartialState._shared_state
    had_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    try:
        accelerator = new_accelerator(config, folder)
        yield accelerator
        if accelerator.use_distributed:
            accelerator.wait_for_everyone()  # until the main process has finished the run
            accelerator.free_memory()  # the replica holds the group
            if not had_group:
                atexit.register(_end_group)  # no sooner: PyTorch cannot safely make a second one for the next run
    finally:
        if is_first and not owns_process():
            AcceleratorState._reset_state(reset_partial_state=True)


def _end_group() -> None:
    """Its threads end with the last reference to it. One that is still at work when Python exits aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def is_main_process() -> bool:
    return bool(PartialState(cpu=not torch.cuda.is_available()).is_main_process)


def check_trackers(config: Config) -> None:
    installed = [str(tracker) for tracker in get_available_trackers()]
    for name in config.training.trackers:
        if name not in installed:
            raise UserError(
                f'training.trackers: "{name}" is not an installed tracker. Check the name, or install its package.\n'
                f"  Trackers installed: {', '.join(installed) or 'none'}"
            )


@contextmanager
def reproducible() -> Iterator[None]:
    """PyTorch has one switch for deterministic kernels, and one default generator, for the whole process."""
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    if owns_process():
        settings: Any = torch.utils.deterministic
        settings.fill_uninitialized_memory = False  # it only finds bugs, and costs time
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with torch.random.fork_rng():
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)
