"""From two scans to one aligned pair: the slow half of a comparison."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ildcad.ct.lungs import PAIR_NAMES, Lungs, lungs_of_pair
from ildcad.ct.quality import GOOD_ALIGNMENT
from ildcad.ct.registration import Registration, register
from ildcad.ct.sections import section_levels
from ildcad.ct.sides import sides_in
from ildcad.errors import InputError
from ildcad.io.ct import Scan
from ildcad.io.grid import Grid
from ildcad.progress import Progress, part, silent
from ildcad.progression.fusion import WHOLE_SECTION
from ildcad.progression.halfway import HalfwayPair, halfway_pair
from ildcad.progression.section_features import SectionPair
from ildcad.progression.settings import SIDES, CompareSettings

LEAST_AREA_MM2 = 400


@dataclass(frozen=True)
class AlignedPair:
    scans: tuple[Scan, Scan]
    lungs: tuple[Lungs, Lungs]
    registration: Registration
    halfway: HalfwayPair
    baseline_z_mm: np.ndarray
    """Where each half-way section's lung lies in the baseline."""
    alignment: np.ndarray
    """Each half-way section's registration quality, from 0 to 1."""
    is_aligned: np.ndarray
    outlines_agree: np.ndarray
    """Whether the lungs' outlines match, whatever the vessels do."""
    cautions: tuple[str, ...]

    @property
    def masks(self) -> tuple[sitk.Image, sitk.Image]:
        return self.lungs[0].labels, self.lungs[1].labels

    def registered(self) -> sitk.Image:
        """The follow-up on the baseline's grid."""
        return self.registration.followup_on_baseline(self.scans[1].image)

    def levels_mm(self, chosen: dict[str, float] | None = None) -> dict[str, float]:
        """The baseline's z of the paper's three sections, unless ``chosen``; or of the only section."""
        if self.halfway.is_section:
            return {WHOLE_SECTION: float(self.baseline_z_mm[0])}
        low, high = Grid.of(self.masks[0]).axis(2)[[0, -1]]
        for level, z_mm in (chosen or {}).items():
            if not low - 1 <= z_mm <= high + 1:
                raise InputError(f"The {level} section lies outside the baseline. Choose {low:.0f} to {high:.0f} mm.")
        carina = self.lungs[0].carina
        return section_levels(self.masks[0], carina[2] if carina else None) | (chosen or {})

    def section_index(self, z_mm: float) -> int | None:
        """The half-way section at a level of the baseline, or None if there is none."""
        index = int(np.abs(self.baseline_z_mm - z_mm).argmin())
        is_near = abs(self.baseline_z_mm[index] - z_mm) <= 1.5 * self.halfway.spacing_mm[0]
        return index if is_near or self.halfway.is_section else None

    def section(self, z_mm: float) -> SectionPair:
        """Both scans at a level of the baseline, at the coarser of their own pixel sizes."""
        grid, normal = self.registration.halfway_grid(), self.halfway.normal
        if not self.halfway.is_section:
            index = np.abs(self.baseline_z_mm - z_mm).argmin()
            z_halfway = self.halfway.grid.axis(2)[index] + z_mm - self.baseline_z_mm[index]
            grid = replace(grid, origin=(*grid.origin[:2], float(z_halfway)), size=(*grid.size[:2], 1))

        def plane(image: sitk.Image) -> np.ndarray:
            return sitk.GetArrayFromImage(image).squeeze(normal)

        warps = (self.registration.baseline_halfway, self.registration.followup_halfway)
        first, second = (plane(warp(scan.image, grid)) for warp, scan in zip(warps, self.scans, strict=True))
        masks = [plane(warp(mask, grid, labels=True)) for warp, mask in zip(warps, self.masks, strict=True)]
        rows_mm, columns_mm = np.delete(grid.spacing[::-1], normal).tolist()
        union = np.maximum(*masks) * plane(self.registration.covered(grid))
        return SectionPair(first, second, union, (rows_mm, columns_mm))


def align(
    baseline: Scan,
    followup: Scan,
    masks: tuple[sitk.Image | None, sitk.Image | None] = (None, None),
    settings: CompareSettings | None = None,
    progress: Progress = silent,
) -> AlignedPair:
    """``masks`` holds any lung mask, on its scan's grid, that replaces the automatic one."""
    scans, settings = (baseline, followup), settings or CompareSettings()
    atlases = Path(settings.atlases) if settings.atlases else None
    if [length == 1 for length in baseline.image.GetSize()] != [length == 1 for length in followup.image.GetSize()]:
        raise InputError("The scans cannot be compared. Give two volumes, or two single sections in the same plane.")

    progress(0, "Finding the lungs")
    found = list(lungs_of_pair((baseline.image, followup.image), masks, atlases))
    cautions = [
        f"{name}: {caution}"
        for name, scan, lungs in zip(PAIR_NAMES, scans, found, strict=True)
        for caution in (*scan.cautions, *lungs.cautions)
    ]
    for side in sides_in(found[0].labels) ^ sides_in(found[1].labels):
        cautions.append(f"Only one scan shows the {SIDES[side - 1]} lung, so it is left out.")
        found = [replace(lungs, labels=sitk.ChangeLabel(lungs.labels, {side: 0})) for lungs in found]
    labels = (found[0].labels, found[1].labels)

    registration = register(baseline.image, followup.image, *labels, settings.registration, part(progress, 0.35, 0.8))
    progress(0.8, "Warping both scans half way")
    halfway = halfway_pair(scans, labels, registration)
    levels_mm = halfway.grid.axis(2).mean(keepdims=True) if halfway.is_section else halfway.grid.axis(2)
    area_mm2 = np.count_nonzero(halfway.sides, axis=(1, 2)) * halfway.spacing_mm[1:].prod()
    if not area_mm2.any():
        raise InputError("The two scans show no lung in common. Check that both cover the chest.")
    quality, has_lung = registration.alignment, area_mm2 > LEAST_AREA_MM2
    return AlignedPair(
        scans,
        (found[0], found[1]),
        registration,
        halfway,
        _baseline_levels(halfway, registration),
        quality.score(levels_mm),
        has_lung & quality.is_good(levels_mm),
        has_lung & (np.interp(levels_mm, quality.levels_mm, quality.outline) >= GOOD_ALIGNMENT),
        tuple(cautions),
    )


def _baseline_levels(halfway: HalfwayPair, registration: Registration) -> np.ndarray:
    """A half-way section is slightly curved in the baseline, so take the mean level of its lung."""
    is_lung = np.moveaxis(halfway.sides, 0, halfway.normal) > 0
    indices = np.argwhere(is_lung[:, ::6, ::6]) * (1, 6, 6) if not halfway.is_section else np.argwhere(is_lung)
    points = halfway.grid.point(indices[:, ::-1])
    z_mm = registration.baseline_points(points)[:, 2]
    if halfway.is_section:
        return z_mm.mean(keepdims=True)
    counts, shifts = (np.bincount(indices[:, 0], weights) for weights in (None, z_mm - points[:, 2]))
    known = np.flatnonzero(counts)
    shift = np.interp(np.arange(len(is_lung)), known, shifts[known] / counts[known])
    return np.maximum.accumulate(halfway.grid.axis(2) + shift)
