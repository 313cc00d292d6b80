"""Progress callbacks for long functions."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Receives the fraction done, from 0 to 1, and the step under way. It may raise to cancel the work."""


def silent(fraction: float, step: str) -> None:
    """Report to nobody."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a step that fills ``start`` to ``stop`` of the caller's bar."""
    return lambda fraction, step: progress(start + fraction * (stop - start), step)
