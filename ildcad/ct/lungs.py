"""Lung segmentation in chest CT (2010 paper, section III.C)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.ct.aerated import air_in_body
from ildcad.ct.airways import Airways, find_airways
from ildcad.ct.atlases import Atlas, available_atlases, make_atlas
from ildcad.ct.conventional import Conventional, segment_conventionally
from ildcad.ct.coverage import cut_edges, missing_lung, refuse_abdomen
from ildcad.ct.field import resample
from ildcad.ct.filters import blur, reduce
from ildcad.ct.outline import fine_labels
from ildcad.ct.sampling import NEAREST
from ildcad.ct.sides import LEFT, RIGHT, split_sides
from ildcad.errors import InputError
from ildcad.io.grid import Grid
from ildcad.progress import Progress, silent
from ildcad.threads import map_threads, one_blas_thread

PAIR_NAMES = ("Baseline", "Follow-up")
WORKING_MM = 2.0
"""The rules run on blocks of voxels about this wide. Only the final outline is drawn on the scan's own voxels."""
LOPSIDED_RATIO = 0.87


@dataclass(frozen=True)
class Lungs:
    labels: sitk.Image
    """uint8 on the scan's grid: 1 right, 2 left."""
    airways: sitk.Image
    """The trachea and main bronchi, on a coarser grid."""
    carina: tuple[float, ...] | None
    """In LPS millimetres, if it is in view."""
    method: str
    """``conventional``, ``atlas`` or ``given``."""
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class _Draft:
    image: sitk.Image
    hu: np.ndarray
    grid: Grid
    found: Conventional

    def volumes(self) -> np.ndarray:
        return np.array([np.count_nonzero(self.found.labels == side) for side in (RIGHT, LEFT)]) * self.grid.voxel_ml


@one_blas_thread()
def segment_lungs(image: sitk.Image, atlases: Path | None = None, progress: Progress = silent) -> Lungs:
    """Segment ``Scan.image``, a volume or a single section. What is not a chest is refused.

    Where the rules fail on dense disease, atlases complete the lung: those shipped, and any in the file ``atlases``.
    """
    progress(0, "Finding the lungs")
    draft = _drafted(image)
    progress(0.5, "Completing the outline")
    return _finished(draft, lambda: available_atlases(atlases))


def _drafted(image: sitk.Image) -> _Draft:
    hu, grid = reduce(image, WORKING_MM)
    flat = _laid_flat(grid)
    found = segment_conventionally(hu.reshape(flat.shape), flat, is_coronal=flat != grid)
    if 1 not in grid.size:
        refuse_abdomen(found.labels, grid)
    return _Draft(image, hu, grid, found)


def _finished(draft: _Draft, atlases: Callable[[], list[Atlas]]) -> Lungs:
    hu, grid, found = draft.hu, draft.grid, draft.found
    labels, method, cautions = found.labels.reshape(grid.shape), "conventional", []
    if found.fluid.any():
        cautions.append("A layer of fluid behind the lung was taken for an effusion, and left out of the lung mask.")
    if found.failed:
        from ildcad.ct.atlas_voting import complete_with_atlases

        labels = complete_with_atlases(found, hu, grid, atlases())
        if np.count_nonzero(labels) > np.count_nonzero(found.labels):
            method = "atlas"
            cautions.append("Dense disease hides part of the lung's outline, so it was taken from atlases. Check it.")
    return _described(fine_labels(labels, hu, grid, draft.image), labels, found.airways, hu, grid, method, cautions)


