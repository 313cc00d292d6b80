"""One grey picture as a file stores it."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import DTypeLike
from PIL import Image, ImageFile, ImageOps, ImageSequence

from ildcad.errors import InputError
from ildcad.io.arrays import blank_image
from ildcad.io.identity import Identity
from ildcad.io.images import damaged, itk_header, read_itk, refuse_oversize
from ildcad.io.pose import Pose

MAX_PIXELS = 100_000_000
PICTURE_FORMATS = ("PNG", "JPEG", "TIFF")
PHOTOMETRIC_TAG = 262
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here


@dataclass(frozen=True)
class PlaneGrid:
    """The geometry of a 2D image, or of a volume with one slice."""

    size: tuple[int, ...]
    spacing: tuple[float, ...] = (1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0)

    @staticmethod
    def of(image: sitk.Image | sitk.ImageFileReader) -> "PlaneGrid":
        return PlaneGrid(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @property
    def axes(self) -> list[int]:
        """The axis along a row, and the axis down a column."""
        return [axis for axis, length in enumerate(self.size) if length > 1]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.size[axis] for axis in self.axes[::-1])

    @property
    def pose(self) -> Pose:
        directions = np.eye(max(3, len(self.size)))
        directions[: len(self.size), : len(self.size)] = np.reshape(self.direction, (len(self.size), -1))
        return Pose.upright(*directions[:3, self.axes].T)

    def with_spacing(self, spacing_mm: tuple[float, float]) -> "PlaneGrid":
        spacing = dict(enumerate(self.spacing)) | dict(zip(self.axes, spacing_mm, strict=True))
        return PlaneGrid(self.size, tuple(spacing.values()), self.origin, self.direction)

    def blank(self, dtype: DTypeLike) -> tuple[sitk.Image, np.ndarray]:
        """As ``blank_image``, on this grid. The array is rows x columns."""
        image, array = blank_image(self.size[::-1], dtype)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image, array.reshape(self.shape)


@dataclass(frozen=True)
class Plane:
    pixels: np.ndarray
    """Rows x columns."""
    grid: PlaneGrid
    pose: Pose = field(default_factory=Pose)
    """What stands the pixels upright, as far as the file tells."""
    spacing_mm: tuple[float, float] | None = None
    """Along a row and down a column, if the file gives them."""
    view: str = ""
    identity: Identity = field(default_factory=Identity)
    source_to_detector_mm: float | None = None


def grey(pixels: np.ndarray) -> np.ndarray:
    """Rows x columns x samples as rows x columns. An alpha channel is dropped."""
    if pixels.shape[2] < 3 or (pixels[..., 1:3] == pixels[..., :1]).all():
        return pixels[..., 0]
    return pixels[..., :3] @ LUMINANCE


def plane_of_image(image: sitk.Image, name: str) -> Plane:
    grid = PlaneGrid.of(image)
    if len(grid.axes) != 2:
        size = " x ".join(map(str, grid.size))
        raise InputError(f"{name} is {size} voxels, not a single picture. Give a frontal chest radiograph.")
    refuse_oversize(Path(name), grid.size, MAX_PIXELS)
    pixels = grey(sitk.GetArrayFromImage(image).reshape(*grid.shape, -1))
    across, down = (grid.spacing[axis] for axis in grid.axes)
    return Plane(pixels, grid, grid.pose, None if across == down == 1 else (across, down))  # ITK writes 1 for unknown


def read_picture(path: Path, palette_as_labels: bool = False) -> Plane:
    """A PNG, JPEG or TIFF file as a viewer shows it. Its dpi describes a printer, not the patient, and is ignored."""
    try:
        with Image.open(path, formats=PICTURE_FORMATS) as picture:
            refuse_oversize(path, size := picture.size, MAX_PIXELS)
            if picture.format == "TIFF" and sum(page.size == size for page in ImageSequence.Iterator(picture)) > 1:
                raise InputError(f"{path.name} is a stack of pictures. Give a single frontal chest radiograph.")
            picture.seek(0)
            pixels = _decoded(picture, path, palette_as_labels)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path.name} claims more than the limit of {MAX_PIXELS:,} pixels. Downsample it.") from error
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError) as error:
        raise damaged(path) from error
    return Plane(grey(np.atleast_3d(pixels)), grid_in_itk(path, pixels.shape[:2]))


def _decoded(picture: ImageFile.ImageFile, path: Path, palette_as_labels: bool) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, and inverts a white-is-zero TIFF only up to 8 bits."""
    if picture.mode in ("RGB", "RGBA") and ";16" in str(picture.tile):
        return sitk.GetArrayFromImage(read_itk(path, MAX_PIXELS))
    is_negative = picture.mode[0] in "IF" and picture.getexif().get(PHOTOMETRIC_TAG) == 0
    ImageOps.exif_transpose(picture, in_place=True)
    is_plain = picture.mode[0] in "1LIFR" or (picture.mode == "P" and palette_as_labels)
    pixels = np.asarray(picture if is_plain else picture.convert("RGBA"))
    return pixels.max() - pixels if is_negative else pixels


def grid_in_itk(path: Path, shape: tuple[int, ...]) -> PlaneGrid:
    """Where ITK, and so Slicer, puts a file's pixels, so that results lie on them there."""
    try:
        grid = PlaneGrid.of(itk_header(path))
    except InputError:
        return PlaneGrid(shape[::-1])
    return grid if grid.shape == shape and min(grid.spacing) > 0 else PlaneGrid(shape[::-1])
