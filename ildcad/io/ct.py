"""Reading a chest CT into one form, however it was stored."""

from dataclasses import dataclass, field, replace
from itertools import permutations, product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.hounsfield import AIR_HU, refuse_unless_hounsfield, to_int16, without_padding
from ildcad.io.identity import Identity
from ildcad.io.images import PICTURE_SUFFIXES, is_itk_file, itk_header, read_itk, require_existing

if TYPE_CHECKING:
    from ildcad.io.ct_series import Series

MAX_VOXELS = 2**30
MAX_STEP_MM = 10.0
MAX_EXTENT_MM = 2500.0
EXPIRATORY_CAUTION = "The series is labelled as expiratory, which makes healthy lung look dense."
UNPLACED_CAUTION = "The file gives no position or orientation. Check right and left, head and feet, and the voxel size."


@dataclass(frozen=True)
class Scan:
    """A CT volume, or a single section as a volume with one axis of size 1."""

    image: sitk.Image
    """int16 HU from -1024 up, in LPS with the identity direction: x to the patient's left, y back, z to the head."""
    input_grid: Grid
    """The grid that it was stored on."""
    identity: Identity = field(default_factory=Identity)
    cautions: tuple[str, ...] = ()
    kernel: str = ""
    thickness_mm: float | None = None
    contrast_agent: bool | None = None
    """What the DICOM header says, or None without one."""
    missing_mm: tuple[tuple[float, float], ...] = ()
    """The z ranges that had no slices. They hold interpolated values."""

    @property
    def is_section(self) -> bool:
        return 1 in self.image.GetSize()

    def with_gaps(self, missing_mm: tuple[tuple[float, float], ...]) -> "Scan":
        gaps = (f"Slices are missing between z = {low:.1f} and {high:.1f} mm." for low, high in missing_mm)
        return replace(self, cautions=(*self.cautions, *gaps), missing_mm=missing_mm)

    def on_input_grid(self, result: sitk.Image, labels: bool = False, outside: float = 0) -> sitk.Image:
        """A result on any grid in this scan's space, voxel for voxel with the input."""
        moved = _as_read(self.input_grid).resample(result, labels, outside)
        return moved if Grid.of(moved).matches(self.input_grid) else self.input_grid.place(sitk.Image(moved))

    def from_input_grid(self, mask: sitk.Image, name: str = "The mask") -> sitk.Image:
        """A user's label image, on any grid in this scan's space, on the grid of ``image``."""
        mask = _three_dimensional(mask, name)
        if Grid.of(mask).matches(self.input_grid):
            mask = _as_read(self.input_grid).place(sitk.Image(mask))
        placed = Grid.of(self.image).resample(mask, labels=True)
        if not sitk.GetArrayViewFromImage(placed).any():
            raise InputError(f"{name} is empty or lies outside the scan. Give a mask that was drawn on this scan.")
        return placed


def read_ct(path: Path, series: str | None = None) -> Scan:
    """Read DICOM (a file, folder, DICOMDIR or zip), NRRD, NIfTI or MetaImage.

    ``series`` is a series number or UID, needed only where several chest series fit.
    """
    require_existing(path)
    name = path.absolute().name
    if path.is_file() and is_itk_file(path):
        scan = scan_from_image(read_itk(path, MAX_VOXELS), name)
        is_unplaced = scan.input_grid.is_upright and not any(scan.input_grid.origin)  # ITK's stand-ins
        return replace(scan, cautions=(UNPLACED_CAUTION,)) if is_unplaced else scan
    if path.is_file() and path.suffix.lower() in PICTURE_SUFFIXES:
        raise InputError(f"{name} is a picture, with no Hounsfield units. Give the CT as DICOM, NRRD or NIfTI.")
    from ildcad.io.ct_decoding import decode_series
    from ildcad.io.ct_series import choose_series
    from ildcad.io.dicom import dicom_files

    with dicom_files(path) as files:
        chosen = choose_series(files, name, series)
        image = decode_series(chosen, name, MAX_VOXELS)
    scan = _with_tags(_scan(image, name, chosen.frames[0].thickness_mm), chosen)
    return scan.with_gaps(chosen.stacking.gaps_mm())


def scan_from_image(image: sitk.Image, name: str = "The image", dicom_file: Path | None = None) -> Scan:
    """A scan from an image in HU, in any orientation. ``name`` starts the message if it is refused.

    If the image was loaded from DICOM, any one of its files supplies the patient, date, protocol and padding.
    """
    image = _three_dimensional(image, name)
    grid = Grid.of(image)
    if dicom_file:
        from ildcad.io.ct_series import choose_series, refuse_spaced
        from ildcad.io.dicom import dicom_files

        with dicom_files(dicom_file) as files:
            series = choose_series(files, name)
        thickness_mm = series.frames[0].thickness_mm
        if 1 not in grid.size:
            refuse_spaced(max(grid.spacing), thickness_mm, name)
        if padding_hu := series.frames[0].padding_hu:
            image = grid.image(without_padding(to_int16(sitk.GetArrayViewFromImage(image)), *padding_hu))
        return _with_tags(_scan(image, name, thickness_mm), series)
    return _scan(image, name, None)


