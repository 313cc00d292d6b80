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
def _sweep(rows: np.ndarray, taps: np.ndarray, stride: int) -> None:
    """Filter, in place, rows whose neighbours lie ``stride`` apart."""
    reach, length = len(taps) // 2, rows.shape[1]
    padded = np.empty(length + 2 * reach * stride, np.float32)
    for row in range(rows.shape[0]):
        line, inner = rows[row], padded[reach * stride :]
        for x in range(length):
            inner[x] = line[x]
        for step in range(reach):
            before, after, last = padded[step * stride :], inner[length + step * stride :], line[length - stride :]
            for x in range(stride):
                before[x], after[x] = line[x], last[x]
        for start in range(0, length, 4096):
            result = line[start : start + 4096]
            result[:] = 0
            for step in range(len(taps)):
                shifted, tap = padded[start + step * stride :], taps[step]
                for x in range(len(result)):
                    result[x] += shifted[x] * tap


def blur(values: np.ndarray, sigma_mm: float | np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """A Gaussian over the first three axes, in float32. The edges are continued outwards."""
    result = np.array(values, np.float32, order="C")
    for axis, sigma in enumerate(np.divide(sigma_mm, spacing)[::-1]):
        if (reach := int(2.5 * sigma + 0.5)) and values.shape[axis] > 1:
            taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
            rows = result.reshape(math.prod(values.shape[:axis]), -1)
            _sweep(rows, (taps / taps.sum()).astype(np.float32), math.prod(values.shape[axis + 1 :]))
    return result


def dilate(mask: np.ndarray, radius_mm: float, spacing: Sequence[float]) -> np.ndarray:
    """Everything within a true distance of the mask, whatever the voxels' shape.

    A ball is a bundle of rows. So the mask, packed eight voxels to a byte, is widened along x a voxel at a time, and
    laid down at the offset of each row that has that width.
    """
    steps = np.minimum(spacing[::-1], 2 * radius_mm + 1)  # an infinite step keeps the slices apart
    reach = np.minimum(radius_mm / steps, np.subtract(mask.shape, 1)).astype(int)
    z, y, x = np.ix_(*(step * np.arange(-far, far + 1) for step, far in zip(steps, reach, strict=True)))
    widths = (z**2 + y**2 + x**2 <= radius_mm**2 + 1e-3).sum(axis=2)
    rows = np.packbits(mask, axis=2)
    result = np.zeros(np.add(rows.shape, (2 * reach[0], 2 * reach[1], 0)), np.uint8)
    for width in range(1, widths.max() + 1, 2):
        rows = _widened(rows) if width > 1 else rows
        for first, second in np.argwhere(widths == width).tolist():
            result[first : first + len(rows), second : second + rows.shape[1]] |= rows
    inner = result[reach[0] : reach[0] + len(rows), reach[1] : reach[1] + rows.shape[1]]
    return np.unpackbits(inner, axis=2, count=mask.shape[2]).view(bool)


def _widened(rows: np.ndarray) -> np.ndarray:
    wider = rows | rows << 1 | rows >> 1
    wider[..., :-1] |= rows[..., 1:] >> 7
    wider[..., 1:] |= rows[..., :-1] << 7
    return wider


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
