"""The air inside the body: lungs and airways, without the room, the couch or the bowel."""

import numpy as np
from scipy import ndimage

from ildcad.ct.components import Parts, touching
from ildcad.ct.filters import dilate, erode
from ildcad.io.grid import Grid

AERATED_HU = -450
GAS_HU = -950
BONE_HU = 170


def air_in_body(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Each slice's pockets of air that have the body on three or more sides of much of their area.

    Unlike a flood from the border, this keeps a lung that the field of view or a crop has cut open.
    """
    in_plane = (*grid.spacing[:2], np.inf)
    air = hu < AERATED_HU
    solid = erode(hu > -300, 4, in_plane)  # leaves out the couch's shell, clothes and cables
    pockets = Parts(air & ~_outside_field_of_view(hu, grid), in_plane=True)
    return pockets.mask(pockets.share_in(_is_surrounded(solid, grid)) > 0.4)


def _is_surrounded(walls: np.ndarray, grid: Grid, gaps_mm: float = 0) -> np.ndarray:
    """Where a wall stands on three or more of the four sides in a slice. Walls may have gaps, as between ribs."""
    sides = np.zeros(walls.shape, np.uint8)
    for axis in (1, 2):
        length = walls.shape[axis]
        place = np.arange(length, dtype=np.int16).reshape((-1, 1) if axis == 1 else -1)
        window = [1 + int(gaps_mm / step) for step in grid.spacing[::-1]]
        for view, distance in ((walls, place), (np.flip(walls, axis), place[::-1])):
            first = np.where(view.any(axis, keepdims=True), view.argmax(axis, keepdims=True), length).astype(np.int16)
            sides += distance > ndimage.minimum_filter(first, window)
    return sides >= 3


def _outside_field_of_view(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """The padding round the field of view, which would join a cut lung to the room."""
    brightest = hu.max(axis=0, keepdims=True)
    corners = np.zeros(brightest.shape, bool)
    corners[:, [0, 0, -1, -1], [0, -1, 0, -1]] = True
    return dilate(touching(brightest <= hu.min() + 1, corners), 1.5 * max(grid.spacing[:2]), grid.spacing)


def field_of_view_rim(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """The pixels of a slice at and beyond the edge of what the scanner saw."""
    rim = dilate(_outside_field_of_view(hu, grid), 1.01 * max(grid.spacing[:2]), grid.spacing)[0]
    rim[[0, -1]] = rim[:, [0, -1]] = True
    return rim


def lung_parts(air: np.ndarray, hu: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The parts of the air that are lung, and the other large ones, such as the stomach or the gap beside an arm.

    Lung is large, inside the ribs, at the level of the largest part, and not pure gas.
    """
    # A thick slice blurs the diaphragm away, so parts are told apart at a stricter threshold.
    strict = min(AERATED_HU - 50, (np.median(hu[air][::7]) + AERATED_HU) / 2 + 50) if air.any() else AERATED_HU
    core = air & (hu < strict)
    parts = Parts(core)
    inner = erode(core, 1.01 * max(grid.spacing[:2]), (*grid.spacing[:2], np.inf))
    inner_share = parts.share_in(inner)
    sizes = parts.sizes * inner_share
    gas_share = parts.share_in(inner & (hu < GAS_HU)) / np.maximum(inner_share, 1e-6)
    scores = sizes * ((gas_share < 0.85) | (sizes * grid.voxel_ml > 1000))
    if not scores.any():
        return np.zeros_like(air), air
    caged_share = parts.share_in(_is_surrounded(hu > BONE_HU, grid, gaps_mm=70))
    if caged_share[scores > 0.2 * scores.max()].max() > 0.7:
        scores *= caged_share > 0.4
    is_open = parts.share_in(field_of_view_rim(hu, grid)) > 0
    main = np.argmax(scores * np.where(is_open, 0.4, 1))
    is_lung = (scores > 0.01 * scores[main]) & (gas_share < gas_share[main] + 0.4)
    if len(hu) > 1:
        levels = np.cumsum(parts.one(main).sum(axis=(1, 2)))
        above_base = np.arange(len(hu))[:, None, None] >= np.searchsorted(levels, 0.2 * levels[-1])
        is_lung &= parts.share_in(above_base) > 0.25
    else:  # a section has no trachea to follow, so a dark part is an airway if small, and the room if open
        is_dark = parts.share_in(hu < min(-870, (GAS_HU + np.median(hu[parts.one(main)])) / 2)) > 0.3
        is_lung &= ~(is_dark & (is_open | (parts.sizes * np.prod(grid.spacing[:2]) < 1200)))
        is_lung[main] = True
    kept = parts.mask(is_lung)
    other = parts.mask(~is_lung & (sizes > 20) & (parts.share_in(hu < -850) > 0.3))
    return touching(air & ~dilate(other, 1.01 * max(grid.spacing), grid.spacing) | kept, kept), other
