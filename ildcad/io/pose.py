"""The eight ways in which a picture can lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

DOWN_ON_SCREEN = np.array([0, 0.5, -1])
"""Towards the feet in LPS; in an axial plane, where ITK and Slicer put radiographs, towards the back."""


@dataclass(frozen=True)
class Pose:
    """Transpose, then flip."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @staticmethod
    def upright(across: Sequence[float] | np.ndarray, down: Sequence[float] | np.ndarray) -> "Pose":
        """What stands a picture upright, given the LPS directions of its next column and next row."""
        transpose = bool(abs(down[0]) > abs(across[0]))
        across, down = (down, across) if transpose else (across, down)
        return Pose(transpose, bool(np.dot(down, DOWN_ON_SCREEN) < 0), bool(across[0] < 0))

    def apply(self, array: np.ndarray) -> np.ndarray:
        return self._flipped(array.T if self.transpose else array)

    def undo(self, array: np.ndarray) -> np.ndarray:
        return self._flipped(array).T if self.transpose else self._flipped(array)

    def undo_points(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Where N x (row, column) points of a posed array of ``shape`` were before."""
        points = np.where([self.flip_rows, self.flip_columns], np.subtract(shape, 1) - points, points)
        return points[:, ::-1] if self.transpose else points

    def then(self, other: "Pose") -> "Pose":
        rows, columns = (self.flip_columns, self.flip_rows) if other.transpose else (self.flip_rows, self.flip_columns)
        return Pose(self.transpose != other.transpose, rows != other.flip_rows, columns != other.flip_columns)

    def _flipped(self, array: np.ndarray) -> np.ndarray:
        return array[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]


TURNS = (Pose(), Pose(True, True, False), Pose(False, True, True), Pose(True, False, True))
"""The rotations by 0, 90, 180 and 270 degrees."""
