"""Lung segmentation in chest CT (2010 paper, section III.C)."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.ct.aerated import air_in_body, lung_parts
from ildcad.ct.airways import find_airways
from ildcad.ct.components import components, fill_holes, touching
from ildcad.ct.filters import bounding_box, close, dilate, erode, reduce
from ildcad.ct.outline import fine_labels
from ildcad.ct.sides import LEFT, RIGHT, split_sides
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.progress import Progress, silent

WORKING_MM = 2.0
CLOSING_MM = 8.0
PARTLY_AERATED_HU = -170
"""Below fat, which no tissue outside the lungs is."""


@dataclass(frozen=True)
class Lungs:
    labels: sitk.Image
    """uint8 on the scan's grid: 1 right, 2 left."""
    airways: sitk.Image
    """The trachea and main bronchi, on a coarser grid."""
    carina: tuple[float, ...] | None
    method: str = "conventional"
    cautions: tuple[str, ...] = ()
    cut_off: tuple[str, ...] = ()


def segment_lungs(image: sitk.Image, progress: Progress = silent) -> Lungs:
    hu, grid = reduce(image, WORKING_MM)
    is_coronal = grid.size[1] == 1
    if is_coronal:
        hu, grid = hu.reshape(1, -1, grid.size[0]), _laid_flat(grid)
    air = air_in_body(hu, grid)
    aerated = lung_parts(air, hu, grid)
    if not aerated.any():
        raise InputError("No lungs were found in the scan. Give a CT of the chest.")
    airways = find_airways(air, aerated, hu, grid)
    aerated &= ~dilate(airways.mask, 1.01 * max(grid.spacing[:2]), grid.spacing)
    sides = split_sides(aerated, hu, grid)
    labels = np.zeros_like(sides)
    for side in (RIGHT, LEFT):
        if (sides == side).any():
            box = bounding_box(sides == side, 50, grid.spacing)
            is_free = np.isin(sides[box], (0, side)) & (labels[box] == 0) & ~airways.mask[box]
            lung = _whole_lung(sides[box] == side, is_free, hu[box], grid.cropped(box))
            labels[box][lung & is_free] = side
    if is_coronal:
        grid = _laid_flat(grid)
        labels, hu = labels.reshape(grid.shape), hu.reshape(grid.shape)
    return Lungs(fine_labels(labels, hu, grid, image), grid.image(airways.mask.reshape(grid.shape)), airways.carina)


def _laid_flat(grid: Grid) -> Grid:
    return Grid.at(*(np.take(values, (0, 2, 1)) for values in (grid.origin, grid.spacing, grid.size)))


def _whole_lung(lung: np.ndarray, is_free: np.ndarray, hu: np.ndarray, grid: Grid) -> np.ndarray:
    numbers, sizes = components(lung)
    lung = (sizes > 0.02 * sizes.max())[numbers]
    return fill_holes(close(lung, CLOSING_MM, grid.spacing))
