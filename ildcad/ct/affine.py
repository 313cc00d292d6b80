"""The affine part of a registration, and a first guess at it from the lung masks."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ildcad.ct.features import Features
from ildcad.ct.field import corners, points_of, resample, spanning
from ildcad.ct.filters import bounding_box
from ildcad.io.grid import Grid

LEVER_MM = 100.0
"""A typical distance from the centre. It puts the matrix and the shift in the same units."""


@dataclass(frozen=True)
class Affine:
    """The field ``u(x) = shift + matrix @ (x - centre)`` on the half-way space."""

    centre: np.ndarray
    shift: np.ndarray
    matrix: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        flat = points.reshape(-1, 3) @ self.matrix.T.astype(np.float32)
        return (flat + (self.shift - self.matrix @ self.centre).astype(np.float32)).reshape(points.shape)

    def halfway_box(self, grid: Grid, share: float) -> np.ndarray:
        """The eight points that a move by ``share`` of the field takes to a grid's corners."""
        offsets = np.array(list(product(*corners(grid).T))) - self.centre - share * self.shift
        return self.centre + np.linalg.solve(np.eye(3) + share * self.matrix, offsets.T).T

    def stepped(self, points: np.ndarray, hessians: np.ndarray, slopes: np.ndarray) -> Self:
        """One Gauss-Newton step, from the cost's 3 x 3 Hessian and its slope at each of some points."""
        basis = np.column_stack([(points - self.centre) / LEVER_MM, np.ones(len(points))])
        products = (basis[:, :, None] * basis[:, None]).reshape(-1, 16)
        normal = (hessians.reshape(-1, 9).T @ products).reshape(3, 3, 4, 4).transpose(0, 2, 1, 3).reshape(12, 12)
        normal += (2e-4 * np.trace(normal) + 1e-6) * np.eye(12)
        step = np.linalg.solve(normal, -(slopes.T @ basis).ravel()).reshape(3, 4)
        matrix = np.clip(self.matrix + step[:, :3] / LEVER_MM, -0.5, 0.5)
        return type(self)(self.centre, self.shift + step[:, 3], matrix)


def first_guess(first: Features, second: Features) -> Affine:
    """Match the masks' centres and spreads. Those of a cut-off lung mislead, so there the level is searched for."""
    if 1 not in first.grid.size and (_is_cut(first) or _is_cut(second)):
        return _by_search(first, second)
    if 1 in first.grid.size:
        return _by_frame(first, second)
    (start, spread), (end, other_spread) = _moments(first.mask, first.grid), _moments(second.mask, second.grid)
    stretch = np.clip(2 * (other_spread - spread) / (other_spread + spread + 1), -0.35, 0.35)
    return Affine((start + end) / 2, end - start, np.diag(stretch))


def _by_frame(first: Features, second: Features) -> Affine:
    """The lungs' outermost points in a section move less than their centre does when disease takes a piece out."""
    start, end = (
        corners(scan.grid.cropped(bounding_box(scan.mask > scan.mask.max() / 2, 0, scan.grid.spacing))).mean(axis=0)
        for scan in (first, second)
    )
    return Affine((start + end) / 2, end - start, np.zeros((3, 3)))


def _moments(mask: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    points, weights = points_of(grid).reshape(-1, 3).astype(float), mask.ravel() + 1e-12
    centre = np.average(points, axis=0, weights=weights)
    return centre, np.sqrt(np.average((points - centre) ** 2, axis=0, weights=weights))


def _is_cut(scan: Features) -> bool:
    areas = scan.mask.sum(axis=(1, 2))
    return bool(max(areas[0], areas[-1]) > 0.15 * areas.max())


def _by_search(first: Features, second: Features) -> Affine:
    """Slide one mask past the other along z, and keep the level where most agrees and least disagrees."""
    step_mm = 8.0
    masks, grids, middles = [], [], []
    for scan in (first, second):
        low, high = corners(scan.grid)
        middles.append(_moments(scan.mask, scan.grid)[0])
        reach = np.where(high > low, (200, 140, 0), 0)
        low[:2], high[:2] = (middles[-1] - reach)[:2], (middles[-1] + reach)[:2]
        grids.append(spanning((low, high), step_mm))
        masks.append(resample(scan.mask, scan.grid, grids[-1]))
    best = (-np.inf, np.zeros(3), np.zeros(3))
    for lag in range(1 - len(masks[0]), len(masks[1])):
        low, high = max(0, -lag), min(len(masks[0]), len(masks[1]) - lag)
        boxes = [(slice(low + offset, high + offset), slice(None), slice(None)) for offset in (0, lag)]
        mine, theirs = masks[0][boxes[0]], masks[1][boxes[1]]
        start, end = (
            _moments(mask.sum(axis=0), grid.cropped(box).section(0))[0]
            for mask, grid, box in zip((mine, theirs), grids, boxes, strict=True)
        )
        start[2], end[2] = (grid.cropped(box).axis(2).mean() for grid, box in zip(grids, boxes, strict=True))
        across = np.rint(((end - middles[1]) - (start - middles[0]))[1::-1] / step_mm).astype(int)
        theirs = np.roll(theirs, tuple(-across), axis=(1, 2))
        # Squaring the overlap's share favours a short exact fit over a long rough one.
        common = np.minimum(mine, theirs).sum()
        score = common**0.25 * (common / (np.maximum(mine, theirs).sum() + 1e-6)) ** 2
        if score > best[0]:
            best = (score, start, end)
    return Affine((best[1] + best[2]) / 2, best[2] - best[1], np.zeros((3, 3)))
