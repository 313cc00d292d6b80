"""Smooth random fields."""

from collections.abc import Sequence

import numpy as np

from ildcad.separable import along_each_axis


def smooth_noise(
    shape: Sequence[int], spacing_mm: Sequence[float] | np.ndarray, scale_mm: float, rng: np.random.Generator
) -> np.ndarray:
    """Gaussian noise of unit variance, as if smoothed with a sigma of ``scale_mm``. Shape and spacing are z, y, x."""
    matrices = []
    for size, spacing in zip(shape, spacing_mm, strict=True):
        positions = np.arange(size) * spacing / scale_mm
        weights = np.exp(-0.5 * (positions[:, None] - np.arange(-2, positions[-1] + 3, 1.4)) ** 2)
        weights[weights < 1e-6] = 0
        matrices.append(weights / np.linalg.norm(weights, axis=1, keepdims=True))
    return along_each_axis(rng.standard_normal([matrix.shape[1] for matrix in matrices], np.float32), matrices)
