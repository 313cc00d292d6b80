"""Resampling and smoothing of z, y, x arrays as one matrix product per axis, which BLAS does at memory speed."""

from collections.abc import Sequence

import numpy as np


def along_each_axis(volume: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Multiply each axis by its matrix of output x input voxels, in float32."""
    along_z, along_y, along_x = (matrix.astype(np.float32) for matrix in matrices)
    return along_y @ np.tensordot(along_z, volume.astype(np.float32, copy=False), 1) @ along_x.T


def linear_weights(positions: np.ndarray, size: int) -> np.ndarray:
    """The matrix that interpolates an axis of ``size`` voxels at fractional indices, repeating its ends."""
    return np.maximum(1 - np.abs(np.clip(positions, 0, size - 1)[:, None] - np.arange(size)), 0)


def gaussian_weights(positions: np.ndarray, size: int, sigma: float) -> np.ndarray:
    """The matrix that takes Gaussian-weighted means at fractional indices. ``sigma`` is in voxels."""
    exponents = -0.5 * ((positions[:, None] - np.arange(size)) / max(sigma, 1e-3)) ** 2
    exponents -= exponents.max(axis=1, keepdims=True)
    weights = np.exp(exponents) * (exponents > -9)  # denormal numbers would slow the product
    return weights / weights.sum(axis=1, keepdims=True)


def resized(volume: np.ndarray, shape: Sequence[int], zoom: Sequence[float] | np.ndarray) -> np.ndarray:
    """Linear interpolation onto voxels that are ``zoom`` times smaller. The two grids share their outer corner."""
    axes = zip(volume.shape, shape, zoom, strict=True)
    return along_each_axis(volume, [linear_weights((np.arange(new) + 0.5) / by - 0.5, old) for old, new, by in axes])


def smoothed(volume: np.ndarray, sigmas: Sequence[float] | np.ndarray) -> np.ndarray:
    """Gaussian smoothing, with ``sigmas`` in voxels."""
    axes = zip(volume.shape, sigmas, strict=True)
    return along_each_axis(volume, [gaussian_weights(np.arange(size), size, sigma) for size, sigma in axes])
