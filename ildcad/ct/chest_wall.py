"""Keeping dense subpleural disease, which looks like chest wall, inside the lung.

The pleura is a smooth surface just inside the ribs. It is fitted where aerated lung touches it and where ribs show it,
and whatever lies between it and the aerated lung is lung too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ildcad.ct.aerated import BONE_HU
from ildcad.ct.components import Parts, touching
from ildcad.ct.filters import bounding_box, close, dilate
from ildcad.ct.sides import LEFT, RIGHT
from ildcad.ct.surfaces import hull_exits, thin_plate
from ildcad.ct.wall_map import CELL_MM, RADII_MM, WallMap
from ildcad.io.grid import Grid

COSTAL_DEGREES = {RIGHT: (35, 305), LEFT: (55, 295)}
"""Where a lung lies against the chest wall. The descending aorta and the heart leave the left one less."""
RIBS_END_DEGREES = 225
"""Further forward the ribs are cartilage, which CT hardly tells from muscle."""
VEINS_DEGREES = 275
"""Further forward the great veins groove the apex."""
FAT_HU = (-160, -45)
FAINT_BONE_HU = (100, np.inf)
FLUID_HU = (-15, 25)
RIB_TO_PLEURA_MM = 1.5
BULGE_MM = 2.0
"""How far the lung bulges out between two ribs."""
MAX_DEPTH_MM = 60.0
MIN_DEPTH_MM = 5.0
"""The chest wall's own ridges stand out less than this."""
BEYOND_MM = np.arange(0, MAX_DEPTH_MM + 15, 1.0, dtype=np.float32)


@dataclass(frozen=True)
class Subpleural:
    dense: np.ndarray
    """What to add to the lung."""
    fluid: np.ndarray
    """What was left out as an effusion."""
    unexplained: float
    """The share of the back and side of the chest wall, at the lung's levels, that the lung still does not reach."""


class _Rays:
    """What each ray of a ``WallMap`` meets. Distances are millimetres from the map's axis."""

    def __init__(self, wall: WallMap, lung: np.ndarray, hu: np.ndarray, grid: Grid, side: int) -> None:
        inside = (wall.profiles(lung, grid, RADII_MM) > 0.5) & _in_view(wall, grid, RADII_MM)
        thickness = inside.sum(axis=-1) * RADII_MM[1]
        self.reach = np.where(thickness > 0, RADII_MM[::-1][inside[..., ::-1].argmax(axis=-1)] + RADII_MM[1] / 2, 0)
        """Where the aerated lung ends."""
        ends = wall.points(self.reach[..., None])[thickness > 0, 0]
        self.hull, facing = hull_exits(ends, wall.origins, wall.directions)
        self.beyond = wall.profiles(hu, grid, self.reach[..., None] + BEYOND_MM)
        is_bone = self.beyond > BONE_HU
        self.bone = self.reach + np.where(is_bone.any(axis=-1), BEYOND_MM[is_bone.argmax(axis=-1)], np.inf)

        first, last = COSTAL_DEGREES[side]
        self.is_front = wall.angles > RIBS_END_DEGREES
        faces_heart_or_diaphragm = (wall.medial * facing[..., 0] > 0.45) | (facing[..., 2] < -0.5)
        self.is_costal = (wall.angles >= first) & (wall.angles <= np.where(wall.elevations > 0, VEINS_DEGREES, last))
        self.is_costal &= (thickness > 0) & ~(self.is_front & faces_heart_or_diaphragm)
        is_ribbed = (wall.angles >= first + 10) & ~self.is_front & (wall.elevations < 60) & (thickness > 8)
        self.is_rib, self.is_lifted = _ribs(self.bone - self.hull, self.bone - self.reach, is_ribbed)
        self.is_due = (wall.angles >= first + 20) & (wall.angles <= 200) & (wall.elevations < 45)
        """Where any whole lung meets the ribs."""
        self.is_due[: int(60 / CELL_MM[1])] = False  # the diaphragm's levels


def find_subpleural(lung: np.ndarray, hu: np.ndarray, grid: Grid, side: int) -> Subpleural:
    wall = WallMap(lung, grid, side)
    rays = _Rays(wall, lung, hu, grid, side)
    pleura, contact = _fit_pleura(rays)
    depth = pleura - rays.reach
    is_filled = _dents(rays, pleura, contact)
    outer = np.minimum(pleura + np.clip(depth / 2, 0, BULGE_MM), rays.bone + 1)
    dense = _between(wall, grid, is_filled, rays.reach, outer) & ~lung & (hu < BONE_HU + 100)
    fluid = _effusion(dense, lung, hu, grid)

    is_reached = contact | (rays.is_costal & (depth < 10))
    is_boneless = ndimage.minimum_filter(rays.bone - rays.reach, (17, 5)) > 40
    if np.sum(rays.is_due & is_boneless) < 0.6 * rays.is_due.sum():  # else the ribs are too faint to go by
        is_reached &= ~is_boneless
    unexplained = np.sum(rays.is_due & ~is_reached & ~is_filled) / max(rays.is_due.sum(), 1)
    return Subpleural(dense & ~fluid, fluid, float(unexplained))


