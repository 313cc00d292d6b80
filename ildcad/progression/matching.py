"""Giving two aligned scans one sharpness and one noise level, so that kernel and dose do not pass for texture.

Both are measured away from the lung's interior, where disease would confound them: sharpness at the strongest edges,
which are the pleura and the large vessels, and noise in uniform soft tissue.
Volumes hold tissue fractions, and their first axis runs across sections.
"""

import numpy as np

from ildcad.separable import smoothed

BLOCK = 8
SAMPLED_PLANES = 16
EDGE_SHARE = 0.25
TRIAL_SIGMAS = (0.0, 0.45, 0.6, 0.8, 1.1, 1.5)  # voxels
LEAST_SIGMA = 0.25
NOISE_GRAIN = (0, 0.7, 0.7)
NOISE_IN_LUNG = 0.8  # of that in soft tissue


def _blocks(planes: np.ndarray) -> np.ndarray:
    """Block means: planes x blocks."""
    count, rows, columns = len(planes), planes.shape[1] // BLOCK, planes.shape[2] // BLOCK
    whole = planes[:, : rows * BLOCK, : columns * BLOCK].reshape(count, rows, BLOCK, columns * BLOCK)
    return whole.mean(axis=2).reshape(count, -1, BLOCK).mean(axis=2)


def _curvature(planes: np.ndarray, axis: int, lag: int) -> np.ndarray:
    return np.roll(planes, lag, axis) + np.roll(planes, -lag, axis) - 2 * planes


def _energy(planes: np.ndarray, axes: tuple[int, ...], lag: int) -> np.ndarray:
    return np.sum([_blocks(_curvature(planes, axis, lag) ** 2) for axis in axes], axis=0) + 1e-9


def _equalising_sigmas(pair: np.ndarray, is_lung: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """For each scan, the blur along ``axes`` of its planes that leaves it no sharper than the other."""
    sigmas = np.zeros(2)
    is_lung = is_lung.copy()
    is_lung[:, :2] = is_lung[:, -2:] = False
    holding = np.flatnonzero(is_lung.any(axis=(1, 2)))
    if min(is_lung.shape[1:]) < 3 * BLOCK or not len(holding):
        return sigmas
    chosen = holding[:: max(len(holding) // SAMPLED_PLANES, 1)]
    pair, near_lung = pair[:, chosen], _blocks(is_lung[chosen]) > 0.1
    if not near_lung.any():
        return sigmas
    strength = np.minimum(*(_energy(scan, axes, 2) for scan in pair))
    edges = near_lung & (strength >= np.quantile(strength[near_lung], 1 - EDGE_SHARE))

    def sharpness(planes: np.ndarray) -> np.ndarray:
        return np.log(_energy(planes, axes, 1) / _energy(planes, axes, 2))[edges]

    levels = [sharpness(scan) for scan in pair]
    sharper = int(np.median(levels[1] - levels[0]) > 0)
    excess = []
    for sigma in TRIAL_SIGMAS:
        blurred = smoothed(pair[sharper], [sigma * (axis in axes) for axis in range(3)]) if sigma else pair[sharper]
        excess.append(np.median(sharpness(blurred) - levels[1 - sharper]))
        if excess[-1] <= 0:
            break
    variances = np.square(TRIAL_SIGMAS[: len(excess)])
    sigmas[sharper] = np.sqrt(np.interp(0, -np.minimum.accumulate(excess), variances))
    return sigmas


def match_sharpness(pair: np.ndarray, is_lung: np.ndarray) -> None:
    """Blur the sharper of two volumes in place, within sections and across them separately."""

    def within() -> np.ndarray:
        return np.outer(_equalising_sigmas(pair, is_lung, (1, 2)), (0, 1, 1))

    def across() -> np.ndarray:
        return np.outer(_equalising_sigmas(pair.swapaxes(1, 2), is_lung.swapaxes(0, 1), (1,)), (1, 0, 0))

    def blur(sigmas: np.ndarray) -> None:
        for scan, own in zip(pair, sigmas, strict=True):
            if own.max() > LEAST_SIGMA:
                scan[:] = smoothed(scan, own)

    # Blur in either direction softens slanting edges in both, so apply the greater and measure the other again.
    in_plane, along_z = within(), across()
    greater, other = (in_plane, across) if in_plane.max() >= along_z.max() else (along_z, within)
    if greater.max() > LEAST_SIGMA:
        blur(greater)
        blur(other())


def _roughness(planes: np.ndarray) -> np.ndarray:
    """The mixed fourth difference, which straight edges and gradients do not pass."""
    return _blocks(_curvature(_curvature(planes, 1, 1), 2, 1) ** 2)


def noise_profile(volume: np.ndarray) -> np.ndarray:
    """Each section's noise variance, which rises at the shoulders and the liver. It is in units of ``_roughness``."""
    chosen = np.arange(0, len(volume), max(len(volume) // (2 * SAMPLED_PLANES), 1))
    planes = volume[chosen]
    is_soft = _blocks((planes > 0.75) & (planes < 1.19)) > 0.98
    known = is_soft.sum(axis=1) >= 4
    if not known.any():
        return np.zeros(len(volume))
    levels = [np.median(rough[soft]) for rough, soft in zip(_roughness(planes[known]), is_soft[known], strict=True)]
    return np.interp(
        np.arange(len(volume)), chosen[known], np.convolve(np.pad(levels, 1, "edge"), [1 / 3] * 3, "valid")
    )


def match_noise(pair: np.ndarray) -> np.ndarray:
    """Add noise to the quieter of two volumes in place. Returns each section's resulting noise deviation."""
    variances = np.array([noise_profile(scan) for scan in pair])
    grains = np.random.default_rng(0).standard_normal((min(pair.shape[1], SAMPLED_PLANES), *pair.shape[2:]), np.float32)
    grains = smoothed(grains, NOISE_GRAIN)
    grains /= grains.std()
    unit = np.median(_roughness(grains))
    target = variances.max(axis=0)
    for scan, missing in zip(pair, NOISE_IN_LUNG * np.sqrt((target - variances) / unit), strict=True):
        for index in np.flatnonzero(missing):
            scan[index] += np.float32(missing[index]) * grains[index % len(grains)]
    return np.sqrt(target / unit)
