"""What registration matches: the vessel pattern inside the lungs, and the lungs' outline."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.ct.field import corners, places_on, resample, spanning
from ildcad.ct.filters import blur, bounding_box, reduce
from ildcad.ct.sampling import NEAREST
from ildcad.io.grid import Grid
from ildcad.separable import along_each_axis, gaussian_weights

CONTRAST_FLOOR_HU = 20.0
"""Local contrast well below this is noise, and is not amplified."""


@dataclass(frozen=True)
class Features:
    """One scan at one scale."""

    channels: np.ndarray
    """float32 of shape (z, y, x, 2): a pattern of about unit contrast, and a smoothed mask."""
    grid: Grid
    scan: Grid
    """The whole scan. Nothing is matched outside it."""
    mean_hu: np.ndarray
    contrast_hu: np.ndarray
    """The local mean and spread that were taken out of the pattern."""

    @property
    def mask(self) -> np.ndarray:
        return self.channels[..., 1]


def feature_pyramid(
    image: sitk.Image, labels: sitk.Image, sides: list[int], scales_mm: list[float], other: Grid
) -> list[Features]:
    """The features of the lungs on the given ``sides`` at each scale, from coarse to fine.

    The scan is blurred to the resolution of the ``other`` where that is coarser. Contrast is normalised locally, so
    neither the depth of breath, nor contrast agent, nor ground glass changes the pattern much.
    """
    hu, grid = reduce(image, scales_mm[-1])
    lung = resample(sitk.GetArrayViewFromImage(labels), Grid.of(labels), grid, NEAREST)
    lung = lung > 0 if len(sides) > 1 else lung == sides[0]
    box = bounding_box(lung, 2 * scales_mm[0], grid.spacing)
    grid, mask = grid.cropped(box), lung[box].astype(np.float32)
    # The outermost voxels are part chest wall, and would outshine the vessels.
    weight = (blur(mask, 0.6 * np.minimum(grid.spacing, 3), grid.spacing) > 0.7).astype(np.float32)
    weighted = np.minimum(hu[box], 0) * weight
    pyramid: list[Features] = []
    blurred_mm = 0.3 * np.array(grid.spacing)
    for scale_mm in scales_mm[::-1]:
        wanted_mm = np.maximum(0.45 * scale_mm, 0.6 * np.maximum(other.spacing, image.GetSpacing()))
        extra_mm = np.sqrt(np.maximum(wanted_mm**2 - blurred_mm**2, 0))
        blurred_mm = np.maximum(blurred_mm, wanted_mm)
        if pyramid:
            coarser = spanning(corners(grid), np.maximum(0.8 * scale_mm, grid.spacing))
            axes = zip(places_on(grid, coarser), grid.shape, (extra_mm / grid.spacing)[::-1], strict=True)
            matrices = [gaussian_weights(places, length, max(sigma, 0.45)) for places, length, sigma in axes]
            weighted, weight, mask = (along_each_axis(part, matrices) for part in (weighted, weight, mask))
            grid = coarser
        else:
            weighted, weight, mask = (blur(part, extra_mm, grid.spacing) for part in (weighted, weight, mask))
        pattern, mean_hu, contrast_hu = normalised(weighted, weight, 2 * scale_mm, grid)
        pyramid.append(Features(np.stack([pattern, mask], axis=-1), grid, Grid.of(image), mean_hu, contrast_hu))
    return pyramid[::-1]


def normalised(weighted: np.ndarray, weight: np.ndarray, window_mm: float, grid: Grid) -> tuple[np.ndarray, ...]:
    """The pattern, local mean and local contrast of values that come multiplied by their weight."""
    support = blur(weight, window_mm, grid.spacing) + np.float32(1e-4)
    mean = blur(weighted, window_mm, grid.spacing) / support
    detail = weighted - weight * mean
    contrast = np.sqrt(blur(detail * detail, window_mm, grid.spacing) / support + np.float32(CONTRAST_FLOOR_HU**2))
    return detail / contrast, mean, contrast
