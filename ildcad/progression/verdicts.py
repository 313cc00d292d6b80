"""From percentage points of changed lung to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CLASSES = ("regression", "stable", "progression")
GRADES = (
    *(f"{size} decrease" for size in ("massive", "moderate", "minor")),
    "stable",
    *(f"{size} increase" for size in ("minor", "moderate", "massive")),
)
NOT_ASSESSABLE = "not assessable"
STABLE_POINTS = 2.0
GRADE_POINTS = (STABLE_POINTS, 10.0, 50.0)  # where minor, moderate and massive change begin (2010, section II.B)


def grade_of(change_points: float) -> int:
    """The seven-point scale, from -3 (massive decrease) to 3 (massive increase)."""
    return int(np.sign(change_points) * np.searchsorted(GRADE_POINTS, abs(change_points)))


@dataclass(frozen=True)
class Call:
    """A verdict, with the probabilities of ``CLASSES`` unless it is not assessable."""

    verdict: str = NOT_ASSESSABLE
    probabilities: tuple[float, ...] | None = None

    @classmethod
    def of(cls, label: int, probabilities: Sequence[float] | np.ndarray) -> "Call":
        return cls(CLASSES[label + 1], tuple(map(float, probabilities)))

    @classmethod
    def in_two_steps(cls, change: np.ndarray, direction: np.ndarray) -> "Call":
        """From the probabilities of stable and changed, and then of better and worse (2010, section III.F)."""
        (stable, changed), (better, worse) = change, direction
        label = 0 if stable >= changed else 1 if worse > better else -1
        return cls.of(label, (changed * better, stable, changed * worse))

    @property
    def label(self) -> int:
        """-1 for regression, 1 for progression, else 0."""
        return {"regression": -1, "progression": 1}.get(self.verdict, 0)


@dataclass(frozen=True)
class PointsRule:
    """An ordinal logistic model of the verdict, on the inverse hyperbolic sine of the net change."""

    threshold_points: float = STABLE_POINTS
    steepness: float = 5.0

    def probabilities(self, change_points: float | np.ndarray) -> np.ndarray:
        """The last axis holds ``CLASSES``."""
        level, threshold = np.arcsinh(change_points), np.arcsinh(self.threshold_points)
        better, worse = (0.5 + 0.5 * np.tanh(self.steepness * (sign * level - threshold) / 2) for sign in (-1, 1))
        return np.stack([better, np.maximum(1 - better - worse, 0), worse], axis=-1)

    def call(self, change_points: float) -> Call:
        label = int(np.sign(change_points)) if abs(change_points) > self.threshold_points else 0
        return Call.of(label, self.probabilities(change_points))
