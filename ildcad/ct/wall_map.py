"""One lung's surroundings as a map: rays fan out from an axis through the lung, and over a dome at its apex."""

import numpy as np

from ildcad.ct.field import sample
from ildcad.ct.sides import RIGHT
from ildcad.io.grid import Grid

ANGLE_STEP, ELEVATION_STEP = 5.0, 3.0
"""Degrees between columns, and between the rows of the dome."""
ROW_MM, DOME_MM = 3.0, 55.0
CELL_MM = (6.0, ROW_MM, np.inf)
"""About how far apart the rays meet the chest wall, as the spacing of a one-slice volume."""
RADII_MM = np.arange(0, 190, 1.5, dtype=np.float32)


class WallMap:
    """Rows run from the base up. Columns turn from medial (0 degrees) through posterior (90) to anterior (270)."""

    def __init__(self, lung: np.ndarray, grid: Grid, side: int) -> None:
        self.medial = 1 if side == RIGHT else -1
        points = grid.point(np.argwhere(lung[:, ::2, ::2])[:, ::-1] * (2, 2, 1))
        self.base, apex = points[:, 2].min(), points[:, 2].max()
        has_dome = apex - self.base > 2 * DOME_MM and not lung[-1].sum() * np.prod(grid.spacing[:2]) > 2000
        self.top = self.base + ROW_MM * np.ceil((apex - has_dome * DOME_MM - self.base) / ROW_MM)
        self._centres = np.array([points.mean(axis=0), points[points[:, 2] >= apex - DOME_MM].mean(axis=0)])
        levels = np.arange(self.base, self.top + 0.1, ROW_MM)
        dome = np.arange(ELEVATION_STEP, 90, ELEVATION_STEP) if has_dome else np.empty(0)
        self.angles = np.arange(0, 360, ANGLE_STEP)
        self.elevations = np.r_[np.zeros(len(levels)), dome][:, None]
        self.origins = self._axis(np.r_[levels, np.full(len(dome), self.top)])[:, None].astype(np.float32)
        turn, rise = np.radians(self.angles), np.radians(self.elevations)
        parts = self.medial * np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)
        self.directions = np.stack(np.broadcast_arrays(*parts), axis=-1).astype(np.float32)

    def _axis(self, z: np.ndarray) -> np.ndarray:
        levels = (self._centres[0, 2], max(self.top, self._centres[0, 2] + 30))
        return np.stack([*(np.interp(z, levels, self._centres[:, axis]) for axis in (0, 1)), z], axis=-1)

    def points(self, radii: np.ndarray) -> np.ndarray:
        """The points at distances along the rays, from an array of shape (rows, columns, samples)."""
        points = np.empty((*self.directions.shape[:2], radii.shape[-1], 3), np.float32)
        for axis in range(3):
            points[..., axis] = self.origins[..., axis, None] + self.directions[..., axis, None] * radii
        return points

    def profiles(self, values: np.ndarray, grid: Grid, radii: np.ndarray) -> np.ndarray:
        return sample(values, grid, self.points(radii))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fractional row and column of N x 3 points, and their distance along the ray."""
        level = np.minimum(points[:, 2], self.top)
        x, y, z = (points - self._axis(level)).T
        across = np.hypot(x, y)
        rows = (level - self.base) / ROW_MM + np.degrees(np.arctan2(z, across)) / ELEVATION_STEP
        return rows, np.degrees(np.arctan2(y, self.medial * x)) % 360 / ANGLE_STEP, np.hypot(across, z)
