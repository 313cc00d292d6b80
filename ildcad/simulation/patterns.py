"""What each pattern of disease does to lung tissue.

A pattern takes the voxels of a lesion and returns their new tissue fraction: 0 is air and 1 is water.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ildcad.simulation.lattice import cell_distances, random_lattice, ripples

SOLID = 1.04


@dataclass(frozen=True)
class Voxels:
    tissue: np.ndarray
    points_mm: np.ndarray
    """N x 3, as z, y, x."""
    spacing_mm: np.ndarray


Pattern = Callable[[Voxels, float, np.random.Generator], np.ndarray]
"""Takes the voxels and a severity from 0 (barely visible) to 1."""


def _noise(points_mm: np.ndarray, scale_mm: float, rng: np.random.Generator) -> np.ndarray:
    return ripples(np.asarray(points_mm / scale_mm, np.float32), random_lattice(rng))


def _cells(voxels: Voxels, cell_mm: float, width_mm: float, rng: np.random.Generator, walls: bool = True) -> np.ndarray:
    """The share of each voxel that the crooked walls, or else the round seeds, of a Voronoi mosaic fill."""
    points = voxels.points_mm + 0.08 * cell_mm * _noise(voxels.points_mm, 0.8 * cell_mm, rng)
    lattice, blur_mm = random_lattice(rng), max(voxels.spacing_mm[2], 0.8)
    layers = min(math.ceil(voxels.spacing_mm[0] / (1.3 * blur_mm)), 4)
    share = np.zeros(len(points), np.float32)
    for layer in range(layers):
        lift = np.array([((layer + 0.5) / layers - 0.5) * voxels.spacing_mm[0], 0, 0])
        distance_mm = cell_mm * cell_distances(((points + lift) / cell_mm).astype(np.float32), lattice)[int(walls)]
        share += np.clip(((width_mm + blur_mm) / 2 - distance_mm) / blur_mm, 0, min(width_mm / blur_mm, 1))
    return share / layers


def _filled(tissue: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """Replace a share of the air with tissue, which leaves vessels as they are."""
    return tissue + np.clip(share, 0, 1) * (SOLID - tissue)


def ground_glass(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    mottle = 1 + rng.uniform(0, 0.25) * _noise(voxels.points_mm, rng.uniform(3, 12), rng)[:, 0]
    return _filled(voxels.tissue, (0.08 + 0.34 * severity) * mottle)


def consolidation(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    air_bronchograms = np.clip(2 - 9 * np.hypot(*_noise(voxels.points_mm, 14, rng).T[:2]), 0, 1)
    return _filled(voxels.tissue, (0.6 + 0.38 * severity) * (1 - air_bronchograms))


def reticulation(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    septa = _cells(voxels, rng.uniform(5, 13), rng.uniform(0.7, 1.3), rng)
    broken = np.clip(1 + 0.35 * _noise(voxels.points_mm, 5, rng)[:, 0], 0, 1.5)
    return _filled(voxels.tissue, (0.3 + 0.5 * severity) * septa * broken + rng.uniform(0, 0.12) * severity)


def honeycombing(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    """Cysts replace the lung, vessels and all."""
    cyst_mm = rng.uniform(4.5, 10)
    walls = _cells(voxels, cyst_mm, 0.8 + cyst_mm * (0.02 + 0.09 * severity), rng)
    return 0.03 + 0.15 * voxels.tissue + (0.6 + 0.3 * severity) * walls


def nodules(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    diameter_mm = rng.uniform(2.2, 4.5)
    seeds = _cells(voxels, diameter_mm * (2.1 - 0.6 * severity), diameter_mm, rng, walls=False)
    return _filled(voxels.tissue, (0.5 + 0.45 * severity) * seeds)


def fibrosis_at_equal_density(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    """Gather the tissue of ground glass into coarse strands, and keep its mean density."""
    cell_mm = rng.uniform(5, 11)
    strands = _cells(voxels, cell_mm, 0.6 + 0.08 * cell_mm, rng)
    movable = (0.5 + 0.4 * severity) * np.clip(np.minimum(voxels.tissue, SOLID - voxels.tissue) - 0.04, 0, None)
    return voxels.tissue + movable * (strands / max(strands.mean(), 0.05) - 1).clip(max=3)


def irregular_lines(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    """Winding strands that form no cells, with no haze between them."""
    strands = np.clip(1.5 - np.abs(_noise(voxels.points_mm, rng.uniform(2.5, 8), rng)[:, 0]) / 0.18, 0, 1)
    return _filled(voxels.tissue, (0.25 + 0.45 * severity) * strands)


def intact(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
    """No change of its own, for lung that only shrinks."""
    return voxels.tissue


def transplant(donor_hu: np.ndarray, donor_spacing_mm: np.ndarray) -> Pattern:
    """The pattern of a z, y, x block cut from a real lesion, repeated by reflection."""

    def pattern(voxels: Voxels, severity: float, rng: np.random.Generator) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        points = voxels.points_mm + 2 * _noise(voxels.points_mm, 18, rng) + rng.uniform(0, 99, 3)
        donor = 1 + map_coordinates(donor_hu, (points / donor_spacing_mm).T, np.float32, order=1, mode="mirror") / 1000
        return _filled(voxels.tissue, (0.6 + 0.4 * severity) * (donor - 0.12) / (SOLID - 0.12))

    return pattern


PATTERNS: dict[str, Pattern] = {
    "ground glass": ground_glass,
    "reticulation": reticulation,
    "honeycombing": honeycombing,
    "nodules": nodules,
    "consolidation": consolidation,
}
