"""Telling the right lung from the left."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ildcad.compiled import kernel
from ildcad.ct.components import Parts
from ildcad.io.grid import Grid

RIGHT, LEFT = 1, 2
JUNCTION_REACH_MM = 45
"""How far from the midline the line between the lungs may stray."""


def split_sides(lungs: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Labels from one mask of both lungs, or of one."""
    midline = _midline(lungs, grid)
    if midline is None:
        return lungs * np.uint8(_side_of_one(lungs))
    reach = int(JUNCTION_REACH_MM / grid.spacing[0])
    band = slice(max(0, midline - reach), midline + reach + 1)
    columns = np.arange(lungs.shape[2])
    cost = lungs[..., band] * np.clip(-hu[..., band] / 1000 - 0.3, 0.05, 1) ** 2
    cost = (cost + 0.01 * np.abs(columns[band] - midline) / reach).astype(np.float32)
    seam = _cheapest_seams(cost)[..., None] + band.start
    right, left = lungs & (columns <= seam), lungs & (columns > seam)
    if len(lungs) > 1:  # a tip that the seam cut off belongs to the lung that it hangs from
        strays = _strays(right, left), _strays(left, right)
        right, left = right & ~strays[0] | strays[1], left & ~strays[1] | strays[0]
    return right * np.uint8(RIGHT) + left * np.uint8(LEFT)


def sides_in(labels: sitk.Image) -> set[int]:
    """The lungs that a mask holds. A sample of its voxels is enough to tell."""
    sample = sitk.GetArrayViewFromImage(labels)[::3, ::3, ::3]
    return {side for side in (RIGHT, LEFT) if (sample == side).any()}


def _midline(lungs: np.ndarray, grid: Grid) -> int | None:
    """The column at the bottom of the valley between two lungs."""
    profile = ndimage.gaussian_filter1d(lungs.sum(axis=(0, 1), dtype=float), 4 / grid.spacing[0], mode="nearest")
    rim = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    depth = np.where(profile < 0.6 * rim, rim - profile, 0)
    if depth.max() < 0.03 * profile.max():
        return None
    floor = np.flatnonzero(depth >= 0.98 * depth.max())
    return int(floor[len(floor) // 2])


def _side_of_one(lung: np.ndarray) -> int:
    """A lung bulges against the ribs, and is hollow towards the heart."""
    filled = lung.max(axis=2)
    middles = (lung.argmax(axis=2) + lung.shape[2] - lung[..., ::-1].argmax(axis=2)) / 2
    bulge = 0.0
    for rows, middle in zip(filled, middles, strict=True):
        if rows.sum() > 5:
            position = np.linspace(-1, 1, rows.sum()) ** 2
            bulge += np.dot(position.mean() - position, middle[rows])
    return LEFT if bulge > 0 else RIGHT


def _strays(side: np.ndarray, other: np.ndarray) -> np.ndarray:
    parts = Parts(side)
    beside = np.roll(other, 1, axis=2) | np.roll(other, -1, axis=2)
    return parts.mask((parts.share_in(beside) > 0) & (parts.sizes < 0.02 * parts.sizes.max(initial=0)))


@kernel
def _cheapest_seams(cost: np.ndarray) -> np.ndarray:
    """In each slice, the column in each row of the cheapest path from front to back. It follows a junction line."""
    slices, rows, columns = cost.shape
    seams = np.empty((slices, rows), np.int64)
    total = np.empty((rows, columns), np.float32)
    came_from = np.empty((rows, columns), np.int64)
    for z in range(slices):
        for y in range(rows):
            for x in range(columns):
                total[y, x] = cost[z, y, x] + (total[y - 1, x] if y else 0)
                came_from[y, x] = x
            for step in range(2 * columns - 2):  # sideways moves: one pass to the right, one to the left
                x, before = (step + 1, step) if step < columns - 1 else (2 * columns - 3 - step, 2 * columns - 2 - step)
                if total[y, before] + 0.5 * cost[z, y, x] < total[y, x]:
                    total[y, x] = total[y, before] + 0.5 * cost[z, y, x]
                    came_from[y, x] = came_from[y, before]
        x = total[rows - 1].argmin()
        for y in range(rows - 1, -1, -1):
            seams[z, y] = (x + came_from[y, x]) // 2
            x = came_from[y, x]
    return seams
