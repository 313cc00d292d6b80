"""The coronal average projection (2007 paper, section II.C)."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid


def coronal_projection(ct: sitk.Image) -> sitk.Image:
    """The mean CT number from front to back, as one coronal slice through the middle of the scan."""
    grid = Grid.of(ct)
    if 1 in grid.size:
        raise InputError("The CT is a single section, which cannot be projected. Give the whole scan.")
    means = sitk.GetArrayViewFromImage(ct).mean(axis=1, keepdims=True, dtype=np.float32)
    middle = (grid.origin[0], float(grid.axis(1).mean()), grid.origin[2])
    return replace(grid, origin=middle, size=means.shape[::-1]).image(means)
