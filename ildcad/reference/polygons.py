"""Closed outlines: checking, tracing, simplifying and filling them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ildcad.errors import InputError

MIN_AREA_MM2 = 4.0
MAX_VERTICES = 2000

Vertices = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Rings:
    """Many polygons as one array of points, so that a warp takes them in one call."""

    points: np.ndarray
    offsets: np.ndarray
    """Ring ``i`` is ``points[offsets[i]:offsets[i + 1]]``. Holes run the other way round than outer edges."""

    @staticmethod
    def of(rings: Sequence[np.ndarray], dimensions: int = 2) -> "Rings":
        return Rings(np.concatenate([np.empty((0, dimensions)), *rings]), np.cumsum([0, *map(len, rings)]))

    def split(self) -> list[np.ndarray]:
        return np.split(self.points, self.offsets[1:])[:-1]


def signed_area(vertices: np.ndarray) -> float:
    (x, y), (next_x, next_y) = vertices.T, np.roll(vertices, -1, axis=0).T
    return float(x @ next_y - y @ next_x) / 2


def crosses_itself(vertices: np.ndarray) -> bool:
    starts = vertices @ (1, 1j)
    edges = np.roll(starts, -1) - starts
    sides = (edges.conj()[:, None] * (starts - starts[:, None])).imag  # of each edge that each vertex lies on
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-9
    return bool((straddles & straddles.T).any())


def checked_outline(points: np.ndarray | Sequence[Sequence[float]]) -> Vertices:
    """N x 2 points as an outline's vertices, all outlines the same way round. Raises if they enclose no one area."""
    vertices = np.array(points, float).reshape(len(points), 2).round(3)
    if not 3 <= len(vertices) <= MAX_VERTICES or not np.isfinite(vertices).all():
        raise InputError(f"An outline needs from 3 to {MAX_VERTICES} points, and this has {len(vertices)}.")
    if crosses_itself(vertices):
        raise InputError("The outline crosses itself. Drag its points apart, or delete it and draw two.")
    if abs(area := signed_area(vertices)) < MIN_AREA_MM2:
        raise InputError("The outline encloses no area. Drag its points apart.")
    return tuple(map(tuple, vertices[:: 1 if area > 0 else -1].tolist()))


def traced(mask: np.ndarray) -> list[np.ndarray]:
    """The closed (column, row) contours that lie half-way between a 2D mask's pixels and their outside neighbours."""
    from contourpy import contour_generator

    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return []
    inner = np.pad(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] > 0, 1)
    corner = np.array([columns[0] - 1, rows[0] - 1])
    return [np.asarray(line)[:-1] + corner for line in contour_generator(z=inner).lines(0.5)]


def simplified(ring: np.ndarray, tolerance: float) -> np.ndarray:
    """The vertices that Douglas and Peucker's method keeps."""
    points = np.append(ring, ring[:1], axis=0) @ (1, 1j)
    farthest = int(np.abs(points - points[0]).argmax())
    kept, spans = {0, farthest}, [(0, farthest), (farthest, len(ring))]
    while spans:
        first, last = spans.pop()
        chord = points[last] - points[first]
        distances = np.abs(((points[first:last] - points[first]) * chord.conjugate()).imag)
        if distances.max() > tolerance * abs(chord):
            kept.add(middle := first + int(distances.argmax()))
            spans += [(first, middle), (middle, last)]
    return ring[sorted(kept)]


def filled(rings: Rings, shape: tuple[int, ...], pixel_mm: np.ndarray) -> np.ndarray:
    """The union of (across, down) rings: the pixels whose centres any of them winds round."""
    inside = np.zeros(shape, bool)
    following = np.arange(1, len(rings.points) + 1)
    following[rings.offsets[1:] - 1] = rings.offsets[:-1]
    x, y = (rings.points / pixel_mm).T
    level = np.ceil(y).clip(0, shape[0]).astype(int)
    counts = np.abs(level[following] - level)
    if not counts.any():
        return inside
    start = np.repeat(np.arange(len(counts)), counts)  # an edge for each row that it crosses
    end = following[start]
    rows = np.minimum(level[start], level[end]) + np.arange(len(start)) - (np.cumsum(counts) - counts)[start]
    crossings = x[start] + (rows - y[start]) * (x[end] - x[start]) / (y[end] - y[start])
    columns = np.ceil(crossings).clip(0, shape[1]).astype(int)
    top, left = rows.min(), columns.min()
    steps = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), np.int16)
    np.add.at(steps, (rows - top, columns - left), np.sign(level[end] - level[start]).astype(np.int16))
    inside[top : rows.max() + 1, left : columns.max()] = steps.cumsum(axis=1, dtype=np.int16)[:, :-1] != 0
    return inside
