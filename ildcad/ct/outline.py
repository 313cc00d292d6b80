"""Carrying a coarse segmentation to a scan's own voxels."""

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.ct.aerated import AERATED_HU
from ildcad.ct.field import places_on
from ildcad.ct.filters import blur, bounding_box, dilate, slabs
from ildcad.ct.sides import LEFT, RIGHT
from ildcad.io.grid import Grid
from ildcad.threads import map_threads


def fine_labels(labels: np.ndarray, hu: np.ndarray, grid: Grid, image: sitk.Image) -> sitk.Image:
    """Where aerated lung meets the pleura the outline follows the image. Over dense lung it stays smooth."""
    box = bounding_box(labels > 0, 3 * max(grid.spacing), grid.spacing)
    labels, hu, grid, fine = labels[box], hu[box], grid.cropped(box), Grid.of(image)
    sigma_mm = 0.6 * np.minimum(grid.spacing, 3)
    right, left = (blur(labels == side, sigma_mm, grid.spacing) for side in (RIGHT, LEFT))
    dense = dilate((labels > 0) & (hu > AERATED_HU), 1.01 * max(grid.spacing[:2]), grid.spacing)
    maps = np.stack([right + left, left - right, blur(~dense, sigma_mm, grid.spacing)], axis=2)
    z, y, x = (np.clip(at, 0, length - 1) for at, length in zip(places_on(grid, fine), grid.shape, strict=True))
    starts = np.searchsorted(x, np.arange(grid.size[0] + 1) - 1e-9)
    values, (outlined, result) = sitk.GetArrayViewFromImage(image), fine.blank(np.uint8)
    map_threads(lambda slab: _decide(maps, (z[slab], y, x), starts, values[slab], result[slab]), slabs(len(z)))
    return outlined


@kernel
def _decide(maps: np.ndarray, places: tuple, starts: np.ndarray, values: np.ndarray, result: np.ndarray) -> None:
    """``places`` holds the voxels' z, y and x on the maps, and ``starts`` the first voxel in each of their columns."""
    (zs, ys, xs), (depth, rows, _, columns) = places, maps.shape
    line = np.zeros((3, columns + 1), np.float32)
    inside, side, trust = line[0], line[1], line[2]
    for z in range(len(zs)):
        for y in range(len(ys)):
            z0, y0 = int(zs[z]), int(ys[y])
            z1, y1 = min(z0 + 1, depth - 1), min(y0 + 1, rows - 1)
            up, back = np.float32(zs[z] - z0), np.float32(ys[y] - y0)
            for channel in range(3):
                a, b, c, d = maps[z0, y0, channel], maps[z0, y1, channel], maps[z1, y0, channel], maps[z1, y1, channel]
                for x in range(columns):
                    low, high = a[x] + back * (b[x] - a[x]), c[x] + back * (d[x] - c[x])
                    line[channel, x] = low + up * (high - low)
            for cell in range(columns):
                if max(inside[cell], inside[cell + 1]) < 0.12:
                    continue
                for x in range(starts[cell], starts[cell + 1]):
                    along = xs[x] - cell
                    vote = inside[cell] + along * (inside[cell + 1] - inside[cell])
                    if vote < 0.88:
                        airiness = min(max((AERATED_HU - values[z, y, x]) / 500, -0.38), 0.38)
                        vote += airiness * (trust[cell] + along * (trust[cell + 1] - trust[cell]))
                    if vote > 0.5:
                        result[z, y, x] = LEFT if side[cell] + along * (side[cell + 1] - side[cell]) > 0 else RIGHT
