"""A volume as it stood in the scene, in a form that the worker can take."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.io.grid import Grid


@dataclass(frozen=True)
class Snapshot:
    """Voxels, and where their transforms put them. Resampling is left to ``in_world``, off the GUI's thread."""

    stored: sitk.Image
    """3D, with every linear transform folded into its geometry, in LPS millimetres."""
    is_labels: bool = False
    source_file: Path | None = None
    """The file that it was read from, or one file of its DICOM series, for what only the header says."""
    warp: tuple[Grid, sitk.Image] | None = None
    """Under a non-linear transform: its grid in the world, and displacements from there to ``stored``."""
    slice_levels_mm: tuple[float, ...] = ()
    """Under a non-linear transform: the z to which it takes the middle of each stored slice."""

    @property
    def dicom_file(self) -> Path | None:
        from pydicom.misc import is_dicom

        return self.source_file if self.source_file and is_dicom(self.source_file) else None

    def in_world(self) -> sitk.Image:
        """The image where the views show it, on axes at right angles."""
        if self.warp:
            return self._resampled(self.warp[0], sitk.DisplacementFieldTransform(sitk.Image(self.warp[1])))
        axes = np.reshape(self.stored.GetDirection(), (3, 3))
        if np.allclose(axes.T @ axes, np.eye(3), atol=1e-4):
            return self.stored
        corners = itertools.product(*((0, length - 1) for length in self.stored.GetSize()))
        points = np.array([self.stored.TransformIndexToPhysicalPoint(corner) for corner in corners])
        return self._resampled(grid_round(points, Grid.of(self.stored)), sitk.Transform())

    def _resampled(self, grid: Grid, transform: sitk.Transform) -> sitk.Image:
        interpolator = sitk.sitkNearestNeighbor if self.is_labels else sitk.sitkLinear
        outside = 0.0 if self.is_labels else float(sitk.GetArrayViewFromImage(self.stored).min())
        return sitk.Resample(
            self.stored, grid.size, transform, interpolator, grid.origin, grid.spacing, grid.direction, outside
        )


def grid_round(points: np.ndarray, like: Grid) -> Grid:
    """The grid that holds ``points`` and keeps the slice plane and spacing of ``like``, without its shear."""
    axes, triangle = np.linalg.qr(np.reshape(like.direction, (3, 3)) * like.spacing)
    axes, spacing = axes * np.sign(np.diag(triangle)), np.abs(np.diag(triangle))
    along = points @ axes
    size = np.rint(np.ptp(along, axis=0) / spacing).astype(int) + 1
    return Grid(*(tuple(part.ravel().tolist()) for part in (axes @ along.min(axis=0), spacing, size, axes)))
