"""How well each section of two registered scans is aligned."""

from dataclasses import dataclass

import numpy as np

from ildcad.ct.features import Features
from ildcad.ct.field import Field
from ildcad.ct.filters import blur
from ildcad.io.grid import Grid

GOOD_ALIGNMENT = 0.5
SLAB_SIGMA_MM, REGION_SIGMA_MM = 5.0, 12.0


@dataclass(frozen=True)
class Alignment:
    """Scores from 0 to 1 along the half-way space's z axis."""

    levels_mm: np.ndarray
    vessels: np.ndarray
    """The correlation of the vessel patterns, where the lung has not changed."""
    outline: np.ndarray
    """The overlap of the lungs, 1 if their Dice coefficient is 0.9 or more, and 0 at 0.5."""

    def score(self, z_mm: float | np.ndarray) -> np.ndarray:
        return np.interp(z_mm, self.levels_mm, np.minimum(self.vessels, self.outline))

    def is_good(self, z_mm: float | np.ndarray) -> np.ndarray:
        return self.score(z_mm) >= GOOD_ALIGNMENT


def measure_alignment(first: Features, second: Features, field: Field, grid: Grid) -> Alignment:
    """Disease changes the pattern too, so lung whose density or contrast has changed is left out of the correlation.

    Two single sections never show the same vessels, so only their outlines are judged.
    """

    def warped(scan: Features, share: float) -> list[np.ndarray]:
        move = field.scaled(share)
        mask = move.warp(scan.mask, scan.grid, grid, outside=-1)
        return [
            mask,
            *(move.warp(part, scan.grid, grid) for part in (scan.channels[..., 0], scan.mean_hu, scan.contrast_hu)),
        ]

    (mask_a, a, mean_a, contrast_a), (mask_b, b, mean_b, contrast_b) = warped(first, -0.5), warped(second, 0.5)
    seen = np.minimum(mask_a, mask_b) >= 0
    mask_a, mask_b = mask_a * seen, mask_b * seen
    both = (blur(mask_a * mask_b, 4, grid.spacing) > 0.9).astype(np.float32)  # any two pleurae look alike
    # Misalignment changes density and contrast from one vessel to the next. Only disease does so over a whole region.
    tissue, contrast = (
        blur(both * np.log(ratio), REGION_SIGMA_MM, grid.spacing) / (blur(both, REGION_SIGMA_MM, grid.spacing) + 1e-6)
        for ratio in (np.maximum(mean_b + 1050, 50) / np.maximum(mean_a + 1050, 50), contrast_b / contrast_a)
    )
    breath = np.clip(np.median(tissue[both > 0.5]) if (both > 0.5).any() else 0, -0.3, 0.3)
    unchanged = both * np.exp(-(((tissue - breath) / 0.25) ** 2) - (contrast / 0.7) ** 2)

    def per_level(values: np.ndarray) -> np.ndarray:
        sums = values.sum(axis=(1, 2), keepdims=True) * np.prod(grid.spacing[:2])
        return blur(sums, SLAB_SIGMA_MM, grid.spacing).ravel()

    shared, power = per_level(unchanged * a * b), per_level(unchanged * (a * a + b * b) / 2)
    # At the lungs' tips there is little to judge by, so the score leans on that of the levels around.
    wide_shared, wide_power = (blur(sums[:, None, None], 30, grid.spacing).ravel() for sums in (shared, power))
    vessels = (shared + 300 * (wide_shared + 70) / (wide_power + 100)) / (power + 300)
    # Where nearly all has changed, even the rest is suspect, so less is asked of it.
    unchanged_share = (per_level(unchanged) + 100) / (per_level(both) + 200)
    vessels += np.interp(unchanged_share, (0.08, 0.28), (0.4, 0))
    dice = (2 * per_level(np.minimum(mask_a, mask_b)) + 500) / (per_level(mask_a + mask_b) + 500)
    vessels = np.ones_like(dice) if 1 in grid.size else np.clip(vessels, 0, 1)
    return Alignment(grid.axis(2), vessels, np.clip((dice - 0.5) / 0.4, 0, 1))
