"""Where each point of a CT scan is seen on a radiograph.

Radiograph positions are (across, down) in millimetres from the first pixel of the upright image.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.io.grid import Grid

TRUSTED_CORRELATION = 0.46
"""Between that of true pairs and that of two people's images, on rendered radiographs."""


def flat(points: np.ndarray) -> np.ndarray:
    """N x 3 LPS points as the coronal projection shows them: (across, down), whatever their depth."""
    return points[..., ::2] * (1, -1)


@dataclass(frozen=True)
class Alignment:
    grid: Grid
    """A coarse lattice in the CT scan."""
    positions: np.ndarray
    """z x y x x x 2: the radiograph position of each lattice point."""
    correlation: float
    """The mean local correlation of fine detail between the radiograph and the CT as seen through this alignment."""

    @property
    def is_trusted(self) -> bool:
        return self.correlation >= TRUSTED_CORRELATION

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """N x 3 LPS points as N x 2 radiograph positions: linear within the lattice, and continued beyond it."""
        index = self.grid.index(points).T
        cell = np.clip(index.astype(int), 0, np.subtract(self.grid.size, 2)[:, None])
        (x, y, z), (width, depth, _) = index - cell, self.grid.size
        table, first = self.positions.reshape(-1, 2) @ (1, 1j), cell[0] + width * (cell[1] + depth * cell[2])

        def along_x(start: np.ndarray) -> np.ndarray:
            return table[start] * (1 - x) + table[start + 1] * x

        below, above = (along_x(at) * (1 - y) + along_x(at + width) * y for at in (first, first + width * depth))
        return (below * (1 - z) + above * z).view(float).reshape(-1, 2)

    def image(self) -> sitk.Image:
        image = self.grid.image(self.positions.astype(np.float32))
        image.SetMetaData("correlation", repr(self.correlation))
        return image

    @staticmethod
    def of(image: sitk.Image) -> "Alignment":
        return Alignment(Grid.of(image), sitk.GetArrayFromImage(image), float(image.GetMetaData("correlation")))
