"""Where voxels lie, without their values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import DTypeLike

from ildcad.io.arrays import blank_image

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
CORONAL = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, -1.0, 0.0)
"""A picture that stands upright, with its rows running from head to feet."""


@dataclass(frozen=True)
class Grid:
    """A 3D lattice in LPS millimetres. Tuples run x, y, z as in ITK; arrays on it run z, y, x.

    All but the grid of a file as it was stored have the identity direction, which ``point`` and ``index`` assume.
    """

    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    size: tuple[int, ...]
    direction: tuple[float, ...] = IDENTITY

    @classmethod
    def of(cls, image: sitk.Image) -> Self:
        return cls(image.GetOrigin(), image.GetSpacing(), image.GetSize(), image.GetDirection())

    @classmethod
    def at(cls, origin: np.ndarray, spacing: np.ndarray, size: np.ndarray) -> Self:
        """From three arrays in x, y, z order."""
        return cls(tuple(map(float, origin)), tuple(map(float, spacing)), tuple(map(int, size)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def is_upright(self) -> bool:
        return np.allclose(self.direction, IDENTITY, rtol=0, atol=1e-6)

    @property
    def voxel_ml(self) -> float:
        return float(np.prod(self.spacing)) / 1000

    def axis(self, number: int) -> np.ndarray:
        """The voxel centres' positions along x (0), y (1) or z (2)."""
        return self.origin[number] + self.spacing[number] * np.arange(self.size[number])

    def point(self, index: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.add(self.origin, np.multiply(index, self.spacing))

    def index(self, point: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.subtract(point, self.origin) / self.spacing

    def section(self, z_mm: float) -> Self:
        """The axial slice nearest to a level."""
        nearest = float(self.axis(2)[np.abs(self.axis(2) - z_mm).argmin()])
        return replace(self, origin=(*self.origin[:2], nearest), size=(*self.size[:2], 1))

    def cropped(self, box: tuple[slice, ...]) -> Self:
        """The grid of ``array[box]``."""
        start, stop, _ = np.transpose([part.indices(length) for part, length in zip(box, self.shape, strict=True)])
        return self.at(self.point(start[::-1]), np.array(self.spacing), (stop - start)[::-1])

    def place(self, image: sitk.Image) -> sitk.Image:
        """Give an image of this size this geometry."""
        image.SetOrigin(self.origin)
        image.SetSpacing(self.spacing)
        image.SetDirection(self.direction)
        return image

    def blank(self, dtype: DTypeLike) -> tuple[sitk.Image, np.ndarray]:
        """As ``blank_image``, on this grid."""
        image, array = blank_image(self.shape, dtype)
        return self.place(image), array

    def image(self, array: np.ndarray) -> sitk.Image:
        """A copy of an array as an image on this grid. A fourth axis holds vector components."""
        array = array.view(np.uint8) if array.dtype == bool else array
        if array.ndim == 4:
            return self.place(sitk.GetImageFromArray(array, isVector=True))
        image, voxels = self.blank(array.dtype)
        voxels[:] = array
        return image

    def matches(self, other: Self) -> bool:
        mine, theirs = ((*grid.origin, *grid.spacing, *grid.direction) for grid in (self, other))
        return self.size == other.size and np.allclose(mine, theirs, rtol=0, atol=1e-4)

    def resample(self, image: sitk.Image, labels: bool = False, outside: float = 0) -> sitk.Image:
        """An image of any geometry on this grid: by nearest neighbour for labels, else linearly."""
        if self.matches(self.of(image)):
            return image
        interpolator = sitk.sitkNearestNeighbor if labels else sitk.sitkLinear
        return sitk.Resample(
            image, self.size, sitk.Transform(), interpolator, self.origin, self.spacing, self.direction, outside
        )
