"""Timing a press in the test host, with the memory of the host and its worker."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from Testing.slicerhost.user import User


@dataclass(frozen=True)
class Press:
    seconds: float
    peak_gb: float
    pause_seconds: float
    """The longest that the window did not answer."""


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _statuses() -> list[Path]:
    ours = psutil.Process()
    return [Path(f"/proc/{process.pid}/status") for process in (ours, *ours.children(recursive=True))]


def timed_press(user: User, module: Any, button: Any) -> Press:
    """From the click until the result is in the scene and the panel, without the repaint, which the host does in
    software. The peak is the sum of each process's own, as Linux keeps them."""
    user.reach(button)
    for status in _statuses():
        with suppress(OSError):
            status.with_name("clear_refs").write_text("5")
    began = time.perf_counter()
    pauses = [seconds(button.click), seconds(user.app.processEvents)]
    while module.jobs.is_busy:
        time.sleep(0.002)
        pauses.append(seconds(user.app.processEvents))
    pauses.append(seconds(user.app.processEvents))
    taken, peak_kb = time.perf_counter() - began, 0
    for status in _statuses():
        with suppress(OSError, IndexError):
            peak_kb += int(status.read_text().split("VmHWM:")[1].split()[0])
    user.settle()
    assert not (module.jobs.message.text and module.jobs.message.styleSheet), module.jobs.message.text
    return Press(taken, peak_kb / 2**20, max(pauses))
