"""Displacement fields on a coarse lattice, and warping by them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk

from ildcad.ct.filters import blur
from ildcad.ct.sampling import LINEAR, NEAREST, sample_points, warp_rows
from ildcad.io.grid import Grid
from ildcad.separable import along_each_axis, linear_weights
from ildcad.threads import map_threads


def points_of(grid: Grid) -> np.ndarray:
    """Every voxel's x, y, z position, in an array of shape (z, y, x, 3)."""
    points = np.empty((*grid.shape, 3), np.float32)
    points[..., 0], points[..., 1], points[..., 2] = grid.axis(0), grid.axis(1)[:, None], grid.axis(2)[:, None, None]
    return points


def spanning(
    box: np.ndarray | tuple[np.ndarray, np.ndarray], spacing: float | np.ndarray, anchor: np.ndarray | None = None
) -> Grid:
    """The smallest grid that covers a box's two corners, with a voxel on ``anchor``. A flat box gives a flat grid."""
    low, high = box
    anchor = low if anchor is None else anchor
    is_flat = high - low < 1e-3
    origin = np.where(is_flat, low, anchor + np.floor((low - anchor) / spacing + 1e-6) * spacing)
    return Grid.at(
        origin, np.broadcast_to(spacing, 3), np.where(is_flat, 0, np.ceil((high - origin) / spacing - 1e-6)) + 1
    )


def corners(grid: Grid) -> np.ndarray:
    """The positions of the first and the last voxel."""
    return grid.point(np.outer((0, 1), np.subtract(grid.size, 1)))


def sample(values: np.ndarray, grid: Grid, points: np.ndarray) -> np.ndarray:
    """Linear samples of a volume, of scalars or vectors, at points whose last axis is x, y, z."""
    channels = np.ascontiguousarray(values, np.float32).reshape(*grid.shape, -1)
    positions = (points.reshape(-1, 3) - np.array(grid.origin, np.float32)) / np.array(grid.spacing, np.float32)
    return sample_points(channels, positions.astype(np.float32, copy=False)).reshape(
        points.shape[:-1] + values.shape[3:]
    )


def places_on(grid: Grid, target: Grid) -> list[np.ndarray]:
    """Where the voxels of ``target`` lie on another grid, as continuous indices along z, y and x."""
    return [(target.axis(axis) - grid.origin[axis]) / grid.spacing[axis] for axis in (2, 1, 0)]


def resample(values: np.ndarray, grid: Grid, target: Grid, order: int = LINEAR) -> np.ndarray:
    """A scalar volume on another grid, continued past its edges: nearest, or linear in float32."""
    axes = list(zip(places_on(grid, target), grid.shape, strict=True))
    if order == LINEAR:
        return along_each_axis(values, [linear_weights(places, length) for places, length in axes])
    z, y, x = (np.clip(np.rint(places), 0, length - 1).astype(int) for places, length in axes)
    return values[z[:, None], y].take(x, axis=2)


