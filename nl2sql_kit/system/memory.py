"""Keeping Python's cycle collector out of work that makes millions of objects, in a process that the toolkit owns."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from nl2sql_kit.system.process import owns_process

_PYTHONS_THRESHOLD = 700


@contextmanager
def collection_paused() -> Iterator[None]:
    if not (owns_process() and gc.isenabled()):
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def collection_of_new_objects_only() -> Iterator[None]:
    """And often, since in training a few objects in a cycle can hold large tensors."""
    if not owns_process():
        yield
        return
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_PYTHONS_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
