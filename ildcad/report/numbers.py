"""Figures as text."""

from collections.abc import Sequence


def with_interval(value: float | None, interval: Sequence[float] | None, digits: int = 2, mark: str = "") -> str:
    if value is None:
        return "n/a"
    return f"{value:.{digits}f}{mark}" + (" ({:.2f} to {:.2f})".format(*interval) if interval else "")
