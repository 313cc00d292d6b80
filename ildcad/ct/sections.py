"""The paper's three sections (section II.B)."""

import numpy as np
import SimpleITK as sitk

from ildcad.ct.sides import LEFT, RIGHT
from ildcad.io.grid import Grid

LEVELS = ("upper", "middle", "lower")
FROM_CARINA_MM = 20.0
ABOVE_DIAPHRAGM_MM = 10.0
CARINA_DEPTH = 0.5
"""How far the carina lies from the apex towards the diaphragm's dome: the mean of the training scans."""


def section_levels(labels: sitk.Image, carina_z_mm: float | None = None) -> dict[str, float]:
    """The z of the sections 2 cm above and below the carina, and 1 cm above the diaphragm.

    They stay in order and within the lungs, however little of those the scan shows.
    """
    grid = Grid.of(labels)
    step = max(1, int(3 / grid.spacing[0]))
    sides = sitk.GetArrayViewFromImage(labels)[:, ::step, ::step]
    base, apex = grid.axis(2)[np.flatnonzero(sides.any(axis=(1, 2)))[[0, -1]]]
    dome = max(grid.axis(2)[_dome(sides == side, side)] for side in (RIGHT, LEFT))
    carina = apex - CARINA_DEPTH * (apex - dome) if carina_z_mm is None else carina_z_mm
    gap = min(10, (apex - base) / 4)
    upper = np.clip(carina + FROM_CARINA_MM, base + 3 * gap, apex - gap)
    middle = np.clip(carina - FROM_CARINA_MM, base + 2 * gap, upper - gap)
    lower = np.clip(dome + ABOVE_DIAPHRAGM_MM, base + gap, middle - gap)
    return dict(zip(LEVELS, (grid.section(level).origin[2] for level in (upper, middle, lower)), strict=True))


def _dome(lung: np.ndarray, side: int) -> int:
    """The slice at the top of the lung's floor, away from the heart and the hilum."""
    heights = lung.sum(axis=0)
    if not heights.any():
        return 0
    rows, columns = np.nonzero(heights >= 0.4 * heights.max())
    if side == RIGHT:
        is_clear = columns <= np.median(columns)
    else:
        is_clear = (columns >= np.median(columns)) & (rows >= np.median(rows))
    floors = lung.argmax(axis=0)[rows[is_clear], columns[is_clear]]
    return int(np.percentile(floors, 98)) if len(floors) else 0
