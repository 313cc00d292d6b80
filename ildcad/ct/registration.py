"""Registration of two chest CT scans of one patient (2010 paper, section III.B)."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import SimpleITK as sitk

from ildcad.ct.affine import first_guess
from ildcad.ct.features import feature_pyramid
from ildcad.ct.field import Field, corners, points_of, resample, sample, spanning, volume_factor
from ildcad.ct.filters import bounding_box
from ildcad.ct.matching import Stage, match
from ildcad.ct.quality import Alignment, measure_alignment
from ildcad.ct.sampling import CUBIC, LINEAR, NEAREST
from ildcad.ct.sides import sides_in
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.io.hounsfield import AIR_HU
from ildcad.progress import Progress, silent
from ildcad.threads import map_threads, one_blas_thread

METHODS = ("fast", "paper")
BOX_MARGIN_MM = 10
STAGES = [
    Stage(9.0, steps=6, stiffness=2.0, outline_weight=16),
    Stage(5.5, steps=6, stiffness=1.0, outline_weight=16),
    Stage(3.2, steps=5, stiffness=0.6, outline_weight=6, outline_scale=0.6),
    Stage(1.8, steps=4, stride=3, stiffness=0.6, outline_weight=2, outline_scale=0.4),
]
# Two sections seldom show the same vessels, and one's mask may lack a consolidated lobe. So neither is followed far.
SECTION_STAGES = [
    replace(stage, stiffness=20 * stage.stiffness, outline_weight=60, outline_scale=0.25) for stage in STAGES
]


@dataclass(frozen=True)
class Registration:
    """Both scans meet in a half-way space, so both are interpolated once and neither is the sharper.

    The half-way point x is x - u/2 in the baseline and x + u/2 in the follow-up, where u is ``field``.
    """

    field: Field
    baseline: Grid
    followup: Grid
    lungs_box: np.ndarray
    """The lowest and highest corner of the lungs in the half-way space."""
    alignment: Alignment

    @classmethod
    def with_itself(cls, lungs: sitk.Image) -> Self:
        """Of the scan that has this lung mask: nothing moves."""
        grid = Grid.of(lungs)
        box = corners(grid.cropped(bounding_box(sitk.GetArrayViewFromImage(lungs), BOX_MARGIN_MM, grid.spacing)))
        nodes = spanning(corners(grid), 4 * STAGES[0].scale_mm)
        field = Field(np.zeros((*nodes.shape, 3), np.float32), nodes)
        return cls(field, grid, grid, box, Alignment(box[:, 2], np.ones(2), np.ones(2)))

    def swapped(self) -> Self:
        return type(self)(self.field.scaled(-1), self.followup, self.baseline, self.lungs_box, self.alignment)

    def halfway_grid(self, spacing_mm: float | tuple[float, ...] | None = None) -> Grid:
        """A grid round the lungs. By default it has the coarser of the two scans' spacings on each axis."""
        coarser = np.maximum(self.baseline.spacing, self.followup.spacing)
        spacing = coarser if spacing_mm is None else np.broadcast_to(spacing_mm, 3)
        return spanning(self.lungs_box, spacing, np.add(self.baseline.origin, self.followup.origin) / 2)

    def baseline_halfway(self, image: sitk.Image, grid: Grid, labels: bool = False) -> sitk.Image:
        """An image in the baseline's space, on a half-way grid. Past its edge, labels are 0 and values carry on."""
        return self.field.scaled(-0.5).warp_image(image, grid, *((NEAREST, 0) if labels else (CUBIC, np.nan)))

    def followup_halfway(self, image: sitk.Image, grid: Grid, labels: bool = False) -> sitk.Image:
        return self.swapped().baseline_halfway(image, grid, labels)

    def covered(self, grid: Grid) -> sitk.Image:
        """1 where both scans reach, on a half-way grid."""
        inside = np.ones(grid.shape, np.uint8)
        for scan, share in ((self.baseline, -0.5), (self.followup, 0.5)):
            size = np.minimum(scan.size, 2)
            spacing = np.multiply(scan.spacing, scan.size) / size
            block = Grid.at(scan.origin + (spacing - scan.spacing) / 2, spacing, size)
            inside &= self.field.scaled(share).warp(np.ones(block.shape, np.uint8), block, grid, NEAREST, 0)
        return grid.image(inside)

    @cached_property
    def _volume_ratio(self) -> np.ndarray:
        gradient = self.field.gradient()
        return volume_factor(gradient, 0.5) / volume_factor(gradient, -0.5)

    def jacobian(self, grid: Grid) -> sitk.Image:
        """The follow-up's volume over the baseline's at each voxel of a half-way grid. In a section, it is area."""
        return grid.image(np.exp(resample(np.log(np.maximum(self._volume_ratio, 1e-3)), self.field.grid, grid)))

    def halfway_points(self, baseline_points: np.ndarray) -> np.ndarray:
        return self.field.scaled(-0.5).sources(np.asarray(baseline_points, float))

    def baseline_points(self, halfway_points: np.ndarray) -> np.ndarray:
        return halfway_points - self.field.at(np.asarray(halfway_points)) / 2

    def followup_points(self, baseline_points: np.ndarray) -> np.ndarray:
        return 2 * self.halfway_points(baseline_points) - baseline_points

    @cached_property
    def forward(self) -> Field:
        """From baseline points to follow-up points, all over the baseline."""
        return self.field.end_to_end(self.baseline)

    def halfway_on_baseline(self, image: sitk.Image, grid: Grid | None = None, labels: bool = False) -> sitk.Image:
        """A half-way image on the baseline's grid, or another in its space. It is 0 past the image's edge."""
        return self.forward.scaled(0.5).warp_image(image, grid or self.baseline, NEAREST if labels else LINEAR, 0)

    def followup_on_baseline(self, image: sitk.Image, grid: Grid | None = None, labels: bool = False) -> sitk.Image:
        """A follow-up image on the baseline's grid, or another in its space. Past its edge it is air, or label 0."""
        return self.forward.warp_image(image, grid or self.baseline, *((NEAREST, 0) if labels else (LINEAR, AIR_HU)))

    def transform(self) -> sitk.Transform:
        """The ITK transform from baseline points to follow-up points."""
        return sitk.DisplacementFieldTransform(self.forward.grid.image(self.forward.vectors.astype(float)))