def lungs_from_mask(image: sitk.Image, mask: sitk.Image) -> Lungs:
    """Take a user's mask as it is: of both lungs under one label, of each lung, or of lobes.

    Right and left are told by position, whatever the labels' values.
    """
    fine, (hu, grid) = Grid.of(image), reduce(image, WORKING_MM)
    placed = fine.resample(mask, labels=True)
    values = sitk.GetArrayViewFromImage(placed)
    coarse = resample(values, fine, grid, NEAREST)
    if not coarse.any():
        raise InputError("The lung mask is empty or lies outside the scan. Give a mask that was drawn on this scan.")
    flat = _laid_flat(grid)
    sides = split_sides(coarse.reshape(flat.shape) != 0, hu.reshape(flat.shape), flat).reshape(grid.shape)
    lefts = {value: np.mean(sides[coarse == value] == LEFT) for value in np.unique(coarse[coarse != 0])}
    if all(abs(share - 0.5) > 0.4 for share in lefts.values()):
        is_left = np.zeros(values.shape, bool)
        for value in (value for value, share in lefts.items() if share > 0.5):
            is_left |= values == value
    else:
        is_left = resample(blur((sides == LEFT) * 1.0 - (sides == RIGHT), 4, grid.spacing) > 0, grid, fine, NEAREST)
    labels = fine.image((values != 0) * (is_left + np.uint8(RIGHT)))
    airways = Airways(np.zeros(grid.shape, bool), None)
    if 1 not in grid.size:
        airways = find_airways(air_in_body(hu, grid), sides > 0, hu, grid)
    return _described(labels, sides, airways, hu, grid, "given", [])


@one_blas_thread()
def lungs_of_pair(
    images: tuple[sitk.Image, sitk.Image],
    masks: tuple[sitk.Image | None, sitk.Image | None] = (None, None),
    atlases: Path | None = None,
) -> tuple[Lungs, Lungs]:
    """The lungs of a baseline and a follow-up, found side by side. A mask that is given is taken instead.

    Where dense disease hides a lung in only one of the scans, the other scan is its atlas.
    """

    def start(number: int) -> Lungs | _Draft:
        image, mask = images[number], masks[number]
        try:
            return _drafted(image) if mask is None else lungs_from_mask(image, mask)
        except InputError as error:
            raise InputError(f"{PAIR_NAMES[number]}: {error}") from error

    def finish(number: int) -> Lungs:
        own, other = started[number], started[1 - number]
        if isinstance(own, Lungs):
            return own
        if isinstance(other, Lungs) or not is_whole[1 - number]:
            return _finished(own, lambda: available_atlases(atlases))
        if is_whole[number]:
            own = replace(own, found=replace(own.found, failed=shrunken_sides(own.volumes(), other.volumes())))
        return _finished(own, lambda: [make_atlas(other.hu, other.found.labels, other.grid)])

    started = map_threads(start, (0, 1))
    is_whole = [isinstance(each, _Draft) and _is_whole(each) for each in started]
    first, second = map_threads(finish, (0, 1))
    return first, second


def shrunken_sides(volumes: np.ndarray, before: np.ndarray) -> tuple[int, ...]:
    """The lung, if any, that has lost much more of its volume than the other. A breath changes both alike."""
    ratios = volumes / before
    return tuple(side for side in (RIGHT, LEFT) if ratios[side - 1] < LOPSIDED_RATIO * ratios.max())


def _is_whole(draft: _Draft) -> bool:
    """Whether the rules found two lungs in a volume, from apex to base."""
    if draft.found.failed or 1 in draft.grid.size:
        return False
    return bool(draft.volumes().all()) and not cut_edges(draft.found.labels, draft.hu, draft.grid)


def _laid_flat(grid: Grid) -> Grid:
    """A coronal or sagittal section's grid as if the section were axial. Any other grid is unchanged."""
    order = (0, 2, 1) if grid.size[1] == 1 else (1, 2, 0) if grid.size[0] == 1 else (0, 1, 2)
    return Grid.at(*(np.take(values, order) for values in (grid.origin, grid.spacing, grid.size)))


def _described(
    labels: sitk.Image,
    coarse: np.ndarray,
    airways: Airways,
    hu: np.ndarray,
    grid: Grid,
    method: str,
    cautions: list[str],
) -> Lungs:
    cautions = [*cautions, *missing_lung(coarse), *cut_edges(coarse, hu, grid)]
    airway_image = grid.image(airways.mask.reshape(grid.shape))
    return Lungs(labels, airway_image, airways.carina, method, tuple(cautions))
