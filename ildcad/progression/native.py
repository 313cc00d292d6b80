"""Carrying half-way cells back to one scan's own voxels."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.compiled import kernel
from ildcad.ct.filters import bounding_box
from ildcad.ct.registration import Registration
from ildcad.io.grid import Grid
from ildcad.progression.halfway import HalfwayPair
from ildcad.threads import map_threads

COARSE_MM = 2.5


@dataclass(frozen=True)
class NativeSpace:
    """Cells are warped onto a coarse grid round the scan's lungs, and interpolated from there inside the lungs only."""

    halfway: HalfwayPair
    registration: Registration
    """Oriented so that this scan is its baseline."""
    lungs: sitk.Image
    box: tuple[slice, ...]
    steps: np.ndarray
    coarse: Grid

    @classmethod
    def of(cls, halfway: HalfwayPair, registration: Registration, lungs: sitk.Image) -> "NativeSpace":
        box = bounding_box(sitk.GetArrayViewFromImage(lungs), 0, lungs.GetSpacing())
        grid = Grid.of(lungs).cropped(box)
        steps = np.clip(np.round(COARSE_MM / np.array(grid.spacing)), 1, grid.size).astype(int)
        coarse = Grid.at(grid.point((steps - 1) / 2), steps * grid.spacing, -(-np.array(grid.size) // steps))
        return cls(halfway, registration, lungs, box, steps[::-1], coarse)

    def coarsely(self, cells: np.ndarray, labels: bool = False) -> np.ndarray:
        image = self.registration.halfway_on_baseline(self.halfway.cell_image(cells), self.coarse, labels=labels)
        return sitk.GetArrayFromImage(image)

    def percent(self, cells: np.ndarray, above: float | None = None) -> sitk.Image:
        """Values from -1 to 1 as int8 percent on the scan's grid, and 0 outside its lungs.

        With ``above``, a percentage, it is the mask of what exceeds that.
        """
        coarse = np.pad(100 * self.coarsely(cells.astype(np.float32)).clip(-1, 1), 1, "edge")
        lungs = sitk.GetArrayViewFromImage(self.lungs)
        image, result = Grid.of(self.lungs).blank(np.int8 if above is None else np.uint8)
        start = np.array([span.start for span in self.box])

        def fill(z: int) -> None:
            position = (z - start[0] + 0.5) / self.steps[0] + 0.5
            below, share = int(position), np.float32(position % 1)
            plane = coarse[below] * (1 - share) + coarse[below + 1] * share
            _interpolate(plane, lungs[z], start[1:], self.steps[1:].copy(), percent := result[z].view(np.int8))
            if above is not None:
                result[z] = percent > above

        map_threads(fill, range(len(lungs))[self.box[0]])
        return image


@kernel
def _interpolate(plane: np.ndarray, lungs: np.ndarray, start: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    for j in range(start[0], lungs.shape[0]):
        y = (j - start[0] + 0.5) / steps[0] + 0.5
        b = int(y)
        for i in range(start[1], lungs.shape[1]):
            if lungs[j, i]:
                x = (i - start[1] + 0.5) / steps[1] + 0.5
                a = int(x)
                near = plane[b, a] + (x - a) * (plane[b, a + 1] - plane[b, a])
                far = plane[b + 1, a] + (x - a) * (plane[b + 1, a + 1] - plane[b + 1, a])
                out[j, i] = np.int8(np.rint(near + (y - b) * (far - near)))
