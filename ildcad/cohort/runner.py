"""One function over many cases: in this process, in several, or on a Dask cluster."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import ildcad
from ildcad.errors import InputError, in_plain_words
from ildcad.progress import Progress, part, silent

POLL_SECONDS = 0.25  # how soon a cancelled run stops

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """``jobs`` processes on this machine or, with a ``scheduler``, the workers of that Dask cluster."""

    jobs: int = 1
    scheduler: str | None = None


HERE = Workers()


@dataclass(frozen=True)
class Failure:
    cause: str


class Pool(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks may be under way. The rest wait here, which keeps memory flat."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future: ...

    def close(self) -> None:
        """Abandon whatever is still running."""


def attempt(
    work: Callable[[Task, Progress], Result], task: Task, version: str, progress: Progress = silent
) -> Result | Failure:
    """Do one task, for a caller that runs ``version`` of this package."""
    if version != ildcad.__version__:
        return Failure(f"A worker has ildcad {ildcad.__version__}. Install {version} on every worker.")
    try:
        return work(task, progress)
    except Exception as error:  # one odd case must not end a night's run
        return Failure(in_plain_words(error))


def run_cases(
    work: Callable[[Task, Progress], Result],
    tasks: Iterable[Task],
    count: int,
    workers: Workers = HERE,
    progress: Progress = silent,
    noun: str = "Case",
) -> Iterator[tuple[int, Result | Failure]]:
    """Yield each task's number and ``work(task, progress)``, in the order in which they finish.

    ``work`` is a top-level function. A task may run on another machine, so its paths must be absolute; and it may run
    twice, if its worker dies. ``tasks`` is read only as workers fall free.
    """
    if not count or not (workers.scheduler or min(workers.jobs, count) > 1):
        for number, task in enumerate(tasks):
            share = part(progress, number / count, (number + 1) / count)
            if count > 1:
                share = _captioned(share, f"{noun} {number + 1} of {count}")
            share(0, "Starting")
            yield number, attempt(work, task, ildcad.__version__, share)
        return

    from ildcad.cohort.pools import ClusterPool, ProcessPool

    pool: Pool = ClusterPool(workers.scheduler) if workers.scheduler else ProcessPool(min(workers.jobs, count))
    waiting, finished = enumerate(tasks), 0
    running: dict[Future, tuple[int, Task, bool]] = {}
    with closing(pool):
        while finished < count:
            for number, task in itertools.islice(waiting, max(pool.capacity - len(running), 0)):
                running[pool.submit(attempt, work, task, ildcad.__version__)] = (number, task, False)
            progress(finished / count, f"{noun} {finished + 1} of {count}")
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                number, task, is_retry = running.pop(future)
                if (loss := _loss(future)) and not is_retry:
                    running[pool.submit(attempt, work, task, ildcad.__version__)] = (number, task, True)
                    continue
                finished += 1
                yield number, loss or future.result()


def every_result(
    work: Callable[[Task, Progress], Result],
    tasks: Iterable[Task],
    count: int,
    workers: Workers,
    progress: Progress,
    noun: str,
) -> list[Result]:
    """The results in order, for work that is of no use with a part missing: a failure ends it."""
    results = {}
    for number, result in run_cases(work, tasks, count, workers, progress, noun):
        if isinstance(result, Failure):
            raise InputError(f"{noun} {number + 1} of {count} failed. {result.cause}")
        results[number] = result
    return [results[number] for number in range(count)]


@contextmanager
def explaining_failures(failures: Mapping[str, str]) -> Iterator[None]:
    """If the block finds too few cases, say which were lost on the way."""
    try:
        yield
    except InputError as error:
        if not failures:
            raise
        causes = "".join(f"\n  {case}: {cause}" for case, cause in failures.items())
        raise InputError(f"{error} These could not be used:{causes}") from error


def _captioned(progress: Progress, caption: str) -> Progress:
    return lambda fraction, step: progress(fraction, caption)


def _loss(future: Future) -> Failure | None:
    """``attempt`` raises nothing, so a future without a result has lost its worker."""
    if not (future.cancelled() or future.exception()):
        return None
    return Failure("Its worker was lost twice. Run again; if memory was short, with fewer workers.")
