"""Resampling and smoothing of z, y, x arrays as one matrix product per axis, which BLAS does at memory speed."""

from collections.abc import Iterator, Sequence

import numpy as np

BAND_ROWS = 32


def _bands(matrix: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Blocks of rows, each without its outer columns of zeros. They keep the cost in proportion to the voxels."""
    for start in range(0, len(matrix), BAND_ROWS):
        rows = slice(start, start + BAND_ROWS)
        used = np.flatnonzero(matrix[rows].any(axis=0))
        columns = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        yield rows, columns, matrix[rows, columns].astype(np.float32)


def along_each_axis(volume: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Multiply each axis by its matrix of output x input voxels, in float32."""
    depth, height, width = map(len, matrices)
    result, along_y, along_x = np.empty((depth, height, width), np.float32), *(list(_bands(m)) for m in matrices[1:])
    for slices, sources, weights in _bands(matrices[0]):
        slab = np.tensordot(weights, volume[sources].astype(np.float32, copy=False), 1)
        lines = np.empty((len(slab), height, slab.shape[2]), np.float32)
        for rows, columns, band in along_y:
            np.matmul(band, slab[:, columns], out=lines[:, rows])
        lines, target = lines.reshape(-1, slab.shape[2]), result[slices].reshape(-1, width)
        for rows, columns, band in along_x:
            np.matmul(lines[:, columns], band.T, out=target[:, rows])
    return result


def linear_weights(positions: np.ndarray, size: int) -> np.ndarray:
    """The matrix that interpolates an axis of ``size`` voxels at fractional indices, repeating its ends."""
    return np.maximum(1 - np.abs(np.clip(positions, 0, size - 1)[:, None] - np.arange(size)), 0)


def tent_weights(new: int, old: int) -> np.ndarray:
    """The matrix that resizes an axis linearly, and averages instead of aliasing where it shrinks."""
    distances = np.abs(
        ((np.arange(new) + 0.5) * old / new - 0.5).astype(np.float32)[:, None] - np.arange(old, dtype=np.float32)
    )
    weights = np.maximum(max(old / new, 1) - distances, 0)
    return weights / weights.sum(axis=1, keepdims=True)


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
