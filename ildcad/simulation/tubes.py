"""Branching trees, and drawing tubes into a volume with partial-volume edges."""

import numpy as np

from ildcad.compiled import kernel

BRANCH_REACH = 0.45  # each branch covers this share of the way to the middle of the lung that it supplies
MURRAY_EXPONENT = 2.9


def chain(points_mm: np.ndarray | list[tuple[float, float, float]], radius_mm: float) -> np.ndarray:
    """Tubes through consecutive points. A tube is a row of start (x, y, z), end (x, y, z) and radius."""
    points = np.asarray(points_mm, float)
    return np.column_stack([points[:-1], points[1:], np.full(len(points) - 1, radius_mm)])


def grow_tree(root_mm: np.ndarray, targets_mm: np.ndarray, radius_mm: float, generations: int) -> np.ndarray:
    """Tubes that branch from the root until they supply all targets, halving each branch's territory in turn."""
    branch = np.zeros(len(targets_mm), int)
    starts = np.array([root_mm], float)
    tubes = []
    for _ in range(generations):
        counts = np.bincount(branch, minlength=len(starts))
        centres = np.zeros_like(starts)
        np.add.at(centres, branch, targets_mm / counts[branch, None])
        ends = starts + BRANCH_REACH * (centres - starts)
        radii = radius_mm * (counts / len(targets_mm)) ** (1 / MURRAY_EXPONENT)
        tubes.append(np.column_stack([starts, ends, radii])[counts > 0])
        offsets = targets_mm - centres[branch]
        scatter = np.zeros((len(starts), 3, 3))
        np.add.at(scatter, branch, offsets[:, :, None] * offsets[:, None])
        longest_axes = np.linalg.eigh(scatter)[1][..., -1]
        branch = 2 * branch + ((offsets * longest_axes[branch]).sum(axis=1) > 0)
        starts = ends.repeat(2, axis=0)
    return np.concatenate(tubes)


def draw_tubes(volume: np.ndarray, origin_mm: np.ndarray, spacing_mm: np.ndarray, tubes: np.ndarray, hu: float) -> None:
    """Blend tubes into a z, y, x volume. One thinner than a voxel is drawn wider and fainter, as a scanner shows it."""
    shifted = tubes - np.r_[origin_mm, origin_mm, 0]
    _draw(volume, np.asarray(spacing_mm, float), np.ascontiguousarray(shifted), float(hu))


@kernel
def _draw(volume: np.ndarray, spacing: np.ndarray, tubes: np.ndarray, hu: float) -> None:
    edge = 0.65 * spacing[0] + 0.35 * spacing[2]
    for index in range(len(tubes)):
        x0, y0, z0, x1, y1, z1, true_radius = tubes[index]
        radius = max(true_radius, 0.6 * edge)
        opacity, reach = (true_radius / radius) ** 2, radius + edge / 2
        ax, ay, az = x1 - x0, y1 - y0, z1 - z0
        length2 = ax * ax + ay * ay + az * az + 1e-9
        for k in range(*_span(z0, z1, reach, spacing[2], volume.shape[0])):
            for j in range(*_span(y0, y1, reach, spacing[1], volume.shape[1])):
                for i in range(*_span(x0, x1, reach, spacing[0], volume.shape[2])):
                    dx, dy, dz = i * spacing[0] - x0, j * spacing[1] - y0, k * spacing[2] - z0
                    along = min(max((dx * ax + dy * ay + dz * az) / length2, 0.0), 1.0)
                    distance2 = (dx - along * ax) ** 2 + (dy - along * ay) ** 2 + (dz - along * az) ** 2
                    if distance2 < reach * reach:
                        cover = opacity * min((reach - np.sqrt(distance2)) / edge, 1.0)
                        volume[k, j, i] += cover * (hu - volume[k, j, i])


@kernel
def _span(start: float, end: float, reach: float, spacing: float, size: int) -> tuple[int, int]:
    return max(int((min(start, end) - reach) / spacing), 0), min(int((max(start, end) + reach) / spacing) + 1, size)
