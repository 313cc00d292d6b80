"""Interpolation kernels. A position is a continuous x, y, z index; past an array's edge its last value holds.

Indices are unsigned throughout, since numba tests every signed one for wrapping round.
"""

import numba
import numpy as np
from numpy import float32, int32, uint64

from ildcad.compiled import kernel

NEAREST, LINEAR, CUBIC = 0, 1, 3

inlined = numba.njit(forceinline=True, fastmath={"contract"}, error_model="numpy")


@inlined
def _cell(position: float, length: int) -> tuple[int32, float32]:
    """The index below a position, and the weight of the one above. Both are in range, unless the length is 1."""
    held = min(max(float32(position), float32(0)), float32(length - 1))
    low = int32(min(held, float32(max(length - 2, 0))))
    return low, held - float32(low)


@inlined
def _steps(shape: tuple, channels: int) -> tuple[uint64, uint64, uint64]:
    """How far apart neighbours along x, y and z lie in the flat array: 0 where there is no neighbour."""
    depth, rows, columns = shape[0], shape[1], shape[2]
    return (
        uint64(channels * (columns > 1)),
        uint64(channels * columns * (rows > 1)),
        uint64(channels * columns * rows * (depth > 1)),
    )


@inlined
def _linear(flat: np.ndarray, at: uint64, steps: tuple, right: float32, back: float32, up: float32) -> float32:
    (dx, dy, dz), left = steps, float32(1) - right
    a = left * float32(flat[at]) + right * float32(flat[at + dx])
    b = left * float32(flat[at + dy]) + right * float32(flat[at + dy + dx])
    c = left * float32(flat[at + dz]) + right * float32(flat[at + dz + dx])
    d = left * float32(flat[at + dz + dy]) + right * float32(flat[at + dz + dy + dx])
    low, high = a + back * (b - a), c + back * (d - c)
    return low + up * (high - low)


@inlined
def _catmull_rom(t: float32) -> tuple[float32, float32, float32, float32]:
    half, rest = float32(0.5), float32(1) - t
    before, after = -half * t * rest * rest, -half * t * t * rest
    return before, rest + after - before - before, t + before - after - after, after


@inlined
def _four(low: int, length: int, step: int) -> tuple[uint64, uint64, uint64, uint64]:
    last = length - 1
    return (
        uint64(max(low - 1, 0) * step),
        uint64(low * step),
        uint64(min(low + 1, last) * step),
        uint64(min(low + 2, last) * step),
    )


@inlined
def _cubic(
    flat: np.ndarray, shape: tuple, x: int32, y: int32, z: int32, right: float32, back: float32, up: float32
) -> float32:
    depth, rows, columns = shape
    (x0, x1, x2, x3), ys, zs = _four(x, columns, 1), _four(y, rows, columns), _four(z, depth, rows * columns)
    wx, wy, wz = _catmull_rom(right), _catmull_rom(back), _catmull_rom(up)
    a = b = c = d = float32(0)
    for k in range(4):
        for j in range(4):
            at, weight = zs[k] + ys[j], wz[k] * wy[j]
            a, b = a + weight * float32(flat[at + x0]), b + weight * float32(flat[at + x1])
            c, d = c + weight * float32(flat[at + x2]), d + weight * float32(flat[at + x3])
    return wx[0] * a + wx[1] * b + wx[2] * c + wx[3] * d


