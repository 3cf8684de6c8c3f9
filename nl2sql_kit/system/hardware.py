"""Choosing the device and the number format, and sharing the cores."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from nl2sql_kit.system.process import owns_process

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD = 12


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 natively. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and _cpu_has("avx512_bf16", "amx_bf16")


def int8_sums_saturate() -> bool:
    """An x86 CPU without VNNI adds pairs of int8 products in 16 bits, which is safe only for weights of 7 bits."""
    capabilities = torch.cpu.get_capabilities()
    return capabilities["architecture"] == "x86_64" and not any(map(capabilities.get, ("avx512_vnni", "avx_vnni")))


def _cpu_has(*features: str) -> bool:
    return torch.backends.mkldnn.is_available() and any(map(torch.cpu.get_capabilities().get, features))


def uses_bf16(precision: str, device: torch.device) -> bool:
    return precision == "bf16" or (precision == "auto" and has_bf16(device))


def overlapped(compute: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with `compute` on two threads that share the cores, in a process that the toolkit owns.

    Matching and decoding are Python, which keeps one core busy. This fills the others with the next batches' tensors.
    """
    if not owns_process():
        yield from map(compute, items)
        return
    threads, interval = torch.get_num_threads(), sys.getswitchinterval()
    torch.set_num_threads(max(1, threads // 2))
    sys.setswitchinterval(1e-4)  # or each tensor operation waits 5 ms to get the interpreter back
    try:
        with ThreadPoolExecutor(min(2, threads)) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(compute, item))
                if len(pending) > _ITEMS_AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(threads)
        sys.setswitchinterval(interval)
