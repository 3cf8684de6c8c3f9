"""Spreading work that is all Python over the cores."""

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

    # Unlike those of the standard library's pools, a loader's workers end when their parent is killed.
    dataset: Any = items
    options: dict[str, Any] = {
        "num_workers": workers,
        "multiprocessing_context": "fork",
        "generator": torch.Generator(),
    }
    results = []
    for result in DataLoader(dataset, batch_size=None, collate_fn=outcome, **options):
        if isinstance(result, UserError):
            raise result
        results.append(result)
    return results
