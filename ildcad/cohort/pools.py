"""Where the runner's tasks go. This file imports no numerical library, so a new process can limit their threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from typing import Any

from ildcad.errors import InputError
from ildcad.threads import thread_count

THREAD_LIMITS = ("ILDCAD_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")
CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


def share_of_cores(processes: int) -> dict[str, str]:
    """The environment in which each of so many processes keeps to its share of the threads."""
    return dict.fromkeys(THREAD_LIMITS, str(max(thread_count() // processes, 1)))


def _start_process(limits: dict[str, str], lifeline: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    os.environ.update(limits)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process, and the parent answers for all
    threading.Thread(target=end_with_parent, daemon=True).start()


class ProcessPool:
    """One executor for each process, because a process that dies breaks all the tasks of its executor."""

    def __init__(self, jobs: int) -> None:
        self.capacity = jobs
        self._context = multiprocessing.get_context("spawn")
        # Nothing is ever sent. The pipe closes when the run ends or is killed, and the processes then exit.
        self._lifeline, self._held_end = self._context.Pipe(duplex=False)
        self._latest: dict[ProcessPoolExecutor, Future] = {}

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        idle = next((executor for executor, future in self._latest.items() if future.done()), None)
        limits = share_of_cores(self.capacity)
        executor = idle or ProcessPoolExecutor(1, self._context, _start_process, (limits, self._lifeline))
        try:
            self._latest[executor] = executor.submit(function, *arguments)
        except BrokenExecutor:
            self._latest.pop(executor).cancel()
            return self.submit(function, *arguments)
        return self._latest[executor]

    def close(self) -> None:
        self._held_end.close()
        for executor in self._latest:
            executor.shutdown()
        self._lifeline.close()


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Dask runs a task for each of a worker's threads already."""
    for name in THREAD_LIMITS:
        os.environ.setdefault(name, "1")
    return function(*arguments)


class ClusterPool:
    """Dask distributed, which moves the tasks of a lost worker to another by itself."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('--scheduler needs Dask. In the checkout, run: pip install ".[cluster]"') from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}. Start `dask scheduler` there.") from error
        self._address = address
        self._executor = self._client.get_executor(pure=False)

    @property
    def capacity(self) -> int:
        """Asked anew each time, since workers come and go. Each thread has one task in reserve."""
        try:
            if not (threads := sum(self._client.nthreads().values())):
                self._client.wait_for_workers(1, WORKER_WAIT_SECONDS)
        except Exception as error:  # Dask has no common class for a lost connection
            raise InputError(
                f"The cluster at {self._address} has stopped or has no worker. Start it and run again: "
                "finished cases are kept."
            ) from error
        return 2 * max(threads, 1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        return self._executor.submit(_on_one_thread, function, *arguments)

    def close(self) -> None:
        self._client.close()
