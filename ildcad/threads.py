"""Running work that releases the GIL on several cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """``ILDCAD_THREADS`` if it is set, else the cores that this process may use."""
    if chosen := os.environ.get("ILDCAD_THREADS"):
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``function`` of each item, in order."""
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


class _OneBlasThread(ContextDecorator):
    """The limit holds for the whole process, so it is lifted only when the last thread that asked for it is done."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            if not self._users:
                self._limits = threadpool_limits(1, "blas")
            self._users += 1

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.restore_original_limits()


one_blas_thread = _OneBlasThread()
"""Decorates work that spreads itself over the cores, where BLAS's own threads would only get in the way."""
