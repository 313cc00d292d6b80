"""Simulated disease for real normal radiographs, with exact labels.

Disease is put into a CT scan and projected. The difference that it makes to the projection is its shadow, which is
then laid on the same lung of a radiograph.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw

from ildcad.ct.lungs import segment_lungs
from ildcad.io.grid import Grid
from ildcad.radiograph.framing import Box, resized
from ildcad.simulation.disease import DISTRIBUTIONS, Disease, add_disease
from ildcad.simulation.projection import ConeBeam, centre_of, line_integrals
from training.radiograph.augment import Random, blurred, smooth_noise
from training.scans import training_scans

VOXEL_MM = 0.9
STORED = (384, 192)
PATTERNS = ("reticulation", "nodules", "ground glass", "honeycombing", "consolidation", "reticulation", "nodules")
OPAQUE_MM = 70  # this much water takes a lung two thirds of the way to the mediastinum's brightness


def shadows(data: Path, work: Path) -> Iterator[np.ndarray]:
    """For single lungs, seen as a right lung: the added water in mm, and the thickness of disease in mm."""
    random = np.random.default_rng(0)
    for _, scan in training_scans(data, work):
        labels = segment_lungs(scan.image).labels
        for side in (1, 2):
            inside = np.argwhere(sitk.GetArrayViewFromImage(labels) == side)[:, ::-1]
            low, high = Grid.of(labels).point(inside.min(axis=0)), Grid.of(labels).point(inside.max(axis=0))
            grid = Grid.at(low, np.full(3, VOXEL_MM), (high - low) / VOXEL_MM)
            ct, lung = grid.resample(scan.image), grid.resample(labels == side, labels=True)
            beam = ConeBeam(centre_of(ct), shape=(580, 400))
            box = Box.around(sitk.GetArrayFromImage(line_integrals(lung, beam)) > 35)
            for pattern in PATTERNS:
                distribution = random.choice(DISTRIBUTIONS, p=[0.2, 0.2, 0.35, 0.1, 0.15])
                extent = random.uniform(0.05, 0.25) if pattern == "consolidation" else random.uniform(0.1, 0.55)
                disease = Disease(pattern, distribution, extent, random.uniform(0.4, 1))
                diseased, lesions = add_disease(ct, lung, disease, int(random.integers(2**31)))
                water = sitk.Cast(diseased - ct, sitk.sitkFloat32) / 1000
                layers = [
                    sitk.GetArrayFromImage(line_integrals(volume, beam))[box.slices] for volume in (water, lesions)
                ]
                yield np.array([resized(layer, STORED) for layer in layers], np.float16)[..., :: 1 if side == 1 else -1]


def _projected(random: Random, library: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A shadow from the library, often cut to a part of the lung, with its detail enhanced as vendors do."""
    stored = library[random.integers(len(library))][:, :: 1 if random.random() < 0.75 else -1]
    water, thickness = (resized(layer, shape) for layer in stored)
    kept = np.clip(2 * (smooth_noise(random, shape, random.integers(2, 6)) + random.uniform(-0.8, 1.5)), 0, 1)
    haze = blurred(water, 10)
    detail = 20 * np.tanh((water - haze) * random.uniform(0.8, 3) / 20)
    haze = haze * random.uniform(0.6, 2)
    visible = np.clip(kept * (haze + 4 * blurred(np.abs(detail), 10)) / 12, 0, 1)
    return (haze + detail) * kept, np.minimum(np.clip(thickness * kept / 25, 0, 1), visible)


def _scar(random: Random, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A few crooked strands, as old inflammation leaves them. They are too local to need a CT scan."""
    height, width = shape
    drawn = Image.new("L", (3 * width, 3 * height))
    centre = 3 * np.array([random.uniform(0.15, 0.8) * width, random.beta(0.9, 1.1) * 0.8 * height + 0.08 * height])
    direction, spread = random.uniform(0, np.pi), random.uniform(0.04, 0.11) * 3 * width
    for _ in range(random.integers(3, 22)):
        angles = direction + random.normal(0, 0.5) + random.normal(0, 0.25, 8).cumsum()
        path = np.transpose([np.cos(angles), np.sin(angles)]).cumsum(axis=0) * random.uniform(0.1, 0.4) * spread
        path += centre + random.normal(0, spread, 2) - path.mean(axis=0)
        for start, stop in pairwise(path):
            ImageDraw.Draw(drawn).line([*start, *stop], int(random.uniform(90, 255)), int(random.integers(2, 9)))
    strands = np.asarray(drawn.reduce(3), np.float32) / 255
    nearby = blurred(strands, 12)
    nearby = nearby / (nearby.max() + 1e-6)
    return random.uniform(7, 20) * blurred(strands, random.uniform(1.1, 2.2)) + random.uniform(0, 9) * nearby, np.clip(
        3 * nearby, 0, 1
    )


def with_shadows(
    random: Random, library: np.ndarray, image: np.ndarray, lungs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The image with disease in one or both of the two ``lungs``, and how surely each pixel is diseased."""
    water, disease = np.zeros((2, *image.shape), np.float32)
    is_scar = random.random() < 0.25
    for side in [[0], [1], [0, 1]][random.choice(3, p=[0.3, 0.2, 0.5])]:
        if not (lungs[side] > 0.5).any():
            continue
        box = Box.around(lungs[side] > 0.5)
        for _ in range(random.integers(1, 3)):
            added, extent = _scar(random, box.shape) if is_scar else _projected(random, library, box.shape)
            water[box.slices] += added[:, :: 1 if side == 0 else -1]
            disease[box.slices] = np.maximum(disease[box.slices], extent[:, :: 1 if side == 0 else -1])
    water *= np.clip(1.6 * blurred(lungs.sum(axis=0), 14), 0, 1)
    bright, dark = np.quantile(image[::4, ::4], [0.93, 0.05])
    headroom = np.maximum(bright - blurred(image, 6), 0.15 * (bright - dark))
    return (image + headroom * (1 - np.exp(-water / OPAQUE_MM))).astype(np.float32), disease
