"""Seeing an image's pixels without copying them."""

import numpy as np
import SimpleITK as sitk


class _Owner:
    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def array_view(image: sitk.Image) -> np.ndarray:
    """A read-only view that keeps its image alive. SimpleITK's own points at freed memory once the image is gone."""
    return np.asarray(_Owner(image))
