"""Removing the change in density that a different breath explains, and no more.

Breathing changes the ratio of tissue to air smoothly, and by about the inverse of the Jacobian. Only the
linear trend of the Jacobian is taken for breathing. A full correction would also undo fibrosis, which is dense because
it has shrunk.
"""

from dataclasses import dataclass

import numpy as np

from ildcad.separable import along_each_axis, gaussian_weights

SAMPLE_MM = 9.0
PARENCHYMA_BELOW = 0.55
SECTION_BREATH = 0.25  # one section's area says little of the lung's volume, so allow for a breath of this log ratio


@dataclass(frozen=True)
class Inspiration:
    """Linear trends in ``basis``, from baseline to follow-up."""

    centre: np.ndarray
    spread: np.ndarray
    log_volume: np.ndarray
    log_density: np.ndarray

    def basis(self, indices: np.ndarray) -> np.ndarray:
        """N x 4 terms for N x 3 voxel indices."""
        return np.column_stack([np.ones(len(indices)), (indices - self.centre) / self.spread])


def _robust_trend(
    basis: np.ndarray, values: np.ndarray, start: np.ndarray, width: float, slack: np.ndarray
) -> np.ndarray:
    """A linear trend within ``slack`` of ``start``. Values far from it, such as those of lesions, drop out."""
    trend = start
    for narrowing in (2, 2, 1.5, 1.5, 1, 1, 1, 1):
        weighted = basis.T * np.exp(-0.5 * ((values - basis @ trend) / (narrowing * width)) ** 2) / max(len(values), 1)
        prior = 0.02 * np.diag((width / slack) ** 2)
        step = np.linalg.solve(weighted @ basis + prior, weighted @ (values - basis @ start))
        trend = start + step.clip(-slack, slack)
    return trend


def estimate_inspiration(
    pair: np.ndarray, is_lung: np.ndarray, log_jacobian: np.ndarray, spacing_mm: np.ndarray
) -> Inspiration:
    """Start from the Jacobian, and let the lung that is alike in both scans adjust it within set bounds."""
    steps = np.maximum(np.round(SAMPLE_MM / spacing_mm), 1).astype(int)
    lattice = tuple(
        slice(min(step // 2, size - 1), None, step) for step, size in zip(steps, is_lung.shape, strict=True)
    )
    inside = is_lung[lattice]
    indices = np.argwhere(inside) * steps + [span.start for span in lattice]
    if len(indices) < 8:
        return Inspiration(np.zeros(3), np.ones(3), np.zeros(4), np.zeros(4))
    frame = Inspiration(indices.mean(axis=0), indices.std(axis=0) + 1, np.zeros(4), np.zeros(4))
    basis, volume = frame.basis(indices), log_jacobian[lattice][inside]
    middle = np.median(volume)
    breath = max(abs(middle), SECTION_BREATH * (len(is_lung) == 1))
    tilt = 0.03 + 0.35 * breath
    log_volume = _robust_trend(basis, volume, np.array([middle, 0, 0, 0]), 0.08, np.array([0.1, tilt, tilt, tilt]))

    matrices = [
        gaussian_weights(np.arange(size)[span], size, step / 3)
        for size, span, step in zip(is_lung.shape, lattice, steps, strict=True)
    ]
    clear = is_lung & (pair[0] < PARENCHYMA_BELOW) & (pair[1] < PARENCHYMA_BELOW)
    share = along_each_axis(clear, matrices)[inside]
    known = share > 0.7
    tissue = np.array([along_each_axis(scan * clear, matrices)[inside][known] / share[known] for scan in pair])
    odds = np.log(tissue.clip(0.02) / (1 - tissue))
    slack = np.array([0.12 + 0.7 * breath, tilt, tilt, tilt])
    log_density = _robust_trend(basis[known], odds[1] - odds[0], -0.65 * log_volume, 0.08, slack)
    return Inspiration(frame.centre, frame.spread, log_volume, log_density)


def correct_density(pair: np.ndarray, inspiration: Inspiration) -> None:
    """Bring both volumes, in place, to the density half way between their breaths. Air and solid tissue keep theirs."""
    z, y, x = (
        (slope * (np.arange(size) - centre) / spread).astype(np.float32)
        for size, slope, centre, spread in zip(
            pair.shape[1:], inspiration.log_density[1:], inspiration.centre, inspiration.spread, strict=True
        )
    )
    for scan, half in zip(pair, (0.5, -0.5), strict=True):
        in_plane = np.exp(half * (y[:, None] + x + np.float32(inspiration.log_density[0])))
        for section, along_z in zip(scan, np.exp(half * z), strict=True):
            gain = in_plane * along_z
            section *= gain / (1 + (gain - 1) * section.clip(0, 1))
