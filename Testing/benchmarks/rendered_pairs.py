"""Radiographs rendered from CT scans, in which the true position of every point is known.

The truth comes from ``ildcad.simulation``, which shares no geometry with the transfer.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ildcad.io.grid import Grid
from ildcad.simulation.disease import DISTRIBUTIONS, Disease, add_disease
from ildcad.simulation.fields import smooth_noise
from ildcad.simulation.motion import FIELD_MM, Breath, breathing, coarse_lungs, compression, move
from ildcad.simulation.projection import ConeBeam, line_integrals, simulated_radiograph

VOXEL_MM = 1.3
SEEN_MM = 1.0


@dataclass(frozen=True)
class RenderedPair:
    ct: sitk.Image
    lungs: sitk.Image
    lesions: sitk.Image
    radiograph: sitk.Image
    true_lesions: np.ndarray
    """The radiograph's pixels whose rays cross a lesion."""
    points: np.ndarray
    """LPS points spread evenly through the CT's lungs."""
    positions: np.ndarray
    """Where the radiograph shows them."""


def render_pair(ct: sitk.Image, lungs: sitk.Image, seed: int, is_harsh: bool) -> RenderedPair:
    """Add disease, let the patient breathe and turn, and expose a film.

    A harsh pair has a deeper change of breath, lungs that slide along the ribs, twice the rotation, any view, and a
    film with wires, a foreign pattern of shadows and more noise.
    """
    rng = np.random.default_rng(seed)
    fine = Grid.of(ct)
    spacing = np.maximum(fine.spacing, VOXEL_MM)
    grid = Grid.at(np.array(fine.origin), spacing, (np.array(fine.size) - 1) * fine.spacing // spacing + 1)
    ct, lungs = grid.resample(ct), grid.resample(lungs, labels=True)
    disease = Disease(
        str(rng.choice(["reticulation", "ground glass"])), str(rng.choice(DISTRIBUTIONS)), rng.uniform(0.02, 0.15)
    )
    ct, lesions = add_disease(ct, lungs, disease, seed)

    is_lung = sitk.GetArrayFromImage(lungs) > 0
    coarse = coarse_lungs(is_lung, spacing[::-1])
    breath = Breath(
        rng.uniform(0.75, 1.35) if is_harsh else rng.uniform(0.85, 1.2), 2.5 if is_harsh else 1.5, shift_mm=2
    )
    field = breathing(coarse, breath, rng)
    density = compression(field)
    if is_harsh:
        field[0] += _sliding(coarse, np.sign(breath.volume_ratio - 1) * rng.uniform(6, 15))
    labels = is_lung + sitk.GetArrayFromImage(lesions)
    hu, labels = move(sitk.GetArrayFromImage(ct), labels, spacing[::-1], field, density)

    moved = np.argwhere(labels > 0)
    moved = moved[rng.choice(len(moved), 3000)]
    at = ((moved + 0.5) * spacing[::-1] / FIELD_MM - 0.5).T
    shifts = np.transpose([ndimage.map_coordinates(part, at, order=1, mode="nearest") for part in field[::-1]])
    moved = grid.point(moved[:, ::-1])

    is_ap = is_harsh and rng.random() < 0.4
    beam = ConeBeam(
        tuple(moved.mean(axis=0) + rng.uniform(-20, 20, 3)),
        rng.uniform(1000, 1500) if is_ap else rng.uniform(1400, 2000),
        rng.uniform(120, 180),
        is_ap,
        tuple(rng.uniform(-1, 1, 3) * (4, 3, 5) * (2 if is_harsh else 1)),
        0.7,
        (640, 640),
    )
    film = _processed(simulated_radiograph(grid.image(hu), beam, seed=seed), rng, is_harsh)
    seen = sitk.GetArrayFromImage(line_integrals(grid.image(labels == 2), beam)) >= SEEN_MM
    return RenderedPair(ct, lungs, lesions, film, seen, moved + shifts, beam.positions_mm(moved))


def _sliding(lungs: np.ndarray, base_mm: float) -> np.ndarray:
    """Motion of all that is within the chest wall, from none at the apex to ``base_mm`` at the base."""
    within = np.maximum.accumulate(lungs[::-1])[::-1]
    within = np.maximum.accumulate(within, axis=2) & np.maximum.accumulate(within[..., ::-1], axis=2)[..., ::-1]
    base, apex = np.flatnonzero(lungs.any(axis=(1, 2)))[[0, -1]]
    return within * base_mm * np.clip((apex - np.arange(len(lungs))) / (apex - base), 0, 1)[:, None, None]


def _processed(film: sitk.Image, rng: np.random.Generator, is_harsh: bool) -> sitk.Image:
    grey = sitk.GetArrayFromImage(film) / 4095
    grey += rng.uniform(-0.5, 0.8) * (grey - ndimage.gaussian_filter(grey, rng.uniform(3, 15)))
    if is_harsh:
        for size_mm, strength in ((2, 0.012), (6, 0.02), (25, 0.04)):
            grey += strength * smooth_noise((1, *grey.shape), (0.7,) * 3, size_mm, rng)[0]
        rows, columns = np.indices(grey.shape)
        for row, column, radius in rng.uniform((0, 0, 150), (640, 640, 400), (3, 3)):
            grey += 0.15 * (np.abs(np.hypot(rows - row, columns - column) - radius) < 1.5)
    grey = grey.clip(0, 1.1) ** rng.uniform(0.6, 1.6) + rng.normal(0, 0.02 if is_harsh else 0.005, grey.shape)
    image = sitk.GetImageFromArray((3000 * grey.clip(0)).astype(np.uint16))
    image.CopyInformation(film)
    return image
