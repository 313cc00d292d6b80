"""The rule-based lung segmentation, on a coarse grid, with its own verdict on whether it worked."""

from dataclasses import dataclass

import numpy as np

from ildcad.ct.aerated import AERATED_HU, BONE_HU, air_in_body, lung_parts
from ildcad.ct.airways import Airways, find_airways
from ildcad.ct.chest_wall import find_subpleural
from ildcad.ct.components import Parts, fill_holes, touching
from ildcad.ct.filters import blur, bounding_box, close, dilate, erode
from ildcad.ct.sides import LEFT, RIGHT, split_sides
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.threads import map_threads

CLOSING_MM = 8.0
PARTLY_AERATED_HU = -150
"""Below fat, as no tissue outside the lungs is."""
VOXELS = (1, 1, 1)
"""The spacing that makes a filter count in voxels."""


@dataclass(frozen=True)
class Conventional:
    labels: np.ndarray
    airways: Airways
    fluid: np.ndarray
    failed: tuple[int, ...]
    """The sides on which much of the lung seems to be missing."""


def segment_conventionally(hu: np.ndarray, grid: Grid, is_coronal: bool = False) -> Conventional:
    """Grow the lungs, remove the airways, split right from left, close, fill, and reach out to the chest wall."""
    aerated, airways = _grow(hu, hu, grid)
    if not _holds_ball(aerated, grid):  # lungs that are ground glass throughout hold no normal air to start from
        aerated, airways = _grow(np.where((hu > -500) & (hu < -200), -600, hu), hu, grid)
    if not _holds_ball(aerated, grid):
        raise InputError("No lungs were found in the scan. Give a CT of the chest.")
    sides = split_sides(aerated, hu, grid)
    labels, fluid, failed = np.zeros_like(sides), np.zeros_like(aerated), set()

    def complete(side: int) -> tuple[tuple[slice, ...], np.ndarray]:
        box = bounding_box(sides == side, 60, grid.spacing)
        parts = Parts(sides[box] == side)
        lung = close(parts.mask(parts.sizes > 0.02 * parts.sizes.max()), CLOSING_MM, grid.spacing)
        if not is_coronal and _holds_ball(lung, grid):
            found = find_subpleural(lung, hu[box], grid.cropped(box), side)
            fluid[box][found.fluid] = True
            if found.unexplained > 0.12:
                failed.add(side)
            if found.dense.any():
                near = bounding_box(found.dense, 2 * CLOSING_MM, grid.spacing)
                lung[near] = close(lung[near] | found.dense[near], CLOSING_MM / 2, grid.spacing)
        return box, fill_holes(lung) & (sides[box] != RIGHT + LEFT - side) & ~airways.mask[box]

    volumes = {side: np.count_nonzero(sides == side) for side in (RIGHT, LEFT)}
    present = [side for side, volume in volumes.items() if volume > 0.03 * max(volumes.values())]
    for side, (box, lung) in zip(present, map_threads(complete, present), strict=True):
        labels[box][lung] = side
    failed.update(_misshapen(labels, grid))
    return Conventional(labels, airways, fluid, tuple(sorted(failed)) if len(hu) > 1 else ())


def _grow(seen_hu: np.ndarray, hu: np.ndarray, grid: Grid) -> tuple[np.ndarray, Airways]:
    """Both lungs without their airways. They start from what looks aerated in ``seen_hu``."""
    air = air_in_body(seen_hu, grid)
    aerated, other_gas = lung_parts(air, seen_hu, grid)
    airways = find_airways(air & (hu < AERATED_HU), aerated, hu, grid)
    is_free = ~dilate(airways.mask, 1, VOXELS) & (aerated | ~dilate(other_gas, 6, grid.spacing))
    return _with_partly_aerated(aerated & is_free, is_free, hu, grid), airways


def _holds_ball(mask: np.ndarray, grid: Grid) -> bool:
    """Whether a mask is thicker anywhere than a bowel loop or a sinus. Coarse sampling is enough to tell."""
    steps = np.maximum(1, 4 // np.array(grid.spacing)).astype(int)
    spacing, radius_mm = steps * grid.spacing, 8 if len(mask) == 1 else 14
    return bool(erode(close(mask[:: steps[2], :: steps[1], :: steps[0]], 5, spacing), radius_mm, spacing).any())


def _with_partly_aerated(lungs: np.ndarray, is_free: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Add dense ground glass and fibrosis, and the patchy consolidation round islands of them.

    The blurred rim of a healthy lung has their density too, but is thin.
    """
    partly = is_free & (blur(hu < PARTLY_AERATED_HU, 0.6, VOXELS) > 0.55)
    dense = partly & (hu > AERATED_HU)
    thick = dilate(erode(partly, 1.5, VOXELS) & dense, 1.5, VOXELS) & dense
    lungs = touching(lungs | thick, lungs)
    # In a volume, islands away from other disease are mostly streaks in fat.
    disease = erode(lungs & dense, 2.5, grid.spacing) if len(hu) > 1 else lungs
    if np.count_nonzero(disease) * grid.voxel_ml < 10 * (len(hu) > 1):
        return lungs
    far = Parts(partly & ~dilate(lungs, 1.8, VOXELS))
    islands = far.mask(far.share_in(hu < -880) < 0.05)  # skin and bowel wall border on gas
    islands &= dilate(erode(islands, 1, VOXELS), 1.5, VOXELS) & dilate(
        disease, 15 if len(hu) > 1 else 100, grid.spacing
    )
    joined = close(islands | lungs, CLOSING_MM, grid.spacing) & dilate(islands, CLOSING_MM, grid.spacing)
    return touching(lungs | (joined & is_free & (hu < BONE_HU)), lungs)


def _misshapen(labels: np.ndarray, grid: Grid) -> list[int]:
    """The sides that are much the smaller, start much the lower, or lack the recess behind the diaphragm."""
    lungs = {side: lung for side in (RIGHT, LEFT) if (lung := labels == side).any()}
    profiles = {side: lung.sum(axis=2) for side, lung in lungs.items()}
    tops = {side: np.flatnonzero(profile.any(axis=1))[-1] * grid.spacing[2] for side, profile in profiles.items()}
    sides = []
    for side, profile in profiles.items():
        is_small = profile.sum() < (0.6 if side == RIGHT else 0.5) * max(other.sum() for other in profiles.values())
        rows = np.flatnonzero(profile.any(axis=0))
        floors = (profile[:, rows] > 0).argmax(axis=0) * grid.spacing[2]
        front, back = floors[: len(rows) * 2 // 3 + 1].min(), floors[len(rows) * 3 // 4 :].min()
        if is_small or tops[side] < max(tops.values()) - 35 or back > front + 20:
            sides.append(side)
    return sides
