"""A volume as it stood in the scene, in a form that the worker can take."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk

from ildcad.io.grid import Grid
from ildcad.io.stacking import Stacking


@dataclass(frozen=True)
class Voxels:
    """An image as an array and its grid. It travels between the processes without the copy that SimpleITK makes."""

    array: np.ndarray
    grid: Grid
    owner: object = None
    """Keeps the array's memory alive. It does not travel."""

    @classmethod
    def of(cls, image: sitk.Image) -> Self:
        return cls(sitk.GetArrayViewFromImage(image), Grid.of(image), image)

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, Grid]]:
        return Voxels, (np.ascontiguousarray(self.array), self.grid)


@dataclass(frozen=True)
class Snapshot:
    """Voxels, and where their transforms put them. Resampling is left to ``in_world``, off the GUI's thread."""

    voxels: Voxels
    """3D, with every linear transform folded into its geometry, in LPS millimetres."""
    is_labels: bool = False
    source_file: Path | None = None
    """The file that it was read from, or one file of its DICOM series, for what only the header says."""
    warp: tuple[Grid, sitk.Image] | None = None
    """Under a non-linear transform: its grid in the world, and displacements from there to ``voxels``."""
    stacking: Stacking | None = None
    """In place of ``warp``, under a transform that only moves whole slices, as Slicer's for a tilted or uneven series.
    Where slices repeat, that transform has no inverse."""

    @property
    def dicom_file(self) -> Path | None:
        from ildcad.io.dicom import is_dicom

        return self.source_file if self.source_file and is_dicom(self.source_file) else None

    def stacked(self) -> sitk.Image:
        """The image before any ``warp``. Its axes may be sheared."""
        if not self.stacking:
            return self.voxels.grid.image(self.voxels.array)
        return self.stacking.grid.image(
            self.stacking.evenly_spaced(self.voxels.array[self.stacking.kept], self.is_labels)
        )

    def placed(self) -> Voxels:
        """Where the views show it, without a copy unless its transform is non-linear."""
        return Voxels.of(self.in_world()) if self.warp or self.stacking else self.voxels

    def in_world(self) -> sitk.Image:
        """The image where the views show it, on axes at right angles."""
        grid = Grid.of(stored := self.stacked())
        axes = np.reshape(grid.direction, (3, 3))
        if self.warp:
            grid, transform = self.warp[0], sitk.DisplacementFieldTransform(sitk.Image(self.warp[1]))
        elif np.allclose(axes.T @ axes, np.eye(3), atol=1e-4):
            return stored
        else:
            corners = itertools.product(*((0, length - 1) for length in grid.size))
            points = np.array([stored.TransformIndexToPhysicalPoint(corner) for corner in corners])
            grid, transform = grid_round(points, grid), sitk.Transform()
        interpolator = sitk.sitkNearestNeighbor if self.is_labels else sitk.sitkLinear
        outside = 0.0 if self.is_labels else float(self.voxels.array.min())
        return sitk.Resample(
            stored, grid.size, transform, interpolator, grid.origin, grid.spacing, grid.direction, outside
        )


def grid_round(points: np.ndarray, like: Grid) -> Grid:
    """The grid that holds ``points`` and keeps the slice plane and spacing of ``like``, without its shear."""
    axes, triangle = np.linalg.qr(np.reshape(like.direction, (3, 3)) * like.spacing)
    axes, spacing = axes * np.sign(np.diag(triangle)), np.abs(np.diag(triangle))
    along = points @ axes
    size = np.rint(np.ptp(along, axis=0) / spacing).astype(int) + 1
    return Grid(*(tuple(part.ravel().tolist()) for part in (axes @ along.min(axis=0), spacing, size, axes)))
