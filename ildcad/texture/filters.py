"""The papers' filter banks, as mixtures of separable Gaussian derivatives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOMENTS = ("mean", "sd", "skewness", "kurtosis")
DERIVATIVES = {"G": (0, 0), "Gx": (0, 1), "Gy": (1, 0), "Gxx": (0, 2), "Gxy": (1, 1), "Gyy": (2, 0)}
"""Order down the rows (y), and order along them (x)."""
TRUNCATE_SIGMAS = 4


@dataclass(frozen=True)
class Scale:
    """The filters at one scale. A scale of 0 is the image itself."""

    sigma_px: float
    names: tuple[str, ...]
    mixtures: np.ndarray
    """Filters x ``DERIVATIVES`` weights."""

    @property
    def reach_px(self) -> int:
        return int(TRUNCATE_SIGMAS * self.sigma_px + 0.5)

    def taps(self) -> np.ndarray:
        """Weights of the pixels 0 to ``reach_px`` ahead, for orders 0, 1 and 2. Behind, order 1 changes sign."""
        if self.sigma_px == 0:
            return np.array([[1.0], [0.0], [0.0]])
        offsets, variance = np.arange(self.reach_px + 1), self.sigma_px**2
        bell = np.exp(-0.5 * offsets**2 / variance)
        bell /= 2 * bell.sum() - 1
        return np.array([bell, bell * offsets / variance, bell * (offsets**2 - variance) / variance**2])

    def gains(self) -> np.ndarray:
        """Each filter's response to an image of ones. Truncation leaves second derivatives a little."""
        taps = self.taps()
        sums = (2 * taps.sum(axis=1) - taps[:, 0]) * [1, 0, 1]
        return self.mixtures @ [sums[y] * sums[x] for y, x in DERIVATIVES.values()]


@dataclass(frozen=True)
class FilterBank:
    scales: tuple[Scale, ...]

    @property
    def reach_px(self) -> int:
        return max(scale.reach_px for scale in self.scales)

    @property
    def feature_names(self) -> list[str]:
        return [f"{name}_{moment}" for scale in self.scales for name in scale.names for moment in MOMENTS]


def derivative_bank(sigmas_px: Sequence[float]) -> FilterBank:
    """The image, and its derivatives of order 0 to 2 at each scale (2007, section II.D.2)."""
    image = Scale(0, ("image",), np.eye(1, len(DERIVATIVES)))
    return FilterBank((image, *_at_each(sigmas_px, list(DERIVATIVES), np.eye(len(DERIVATIVES)))))


def oriented_bank(sigmas_px: Sequence[float]) -> FilterBank:
    """Gaussian, Laplacian, and first and second derivatives in three directions (2010, section III.E.1)."""
    directions = {
        degrees: (math.cos(math.radians(degrees)), math.sin(math.radians(degrees))) for degrees in (0, 60, 120)
    }
    filters: dict[str, list[float]] = {"G": [1, 0, 0, 0, 0, 0], "Laplacian": [0, 0, 0, 1, 0, 1]}
    filters |= {f"D1@{degrees}": [0, x, y, 0, 0, 0] for degrees, (x, y) in directions.items()}
    filters |= {f"D2@{degrees}": [0, 0, 0, x * x, 2 * x * y, y * y] for degrees, (x, y) in directions.items()}
    return FilterBank(_at_each(sigmas_px, list(filters), np.array(list(filters.values()))))


def _at_each(sigmas_px: Sequence[float], names: list[str], mixtures: np.ndarray) -> tuple[Scale, ...]:
    return tuple(Scale(sigma, tuple(f"{name}_s{sigma:.3g}" for name in names), mixtures) for sigma in sigmas_px)
