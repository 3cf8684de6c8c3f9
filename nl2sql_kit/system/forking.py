"""Spreading work that is all Python over the cores."""

import ctypes
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.process import owns_process

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 8  # each comes to hold a copy of the objects that it reads
_FEWEST_ITEMS = 4
_SET_PARENT_DEATH_SIGNAL = 1


def forked(compute: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, in copies of a process that the toolkit owns. Only Linux can copy a process safely."""
    workers = min(torch.get_num_threads(), len(items), _MOST_WORKERS)
    if not owns_process() or sys.platform != "linux" or workers == 1 or len(items) < _FEWEST_ITEMS:
        return list(map(compute, items))

    def outcome(item: Any) -> Result | UserError:
        try:
            return compute(item)
        except UserError as error:  # the loader would put a traceback into its message
            return error

    dataset: Any = items
    options: dict[str, Any] = {
        "num_workers": workers,
        "multiprocessing_context": "fork",
        "generator": torch.Generator(),
    }
    results = []
    for result in DataLoader(dataset, batch_size=None, collate_fn=outcome, worker_init_fn=_end_with_parent, **options):
        if isinstance(result, UserError):
            raise result
        results.append(result)
    return results


def _end_with_parent(worker: int) -> None:
    """Or a killed parent's workers would wait for ever to hand over their results, holding its locks."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
