"""From outlines in the CT to graded areas on the radiograph (2007 paper, section II.C)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.radiograph.chest import SIDES
from ildcad.radiograph.subtlety import SUBTLETIES
from ildcad.reference.annotation import Annotation, Region
from ildcad.reference.polygons import Rings, filled, traced
from ildcad.reference.warp import Warp

POINTS_AT_ONCE = 20_000
PLANE_STEP_MM = 1.5


@dataclass(frozen=True)
class Standard:
    grades: np.ndarray
    """uint8, on the upright radiograph: 0 normal or outside the lung fields, else a key of ``SUBTLETIES``."""
    transferred: np.ndarray
    """The union of all that was transferred, before clipping and corrections."""
    hidden_share: float
    """How much of that lies outside the lung fields: behind the heart and diaphragm."""
    pixel_cm2: float

    @cached_property
    def areas_cm2(self) -> dict[str, float]:
        return {
            name: int(np.count_nonzero(self.grades == grade)) * self.pixel_cm2 for grade, name in SUBTLETIES.items()
        }

    def change_from(self, earlier: "Standard") -> str:
        """What a new warp did to the abnormal area, or nothing if that is too little to matter."""
        lost = np.count_nonzero((earlier.grades > 0) & (self.grades == 0)) * self.pixel_cm2
        gained = np.count_nonzero((earlier.grades == 0) & (self.grades > 0)) * self.pixel_cm2
        if max(lost, gained) < 0.05:
            return ""
        return (
            f"The outlines moved. Corrections and grades stay where they were drawn: {lost:.1f} cm\N{SUPERSCRIPT TWO} "
            f"is no longer abnormal, and {gained:.1f} cm\N{SUPERSCRIPT TWO} is new. Check steps 4 and 5."
        )


def mask_rings(lesions: sitk.Image) -> Rings:
    """The LPS contours of a 3D mask in all its coronal planes. Planes finer than a warp can tell apart are merged."""
    grid, mask = Grid.of(lesions), sitk.GetArrayViewFromImage(lesions)
    step, rings = max(1, int(PLANE_STEP_MM / grid.spacing[1])), []
    for first in range(0, grid.size[1], step):
        planes = Rings.of(traced(mask[:, first : first + step].any(axis=1)))
        points = grid.point(np.insert(planes.points, 1, first + (step - 1) / 2, axis=1))
        rings += Rings(points, planes.offsets).split()
    return Rings.of(rings, 3)


def warped(rings: Rings, warp: Warp) -> Rings:
    """The mapping is applied to the vertices, as in the paper."""
    parts = [warp(rings.points[at : at + POINTS_AT_ONCE]) for at in range(0, len(rings.points), POINTS_AT_ONCE)]
    return Rings(Rings.of(parts).points, rings.offsets)


def reference_standard(
    annotation: Annotation, warp: Warp, lesions: Rings | None, lung_fields: np.ndarray, pixel_mm: np.ndarray
) -> Standard:
    """``lesions`` are a 3D mask's rings. ``lung_fields`` sets the grid, with ``pixel_mm`` (across, down)."""

    def area(region: Region) -> np.ndarray:
        return filled(Rings.of([np.array(region.vertices)]), lung_fields.shape, pixel_mm)

    transferred = np.zeros(lung_fields.shape, bool)
    if annotation.is_normal:
        return Standard(transferred.view(np.uint8), transferred, 0.0, float(pixel_mm.prod()) / 100)
    for rings in filter(None, (annotation.rings(), lesions)):
        transferred |= filled(warped(rings, warp), lung_fields.shape, pixel_mm)
    abnormal = transferred.copy()
    for label, side in SIDES.items():
        if side in annotation.whole_lungs:
            abnormal |= lung_fields == label
    for correction in annotation.corrections:
        abnormal[area(correction)] = correction.value
    grades = np.full(lung_fields.shape, annotation.base_grade, np.uint8)
    for region in annotation.grades:
        grades[area(region)] = region.value
    is_lung = lung_fields > 0
    hidden = np.count_nonzero(transferred & ~is_lung) / (np.count_nonzero(transferred) or 1)
    return Standard(grades * (abnormal & is_lung), transferred, float(hidden), float(pixel_mm.prod()) / 100)


def refuse_unfinished(annotation: Annotation, standard: Standard) -> None:
    """Raise if a reader has evidently not come to the end of a case."""
    if annotation.is_normal:
        return
    if waiting := sum(not outline.is_accepted for outline in annotation.outlines):
        raise InputError(f"Proposed outlines still to be judged: {waiting}. Accept or reject them.")
    if not standard.grades.any():
        raise InputError("Nothing in the lung fields is abnormal. Outline the lesions, or mark the case as normal.")
