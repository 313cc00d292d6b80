"""Both scans at one working resolution, in the space half way between them. Each is resampled in the same way."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ildcad.ct.filters import bounding_box
from ildcad.ct.registration import Registration
from ildcad.io.arrays import array_view
from ildcad.io.ct import Scan
from ildcad.io.grid import Grid
from ildcad.io.hounsfield import AIR_HU
from ildcad.separable import along_each_axis, gaussian_weights
from ildcad.threads import map_threads

PIXEL_MM, SECTION_MM = 1.25, 2.5
CELL_PIXELS = np.array([1, 2, 2])
RESOLUTION_MM = 0.9  # the sigma of the working point spread within a section
THICKNESS_MM = 3.0
MARGIN_MM = 25.0
BONE_HU = 200


@dataclass(frozen=True)
class HalfwayPair:
    """Arrays run section, row, column. That is z, y, x, except for a single coronal or sagittal section."""

    grid: Grid
    normal: int
    """The axis of ``grid.shape`` that runs across sections."""
    tissue: np.ndarray
    """2 x the grid: 0 is air and 1 is water."""
    sides: np.ndarray
    """The union of the lung masks where both scans have data: 1 right, 2 left."""
    only_in: np.ndarray
    """1 where only the follow-up's mask holds the lung, and -1 where only the baseline's does."""
    log_jacobian: np.ndarray
    covered: np.ndarray
    whole_area: np.ndarray
    """Sections x sides: the pixels in the union of the masks, covered or not."""

    @property
    def is_section(self) -> bool:
        return len(self.sides) == 1

    @property
    def spacing_mm(self) -> np.ndarray:
        spacing = list(self.grid.spacing[::-1])
        return np.array([spacing.pop(self.normal), *spacing])

    def cell_image(self, cells: np.ndarray) -> sitk.Image:
        """An array of cells as an image in the half-way space."""
        steps = np.insert(CELL_PIXELS[1:], self.normal, 1)[::-1]
        grid = Grid.at(self.grid.point((steps - 1) / 2), steps * self.grid.spacing, self.grid.size // steps)
        return grid.image(np.moveaxis(cells, 0, self.normal))


def _at_working_resolution(scan: Scan, labels: sitk.Image, normal: int, thickness_mm: float) -> sitk.Image:
    """Smoothing first makes the later interpolation exact, wherever it falls between voxels."""
    box = bounding_box(sitk.GetArrayViewFromImage(labels), MARGIN_MM, labels.GetSpacing())
    grid, matrices, steps = Grid.of(scan.image).cropped(box), [], []
    for axis, (size, native) in enumerate(zip(grid.shape, grid.spacing[::-1], strict=True)):
        if axis == normal:
            step = 2.0 if native < 1.6 and size > 1 else native
            variance = (thickness_mm**2 - max(native, scan.thickness_mm or 0) ** 2) / 12
        else:
            step, variance = PIXEL_MM if native < 1.1 else native, RESOLUTION_MM**2 - (0.6 * native) ** 2
        positions = np.arange(0, size - 0.5, step / native)
        matrices.append(gaussian_weights(positions, size, np.sqrt(max(variance, 0)) / native))
        steps.append(step)
    hu = along_each_axis(sitk.GetArrayViewFromImage(scan.image)[box], matrices)
    return Grid.at(np.array(grid.origin), np.array(steps[::-1]), np.array(hu.shape[::-1])).image(hu)


def _gaps(scan: Scan) -> sitk.Image:
    """A mask of the slices that the reader had to invent."""
    grid = Grid.of(scan.image)
    is_missing = np.any([(grid.axis(2) > low) & (grid.axis(2) < high) for low, high in scan.missing_mm], axis=0)
    wide = Grid((*grid.origin[:2], grid.origin[2]), (5000.0, 5000.0, grid.spacing[2]), (2, 2, grid.size[2]))
    return wide.image(np.broadcast_to(is_missing[:, None, None], wide.shape).astype(np.uint8))


def halfway_pair(
    scans: tuple[Scan, Scan], lungs: tuple[sitk.Image, sitk.Image], registration: Registration
) -> HalfwayPair:
    size = scans[0].image.GetSize()[::-1]
    normal = size.index(1) if 1 in size else 0
    steps = [scan.image.GetSpacing()[2 - normal] for scan in scans]
    thickness_mm = max(THICKNESS_MM, *steps, *(scan.thickness_mm or 0 for scan in scans))
    loose = registration.halfway_grid(tuple(np.insert([PIXEL_MM] * 2, 2 - normal, max(SECTION_MM, *steps))))
    odd = np.array(loose.size) % 2 * (np.arange(3) != 2 - normal)
    grid = Grid.at(np.array(loose.origin), np.array(loose.spacing), loose.size + odd)
    warps = (registration.baseline_halfway, registration.followup_halfway)

    def sections(image: sitk.Image) -> np.ndarray:
        return np.ascontiguousarray(np.moveaxis(array_view(image), normal, 0))

    def warp_tissue(scan: int) -> None:
        hu = sections(warps[scan](_at_working_resolution(scans[scan], lungs[scan], normal, thickness_mm), grid))
        np.clip(hu, AIR_HU, BONE_HU, out=tissue[scan])
        tissue[scan] /= 1000
        tissue[scan] += 1

    first, second = (sections(warp(mask, grid, labels=True)) for warp, mask in zip(warps, lungs, strict=True))
    covered, tissue = sections(registration.covered(grid)) > 0, np.empty((2, *first.shape), np.float32)
    map_threads(warp_tissue, (0, 1))
    for warp, scan in zip(warps, scans, strict=True):
        if scan.missing_mm:
            covered &= sections(warp(_gaps(scan), grid, labels=True)) == 0
    union = np.maximum(first, second)
    only_in = ((second > 0).view(np.int8) - (first > 0).view(np.int8)) * covered
    log_jacobian = np.log(sections(registration.jacobian(grid)).clip(0.1, 10))
    whole_area = np.stack([np.count_nonzero(union == side, axis=(1, 2)) for side in (1, 2)], axis=1)
    return HalfwayPair(grid, normal, tissue, union * covered, only_in, log_jacobian, covered, whole_area)
