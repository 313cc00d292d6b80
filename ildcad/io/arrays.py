"""Seeing an image's pixels without copying them."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from numpy.typing import DTypeLike


class _Owner:
    def __init__(self, image: sitk.Image, is_read_only: bool) -> None:
        self.image = image
        interface = sitk.GetArrayViewFromImage(image).__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], is_read_only)}


def array_view(image: sitk.Image) -> np.ndarray:
    """A read-only view that keeps its image alive. SimpleITK's own points at freed memory once the image is gone."""
    return np.asarray(_Owner(image, is_read_only=True))


def blank_image(shape: Sequence[int], dtype: DTypeLike) -> tuple[sitk.Image, np.ndarray]:
    """An image of zeros, and the array through which to fill it. That spares the copy of an array made beforehand.

    Fill it before it is handed on, since SimpleITK's copies of an image share its pixels.
    """
    pixel_type = sitk.GetImageFromArray(np.zeros((1, 1), dtype)).GetPixelID()
    image = sitk.Image([int(length) for length in shape[::-1]], pixel_type)
    return image, np.asarray(_Owner(image, is_read_only=False))
