"""Running work that releases the GIL on several cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """``ILDCAD_THREADS`` if it is set, else the cores that this process may use."""
    if chosen := os.environ.get("ILDCAD_THREADS"):
        return max(1, int(chosen))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def let_idle_blas_sleep() -> None:
    """Its threads would spin on the cores that ours need. Call this before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``function`` of each item, in order."""
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that spreads itself over the cores, where BLAS's own threads would only get in the way.

    The limit holds for the whole process, so the thread that starts the others must be the first to ask for it.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
