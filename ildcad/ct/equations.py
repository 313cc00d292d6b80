"""The Gauss-Newton equations of registration: building them from two warped scans, and solving them."""

import numpy as np

from ildcad.compiled import kernel

HESSIAN = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
"""Where the entries of a node's symmetric 3 x 3 matrix lie among its sums."""
SLOPE, MISMATCH, COUNT = slice(6, 9), 9, 10
"""Where the rest lie: the cost's gradient, the pattern's squared difference, and how much lung that was taken over."""


@kernel
def node_sums(
    first: np.ndarray, second: np.ndarray, stride: int, trust: np.ndarray, outline_weight: float, outline_scale: float
) -> np.ndarray:
    """Sum each voxel's terms, in voxel units, onto the nodes around it.

    ``trust`` weighs the pattern at each node. Outlines that differ by much more than ``outline_scale`` are ignored.
    """
    depth, rows, columns, _ = first.shape
    sums = np.zeros((trust.shape[0] + 1, trust.shape[1] + 1, trust.shape[2] + 1, 12), np.float32)
    line, terms = np.empty(sums.shape[2:], np.float32), np.zeros(12, np.float32)
    flat, one, quarter = line.ravel(), np.float32(1), np.float32(0.25)
    outline, sharpness = np.float32(outline_weight), np.float32(outline_scale**-2)
    cells = np.arange(columns) // stride
    shares = (np.arange(columns) % stride / stride).astype(np.float32)
    for z in range(depth):
        for y in range(rows):
            below, above, front, behind = max(z - 1, 0), min(z + 1, depth - 1), max(y - 1, 0), min(y + 1, rows - 1)
            weights, is_empty = trust[(z + stride // 2) // stride, (y + stride // 2) // stride], True
            for x in range(columns):
                a, b = first[z, y, x, 0], second[z, y, x, 0]
                if np.isnan(a + b) or first[z, y, x, 1] + second[z, y, x, 1] < 0.01:
                    continue
                left, right = np.uint64(max(x - 1, 0)), np.uint64(min(x + 1, columns - 1))
                px = first[z, y, right, 0] - first[z, y, left, 0] + second[z, y, right, 0] - second[z, y, left, 0]
                py = first[z, behind, x, 0] - first[z, front, x, 0] + second[z, behind, x, 0] - second[z, front, x, 0]
                pz = first[above, y, x, 0] - first[below, y, x, 0] + second[above, y, x, 0] - second[below, y, x, 0]
                if np.isnan(px + py + pz):
                    continue
                mx = first[z, y, right, 1] - first[z, y, left, 1] + second[z, y, right, 1] - second[z, y, left, 1]
                my = first[z, behind, x, 1] - first[z, front, x, 1] + second[z, behind, x, 1] - second[z, front, x, 1]
                mz = first[above, y, x, 1] - first[below, y, x, 1] + second[above, y, x, 1] - second[below, y, x, 1]
                px, py, pz, mx, my, mz = (
                    quarter * px,
                    quarter * py,
                    quarter * pz,
                    quarter * mx,
                    quarter * my,
                    quarter * mz,
                )
                pattern, mask = b - a, second[z, y, x, 1] - first[z, y, x, 1]
                inside = first[z, y, x, 1] * second[z, y, x, 1]
                p = inside * weights[cells[x] + (shares[x] >= 0.5)] / (one + quarter * pattern * pattern)
                m = outline / (one + sharpness * mask * mask)
                terms[0], terms[1] = p * px * px + m * mx * mx, p * px * py + m * mx * my
                terms[2], terms[3] = p * px * pz + m * mx * mz, p * py * py + m * my * my
                terms[4], terms[5] = p * py * pz + m * my * mz, p * pz * pz + m * mz * mz
                p, m = p * pattern, m * mask
                terms[6], terms[7], terms[8] = p * px + m * mx, p * py + m * my, p * pz + m * mz
                terms[9], terms[10] = inside * pattern * pattern, inside
                if is_empty:
                    flat[:], is_empty = 0, False
                cell, share = np.uint64(cells[x]), shares[x]
                for term in range(12):
                    line[cell, term] += (one - share) * terms[term]
                    line[cell + np.uint64(1), term] += share * terms[term]
            for corner in range(0 if is_empty else 4):
                up, back = corner // 2, corner % 2
                share = np.float32(abs(1 - up - z % stride / stride) * abs(1 - back - y % stride / stride))
                target = sums[z // stride + up, y // stride + back].ravel()
                for n in range(len(flat)):
                    target[n] += share * flat[n]
    return sums[:-1, :-1, :-1]


@kernel
def relax(
    inverses: np.ndarray, loads: np.ndarray, neighbours: np.ndarray, stiffness: float, sweeps: int, values: np.ndarray
) -> None:
    """Over-relaxed Gauss-Seidel on ``values[n] = inverses[n] @ (loads[n] + stiffness * values[neighbours[n]].sum())``.

    A missing neighbour points at a last, extra row of ``values``, which holds zeros.
    """
    for _ in range(sweeps):
        for n in range(len(loads)):
            x = y = z = 0.0
            for side in range(neighbours.shape[1]):
                other = neighbours[n, side]
                x, y, z = x + values[other, 0], y + values[other, 1], z + values[other, 2]
            x, y, z = loads[n, 0] + stiffness * x, loads[n, 1] + stiffness * y, loads[n, 2] + stiffness * z
            for axis in range(3):
                solved = inverses[n, axis, 0] * x + inverses[n, axis, 1] * y + inverses[n, axis, 2] * z
                values[n, axis] += 1.6 * (solved - values[n, axis])


def neighbour_table(active: np.ndarray) -> np.ndarray:
    """For each active node, the numbers of its six neighbours among the active; their count where there is none."""
    count = int(active.sum())
    numbers = np.full(np.add(active.shape, 2), count, np.uint32)
    numbers[1:-1, 1:-1, 1:-1][active] = np.arange(count)
    return np.stack([np.roll(numbers, way, axis)[1:-1, 1:-1, 1:-1][active] for axis in range(3) for way in (1, -1)], 1)


def symmetric_inverses(entries: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """The inverses of 3 x 3 matrices, given as rows of six entries, after adding to their diagonals."""
    a, b, c, d, e, f = entries.T
    a, d, f = a + diagonal, d + diagonal, f + diagonal
    cofactors = np.array([d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b])
    return np.ascontiguousarray((cofactors / (a * cofactors[0] + b * cofactors[1] + c * cofactors[2])).T[:, HESSIAN])
