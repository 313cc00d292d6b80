"""What a model's features must provide."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ildcad.radiograph.chest import Chest


@dataclass(frozen=True)
class Samples:
    points: np.ndarray
    """N x (row, column) in the upright radiograph, inside the lung fields. They need not be whole pixels."""
    features: np.ndarray
    """N x features, float32."""

    def values_in(self, array: np.ndarray) -> np.ndarray:
        """The nearest pixel's value at each point."""
        return array[tuple(np.clip(np.rint(self.points).astype(int), 0, np.subtract(array.shape, 1)).T)]


class Features(Protocol):
    @property
    def radius_mm(self) -> float:
        """How far round its point a sample looks."""

    @property
    def count(self) -> int:
        """Of features in each sample."""

    def samples(self, chest: Chest) -> Samples: ...

    def probability_map(self, samples: Samples, posteriors: np.ndarray, chest: Chest) -> np.ndarray:
        """Float32 for every pixel of the radiograph, 0 outside the lung fields."""
