"""Settings for a process that the toolkit owns. A library call never applies them: its process is the caller's."""

import atexit
import ctypes
import gc
import os
import platform

_is_owned = False


def owns_process() -> bool:
    """Whether this process is a command or a worker of the toolkit's, which may change its settings for speed."""
    return _is_owned


def tune_process() -> None:
    """Settings that make a CPU quicker on batches of changing shape. Call it before the first batch."""
    global _is_owned
    _is_owned = True
    # Importing torch makes many objects that live to the end. Walking them, again and again and once more at the exit,
    # would take a quarter of a short command.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # oneDNN compiles a kernel per operation and shape, and by default forgets them sooner than they recur.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "1536")
    if platform.libc_ver()[0] == "glibc":
        # glibc would hand each large tensor back to the system, and fault its pages in again for the next batch.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
