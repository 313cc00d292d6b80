"""Timing calls and whole commands, and printing the figures as Markdown."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("ILDCAD_DATA", Path(__file__).parents[3] / "shared/data"))
ILDCAD = (sys.executable, "-m", "ildcad")

# A process inherits its parent's peak memory, so commands start from a small one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 1 else 1}f} s, {self.peak_gb:.1f} GB"


def time_call(call: Callable[[], object], runs: int = 3, warm_up: bool = True) -> float:
    """Median seconds in this process."""
    if warm_up:
        call()
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def time_command(command: Sequence[object], runs: int = 3, **environment: str) -> Run:
    """Median seconds and highest peak memory of a whole process."""
    arguments, results = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)], []
    for _ in range(runs):
        done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise RuntimeError(done.stderr)
        results.append([float(number) for number in done.stdout.split()])
    seconds, peaks = zip(*results, strict=True)
    return Run(statistics.median(seconds), max(peaks) / (2**30 if sys.platform == "darwin" else 2**20))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
    print()
