"""What every computation shares: its threads, its seeded randomness and its compiled kernels."""

import hashlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_KERNEL_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def thread_count() -> int:
    """OMP_NUM_THREADS, or else the cores that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdigit() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on `thread_count()` threads. Items never depend on that count, so results cannot."""
    items = list(items)
    threads = min(thread_count(), len(items))
    with serial_blas():
        if threads <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))


def serial_blas() -> AbstractContextManager[Any]:
    """Keep matrix products on the calling thread, where their rounding is always the same."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """A random stream of its own for each purpose, so that no draw depends on what ran before it."""
    digest = hashlib.sha256(repr((int(seed), *map(str, purpose))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "big"))


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, releasing the GIL, and cached on disk wherever a folder can be written."""
    from numba import njit

    from aortaknn._base.kernel_cache import KernelCache

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = njit(**(_KERNEL_OPTIONS | options))(function)
        with suppress(RuntimeError):  # Numba found no writable cache folder
            kernel._cache = KernelCache(function)
        return kernel

    return decorate
