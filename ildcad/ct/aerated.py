"""The air inside the body: lungs and airways, without the room, the couch or the bowel."""

import numpy as np

from ildcad.ct.components import Parts, touching
from ildcad.ct.filters import dilate, erode
from ildcad.io.grid import Grid

AERATED_HU = -450
GAS_HU = -950


def air_in_body(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Each slice's pockets of air that have the body on at least three sides.

    Unlike a flood from the border, this keeps a lung that the field of view or a crop has cut open.
    """
    in_plane = (*grid.spacing[:2], np.inf)
    air = hu < AERATED_HU
    solid = erode(hu > -300, 4, in_plane)  # leaves out the couch's shell, clothes and cables
    sides = np.zeros(hu.shape, np.uint8)
    for axis in (1, 2):
        place = np.arange(hu.shape[axis]).reshape((-1, 1) if axis == 1 else -1)
        is_hit = solid.any(axis, keepdims=True)
        sides += is_hit & (place > solid.argmax(axis, keepdims=True))
        sides += is_hit & (place[::-1] > np.flip(solid, axis).argmax(axis, keepdims=True))
    pockets = Parts(air & ~outside_field_of_view(hu, grid), in_plane=True)
    return pockets.mask(pockets.share_in(sides >= 3) > 0.7)


def outside_field_of_view(hu: np.ndarray, grid: Grid) -> np.ndarray:
    """The padding round the field of view, which would join a cut lung to the room."""
    brightest = hu.max(axis=0, keepdims=True)
    corners = np.zeros(brightest.shape, bool)
    corners[:, [0, 0, -1, -1], [0, -1, 0, -1]] = True
    return dilate(touching(brightest <= hu.min() + 1, corners), 1.5 * max(grid.spacing[:2]), grid.spacing)


def lung_parts(air: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    """The parts of the air that are lung: large, at the level of the largest, and not pure gas."""
    # A thick slice blurs the diaphragm away, so parts are told apart at a stricter threshold.
    strict = min(AERATED_HU - 50, (np.median(hu[air][::7]) + AERATED_HU) / 2 + 50) if air.any() else AERATED_HU
    core = air & (hu < strict)
    parts = Parts(core)
    sizes = parts.sizes
    inner = erode(core, 1.01 * max(grid.spacing[:2]), (*grid.spacing[:2], np.inf))
    inner_share = parts.share_in(inner)
    gas_share = parts.share_in(inner & (hu < GAS_HU)) / np.maximum(inner_share, 1e-6)
    scores = sizes * inner_share * ((gas_share < 0.85) | (sizes * grid.voxel_ml > 1000))
    if not scores.any():
        return np.zeros_like(air)
    main = scores.argmax()
    is_lung = (scores > 0.01 * scores[main]) & (gas_share < gas_share[main] + 0.4)
    if len(hu) > 1:
        levels = np.cumsum(parts.one(main).sum(axis=(1, 2)))
        above_base = np.arange(len(hu))[:, None, None] >= np.searchsorted(levels, 0.2 * levels[-1])
        is_lung &= parts.share_in(above_base) > 0.25
    kept = parts.mask(is_lung)
    other = parts.mask(~is_lung & (sizes * inner_share > 20))
    return touching(air & ~dilate(other, 1.01 * max(grid.spacing), grid.spacing) | kept, kept)
