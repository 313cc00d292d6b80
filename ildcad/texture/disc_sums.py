"""Filtering and summing over discs in one pass down the image.

No filtered image is ever stored. Each row is filtered, its running sums of four powers are taken, and every disc
that crosses the row gains the difference of two of them. All that a row needs stays in the processor's cache.
"""

import numpy as np

from ildcad.compiled import kernel
from ildcad.texture.filters import DERIVATIVES, Scale

POWERS = 4


def half_widths(radius_px: float) -> np.ndarray:
    """How far each row of a disc reaches from its centre column, from the top row to the bottom."""
    offsets = np.arange(-int(radius_px), int(radius_px) + 1)
    return np.floor(np.sqrt(radius_px**2 - offsets**2) + 1e-9).astype(np.int64)


def disc_power_sums(canvas: np.ndarray, wanted: np.ndarray, scale: Scale, radius_px: float, step: int) -> np.ndarray:
    """Filters x grid rows x grid columns x powers 1 to 4, valid where the grid mask ``wanted`` is set.

    The grid is centred on the float32 ``canvas``, whose margins must hold a disc and the filter's reach.
    """
    rows, columns = wanted.shape
    margin = (canvas.shape[0] - (rows - 1) * step - 1) // 2
    starts = np.where(wanted.any(axis=1), wanted.argmax(axis=1), columns)
    stops = np.where(wanted.any(axis=1), columns - wanted[:, ::-1].argmax(axis=1), 0)
    taps = scale.taps().astype(np.float32)
    taps[:, 0] /= 2  # the kernels add each tap's two sides, and the centre has only one
    sums = np.zeros((len(scale.mixtures), rows, columns * POWERS))
    lines = np.zeros((3 + len(DERIVATIVES) + 1, canvas.shape[1]), np.float32)
    running = np.zeros((step, (canvas.shape[1] // step + 2) * POWERS))
    mixtures = scale.mixtures.astype(np.float32)
    _sweep(canvas, taps, mixtures, half_widths(radius_px), step, margin, starts, stops, lines, running, sums)
    return sums.reshape(-1, rows, columns, POWERS)


@kernel
def _sweep(
    canvas: np.ndarray,
    taps: np.ndarray,
    mixtures: np.ndarray,
    widths: np.ndarray,
    step: int,
    margin: int,
    starts: np.ndarray,
    stops: np.ndarray,
    lines: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
) -> None:
    radius = len(widths) // 2
    for y in range(-radius, (len(starts) - 1) * step + radius + 1):
        first, last = max(0, -((radius - y) // step)), min(len(starts) - 1, (y + radius) // step)
        left, right = canvas.shape[1], 0
        for row in range(first, last + 1):
            if starts[row] < stops[row]:
                width = widths[y - row * step + radius]
                left = min(left, margin + starts[row] * step - width)
                right = max(right, margin + (stops[row] - 1) * step + width + 1)
        if left >= right:
            continue
        _derivatives(canvas, y + margin, left, right, taps, lines)
        for index in range(len(mixtures)):
            _running_sums(lines, right - left, mixtures[index], running)
            for row in range(first, last + 1):
                if starts[row] < stops[row]:
                    centre, width = margin + starts[row] * step - left, widths[y - row * step + radius]
                    ahead, behind = centre + width + 1, centre - width
                    upper = running[ahead % step, ahead // step * POWERS :]
                    lower = running[behind % step, behind // step * POWERS :]
                    total = sums[index, row, starts[row] * POWERS : stops[row] * POWERS]
                    for i in range(len(total)):
                        total[i] += upper[i] - lower[i]


@kernel
def _derivatives(canvas: np.ndarray, y: int, left: int, right: int, taps: np.ndarray, lines: np.ndarray) -> None:
    """Lines 0 to 2 get the three passes down the columns, and lines 3 to 8 the six derivatives that share them."""
    reach = taps.shape[1] - 1
    for line in range(9):
        target = lines[line]
        for i in range(right - left + 2 * reach):
            target[i] = 0
    smooth, slope, curve = lines[0], lines[1], lines[2]
    for k in range(reach + 1):
        below, above = canvas[y + k, left - reach : right + reach], canvas[y - k, left - reach : right + reach]
        w0, w1, w2 = taps[0, k], taps[1, k], taps[2, k]
        for i in range(len(below)):
            even, odd = below[i] + above[i], below[i] - above[i]
            smooth[i] += w0 * even
            slope[i] += w1 * odd
            curve[i] += w2 * even
    g, gx, gy, gxx, gxy, gyy = lines[3], lines[4], lines[5], lines[6], lines[7], lines[8]
    for k in range(reach + 1):
        w0, w1, w2 = taps[0, k], taps[1, k], taps[2, k]
        ahead, behind = smooth[reach + k :], smooth[reach - k :]
        for i in range(right - left):
            even, odd = ahead[i] + behind[i], ahead[i] - behind[i]
            g[i] += w0 * even
            gx[i] += w1 * odd
            gxx[i] += w2 * even
        ahead, behind = slope[reach + k :], slope[reach - k :]
        for i in range(right - left):
            even, odd = ahead[i] + behind[i], ahead[i] - behind[i]
            gy[i] += w0 * even
            gxy[i] += w1 * odd
        ahead, behind = curve[reach + k :], curve[reach - k :]
        for i in range(right - left):
            gyy[i] += w0 * (ahead[i] + behind[i])


@kernel
def _running_sums(lines: np.ndarray, length: int, mixture: np.ndarray, running: np.ndarray) -> None:
    """The sums before pixel x go to row ``x % step``, so that those of neighbouring discs lie side by side."""
    response = lines[9]
    for i in range(length + 1):
        response[i] = 0
    for index in range(len(mixture)):
        weight, derivative = mixture[index], lines[3 + index]
        if weight != 0:
            for i in range(length):
                response[i] += weight * derivative[i]
    step = len(running)
    first = second = third = fourth = 0.0
    for block in range(length // step + 1):
        for phase in range(min(step, length + 1 - block * step)):
            running[phase, block * POWERS] = first
            running[phase, block * POWERS + 1] = second
            running[phase, block * POWERS + 2] = third
            running[phase, block * POWERS + 3] = fourth
            value = np.float64(response[np.uint64(block * step + phase)])
            square = value * value
            first += value
            second += square
            third += square * value
            fourth += square * square