@kernel
def sample_points(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Linear samples, of shape (N, channels), from float32 values of shape (z, y, x, channels)."""
    depth, rows, columns, channels = values.shape
    flat, steps = values.ravel(), _steps(values.shape, channels)
    result = np.empty((len(positions), channels), float32)
    for n in range(len(positions)):
        x, right = _cell(positions[n, 0], columns)
        y, back = _cell(positions[n, 1], rows)
        z, up = _cell(positions[n, 2], depth)
        for channel in range(channels):
            at = uint64(((z * rows + y) * columns + x) * channels + channel)
            result[n, channel] = _linear(flat, at, steps, right, back, up)
    return result


@kernel
def _locate_row(
    nodes: np.ndarray, z: float, y: float, xs: np.ndarray, shape: tuple, box: np.ndarray, work: tuple
) -> None:
    """Fill ``work`` with each voxel of a row's cell, its place in that cell, and whether it is outside a box.

    The positions are interpolated from the nodes': first down to one line of nodes, then along it.
    """
    line, cells, shares, is_outside = work
    (z0, up), (y0, back) = _cell(z, nodes.shape[0]), _cell(y, nodes.shape[1])
    z1, y1 = min(z0 + 1, nodes.shape[0] - 1), min(y0 + 1, nodes.shape[1] - 1)
    is_outside[:] = False
    for axis in range(3):
        for n in range(nodes.shape[2]):
            low = nodes[z0, y0, n, axis] + back * (nodes[z0, y1, n, axis] - nodes[z0, y0, n, axis])
            high = nodes[z1, y0, n, axis] + back * (nodes[z1, y1, n, axis] - nodes[z1, y0, n, axis])
            line[n] = low + up * (high - low)
        for x in range(len(xs)):
            node, right = _cell(xs[x], nodes.shape[2])
            before, after = line[uint64(node)], line[uint64(node + 1)]
            shares[axis, x] = before + right * (after - before)
        least, most, length = box[0, axis], box[1, axis], shape[2 - axis]
        for x in range(len(xs)):
            is_outside[x] |= (shares[axis, x] < least) | (shares[axis, x] > most)
            cells[axis, x], shares[axis, x] = _cell(shares[axis, x], length)


@inlined
def _row_work(nodes: np.ndarray, length: int) -> tuple:
    line = np.zeros(nodes.shape[2] + 1, float32)
    return line, np.empty((3, length), int32), np.empty((3, length), float32), np.empty(length, np.bool_)


@kernel
def warp_rows(
    values: np.ndarray,
    nodes: np.ndarray,
    places: tuple,
    order: int,
    box: np.ndarray,
    outside: float,
    result: np.ndarray,
) -> None:
    """Fill a float32 ``result`` from ``values``, or with ``outside`` where a position lies outside the ``box``.

    ``nodes`` holds positions in ``values`` on a coarse lattice, and ``places`` the result's z, y and x on that lattice.
    """
    (zs, ys, xs), (_, rows, columns) = places, values.shape
    flat, steps, work = values.ravel(), _steps(values.shape, 1), _row_work(nodes, len(xs))
    _, cells, shares, is_outside = work
    for z in range(len(zs)):
        for y in range(len(ys)):
            _locate_row(nodes, zs[z], ys[y], xs, values.shape, box, work)
            for x in range(len(xs)):
                right, back, up = shares[0, x], shares[1, x], shares[2, x]
                at = uint64((cells[2, x] * rows + cells[1, x]) * columns + cells[0, x])
                if is_outside[x]:
                    result[z, y, x] = outside
                elif order == LINEAR:
                    result[z, y, x] = _linear(flat, at, steps, right, back, up)
                elif order == NEAREST:
                    at += steps[0] * uint64(right > 0.5) + steps[1] * uint64(back > 0.5) + steps[2] * uint64(up > 0.5)
                    result[z, y, x] = flat[at]
                else:
                    result[z, y, x] = _cubic(flat, values.shape, cells[0, x], cells[1, x], cells[2, x], right, back, up)


@kernel
def warp_features(
    values: np.ndarray, seen: np.ndarray, nodes: np.ndarray, active: np.ndarray, stride: int, result: np.ndarray
) -> None:
    """Warp two channels at once, with a node at every ``stride``-th voxel.

    Voxels whose nearest node is not ``active`` are left alone. Those that fall outside the box ``seen`` become NaN.
    """
    depth, rows, columns, _ = values.shape
    flat, steps, work = values.ravel(), _steps(values.shape, 2), _row_work(nodes, result.shape[2])
    _, cells, shares, is_outside = work
    xs, nearest = np.empty(result.shape[2], float32), np.empty(result.shape[2], uint64)
    for x in range(len(xs)):
        xs[x], nearest[x] = x / stride, (x + stride // 2) // stride
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            wanted = active[(z + stride // 2) // stride, (y + stride // 2) // stride]
            if not wanted.any():
                continue
            _locate_row(nodes, float32(z / stride), float32(y / stride), xs, (depth, rows, columns), seen, work)
            for x in range(len(xs)):
                if wanted[nearest[x]]:
                    right, back, up = shares[0, x], shares[1, x], shares[2, x]
                    at = uint64(2 * ((cells[2, x] * rows + cells[1, x]) * columns + cells[0, x]))
                    pattern = _linear(flat, at, steps, right, back, up)
                    result[z, y, x, 1] = _linear(flat, at + uint64(1), steps, right, back, up)
                    result[z, y, x, 0] = float32(np.nan) if is_outside[x] else pattern
