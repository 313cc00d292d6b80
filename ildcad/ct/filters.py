"""Fast filters on volumes. Arrays run z, y, x; ``spacing`` runs x, y, z as in ``Grid``."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.io.grid import Grid
from ildcad.threads import map_threads, thread_count


def slabs(count: int) -> list[slice]:
    """Runs of slices that together cover ``count``, a few for each thread."""
    bounds = np.unique(np.linspace(0, count, 1 + (1 if thread_count() == 1 else 3 * thread_count())).astype(int))
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def reduce(image: sitk.Image, spacing_mm: float) -> tuple[np.ndarray, Grid]:
    """float32 means of whole blocks of voxels, each about ``spacing_mm`` wide, and their grid."""
    grid, values = Grid.of(image), sitk.GetArrayViewFromImage(image)
    factors = np.clip(np.floor(spacing_mm / np.array(grid.spacing) + 0.499), 1, grid.size).astype(int)
    coarse = Grid.at(grid.point((factors - 1) / 2), factors * grid.spacing, grid.size // factors)
    if values.dtype != np.int16:
        values = np.rint(values).astype(np.int16)
    values.flags.writeable = False  # so that one compiled version serves both
    means = np.empty(coarse.shape, np.float32)
    map_threads(lambda slab: _block_means(values, *factors, slab.start, means[slab]), slabs(len(means)))
    return means, coarse


@kernel
def _block_means(values: np.ndarray, wide: int, deep: int, high: int, first: int, means: np.ndarray) -> None:
    total = np.empty(values.shape[2], np.float32)
    for z in range(means.shape[0]):
        for y in range(means.shape[1]):
            total[:] = 0
            for row in range(high * deep):
                line = values[(first + z) * high + row // deep, y * deep + row % deep]
                for x in range(len(total)):
                    total[x] += line[x]
            for x in range(means.shape[2]):
                block = np.float32(0)
                for step in range(wide):
                    block += total[x * wide + step]
                means[z, y, x] = block / (wide * deep * high)


@kernel
def _sweep(source: np.ndarray, taps: np.ndarray, stride: int, take_least: bool, target: np.ndarray) -> None:
    """Filter rows whose neighbours lie ``stride`` apart: a weighted sum, or the least of value plus tap."""
    reach, length = len(taps) // 2, source.shape[1]
    padded = np.empty(length + 2 * reach * stride, np.float32)
    for row in range(source.shape[0]):
        line, inner = source[row], padded[reach * stride :]
        for x in range(length):
            inner[x] = line[x]
        for step in range(reach):
            before, after, last = padded[step * stride :], inner[length + step * stride :], line[length - stride :]
            for x in range(stride):
                before[x], after[x] = line[x], last[x]
        for start in range(0, length, 4096):
            result = target[row, start : start + 4096]
            result[:] = np.inf if take_least else 0
            for step in range(len(taps)):
                shifted, tap = padded[start + step * stride :], taps[step]
                if take_least:
                    for x in range(len(result)):
                        result[x] = min(result[x], shifted[x] + tap)
                else:
                    for x in range(len(result)):
                        result[x] += shifted[x] * tap


def _separable(values: np.ndarray, taps: Sequence[np.ndarray], take_least: bool) -> np.ndarray:
    source = np.require(values, np.float32, ("C", "W"))
    result = np.empty_like(source) if source is values else source
    for axis, axis_taps in enumerate(taps):
        if len(axis_taps) > 1 and values.shape[axis] > 1:
            shape = (math.prod(values.shape[:axis]), -1)
            stride = math.prod(values.shape[axis + 1 :])
            _sweep(source.reshape(shape), axis_taps.astype(np.float32), stride, take_least, result.reshape(shape))
            source = result
    return result if source is result else source.copy()


def blur(values: np.ndarray, sigma_mm: float | np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """A Gaussian over the first three axes, in float32. The edges are continued outwards."""
    taps = []
    for sigma in np.divide(sigma_mm, spacing)[::-1]:
        reach = int(2.5 * sigma + 0.5)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
        taps.append(weights / weights.sum())
    return _separable(values, taps, take_least=False)


def dilate(mask: np.ndarray, radius_mm: float, spacing: Sequence[float]) -> np.ndarray:
    """Everything within a true distance of the mask, whatever the voxels' shape."""
    steps = np.minimum(spacing[::-1], 2 * radius_mm + 1)  # an infinite step keeps the slices apart
    taps = [(step * np.arange(-int(radius_mm / step), int(radius_mm / step) + 1)) ** 2 for step in steps]
    return _separable(~mask * np.float32(1e9), taps, take_least=True) <= radius_mm**2 + 1e-3


def erode(mask: np.ndarray, radius_mm: float, spacing: Sequence[float]) -> np.ndarray:
    return ~dilate(~mask, radius_mm, spacing)


def close(mask: np.ndarray, radius_mm: float, spacing: Sequence[float]) -> np.ndarray:
    """Fill every gap that a ball cannot enter. In-plane, the mask does not stick to the array's edges."""
    margins = [(0, 0), *((int(radius_mm / step) + 1,) * 2 for step in spacing[1::-1])]
    closed = erode(dilate(np.pad(mask, margins), radius_mm, spacing), radius_mm, spacing)
    return closed[:, margins[1][0] : -margins[1][0], margins[2][0] : -margins[2][0]]


def bounding_box(mask: np.ndarray, margin_mm: float, spacing: Sequence[float]) -> tuple[slice, ...]:
    """The slices that hold all of a mask that is not empty, with a margin where there is room."""
    plane = mask.max(axis=0)
    box = []
    for filled, step in zip((mask.any(axis=(1, 2)), plane.max(axis=1), plane.max(axis=0)), spacing[::-1], strict=True):
        first, last = np.flatnonzero(filled)[[0, -1]]
        margin = int(np.ceil(margin_mm / step))
        box.append(slice(max(0, int(first) - margin), min(filled.size, int(last) + 1 + margin)))
    return tuple(box)
