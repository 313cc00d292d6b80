"""Radiographs, stood upright on reading, and results put back on the input's own grid."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.arrays import array_view, blank_image
from ildcad.io.identity import Identity
from ildcad.io.images import PICTURE_SUFFIXES, is_itk_file, read_itk, require_existing
from ildcad.io.planes import MAX_PIXELS, Plane, PlaneGrid, plane_of_image, read_picture
from ildcad.io.pose import Pose

MIN_SIDE = 96


@dataclass(frozen=True)
class Radiograph:
    image: sitk.Image
    """2D float32 with its origin at 0: the head at the top, the patient's right on the left, bone bright."""
    has_spacing: bool
    """False where the input gave no pixel size. ``find_chest`` then estimates the image's spacing."""
    view: str
    """``PA``, ``AP`` or empty."""
    identity: Identity
    source_to_detector_mm: float | None
    input_grid: PlaneGrid
    pose: Pose
    """From the input's pixels to those of ``image``."""

    @property
    def pixels(self) -> np.ndarray:
        """A read-only rows x columns view."""
        return array_view(self.image)

    def like(self, array: np.ndarray) -> sitk.Image:
        """An array of the image's shape as an image beside it."""
        return _image(array, self.image.GetSpacing())

    def posed(self, pose: Pose, inverted: bool = False) -> "Radiograph":
        pixels = pose.apply(self.pixels.max() + self.pixels.min() - self.pixels if inverted else self.pixels)
        spacing = self.image.GetSpacing()[:: -1 if pose.transpose else 1]
        return replace(self, image=_image(pixels, spacing), pose=self.pose.then(pose))

    def on_input_grid(self, result: sitk.Image, steps: int = 0) -> sitk.Image:
        """A result that lies on ``image``, with the input's pixel order and geometry.

        With ``steps``, its values are rounded to that many to the unit.
        """
        values = sitk.GetArrayViewFromImage(result)
        image, stored = self.input_grid.blank(values.dtype)
        stored[:] = self.pose.undo(values)
        if steps:
            np.divide(np.rint(np.multiply(stored, steps, out=stored), out=stored), steps, out=stored)
        return image

    def from_input_grid(self, mask: sitk.Image | Plane, name: str = "The mask") -> sitk.Image:
        """A mask that was drawn on the input, on the grid of ``image``."""
        plane = mask if isinstance(mask, Plane) else plane_of_image(mask, name)
        pixels = plane.pixels
        if plane.pose != Pose() or len(plane.grid.size) > 2:  # it has an orientation of its own
            pixels = self.input_grid.pose.undo(plane.pose.apply(pixels))
        if pixels.shape != self.input_grid.shape:
            found, expected = (f"{shape[1]} x {shape[0]}" for shape in (pixels.shape, self.input_grid.shape))
            raise InputError(f"{name} is {found} pixels, but the radiograph is {expected}. Save it at that size.")
        return self.like(self.pose.apply(pixels))


def _image(array: np.ndarray, spacing: tuple[float, ...], dtype: type | None = None) -> sitk.Image:
    image, pixels = blank_image(array.shape, dtype or (np.uint8 if array.dtype == bool else array.dtype))
    pixels[:] = array
    image.SetSpacing(spacing)
    return image


def read_radiograph(path: Path, spacing_mm: tuple[float, float] | None = None) -> Radiograph:
    """Read DICOM (a file, folder or zip), NRRD, NIfTI, MetaImage, PNG, JPEG or TIFF.

    ``spacing_mm`` is the pixel size along a row and down a column, and overrides the file's.
    """
    return _radiograph(_read_plane(path), spacing_mm, path.name)


def radiograph_from_image(image: sitk.Image, spacing_mm: tuple[float, float] | None = None) -> Radiograph:
    """As ``read_radiograph``, for a 2D image or one-slice volume in memory."""
    return _radiograph(plane_of_image(image, "The image"), spacing_mm, "The image")


def read_mask(path: Path, radiograph: Radiograph) -> sitk.Image:
    """A mask file's values on the grid of ``radiograph.image``."""
    return radiograph.from_input_grid(_read_plane(path, is_mask=True), path.name)


def _read_plane(path: Path, is_mask: bool = False) -> Plane:
    require_existing(path)
    if is_itk_file(path):
        return plane_of_image(read_itk(path, MAX_PIXELS), path.name)
    if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file():
        return read_picture(path, is_mask)
    from ildcad.io.radiograph_dicom import read_dicom_plane

    return read_dicom_plane(path)


def _radiograph(plane: Plane, spacing_mm: tuple[float, float] | None, name: str) -> Radiograph:
    if min(plane.pixels.shape) < MIN_SIDE:
        raise InputError(f"{name} is under {MIN_SIDE} pixels on a side. Give the full-size radiograph.")
    low, high = plane.pixels.min(), plane.pixels.max()
    if not np.isfinite([low, high]).all():
        raise InputError(f"{name} holds values that are not numbers. Export it again.")
    if low == high:
        raise InputError(f"{name} is blank. Give a frontal chest radiograph.")
    spacing = spacing_mm or plane.spacing_mm
    image = _image(
        plane.pose.apply(plane.pixels), (spacing or (1.0, 1.0))[:: -1 if plane.pose.transpose else 1], np.float32
    )
    grid = plane.grid.with_spacing(spacing_mm) if spacing_mm else plane.grid
    return Radiograph(image, bool(spacing), plane.view, plane.identity, plane.source_to_detector_mm, grid, plane.pose)
