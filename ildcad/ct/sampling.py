"""Interpolation kernels. A position is a continuous x, y, z index; past an array's edge its last value holds."""

import numba
import numpy as np

from ildcad.compiled import kernel

NEAREST, LINEAR, CUBIC = 0, 1, 3

inlined = numba.njit(forceinline=True, fastmath={"contract"}, error_model="numpy")


@inlined
def _cell(position: float, length: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The two indices round a position, and the second one's weight. Unsigned indices need no test for wrapping."""
    held = min(max(np.float32(position), np.float32(0)), np.float32(length - 1))
    low = np.uint64(np.int32(held))
    return low, min(low + np.uint64(1), np.uint64(length - 1)), held - np.float32(np.int32(held))


@inlined
def _linear(values: np.ndarray, px: float, py: float, pz: float, channel: int) -> np.float32:
    depth, rows, columns, _ = values.shape
    (x0, x1, right), (y0, y1, back), (z0, z1, up) = _cell(px, columns), _cell(py, rows), _cell(pz, depth)
    left = np.float32(1) - right
    a = left * np.float32(values[z0, y0, x0, channel]) + right * np.float32(values[z0, y0, x1, channel])
    b = left * np.float32(values[z0, y1, x0, channel]) + right * np.float32(values[z0, y1, x1, channel])
    c = left * np.float32(values[z1, y0, x0, channel]) + right * np.float32(values[z1, y0, x1, channel])
    d = left * np.float32(values[z1, y1, x0, channel]) + right * np.float32(values[z1, y1, x1, channel])
    low, high = a + back * (b - a), c + back * (d - c)
    return low + up * (high - low)


@kernel
def sample_points(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Linear samples, of shape (N, channels), from float32 values of shape (z, y, x, channels)."""
    result = np.empty((len(positions), values.shape[3]), np.float32)
    for n in range(len(positions)):
        for channel in range(values.shape[3]):
            result[n, channel] = _linear(values, positions[n, 0], positions[n, 1], positions[n, 2], channel)
    return result


@kernel
def _row_positions(nodes: np.ndarray, z: float, y: float, xs: np.ndarray, line: np.ndarray, row: np.ndarray) -> None:
    """Interpolate one row of positions from those at the nodes: first down to a ``line`` of nodes, then along it."""
    z0, z1, up = _cell(z, nodes.shape[0])
    y0, y1, back = _cell(y, nodes.shape[1])
    a, b, c, d = nodes[z0, y0].ravel(), nodes[z0, y1].ravel(), nodes[z1, y0].ravel(), nodes[z1, y1].ravel()
    flat = line.ravel()
    for n in range(len(flat)):
        low, high = a[n] + back * (b[n] - a[n]), c[n] + back * (d[n] - c[n])
        flat[n] = low + up * (high - low)
    for x in range(len(xs)):
        x0, x1, right = _cell(xs[x], len(line))
        for axis in range(3):
            row[x, axis] = line[x0, axis] + right * (line[x1, axis] - line[x0, axis])


@inlined
def _catmull_rom(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    half, rest = np.float32(0.5), np.float32(1) - t
    before, after = -half * t * rest * rest, -half * t * t * rest
    return before, rest + after - before - before, t + before - after - after, after


@kernel
def warp_rows(
    values: np.ndarray,
    nodes: np.ndarray,
    zs: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    order: int,
    outside: float,
    result: np.ndarray,
) -> None:
    """Fill a float32 ``result`` from ``values``.

    ``nodes`` holds positions in ``values`` on a coarse lattice; ``zs``, ``ys`` and ``xs`` place the result's voxels on
    that lattice. A position more than half a voxel outside gets ``outside``, unless that is NaN.
    """
    depth, rows, columns = values.shape
    line, row = np.empty((nodes.shape[2], 3), np.float32), np.empty((len(xs), 3), np.float32)
    one, channels = np.uint64(1), values.reshape((depth, rows, columns, 1))
    for z in range(len(zs)):
        for y in range(len(ys)):
            _row_positions(nodes, zs[z], ys[y], xs, line, row)
            for x in range(len(xs)):
                px, py, pz = row[x, 0], row[x, 1], row[x, 2]
                if max(-px, px - columns + 1, -py, py - rows + 1, -pz, pz - depth + 1) > 0.501 and outside == outside:
                    result[z, y, x] = outside
                    continue
                (x0, x1, right), (y0, y1, back), (z0, z1, up) = _cell(px, columns), _cell(py, rows), _cell(pz, depth)
                if order == NEAREST:
                    value = np.float32(
                        values[z1 if up > 0.5 else z0, y1 if back > 0.5 else y0, x1 if right > 0.5 else x0]
                    )
                elif order == LINEAR:
                    value = _linear(channels, px, py, pz, 0)
                else:
                    before, after = max(x0, one) - one, min(x1 + one, np.uint64(columns - 1))
                    at_y = (max(y0, one) - one, y0, y1, min(y1 + one, np.uint64(rows - 1)))
                    at_z = (max(z0, one) - one, z0, z1, min(z1 + one, np.uint64(depth - 1)))
                    (w0, w1, w2, w3), wy, wz = _catmull_rom(right), _catmull_rom(back), _catmull_rom(up)
                    value = np.float32(0)
                    for k in range(4):
                        for j in range(4):
                            k_at, j_at = at_z[k], at_y[j]
                            value += (wz[k] * wy[j]) * (
                                w0 * np.float32(values[k_at, j_at, before])
                                + w1 * np.float32(values[k_at, j_at, x0])
                                + w2 * np.float32(values[k_at, j_at, x1])
                                + w3 * np.float32(values[k_at, j_at, after])
                            )
                result[z, y, x] = value


@kernel
def warp_features(
    values: np.ndarray, seen: np.ndarray, nodes: np.ndarray, active: np.ndarray, stride: int, result: np.ndarray
) -> None:
    """Warp two channels at once, with a node at every ``stride``-th voxel.

    Voxels whose nearest node is not ``active`` are left alone. Those that fall outside the box ``seen`` become NaN.
    """
    line, row = np.empty((nodes.shape[2], 3), np.float32), np.empty((result.shape[2], 3), np.float32)
    xs = np.arange(result.shape[2]) / stride
    nearest = (np.arange(result.shape[2]) + stride // 2) // stride
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            wanted = active[(z + stride // 2) // stride, (y + stride // 2) // stride]
            if not wanted.any():
                continue
            _row_positions(nodes, z / stride, y / stride, xs, line, row)
            for x in range(len(xs)):
                if not wanted[nearest[x]]:
                    continue
                px, py, pz = row[x, 0], row[x, 1], row[x, 2]
                if not (
                    seen[0, 0] <= px <= seen[1, 0] and seen[0, 1] <= py <= seen[1, 1] and seen[0, 2] <= pz <= seen[1, 2]
                ):
                    result[z, y, x, 0] = np.nan
                    continue
                first, second = _linear(values, px, py, pz, 0), _linear(values, px, py, pz, 1)
                result[z, y, x, 0], result[z, y, x, 1] = first, second
