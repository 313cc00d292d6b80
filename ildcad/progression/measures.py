"""The densitometry that ILD studies report, from each scan's own voxels, over the lung that both scans cover."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.io.grid import Grid
from ildcad.progression.native import NativeSpace

HU = np.arange(-1024, 3072)
HIGH_ATTENUATION_HU = (-600, -250)
LOW_ATTENUATION_HU = -950


@dataclass(frozen=True)
class Densitometry:
    counts: np.ndarray
    """Sides x levels x (healthy, diseased) x ``HU``."""
    left_out: np.ndarray
    """For each of the scan's slices, the lung voxels that are not counted."""
    grid: Grid

    def measures(self, side: int | slice = slice(None), level: int | slice = slice(None)) -> dict[str, float] | None:
        """Of one side and level, or of all. None if the region is empty."""
        by_health = self.counts[side, level].reshape(-1, 2, len(HU)).sum(axis=0)
        total = by_health.sum()
        if not total:
            return None
        shares = by_health.sum(axis=0) / total
        mean = shares @ HU
        variance, third, fourth = (shares @ (HU - mean) ** power for power in (2, 3, 4))
        low, high = HIGH_ATTENUATION_HU
        values = {
            "volume_ml": total * self.grid.voxel_ml,
            "mean_hu": mean,
            "skewness": third / max(variance, 1e-9) ** 1.5,
            "kurtosis": fourth / max(variance, 1e-9) ** 2 - 3,
            "high_attenuation_percent": 100 * shares[low - HU[0] : high - HU[0] + 1].sum(),
            "low_attenuation_percent": 100 * shares[: LOW_ATTENUATION_HU - HU[0]].sum(),
            "disease_extent_percent": 100 * by_health[1].sum() / total,
        }
        return {name: float(value) for name, value in values.items()}

    def percentile_hu(self, percent: float) -> int:
        cumulative = np.cumsum(self.counts.sum(axis=(0, 1, 2)))
        return int(HU[np.searchsorted(cumulative, cumulative[-1] * percent / 100)])


def densitometry(ct: sitk.Image, space: NativeSpace, levels: np.ndarray, extent: sitk.Image) -> Densitometry:
    """``levels`` holds, for each half-way cell, 1 + its index into ``LEVELS``, or 0 where it is not covered."""
    start = np.array([span.start for span in space.box])
    hu, lungs, is_diseased = (sitk.GetArrayViewFromImage(image) for image in (ct, space.lungs, extent))
    counts, left_out = _count(hu, lungs, is_diseased, space.coarsely(levels, labels=True), start, space.steps.copy())
    return Densitometry(counts, left_out, Grid.of(ct))


@kernel
def _count(
    hu: np.ndarray, lungs: np.ndarray, is_diseased: np.ndarray, levels: np.ndarray, start: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    counts, left_out = np.zeros((2, 3, 2, len(HU)), np.int64), np.zeros(len(hu), np.int64)
    columns = (np.arange(hu.shape[2]) - start[2]) // steps[2]
    for k in range(start[0], hu.shape[0]):
        for j in range(start[1], hu.shape[1]):
            c, b = (k - start[0]) // steps[0], (j - start[1]) // steps[1]
            for i in range(start[2], hu.shape[2]):
                if lungs[k, j, i]:
                    level = levels[c, b, columns[i]]
                    if level:
                        value = min(max(hu[k, j, i], HU[0]), HU[-1]) - HU[0]
                        counts[lungs[k, j, i] - 1, level - 1, int(is_diseased[k, j, i]), value] += 1
                    else:
                        left_out[k] += 1
    return counts, left_out
