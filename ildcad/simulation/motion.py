"""Breathing and fibrotic shrinkage. Both squeeze air out of the lung or let it in, and so change its density.

A motion is a field on a coarse grid, 3 x z x y x x, in millimetres: the moved scan shows at each point what the source
holds at that point plus the field.
"""

from dataclasses import dataclass

import numpy as np

from ildcad.compiled import kernel
from ildcad.separable import resized, smoothed
from ildcad.simulation.fields import smooth_noise

FIELD_MM = 4.0


@dataclass(frozen=True)
class Breath:
    volume_ratio: float = 1.0
    """The lungs' volume over that in the source."""
    unevenness_mm: float = 1.0
    """The size of regional differences in expansion."""
    jitter_mm: float = 0.0
    """The size of fine motion, as from the heartbeat, that no registration recovers."""
    shift_mm: float = 4.0
    """The size of the change in the patient's position."""


def coarse_lungs(is_lung: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """A mask on the grid of the motion fields."""
    centres = [
        np.minimum((np.arange(np.ceil(size * spacing / FIELD_MM)) + 0.5) * FIELD_MM / spacing, size - 1).astype(int)
        for size, spacing in zip(is_lung.shape, spacing_mm, strict=True)
    ]
    return is_lung[np.ix_(*centres)]


def breathing(lungs: np.ndarray, breath: Breath, rng: np.random.Generator) -> np.ndarray:
    """The diaphragm does most of the work and the front of the chest the rest. ``lungs`` is from ``coarse_lungs``."""
    points = FIELD_MM * np.indices(lungs.shape, np.float32)
    z, y, x = (axis - axis[lungs].mean() for axis in points)
    height, squeeze = np.ptp(z[lungs]) + FIELD_MM, -np.log(breath.volume_ratio)
    along_z, along_y, along_x = np.expm1(squeeze * rng.dirichlet((11, 6, 3)))
    field = np.stack([along_z * z * (1 - 0.6 * z / height + y / 400), along_y * y, along_x * x])
    turn = rng.normal(0, breath.shift_mm / 200, 3)
    field += np.stack([turn[0] * y + turn[1] * x, turn[2] * x - turn[0] * z, -turn[1] * z - turn[2] * y])
    for component in field:
        component += rng.normal(0, breath.shift_mm / 2)
        component += breath.unevenness_mm * smooth_noise(lungs.shape, [FIELD_MM] * 3, 28, rng)
    return field.astype(np.float32)


def jitter(shape: tuple[int, ...], breath: Breath, rng: np.random.Generator) -> np.ndarray:
    """Fine motion that differs from slice to slice, and is strong in some regions only."""
    strength = breath.jitter_mm * np.exp(0.5 * smooth_noise(shape, [FIELD_MM] * 3, 35, rng))
    return strength * np.stack([smooth_noise(shape, (2 * FIELD_MM, FIELD_MM, FIELD_MM), 9, rng) for _ in range(3)])


def shrinkage(lesions: np.ndarray, volume_loss: float) -> np.ndarray:
    """Lesions lose a share of their volume, and pull their surroundings in without compressing them."""
    from scipy import fft

    divergence = smoothed(np.pad(lesions, 8), (0.8, 0.8, 0.8)) * 3 * ((1 - volume_loss) ** (-1 / 3) - 1)
    waves = np.meshgrid(*(2 * np.pi * fft.fftfreq(size, FIELD_MM) for size in divergence.shape), indexing="ij")
    laplacian = -np.square(waves).sum(axis=0)
    laplacian[0, 0, 0] = np.inf
    potential = fft.ifftn(fft.fftn(divergence) / laplacian)
    return np.stack(np.gradient(potential.real, FIELD_MM))[:, 8:-8, 8:-8, 8:-8].astype(np.float32)


def compression(field: np.ndarray) -> np.ndarray:
    """The log of the source's volume over the moved volume."""
    (a, b, c), (d, e, f), (g, h, i) = (np.gradient(component, FIELD_MM) for component in field)
    a, e, i = a + 1, e + 1, i + 1
    return np.log((a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)).clip(0.2))


def move(
    hu: np.ndarray, labels: np.ndarray, spacing_mm: np.ndarray, field: np.ndarray, log_density: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Warp a CT and its labels. Where the label is not 0, the ratio of tissue to air grows by ``exp(log_density)``."""
    zoom = FIELD_MM / spacing_mm
    dz, dy, dx = (resized(part / spacing, hu.shape, zoom) for part, spacing in zip(field, spacing_mm, strict=True))
    return _move(hu.astype(np.float32, copy=False), labels, dz, dy, dx, resized(np.exp(log_density), hu.shape, zoom))


@kernel
def _move(
    hu: np.ndarray, labels: np.ndarray, dz: np.ndarray, dy: np.ndarray, dx: np.ndarray, gain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, moved_labels = np.empty_like(hu), np.empty_like(labels)
    depth, height, width = hu.shape
    for k in range(depth):
        for j in range(height):
            for i in range(width):
                z = min(max(k + dz[k, j, i], 0.0), depth - 1.001)
                y = min(max(j + dy[k, j, i], 0.0), height - 1.001)
                x = min(max(i + dx[k, j, i], 0.0), width - 1.001)
                c, b, a = int(z), int(y), int(x)
                value = 0.0
                for up in range(2):
                    for back in range(2):
                        left, right = hu[c + up, b + back, a], hu[c + up, b + back, a + 1]
                        value += abs(1 - up - z + c) * abs(1 - back - y + b) * (left + (x - a) * (right - left))
                label = labels[int(z + 0.5), int(y + 0.5), int(x + 0.5)]
                if label and -1000 < value < 0:
                    tissue = 1 + value / 1000
                    value = 1000 * (tissue * gain[k, j, i] / (1 + (gain[k, j, i] - 1) * tissue) - 1)
                moved[k, j, i], moved_labels[k, j, i] = value, label
    return moved, moved_labels
