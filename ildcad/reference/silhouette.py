"""The CT's lungs as they are seen from the front."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid

VOXEL_MM = 2.5
NEARBY_MM = 4.0
MIN_EXTENT_MM = 40


@dataclass(frozen=True)
class Silhouette:
    labels: np.ndarray
    """1 right and 2 left, on ``grid``."""
    grid: Grid

    @staticmethod
    def of(lungs: sitk.Image) -> "Silhouette":
        fine = Grid.of(lungs)
        steps = np.maximum(np.round(VOXEL_MM / np.array(fine.spacing)), 1).astype(int)
        labels = sitk.GetArrayViewFromImage(lungs)[:: steps[2], :: steps[1], :: steps[0]].copy()
        found = Silhouette(labels, Grid.at(np.array(fine.origin), steps * fine.spacing, np.array(labels.shape[::-1])))
        if not labels.any() or np.ptp(found.box, axis=0).min() < MIN_EXTENT_MM:
            raise InputError("The CT holds only a thin section of the lungs. Give a scan of the whole chest.")
        return found

    @cached_property
    def box(self) -> np.ndarray:
        """The lowest and the highest LPS corner of the lungs."""
        filled = [np.flatnonzero(self.labels.any(axis=others)) for others in ((0, 1), (0, 2), (1, 2))]
        return self.grid.point(np.transpose([indices[[0, -1]] for indices in filled]))

    @cached_property
    def shadow(self) -> np.ndarray:
        """z x x: where the projection shows lung."""
        return self.labels.max(axis=1) > 0

    @cached_property
    def samples(self) -> np.ndarray:
        """N x 3 LPS points about a centimetre apart, which cover the shadow at the lungs' middle depth."""
        z, x = 4 * np.argwhere(self.shadow[::4, ::4]).T
        return np.column_stack([self.grid.axis(0)[x], np.full(len(x), self.box[:, 1].mean()), self.grid.axis(2)[z]])

    def depth_at(self, x: float, z: float) -> tuple[float, float]:
        """The mean and spread of LPS y for something seen at a point of the projection.

        On a lung's outline the ray only grazes the lung, which fixes the depth. Elsewhere the spread is wide.
        """
        across, up = (np.exp(-0.5 * ((self.grid.axis(axis) - at) / NEARBY_MM) ** 2) for axis, at in ((0, x), (2, z)))
        rows, columns = up > 1e-3, across > 1e-3
        weights = up[rows] @ ((self.labels[rows][..., columns] > 0) @ across[columns])
        depths = self.grid.axis(1)
        weights = weights + 1e-2 * ((depths >= self.box[0, 1]) & (depths <= self.box[1, 1]))
        mean = np.average(depths, weights=weights)
        return float(mean), float(np.sqrt(np.average((depths - mean) ** 2, weights=weights)))