def _with_tags(scan: Scan, series: "Series") -> Scan:
    agent = str(series.header.get("ContrastBolusAgent") or "").strip().lower()
    return replace(
        scan,
        identity=Identity.of(series.header),
        cautions=(EXPIRATORY_CAUTION,) if series.is_expiratory else (),
        kernel=series.kernel,
        contrast_agent=agent not in ("", "no", "none") or bool(series.header.get("ContrastBolusAgentSequence")),
    )


def read_labels(path: Path, scan: Scan) -> sitk.Image:
    """A label image from NRRD, NIfTI or MetaImage, on the grid of ``scan.image``."""
    return scan.from_input_grid(read_itk(path, MAX_VOXELS), path.name)


def is_ct(path: Path) -> bool:
    """Whether an input is meant as CT rather than as a radiograph. It may still be refused."""
    require_existing(path)
    if path.is_file() and is_itk_file(path):
        if sum(length > 1 for length in itk_header(path).GetSize()) > 2:
            return True
        image = read_itk(path, MAX_VOXELS)
        values = sitk.GetArrayViewFromImage(image)
        return bool(np.mean((values > -1100) & (values < -700)) > 0.05 and np.mean(np.abs(values) < 150) > 0.1)
    from ildcad.io.dicom import dicom_files

    with dicom_files(path) as files:
        return any(file.header.get("Modality") == "CT" for file in files)


def _three_dimensional(image: sitk.Image, name: str) -> sitk.Image:
    if image.GetNumberOfComponentsPerPixel() > 1 or any(length > 1 for length in image.GetSize()[3:]):
        raise InputError(f"{name} holds several volumes or colours. Save one volume, with one value for each voxel.")
    if image.GetDimension() == 2:
        return sitk.JoinSeries([image])
    return image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)] if image.GetDimension() > 3 else image


def _refuse_unusable(values: np.ndarray, grid: Grid, name: str, thickness_mm: float | None) -> None:
    refuse_unless_hounsfield(values, name)
    steps = [step for step, length in zip(grid.spacing, grid.size, strict=True) if length > 1]
    if len(steps) < 2 or min(steps) < 0.05 or max(np.multiply(grid.spacing, grid.size)) > MAX_EXTENT_MM:
        size = " x ".join(f"{step:.3g}" for step in grid.spacing)
        raise InputError(f"{name} has voxels of {size} mm, which cannot be a chest CT. Correct its spacing.")
    # Without a thickness, 10 mm steps could as well be thin slices with gaps.
    if max(steps) > (MAX_STEP_MM + 0.1 if thickness_mm else MAX_STEP_MM - 0.1):
        raise InputError(
            f"{name} has slices {max(steps):.3g} mm apart, as a spaced HRCT does. "
            f"Give a contiguous series with slices less than {MAX_STEP_MM:g} mm apart."
        )


def _nearest_axes(grid: Grid) -> np.ndarray:
    """The direction matrix of whole quarter turns and flips that is nearest to a grid's."""
    direction = np.reshape(grid.direction, (3, 3))
    nearest = max(
        (np.eye(3)[:, order] for order in permutations(range(3))), key=lambda axes: np.abs(axes * direction).sum()
    )
    return nearest * np.sign(direction) + 0.0


def _as_read(grid: Grid) -> Grid:
    """Rounding in the direction is dropped, and so is a single section's tilt: neither is worth an interpolation."""
    nearest = _nearest_axes(grid).ravel()
    is_square = 1 in grid.size or np.abs(nearest - grid.direction).max() < 5e-4
    return replace(grid, direction=tuple(nearest.tolist())) if is_square else grid


def _scan(given: sitk.Image, name: str, thickness_mm: float | None) -> Scan:
    values, stored = sitk.GetArrayViewFromImage(given), Grid.of(given)
    _refuse_unusable(values, stored, name, thickness_mm)
    if values.dtype != np.int16 or values.min() < AIR_HU:
        values = to_int16(values)
    elif stored.is_upright:
        return Scan(given, stored, thickness_mm=thickness_mm)
    grid, nearest = _as_read(stored), _nearest_axes(stored)
    order = np.abs(nearest).argmax(axis=1)  # the stored axis that runs along x, y and z
    spacing = np.take(grid.spacing, order)
    corners = np.array(list(product(*((0, length - 1) for length in grid.size)))) * grid.spacing
    corners = grid.origin + corners @ np.reshape(grid.direction, (3, 3)).T
    upright = Grid.at(corners.min(axis=0), spacing, np.rint(np.ptp(corners, axis=0) / spacing) + 1)
    if np.array_equal(nearest.ravel(), grid.direction):
        flips = tuple(slice(None, None, int(sign)) for sign in nearest.sum(axis=1)[::-1])
        image = upright.image(values.transpose(2 - order[::-1])[flips])
    else:
        image = sitk.Resample(
            grid.image(values),
            upright.size,
            outputOrigin=upright.origin,
            outputSpacing=upright.spacing,
            useNearestNeighborExtrapolator=True,  # air past the last slice would open a cut lung to the outside
        )
    return Scan(image, stored, thickness_mm=thickness_mm)