def _fit_pleura(rays: _Rays) -> tuple[np.ndarray, np.ndarray]:
    """The pleura's distance along each ray, and the rays on which aerated lung touches it."""
    dent = rays.hull - rays.reach
    touches_bone = (rays.bone - rays.reach < MIN_DEPTH_MM) & ~(rays.is_front & (dent > 8))  # not an enhanced heart
    contact = rays.is_costal & (((dent < 2.5) & ~rays.is_lifted) | touches_bone)
    known = np.where(rays.is_rib & ~contact, rays.bone - RIB_TO_PLEURA_MM, rays.reach)
    for _ in range(2):
        pleura = thin_plate(known, 3.0 * (contact | rays.is_rib), CELL_MM[0] / CELL_MM[1])
        contact |= rays.is_costal & (pleura - rays.reach < 1.5)
    return np.minimum(pleura, rays.bone - 1), contact


def _dents(rays: _Rays, pleura: np.ndarray, contact: np.ndarray) -> np.ndarray:
    """The rays on which the gap between lung and pleura is disease. In front, with no ribs to go by, more is asked."""
    depth, footprint = pleura - rays.reach, contact | rays.is_lifted
    is_fat = _share_within(FAT_HU, rays.beyond, depth) > 0.5
    is_rimmed = close(footprint[None], 45, CELL_MM)[0] & ~(rays.is_front & (is_fat | (depth > 30)))
    is_allowed = rays.is_costal & (depth < MAX_DEPTH_MM) & (ndimage.binary_fill_holes(footprint) | is_rimmed)
    is_allowed &= ~rays.is_front | (pleura > rays.hull - 4)
    is_allowed &= _share_within(FAINT_BONE_HU, rays.beyond, depth) < 0.3
    is_deep = is_allowed & (ndimage.median_filter(depth, 3) > np.where(is_fat, 1.5, 1) * MIN_DEPTH_MM)
    dents = touching((is_allowed & (depth > 2.5))[None], is_deep[None]) & dilate(is_deep[None], 20, CELL_MM)
    return dilate(dents, 6, CELL_MM)[0] & (is_allowed | contact)


def _in_view(wall: WallMap, grid: Grid, radii: np.ndarray) -> np.ndarray:
    """A lung that is cut off would otherwise seem to run on for ever."""
    low, high = (grid.point(index).astype(np.float32) for index in (np.full(3, -0.5), np.add(grid.size, -0.5)))
    room = np.where(wall.directions >= 0, high - wall.origins, wall.origins - low)
    return radii <= (room / np.maximum(np.abs(wall.directions), 1e-6)).min(axis=-1, keepdims=True)


def _ribs(past_hull: np.ndarray, past_lung: np.ndarray, is_ribbed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rays that meet a rib, and those where the ribs nearby stand clear of the lung.

    A ray between two ribs may meet the scapula, so only the nearest bone within a rib's spacing counts.
    """
    window = (13, 3) if len(is_ribbed) > 1 else (1, 11)
    nearest = ndimage.minimum_filter(np.where(is_ribbed, past_hull, np.inf), window)
    is_rib = is_ribbed & np.isfinite(past_hull) & (past_hull <= nearest + 2.5)
    gap = ndimage.minimum_filter(np.where(is_rib, past_lung, np.inf), window)
    return is_rib, is_ribbed & (gap > MIN_DEPTH_MM + 1) & (gap < MAX_DEPTH_MM)


def _share_within(range_hu: tuple[float, float], beyond: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """How much of what lies between lung and pleura, on this ray and those round it, has a certain density."""
    is_gap = (BEYOND_MM > 2) & (depth[..., None] > BEYOND_MM)
    hits = (is_gap & (beyond > range_hu[0]) & (beyond < range_hu[1])).sum(axis=-1, dtype=float)
    return ndimage.uniform_filter(hits, (5, 3)) / (
        ndimage.uniform_filter(is_gap.sum(axis=-1, dtype=float), (5, 3)) + 0.1
    )


def _between(wall: WallMap, grid: Grid, is_filled: np.ndarray, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """The voxels between two distances along the chosen rays."""
    result = np.zeros(grid.shape, bool)
    if not is_filled.any():
        return result
    along = wall.points(inner[..., None] + (outer - inner)[..., None] * np.linspace(0, 1, 8))[is_filled].reshape(-1, 3)
    result[tuple(np.clip(np.rint(grid.index(along)), 0, np.subtract(grid.size, 1)).astype(int).T[::-1])] = True
    near = np.nonzero(dilate(result, 8, grid.spacing))
    rows, columns, radii = wall.locate(grid.point(np.transpose(near[::-1])))
    chosen, start, stop = (
        ndimage.map_coordinates(values, (rows, columns), float, order=1, mode="nearest")
        for values in (is_filled, ndimage.minimum_filter(inner, 3) - 3, outer)
    )
    result[near] = (chosen > 0.5) & (radii > start) & (radii < stop)
    return result


def _effusion(dense: np.ndarray, lung: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    """Fluid lies in a long layer behind the lung, and is evenly a little denser than water."""
    if dense.sum() * grid.voxel_ml < 40:
        return np.zeros_like(dense)
    parts = Parts(dense)
    _, rows, _ = bounding_box(lung | dense, 0, grid.spacing)
    is_back = np.arange(hu.shape[1])[:, None] > rows.start + 0.65 * (rows.stop - rows.start)
    is_fluid = (parts.sizes * grid.voxel_ml > 40) & (parts.share_in(is_back) > 0.9)
    for number in np.flatnonzero(is_fluid):
        part = parts.one(number)
        low, middle, high = np.percentile(hu[part], (30, 55, 80))
        is_long = part.any(axis=(1, 2)).sum() * grid.spacing[2] > 80
        is_fluid[number] = is_long and FLUID_HU[0] < middle < FLUID_HU[1] and high - low < 50
    return parts.mask(is_fluid)
