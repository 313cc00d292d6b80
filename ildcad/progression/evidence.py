"""What each cell of lung shows in the two scans, once breathing, kernel and dose have been evened out."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ildcad.progression.cell_sums import MEASUREMENTS, cell_sums
from ildcad.progression.halfway import CELL_PIXELS, HalfwayPair
from ildcad.progression.inspiration import correct_density, estimate_inspiration
from ildcad.progression.matching import match_noise, match_sharpness
from ildcad.separable import smoothed
from ildcad.threads import map_threads

NEAR_MM, AROUND_MM, REGION_MM = (0.0, 2.0, 2.0), (3.5, 4.5, 4.5), (8.0, 12.0, 12.0)
POOLING = (
    *((name, scale) for name in MEASUREMENTS[:6] for scale in (NEAR_MM, AROUND_MM)),
    *((name, REGION_MM) for name in ("log tissue", "texture")),
    *((name, scale) for name in MEASUREMENTS[6:] for scale in (NEAR_MM, AROUND_MM)),
    ("gained", REGION_MM),
)
OWN_FEATURES = 14  # the first entries of POOLING describe one scan without looking at the other
LOG_FLOORS = {"energy": 2e-4, "gained": 1e-3, "lost": 1e-3}
"""These span decades, so their means enter as logarithms."""


@dataclass(frozen=True)
class Evidence:
    """One row for each cell that ``is_lung`` marks."""

    is_lung: np.ndarray
    scans: np.ndarray
    """2 x cells x ``POOLING``."""
    setting: np.ndarray
    """What neither the order of the scans nor their match affects: depth in the lung, noise, slice thickness."""
    mismatch: np.ndarray
    """Reasons for doubt that the order of the scans does not affect."""
    signed: np.ndarray
    """Local volume change and the like, which change sign with the order."""

    def of_change(self, direction: int) -> np.ndarray:
        """The features of getting worse (1). Those of getting better (-1) are the same with the scans swapped."""
        before, after = self.scans[::direction]
        return np.hstack([before + after, after - before, self.setting, self.mismatch, direction * self.signed])

    def tissue_gained(self) -> np.ndarray:
        """From the baseline to the follow-up, round each cell. 1 is from air to water."""
        before, after = self.scans[..., POOLING.index(("tissue", AROUND_MM))]
        return after - before

    def of_disease(self, scan: int) -> np.ndarray:
        return np.hstack([self.scans[scan, :, :OWN_FEATURES], self.setting])


def cell_means(pixels: np.ndarray) -> np.ndarray:
    """From the pixels of a half-way volume to its cells."""
    pixels = pixels.astype(np.float32, copy=False)
    return (pixels[:, ::2, ::2] + pixels[:, 1::2, ::2] + pixels[:, ::2, 1::2] + pixels[:, 1::2, 1::2]) / 4


def gather_evidence(halfway: HalfwayPair) -> Evidence:
    pair, union = halfway.tissue.copy(), halfway.sides > 0
    match_sharpness(pair, union)
    inspiration = estimate_inspiration(pair, union, halfway.log_jacobian, halfway.spacing_mm)
    noise = match_noise(pair)
    correct_density(pair, inspiration)

    by_section = map_threads(lambda z: cell_sums(np.ascontiguousarray(pair[:, z]), union[z]), range(len(union)))
    sums, weights = np.stack([sums for sums, _ in by_section], axis=2), np.stack([part for _, part in by_section])
    is_lung, cell_mm = weights > 0, halfway.spacing_mm * CELL_PIXELS
    where = np.flatnonzero(is_lung)

    def pooled(field: np.ndarray, scale_mm: tuple[float, float, float]) -> np.ndarray:
        return smoothed(field, scale_mm / cell_mm).ravel()[where]

    totals = {scale: pooled(weights, scale) for scale in (NEAR_MM, AROUND_MM, REGION_MM)}

    def mean(job: tuple[int, tuple[str, tuple[float, float, float]]]) -> np.ndarray:
        scan, (name, scale) = job
        values = pooled(sums[scan, MEASUREMENTS.index(name)], scale) / totals[scale]
        return np.log(values + np.float32(LOG_FLOORS[name])) if name in LOG_FLOORS else values

    scans = np.reshape(map_threads(mean, product((0, 1), POOLING)), (2, len(POOLING), -1))

    cells = np.argwhere(is_lung)
    basis, constant = inspiration.basis(cells * CELL_PIXELS), np.ones(len(cells))
    lung_share, lone = cell_means(union), cell_means(halfway.only_in)
    depth = [pooled(lung_share, scale) for scale in (NEAR_MM, (2.0, 1.0, 1.0), AROUND_MM, REGION_MM)]
    setting = [*depth, noise[cells[:, 0]], constant * np.log(halfway.spacing_mm[0])]

    both = cell_means(pair[0] + pair[1])
    across_sections = np.abs(np.gradient(both, axis=0)) if len(both) > 1 else np.zeros_like(both)
    breath = inspiration.log_density[0]
    mismatch = [pooled(across_sections * weights, NEAR_MM) / totals[NEAR_MM], pooled(np.abs(lone), AROUND_MM)]
    local_volume = cell_means(halfway.log_jacobian).ravel()[where] - basis @ inspiration.log_volume
    signed = [pooled(lone, NEAR_MM), local_volume.clip(-0.7, 0.7), breath * np.maximum(basis[:, 2], 0) ** 2]
    groups = (setting, [*mismatch, constant * abs(breath)], signed)
    return Evidence(is_lung, scans.swapaxes(1, 2), *(np.array(group, np.float32).T for group in groups))
