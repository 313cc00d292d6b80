"""Lung masks that users supply."""

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.radiograph.lung_fields import LEFT, RIGHT

MIN_SECOND_LUNG = 0.1  # of the larger piece; anything smaller is a stray fragment
MIN_JOINED_WIDTH = 0.5  # of the image; one lung alone is narrower
MIN_LUNG_PIXELS = 100


def lung_labels(mask: np.ndarray) -> np.ndarray:
    """1 right and 2 left, from an upright mask with one label or two.

    The side is told by position, because tools number the lungs in either order.
    """
    inside = mask > 0
    if inside.sum() < MIN_LUNG_PIXELS or inside.all():
        raise InputError("The lung mask is empty or covers the whole image. Give one that is 0 outside the lungs.")
    values = mask[inside]
    low, high = values.min(), values.max()
    if low != high and ((values == low) | (values == high)).all():
        return _by_side(inside, mask == low)
    if low != high and high <= 10:
        raise InputError("The lung mask has more than two labels. Keep only the lungs.")
    inside = mask > high / 2  # smoothing or JPEG leaves grey edges
    pieces = sitk.RelabelComponent(sitk.ConnectedComponent(sitk.GetImageFromArray(inside.astype(np.uint8))))
    largest, second = (sitk.GetArrayViewFromImage(pieces) == piece for piece in (1, 2))
    columns = np.arange(mask.shape[1])
    if second.sum() >= MIN_SECOND_LUNG * largest.sum():
        fragments = inside & ~largest & ~second
        is_nearer = np.abs(columns - _centre(largest)) < np.abs(columns - _centre(second))
        return _by_side(inside, largest | (fragments & is_nearer))
    heights, occupied = inside.sum(axis=0), np.flatnonzero(largest.any(axis=0))
    if len(occupied) > MIN_JOINED_WIDTH * len(columns):
        middle = occupied[len(occupied) // 3 : -len(occupied) // 3]
        return _by_side(inside, inside & (columns < middle[heights[middle].argmin()]))
    return inside * np.uint8(RIGHT if _centre(inside) < len(columns) / 2 else LEFT)


def _centre(mask: np.ndarray) -> float:
    return float(np.average(np.arange(mask.shape[1]), weights=mask.sum(axis=0)))


def _by_side(inside: np.ndarray, one: np.ndarray) -> np.ndarray:
    other = inside & ~one
    right, left = (one, other) if _centre(one) < _centre(other) else (other, one)
    return right * np.uint8(RIGHT) + left * np.uint8(LEFT)
