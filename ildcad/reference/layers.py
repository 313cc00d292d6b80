"""A CT scan prepared for casting rays: coronal slabs of soft tissue and of bone."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.ct.filters import reduce
from ildcad.reference.silhouette import Silhouette
from ildcad.separable import gaussian_weights

VOXEL_MM = 1.4
SLAB_MM = 5.0
BONE_HU = 90
BONE_WEIGHT = 1.6  # a radiograph's beam is softer than a CT's
METAL_HU = 1500
BLUR_PIXELS = 0.65


@dataclass(frozen=True)
class Layers:
    """The two are apart because the lungs slide along the ribs when the patient breathes."""

    values: np.ndarray
    """(soft tissue, bone) x slabs x down x across."""
    depths_mm: np.ndarray
    """Each slab's LPS y."""
    origin: np.ndarray
    """(across, down) of the first pixel, as in ``flat``."""
    spacing: np.ndarray

    @property
    def end(self) -> np.ndarray:
        return self.origin + self.spacing * (np.array(self.values.shape[:1:-1]) - 1)

    def coarsened(self, pixel_mm: float) -> "Layers":
        """With square pixels, and slabs that are thicker in proportion."""
        across, down = (
            resampling(np.arange(0, step * (size - 1), pixel_mm), step, size, pixel_mm)
            for step, size in zip(self.spacing, self.values.shape[:1:-1], strict=True)
        )
        values, depths = _slabs(self.values, self.depths_mm, 2 * pixel_mm)
        return Layers(down @ values @ across.T, depths, self.origin, np.full(2, pixel_mm))


def resampling(positions_mm: np.ndarray, step_mm: float, size: int, pixel_mm: float) -> np.ndarray:
    """The matrix that samples an axis for pixels of ``pixel_mm``, without aliasing or steps."""
    sigma = max(BLUR_PIXELS * pixel_mm / step_mm, 0.5)
    return gaussian_weights(positions_mm / step_mm, size, sigma).astype(np.float32)


def split_layers(ct: sitk.Image, silhouette: Silhouette) -> Layers:
    hu, grid = reduce(ct, VOXEL_MM)
    low, high = silhouette.box
    box = tuple(slice(*np.searchsorted(grid.axis(axis), (low[axis] - 60, high[axis] + 60))) for axis in (2, 1, 0))
    hu, grid = hu[box][::-1].swapaxes(0, 1), grid.cropped(box)
    soft, depths = _slabs(hu.clip(-1000, BONE_HU)[None], grid.axis(1), SLAB_MM)
    bone, _ = _slabs(hu.clip(BONE_HU, METAL_HU)[None], grid.axis(1), SLAB_MM)
    values = np.concatenate([soft + 1000, (bone - BONE_HU) * np.float32(BONE_WEIGHT)])
    return Layers(values, depths, np.array([grid.origin[0], -grid.axis(2)[-1]]), np.array(grid.spacing[::2]))


def _slabs(values: np.ndarray, depths_mm: np.ndarray, thickness_mm: float) -> tuple[np.ndarray, np.ndarray]:
    count = max(1, round(thickness_mm / (depths_mm[1] - depths_mm[0])))
    kept = len(depths_mm) // count * count
    means = values[:, :kept].reshape(len(values), -1, count, *values.shape[2:]).mean(axis=2)
    return means, depths_mm[:kept].reshape(-1, count).mean(axis=1)