@one_blas_thread()
def register(
    baseline: sitk.Image,
    followup: sitk.Image,
    baseline_labels: sitk.Image,
    followup_labels: sitk.Image,
    method: str = "fast",
    progress: Progress = silent,
) -> Registration:
    """Register two volumes, or two sections in one plane. Each has its lung labels, 1 right and 2 left.

    Only lungs that both scans show are matched. Swapping the scans gives exactly the swapped result.
    """
    if method not in METHODS:
        raise InputError(f"There is no registration method {method!r}. Choose {' or '.join(METHODS)}.")
    if [length == 1 for length in baseline.GetSize()] != [length == 1 for length in followup.GetSize()]:
        raise InputError("The scans cannot be aligned. Give two volumes, or two single sections in the same plane.")
    if _rank(baseline) > _rank(followup):
        return register(followup, baseline, followup_labels, baseline_labels, method, progress).swapped()
    images, labels = (baseline, followup), (baseline_labels, followup_labels)
    grids = [Grid.of(image) for image in images]
    sides = sorted(sides_in(baseline_labels) & sides_in(followup_labels))
    if not sides:
        raise InputError("The two scans show no lung in common. Check that both cover the chest.")
    stages = SECTION_STAGES if 1 in baseline.GetSize() else STAGES
    scales_mm = [stage.scale_mm for stage in stages]
    pyramids = map_threads(lambda n: feature_pyramid(images[n], labels[n], sides, scales_mm, grids[1 - n]), (0, 1))
    start = first_guess(pyramids[0][0], pyramids[1][0])
    if method == "fast":
        field = match(list(zip(*pyramids, strict=True)), stages, start, progress)
    else:
        from ildcad.ct.bspline import match_by_mutual_information

        field = match_by_mutual_information(baseline, followup, start, progress)
    points = points_of(field.grid)
    first, second = (
        sample(pyramid[0].mask, pyramid[0].grid, points + share * field.vectors)
        for pyramid, share in zip(pyramids, (-0.5, 0.5), strict=True)
    )
    box = corners(field.grid.cropped(bounding_box(first + second > 0.05, BOX_MARGIN_MM, field.grid.spacing)))
    alignment = measure_alignment(pyramids[0][2], pyramids[1][2], field, spanning(box, scales_mm[2]))
    return Registration(field, grids[0], grids[1], box, alignment)


def _rank(image: sitk.Image) -> tuple:
    """An order among images that does not depend on which came first."""
    values = sitk.GetArrayViewFromImage(image)
    return zlib.crc32(values.ravel()[:: values.size // 50_000 | 1].tobytes()), image.GetOrigin(), image.GetSpacing()
