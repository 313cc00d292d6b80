"""Local histogram moments of filter responses."""

import numpy as np

from ildcad.texture.disc_sums import disc_power_sums, half_widths
from ildcad.texture.filters import FilterBank, Scale
from ildcad.texture.mirroring import mirrored
from ildcad.threads import map_threads


def local_moments(
    pixels: np.ndarray,
    mask: np.ndarray,
    bank: FilterBank,
    radius_px: float,
    step_px: int,
    anchor: tuple[int, int] = (0, 0),
) -> tuple[np.ndarray, np.ndarray]:
    """Mean, standard deviation, skewness and kurtosis of each filter's response in a disc round each grid point.

    The image is first mirrored about the mask's contour. The grid has a point at ``anchor`` and every ``step_px``
    from it, inside the mask. Returns the points as N x (row, column) and N x ``bank.feature_names`` features.
    Kurtosis is 3 for a normal distribution; skewness and kurtosis are 0 where a response is flat.
    """
    mask = mask.astype(bool, copy=False)
    phase = np.mod(anchor, step_px)
    cells = np.argwhere(mask[phase[0] :: step_px, phase[1] :: step_px])
    points = cells * step_px + phase
    if not len(points):
        return points, np.empty((0, len(bank.feature_names)))
    cells -= cells.min(axis=0)
    wanted = np.zeros(cells.max(axis=0) + 1, bool)
    wanted[tuple(cells.T)] = True

    margin = int(radius_px) + bank.reach_px + 1
    corners = points.min(axis=0) - margin, points.max(axis=0) + margin + 1
    canvas = mirrored(_window(pixels, *corners), _window(mask, *corners))
    level = np.float32(np.median(pixels[tuple(points.T)]))
    canvas -= level  # fourth powers of 15-bit values would otherwise drown the local spread in rounding
    area = int((2 * half_widths(radius_px) + 1).sum())

    def at_scale(scale: Scale) -> np.ndarray:
        sums = disc_power_sums(canvas, wanted, scale, radius_px, step_px)
        moments = _standardised(sums[:, wanted] / area)
        moments[..., 0] += level * scale.gains()[:, None]
        return moments.transpose(1, 0, 2).reshape(len(points), -1)

    return points, np.hstack(map_threads(at_scale, bank.scales[::-1])[::-1])  # the slowest scale starts first


def _window(array: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """``array[start:stop]`` with zeros beyond its edges."""
    low, high = np.maximum(start, 0), np.minimum(stop, array.shape)
    return np.pad(array[low[0] : high[0], low[1] : high[1]], np.transpose([low - start, stop - high]))


def _standardised(raw: np.ndarray) -> np.ndarray:
    """From the means of the first four powers, along the last axis."""
    mean, second, third, fourth = np.moveaxis(raw, -1, 0)
    square = mean * mean
    variance = second - square
    is_flat = variance <= 1e-8 * square + 1e-12
    precision = ~is_flat / np.where(is_flat, 1, variance)
    skewness = (third - mean * (3 * second - 2 * square)) * precision * np.sqrt(precision)
    kurtosis = (fourth - 4 * mean * third + square * (6 * second - 3 * square)) * precision * precision
    return np.stack([mean, np.sqrt(np.maximum(variance, 0)), skewness, kurtosis], axis=-1)
