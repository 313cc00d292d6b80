"""The trachea, the main bronchi and the carina."""

from dataclasses import dataclass

import numpy as np

from ildcad.ct.components import Parts, touching
from ildcad.ct.filters import bounding_box, dilate
from ildcad.io.grid import Grid

TRACHEA_AREA_MM2 = (50, 800)
REACH_MM = ((-160, -40, -50), (0, 85, 50))
"""The box, in z, y and x from the lower end of what was found of the trachea, that holds the main bronchi."""
MAX_AIRWAY_AREA_MM2 = 1300
"""More than this in one slice means that the growth has leaked into a lung."""


@dataclass(frozen=True)
class Airways:
    mask: np.ndarray
    carina: tuple[float, ...] | None
    """Where the trachea divides, in LPS millimetres, if that is in view."""


def find_airways(air: np.ndarray, lungs: np.ndarray, hu: np.ndarray, grid: Grid) -> Airways:
    """Find the trachea, and grow it at the highest threshold that does not leak (paper, section III.C)."""
    mask = np.zeros_like(air)
    trachea = _trachea(air, lungs, hu, grid) if len(hu) > 1 and lungs.any() else None
    if trachea is None:
        return Airways(mask, None)
    end = np.percentile(np.argwhere(trachea), (2, 50, 50), axis=0).diagonal()
    low, high = (np.maximum(end + np.divide(reach, grid.spacing[::-1]), 0).astype(int) for reach in REACH_MM)
    box = (slice(low[0], None), slice(low[1], high[1]), slice(low[2], high[2]))
    # The brightest neighbour seals a wall that is thinner than a voxel.
    sealed = hu[box].copy()
    sealed[:, 1:] = np.maximum(sealed[:, 1:], sealed[:, :-1])
    sealed[..., 1:] = np.maximum(sealed[..., 1:], sealed[..., :-1])
    grown = seed = trachea[box]
    for threshold_hu in range(-960, -640, 30):
        trial = touching((sealed < threshold_hu) | seed, seed)
        if trial.sum(axis=(1, 2)).max() * np.prod(grid.spacing[:2]) > MAX_AIRWAY_AREA_MM2:
            break
        grown = trial
    mask[box] = dilate(grown, 1.5 * max(grid.spacing[:2]), grid.spacing) & air[box]
    return Airways(mask, _carina(grown, grid.cropped(box)))


def _trachea(air: np.ndarray, lungs: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray | None:
    """The largest tube of small, dark, separate cross-sections, high between the lungs."""
    box = bounding_box(lungs, 0, grid.spacing)
    pockets = Parts(air, in_plane=True)
    area_mm2 = pockets.sizes * np.prod(grid.spacing[:2])
    fits = (area_mm2 > TRACHEA_AREA_MM2[0]) & (area_mm2 < TRACHEA_AREA_MM2[1])
    candidates = pockets.mask(fits & (pockets.share_in(hu < -880) > 0.25))
    candidates[: max(0, (box[0].start + box[0].stop) // 2)] = False
    candidates[:, : box[1].start] = False
    candidates[:, (box[1].start + 5 * box[1].stop) // 6 :] = False  # further back lies the gap above the couch
    candidates[box[0].stop + int(20 / grid.spacing[2]) :] = False
    tubes = Parts(candidates)
    sizes = tubes.sizes * (tubes.slice_counts() * grid.spacing[2] >= 15)
    return tubes.one(sizes.argmax()) if sizes.any() else None


def _carina(airways: np.ndarray, grid: Grid) -> tuple[float, ...] | None:
    """Follow the trachea down to the last slice before it parts into two bronchi, side by side, for good."""
    for level in range(np.flatnonzero(airways.any(axis=(1, 2)))[-1], 0, -1):
        if len(Parts(airways[level - 1 : level]).sizes) < 2:
            continue
        below = Parts(airways[:level])
        tops = (below.one(number)[-1] for number in np.flatnonzero(below.sizes * grid.voxel_ml > 0.2))
        centres = np.array([np.argwhere(top).mean(axis=0) for top in tops if top.any()])
        if len(centres) > 1 and np.ptp(centres[:, 1]) * grid.spacing[0] > 10:
            row, column = (centres[centres[:, 1].argmin()] + centres[centres[:, 1].argmax()]) / 2
            return tuple(grid.point((column, row, level - 0.5)).tolist())
    return None
