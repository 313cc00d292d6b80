"""From parallel slices that lie where they may to an evenly spaced volume."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ildcad.errors import InputError
from ildcad.io.grid import Grid

SAME_POSITION_MM = 0.05


@dataclass(frozen=True, eq=False)
class Stacking:
    plane: Grid
    """One slice. Its origin does not count, and its third spacing only if there is no other slice."""
    positions: np.ndarray
    """N x 3: each slice's first pixel, in any order, and with any repeats."""

    @cached_property
    def normal(self) -> np.ndarray:
        normal = np.cross(*np.reshape(self.plane.direction, (3, 3)).T[:2])
        return normal / np.linalg.norm(normal)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The numbers of the slices at each position along the normal."""
        heights = self.positions @ self.normal
        order = np.argsort(heights, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_POSITION_MM) + 1)

    @cached_property
    def kept(self) -> list[int]:
        """The first slice of each level."""
        return [int(numbers[0]) for numbers in self.levels]

    @property
    def heights_mm(self) -> np.ndarray:
        return self.positions[self.kept] @ self.normal

    @cached_property
    def step_mm(self) -> float:
        """The usual distance between levels."""
        steps = np.sort(np.diff(self.heights_mm))
        return float(steps[(len(steps) - 1) // 2]) if len(steps) else self.plane.spacing[2]

    @cached_property
    def grid(self) -> Grid:
        """Sheared, if the gantry was tilted."""
        heights, (first, last) = self.heights_mm, self.positions[[self.kept[0], self.kept[-1]]]
        count = len(heights)
        if np.abs(heights - np.linspace(heights[0], heights[-1], count)).max() > 0.1 * self.step_mm:
            count = round(np.ptp(heights) / self.step_mm) + 1
        step = (last - first) / (count - 1) if count > 1 else self.normal * self.step_mm
        step_mm = float(np.linalg.norm(step))
        axes = np.column_stack([np.reshape(self.plane.direction, (3, 3))[:, :2], step / step_mm])
        spacing, size = (*self.plane.spacing[:2], step_mm), (*self.plane.size[:2], count)
        return Grid(tuple(first.tolist()), spacing, size, tuple(axes.ravel().tolist()))

    def evenly_spaced(self, values: np.ndarray, labels: bool = False) -> np.ndarray:
        """The ``kept`` slices on ``grid``: the nearest for labels, else interpolated linearly."""
        heights, count = self.heights_mm, self.grid.size[2]
        places = np.interp(np.linspace(heights[0], heights[-1], count), heights, np.arange(len(heights)))
        if count == len(heights) and np.abs(places - np.arange(count)).max() <= 0.1:
            return values
        if labels:
            return values[np.rint(places).astype(int)]
        even = np.empty((count, *values.shape[1:]), values.dtype)
        for target, place in zip(even, places, strict=True):
            below = min(int(place), len(values) - 2)
            weight = np.float32(place - below)
            between = values[below] * (1 - weight) + values[below + 1] * weight
            target[:] = between if values.dtype.kind == "f" else np.rint(between)
        return even

    def gaps_mm(self) -> tuple[tuple[float, float], ...]:
        """The z of the slices on either side of each gap.

        A gap is a step much longer than those around it. A stretch of longer steps is only uneven spacing.
        """
        steps, plane = np.diff(self.heights_mm), self.plane
        to_centre_mm = np.dot(plane.direction[6:8], np.multiply(plane.spacing[:2], np.subtract(plane.size[:2], 1)) / 2)
        z_mm = (self.positions[self.kept, 2] + to_centre_mm).tolist()
        gaps = []
        for place in np.flatnonzero(steps > 1.75 * self.step_mm):
            nearby = steps[max(0, place - 2) : place + 3]
            if steps[place] > 10 or np.sum(nearby > steps[place] / 1.75) <= len(nearby) / 2:
                low, high = sorted(z_mm[place : place + 2])
                gaps.append((low, high))
        if gaps and abs(self.normal[2]) < 0.8:
            raise InputError("Slices are missing from this reformatted series. Give the axial series.")
        return tuple(sorted(gaps))
