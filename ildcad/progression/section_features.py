"""The 2010 paper's features of one pair of sections."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ildcad.separable import smoothed

DIFFERENCE_SIGMA_PX = 2  # section III.D
TEXTURE_SIGMAS_PX, ROI_RADIUS_PX, ROI_STEP_PX = (0.5, 1, 2), 16, 8  # section III.E.1
HISTOGRAM_BINS = 64  # section III.E.2


@dataclass(frozen=True)
class SectionPair:
    """Two aligned sections in HU, both warped half way, and the union of their lung masks (1 right, 2 left)."""

    baseline: np.ndarray
    followup: np.ndarray
    lungs: np.ndarray
    spacing_mm: tuple[float, float]
    """Between rows, and between columns."""

    @cached_property
    def difference(self) -> np.ndarray:
        """Follow-up minus baseline, smoothed."""
        difference = self.followup.astype(np.float32) - self.baseline
        return smoothed(difference[None], (0, DIFFERENCE_SIGMA_PX, DIFFERENCE_SIGMA_PX))[0]


@dataclass(frozen=True)
class SectionFeatures:
    difference: np.ndarray
    """The three quartiles and the mean of the difference image in the lungs."""
    textures: tuple[np.ndarray, np.ndarray]
    """Regions of interest x 96, for the baseline and the follow-up."""
    change_points: float
    """The net share of the section that the change map marks as worse, in percent."""

    def swapped(self) -> "SectionFeatures":
        return SectionFeatures(-self.difference[[2, 1, 0, 3]], self.textures[::-1], -self.change_points)


def section_features(section: SectionPair, change_points: float) -> SectionFeatures:
    from ildcad.texture.filters import oriented_bank
    from ildcad.texture.moments import local_moments

    is_lung, bank = section.lungs > 0, oriented_bank(TEXTURE_SIGMAS_PX)
    difference = section.difference[is_lung]
    inside = np.argwhere(is_lung)
    row, column = inside[len(inside) // 2]  # so that the smallest section has a region of interest
    first, second = (
        local_moments(pixels.astype(np.float32), is_lung, bank, ROI_RADIUS_PX, ROI_STEP_PX, (row, column))[1]
        for pixels in (section.baseline, section.followup)
    )
    statistics = np.append(np.percentile(difference, (25, 50, 75)), difference.mean())
    return SectionFeatures(statistics, (first.astype(np.float32), second.astype(np.float32)), change_points)


def histograms(texture: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Features x bins, each row summing to 1. Values beyond ``ranges`` (2 x features) fall in the end bins."""
    low, high = ranges
    bins = ((texture - low) / np.maximum(high - low, 1e-9) * HISTOGRAM_BINS).clip(0, HISTOGRAM_BINS - 1).astype(int)
    counts = np.bincount((bins + HISTOGRAM_BINS * np.arange(len(low))).ravel(), minlength=HISTOGRAM_BINS * len(low))
    return counts.reshape(-1, HISTOGRAM_BINS) / len(texture)


def dissimilarities(first: np.ndarray, second: np.ndarray, measure: str) -> np.ndarray:
    """Between histograms on the last axis, by one of ``DISSIMILARITIES``."""
    if measure in ("l1", "l2"):
        return np.linalg.norm(first - second, int(measure[1]), axis=-1)
    mean = np.maximum((first + second) / 2, 1e-30)
    if measure == "chi-square":
        return ((first - mean) ** 2 / mean).sum(axis=-1)
    if measure == "jeffrey":
        return np.sum([part * np.log(np.maximum(part, 1e-30) / mean) for part in (first, second)], axis=(0, -1))
    raise ValueError(f"There is no dissimilarity {measure!r}.")


def texture_dissimilarities(features: SectionFeatures, ranges: np.ndarray, measure: str) -> np.ndarray:
    first, second = (histograms(texture, ranges) for texture in features.textures)
    return dissimilarities(first, second, measure)
