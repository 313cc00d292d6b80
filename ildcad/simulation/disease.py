"""Interstitial disease of a known extent, added to any CT."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ildcad.separable import resized
from ildcad.simulation.fields import smooth_noise
from ildcad.simulation.patterns import PATTERNS, Pattern, Voxels

DISTRIBUTIONS = ("subpleural", "basal", "patchy", "central", "focal")
COARSE_MM = 3.0
RIND_MM = 8.0  # subpleural disease starts in whole lobules, not as a film


@dataclass(frozen=True)
class Disease:
    pattern: str = "reticulation"
    """One of ``PATTERNS``."""
    distribution: str = "subpleural"
    """One of ``DISTRIBUTIONS``. ``basal`` is subpleural too, as in usual interstitial pneumonia."""
    extent: float = 0.2
    """The share of the masked lung that is affected."""
    severity: float = 0.6
    """From 0, barely visible, to 1."""


def add_disease(ct: sitk.Image, lungs: sitk.Image, disease: Disease, seed: int = 0) -> tuple[sitk.Image, sitk.Image]:
    """The diseased CT and its lesion mask. Both inputs are on one grid, with slices running from feet to head.

    With one seed, a larger extent holds the lesions of a smaller one. Mask one lung to spare the other.
    """
    if disease.pattern not in PATTERNS or not 0 <= disease.extent <= 1:
        raise ValueError(f"The pattern must be one of {', '.join(PATTERNS)}, and the extent from 0 to 1.")
    hu, is_lung = sitk.GetArrayFromImage(ct), sitk.GetArrayViewFromImage(lungs) > 0
    spacing_mm, rng = np.array(ct.GetSpacing()[::-1]), np.random.default_rng(seed)
    order = susceptibility(is_lung, spacing_mm, disease.distribution, rng)
    lesions = is_lung & (order > np.quantile(order[is_lung], 1 - disease.extent))
    paint(hu, lesions, is_lung, spacing_mm, PATTERNS[disease.pattern], disease.severity, rng)
    return like(ct, hu), like(ct, lesions.astype(np.uint8))


def like(reference: sitk.Image, array: np.ndarray) -> sitk.Image:
    image = sitk.GetImageFromArray(array)
    image.CopyInformation(reference)
    return image


def susceptibility(
    is_lung: np.ndarray, spacing_mm: np.ndarray, distribution: str, rng: np.random.Generator, rind_mm: float = RIND_MM
) -> np.ndarray:
    """A smooth field that is highest where the disease starts. Arrays and spacing are z, y, x."""
    if distribution not in DISTRIBUTIONS:
        raise ValueError(f"The distribution must be one of {', '.join(DISTRIBUTIONS)}.")
    steps = np.maximum(np.round(COARSE_MM / spacing_mm), 1).astype(int)
    coarse, coarse_mm = is_lung[tuple(slice(step // 2, None, step) for step in steps)], steps * spacing_mm
    field = 0.25 * smooth_noise(coarse.shape, coarse_mm, 3.5, rng)
    field += smooth_noise(coarse.shape, coarse_mm, rng.uniform(7, 18), rng) * (1 if distribution == "patchy" else 0.45)
    inside = np.argwhere(coarse)
    grid = np.ogrid[tuple(slice(size) for size in coarse.shape)]
    if distribution == "focal":
        centre = inside[rng.integers(len(inside))]
        field -= np.sqrt(sum(((grid[axis] - centre[axis]) * coarse_mm[axis]) ** 2 for axis in range(3))) / 12
    elif distribution != "patchy":
        z, y, x = ((grid[axis] - inside[:, axis].mean()) / (inside[:, axis].std() + 1) for axis in range(3))
        depth_mm = ndimage.distance_transform_edt(coarse, coarse_mm)
        peripheral = 1.2 * np.minimum(np.hypot(x, y), 1.6) - 1.1 * np.sqrt(np.maximum(depth_mm, rind_mm))
        field += {"subpleural": peripheral, "basal": peripheral - 1.1 * z + 0.45 * y, "central": -peripheral}[
            distribution
        ]
    return resized(field, is_lung.shape, steps)


def paint(
    hu: np.ndarray,
    lesions: np.ndarray,
    is_lung: np.ndarray,
    spacing_mm: np.ndarray,
    pattern: Pattern,
    severity: float,
    rng: np.random.Generator,
) -> None:
    """Apply a pattern to ``hu`` in place. It fades across the lesions' edge, but not at the pleura."""
    if not lesions.any():
        return
    (box,) = ndimage.find_objects(lesions.view(np.uint8))
    box = tuple(slice(max(span.start - 4, 0), span.stop + 4) for span in box)
    hu, lesions, is_lung = hu[box], lesions[box], is_lung[box]
    window = 2 * np.round(rng.uniform(1, 2.6) / spacing_mm).astype(int).clip(0, 4) + 1
    nearby = ndimage.uniform_filter(lesions.astype(np.float32), window)
    lung_nearby = ndimage.uniform_filter(is_lung.astype(np.float32), window)
    # Voxels at the pleura are partly lung, and left alone they would draw a dark line round dense disease.
    rim = ndimage.binary_dilation(lesions, np.ones((1, 3, 3))) & (hu < 0)
    where = np.nonzero((is_lung & (nearby > 0.02)) | rim)
    weight = np.minimum(nearby[where] / lung_nearby[where].clip(0.01), 1)
    points_mm = ((np.column_stack(where) + [span.start for span in box]) * spacing_mm).astype(np.float32)
    tissue = 1 + hu[where].astype(np.float32) / 1000
    change = pattern(Voxels(tissue, points_mm, spacing_mm), severity, rng) - tissue
    change = np.where(is_lung[where], change, change.clip(0))
    hu[where] = np.round(1000 * (tissue + weight * change - 1)).clip(-1024)
