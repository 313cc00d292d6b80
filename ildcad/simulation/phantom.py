"""A generated chest CT with its true lung mask."""

import math
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.separable import resized
from ildcad.simulation import anatomy
from ildcad.simulation.tubes import draw_tubes, grow_tree

CORNER_MM = np.array([-192.0, -144.0, -216.0])
FIELD_OF_VIEW_MM = np.array([384.0, 288.0, 348.0])
SHAPE_SPACING_MM = 3.0
AIR_HU, LUNG_HU, FAT_HU, TISSUE_HU, MARROW_HU, CORTEX_HU = -1000, -875, -100, 40, 300, 900
VERTEBRA_HU = (480, 150)  # shell and core, above the tissue round them
GRAVITY_HU_PER_MM = 0.2
SKIN_FAT_MM = 9
TREE_TARGETS, TREE_GENERATIONS = 5000, 12


@dataclass(frozen=True)
class Phantom:
    ct: sitk.Image
    """Hounsfield units, int16."""
    lungs: sitk.Image
    """1 is the right lung and 2 the left."""
    carina: tuple[float, float, float] = (0.0, 0.0, 0.0)


def chest_phantom(
    spacing_mm: float | tuple[float, float, float] = (1.5, 1.5, 2.5), seed: int = 0, noise_hu: float = 12.0
) -> Phantom:
    """A healthy adult chest at full inspiration. One seed gives one anatomy, whatever the spacing (x, y, z)."""
    spacing = np.broadcast_to(np.asarray(spacing_mm, float), 3)
    size = np.round(FIELD_OF_VIEW_MM / spacing).astype(int)
    rng = np.random.default_rng(seed)
    layers = math.ceil(spacing[2] / max(2.5, spacing[0]))  # a thick slice is the mean of thin ones
    thin = spacing / (1, 1, layers)
    hu, is_lung = _render(size * (1, 1, layers), thin, anatomy.Build.random(rng), rng)
    if layers > 1:
        hu, is_lung = hu.reshape(-1, layers, *hu.shape[1:]).mean(axis=1), is_lung[layers // 2 :: layers]
    for section in hu:
        section += noise_hu * rng.standard_normal(section.shape, np.float32)
    sides = np.where(_axes(size, spacing)[0] < 0, 1, 2).astype(np.uint8)
    return Phantom(_image(hu.round().clip(-1024).astype(np.int16), spacing), _image(is_lung * sides, spacing))


def _axes(size: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, y, z = ((CORNER_MM[axis] + (np.arange(size[axis]) + 0.5) * spacing[axis]).astype("f4") for axis in range(3))
    return x[None, None], y[None, :, None], z[:, None, None]


def _image(array: np.ndarray, spacing: np.ndarray) -> sitk.Image:
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin((CORNER_MM + spacing / 2).tolist())
    return image


def _render(
    size: np.ndarray, spacing: np.ndarray, build: anatomy.Build, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    coarse = _axes((FIELD_OF_VIEW_MM / SHAPE_SPACING_MM).astype(int), np.full(3, SHAPE_SPACING_MM))
    coarse_lungs = anatomy.lungs(*coarse, build)
    x, y, z = _axes(size, spacing)
    origin, shape, zoom = CORNER_MM + spacing / 2, tuple(size[::-1]), SHAPE_SPACING_MM / spacing[::-1]

    def inside(field: np.ndarray) -> np.ndarray:
        return np.clip(0.5 - field / np.float32(1.2 * spacing[0]), 0, 1)

    body = resized(anatomy.body(*coarse, build), shape, zoom)
    hu = AIR_HU + (FAT_HU - AIR_HU) * inside(body) + (TISSUE_HU - FAT_HU) * inside(body + SKIN_FAT_MM)
    del body
    midline = np.abs(x.ravel()) < 30
    spine = anatomy.spine(x[..., midline], y, z)
    hu[..., midline] += VERTEBRA_HU[0] * inside(spine) - np.ptp(VERTEBRA_HU) * inside(spine + 1.6)
    bones = np.concatenate([anatomy.ribs(build), anatomy.shoulders_and_sternum()])
    draw_tubes(hu, origin, spacing, bones, CORTEX_HU)
    draw_tubes(hu, origin, spacing, bones * (1, 1, 1, 1, 1, 1, 0.55), MARROW_HU)

    vessels, bronchi = _trees(coarse_lungs, rng)
    parenchyma = np.broadcast_to(LUNG_HU + np.float32(GRAVITY_HU_PER_MM) * y, shape).copy()
    draw_tubes(parenchyma, origin, spacing, vessels, TISSUE_HU)
    draw_tubes(parenchyma, origin, spacing, bronchi * (1, 1, 1, 1, 1, 1, 1.4), -100)
    draw_tubes(parenchyma, origin, spacing, bronchi, AIR_HU)
    lung_share = inside(resized(coarse_lungs, shape, zoom))
    hu += lung_share * (parenchyma - hu)
    airways = anatomy.main_airways()
    draw_tubes(hu, origin, spacing, airways + np.array([0, 0, 0, 0, 0, 0, 2]), TISSUE_HU)
    draw_tubes(hu, origin, spacing, np.concatenate([airways, bronchi[bronchi[:, 6] > 3]]), AIR_HU)
    parenchyma[:] = 0
    draw_tubes(parenchyma, origin, spacing, airways + np.array([0, 0, 0, 0, 0, 0, 2]), 1)
    return hu, (lung_share > 0.5) & (parenchyma < 0.5)


def _trees(coarse_lungs: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Arteries and veins, and the bronchi that run beside the larger arteries."""
    points = CORNER_MM + (np.argwhere(coarse_lungs < 0)[:, ::-1] + 0.5) * SHAPE_SPACING_MM
    vessels, bronchi = [], []
    for side, bronchus_end in zip(anatomy.SIDES, ((-34, 4, -28), (42, 6, -25)), strict=True):
        own = points[side * points[:, 0] > 0]
        targets = rng.choice(own, (2, TREE_TARGETS)) + rng.uniform(-1.5, 1.5, (2, TREE_TARGETS, 3))
        airways = grow_tree(np.array(bronchus_end), targets[0], 4.4, TREE_GENERATIONS)
        arteries = airways * (1, 1, 1, 1, 1, 1, 1.7)
        arteries[:, :6] += np.tile((0.5 * side, -1.0, 0.6), 2) * (1.9 * airways[:, 6:] + 0.5)
        veins = grow_tree(np.array([side * 26, 2, -58]), targets[1], 6.5, TREE_GENERATIONS)
        vessels += [arteries, veins]
        bronchi.append(airways[airways[:, 6] > 0.9])
    return np.concatenate(vessels), np.concatenate(bronchi)