@dataclass(frozen=True)
class Field:
    """Moves each point by a vector that is interpolated linearly between nodes."""

    vectors: np.ndarray
    """float32 millimetres, of shape (z, y, x, 3), with components x, y, z."""
    grid: Grid

    def scaled(self, factor: float) -> Self:
        return type(self)(self.vectors * np.float32(factor), self.grid)

    def at(self, points: np.ndarray) -> np.ndarray:
        return sample(self.vectors, self.grid, points)

    def sources(self, points: np.ndarray) -> np.ndarray:
        """The points that this field moves onto ``points``. It must not stretch anything to double its length."""
        sources = (points - self.at(points)).reshape(-1, 3)
        targets, unsettled = points.reshape(-1, 3), np.arange(len(sources))
        for _ in range(40):
            error = targets[unsettled] - sources[unsettled] - self.at(sources[unsettled])
            sources[unsettled] += error
            if not len(unsettled := unsettled[np.einsum("ij,ij->i", error, error) > 1e-4]):
                break
        return sources.reshape(points.shape)

    def end_to_end(self, first: Grid) -> Self:
        """Read this as a half-way field, and give the one from x - u/2 to x + u/2 all over the grid ``first``."""
        margin = self.grid.spacing[0] * (np.array(first.size) > 1)
        grid = spanning(corners(first) + np.outer((-1, 1), margin), self.grid.spacing[0])
        points = points_of(grid)
        return type(self)(2 * (self.scaled(-0.5).sources(points) - points), grid)

    def gradient(self) -> np.ndarray:
        """The derivative of component i along axis j at the nodes, of shape (i, j, z, y, x)."""
        gradient = np.zeros((3, 3, *self.grid.shape), np.float32)
        components = np.ascontiguousarray(np.moveaxis(self.vectors, -1, 0))
        for axis in np.flatnonzero(np.array(self.grid.size) > 1):
            gradient[:, axis] = np.gradient(components, self.grid.spacing[axis], axis=3 - axis)
        return gradient

    def smoothed(self, sigma_mm: float) -> Self:
        return type(self)(blur(self.vectors, sigma_mm, self.grid.spacing), self.grid)

    def positions_in(self, source: Grid) -> np.ndarray:
        """Where each node lands, as a continuous index on another grid."""
        nodes = Grid.at(
            source.index(self.grid.origin), np.divide(self.grid.spacing, source.spacing), np.array(self.grid.size)
        )
        positions = points_of(nodes) + self.vectors / np.array(source.spacing, np.float32)
        positions[..., np.array(source.size) == 1] = 0
        return positions

    def warp(
        self, values: np.ndarray, source: Grid, target: Grid, order: int = LINEAR, outside: float = np.nan
    ) -> np.ndarray:
        """At each voxel of ``target``, the value where the field moves it to. Integers stay integers.

        Past the edge of ``source`` the result is ``outside``, or by default the edge's value.
        """
        result = np.empty(target.shape, values.dtype)
        self._warp_into(result, values, source, target, order, outside)
        return result

    def warp_image(self, image: sitk.Image, target: Grid, order: int, outside: float = np.nan) -> sitk.Image:
        values = sitk.GetArrayViewFromImage(image)
        warped, result = target.blank(values.dtype)
        self._warp_into(result, values, Grid.of(image), target, order, outside)
        return warped

    def _warp_into(
        self, result: np.ndarray, values: np.ndarray, source: Grid, target: Grid, order: int, outside: float
    ) -> None:
        stored = values.view(np.uint8) if values.dtype == bool else values
        stored = np.ascontiguousarray(stored, None if stored.dtype in (np.uint8, np.int16) else np.float32).view()
        stored.flags.writeable = False  # so that one compiled version serves both
        nodes = self.positions_in(source)
        z, y, x = (places.astype(np.float32) for places in places_on(self.grid, target))
        margin = np.inf if np.isnan(outside) else 0.501
        box = np.array([np.full(3, -margin), np.add(source.size, margin - 1)], np.float32)
        step = max(1, 2**19 // (len(y) * len(x)))

        def fill(start: int) -> None:
            part = np.empty((len(z[start : start + step]), len(y), len(x)), np.float32)
            warp_rows(stored, nodes, (z[start : start + step], y, x), order, box, float(outside), part)
            if result.dtype.kind in "iu" and order != NEAREST:
                np.clip(np.rint(part, out=part), np.iinfo(result.dtype).min, np.iinfo(result.dtype).max, out=part)
            result[start : start + step] = part

        map_threads(fill, range(0, len(z), step))


def volume_factor(gradient: np.ndarray, share: float) -> np.ndarray:
    """The Jacobian determinant of a move by ``share`` of a field, from the field's gradient."""
    (a, b, c), (d, e, f), (g, h, i) = gradient * np.float32(share)
    a, e, i = a + 1, e + 1, i + 1
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
