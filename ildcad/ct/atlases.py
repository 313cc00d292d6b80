"""Atlases: chests reduced to their ribs and lung labels, in 5 mm voxels. They hold no picture of the patient."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ildcad.ct.aerated import BONE_HU
from ildcad.ct.field import corners, resample, spanning
from ildcad.ct.filters import blur, bounding_box, dilate, erode
from ildcad.ct.sampling import NEAREST
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.models import SHIPPED, ModelFile, read_model, write_model

KIND = "lung atlas"
SHIPPED_ATLASES = SHIPPED / "lung-atlases.npz"
SPACING_MM = 5.0
BONE_LEVELS = 63
"""A stored voxel is one byte: two bits of label, and six of bone."""


@dataclass(frozen=True)
class Atlas:
    labels: np.ndarray
    """1 right, 2 left."""
    bone: np.ndarray
    """The share of each voxel that is thin bone."""
    grid: Grid


def make_atlas(hu: np.ndarray, labels: np.ndarray, grid: Grid, margin_mm: float = 25) -> Atlas:
    """Reduce a scan and its lung labels, both on ``grid``."""
    box = bounding_box(labels > 0, margin_mm, grid.spacing)
    bone, grid = hu[box] > BONE_HU, grid.cropped(box)
    bone &= ~dilate(erode(bone, 7, grid.spacing), 10, grid.spacing)  # a heart full of contrast agent is not bone
    coarse = spanning(corners(grid), SPACING_MM)
    return Atlas(
        resample(labels[box], grid, coarse, NEAREST), resample(blur(bone, 2.5, grid.spacing), grid, coarse), coarse
    )


def write_atlases(atlases: list[Atlas], card: str, path: Path) -> None:
    arrays = {
        f"atlas{number}": atlas.labels + 4 * np.rint(BONE_LEVELS * atlas.bone).astype(np.uint8)
        for number, atlas in enumerate(atlases)
    }
    write_model(ModelFile(KIND, card, {"spacing_mm": SPACING_MM}, arrays), path)


def read_atlases(path: Path) -> list[Atlas]:
    model = read_model(path, KIND)
    if not all(array.dtype == np.uint8 and array.ndim == 3 and (array % 4).any() for array in model.arrays.values()):
        raise InputError(f"{path.name} is damaged. Make it again with `ildcad train atlas`.")
    return [
        Atlas(array % 4, array // 4 / np.float32(BONE_LEVELS), Grid((0, 0, 0), (SPACING_MM,) * 3, array.shape[::-1]))
        for array in model.arrays.values()
    ]


def available_atlases(site: Path | None = None) -> list[Atlas]:
    """The shipped atlases, and those in the file ``site``, or else in the one that ``ILDCAD_ATLASES`` names."""
    chosen = site or os.environ.get("ILDCAD_ATLASES")
    return read_atlases(SHIPPED_ATLASES) + (read_atlases(Path(chosen)) if chosen else [])
