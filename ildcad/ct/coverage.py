"""What part of the lungs a scan shows."""

import numpy as np

from ildcad.ct.aerated import field_of_view_rim
from ildcad.ct.filters import bounding_box
from ildcad.ct.sides import LEFT, RIGHT
from ildcad.errors import InputError
from ildcad.io.grid import Grid

CUT_AREA_MM2 = 600
"""A smaller cut loses only a few millilitres."""


def cut_edges(labels: np.ndarray, hu: np.ndarray, grid: Grid) -> list[str]:
    """A caution for each of apex, base and side where the scan ends inside a lung."""
    if 1 in grid.size:
        return []
    lungs, levels, cuts = labels > 0, grid.axis(2), []
    for edge, index in (("apex", -1), ("base", 0)):
        if lungs[index].sum() * np.prod(grid.spacing[:2]) > CUT_AREA_MM2:
            cuts.append(f"The scan cuts off the lung {edge} at z = {levels[index]:.0f} mm.")
    touches = lungs[:, field_of_view_rim(hu, grid)].sum(axis=1)
    if touches.sum() * grid.spacing[0] * grid.spacing[2] > 2 * CUT_AREA_MM2:
        low, high = levels[touches > 0][[0, -1]]
        cuts.append(f"The field of view cuts into the lung between z = {low:.0f} and {high:.0f} mm.")
    return cuts


def missing_lung(labels: np.ndarray) -> list[str]:
    """A caution if only one lung is there."""
    shown = [name for name, side in (("right", RIGHT), ("left", LEFT)) if (labels == side).any()]
    return [f"Only the {shown[0]} lung was found."] if len(shown) == 1 else []


def refuse_abdomen(labels: np.ndarray, grid: Grid) -> None:
    levels = bounding_box(labels > 0, 0, grid.spacing)[0]
    below_mm, height_mm = levels.start * grid.spacing[2], (levels.stop - levels.start) * grid.spacing[2]
    if levels.stop == len(labels) and height_mm < 110 and below_mm > 1.5 * max(height_mm, 60):
        raise InputError("The scan shows the abdomen, with only the lung bases. Give a CT of the chest.")
