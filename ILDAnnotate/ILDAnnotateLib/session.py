"""An open case, and what follows from its annotation."""

import numpy as np

from ILDAnnotateLib.jobs import Opened
from ildcad.errors import InputError
from ildcad.reference.annotation import Annotation
from ildcad.reference.fit import Fit
from ildcad.reference.history import History
from ildcad.reference.slices import slice_levels
from ildcad.reference.standard import Standard, reference_standard

SHOWN_PIXEL_MM = 0.5
SHAPING = (
    "landmarks",
    "preset",
    "outlines",
    "lesion_mask",
    "whole_lungs",
    "corrections",
    "grades",
    "base_grade",
    "is_normal",
)


class Session:
    def __init__(self, opened: Opened) -> None:
        self.history, self.pair, self.ct_grid = History(opened.case), opened.pair, opened.ct.grid
        self.lesions = {opened.lesions.name: opened.lesions} if opened.lesions else {}
        step = max(1, round(SHOWN_PIXEL_MM / self.pair.pixel_mm.max()))
        self.lung_fields, self.pixel_mm = self.pair.chest.labels[::step, ::step].copy(), step * self.pair.pixel_mm
        """Coarse enough to be redrawn at every edit. The files are written at full size."""
        self.fit: Fit | None = None
        self.problems: tuple[str, ...] = ()
        """Why the landmarks cannot be used. ``fit`` is None if they give no warp at all."""
        self._last_warp = self.pair.alignment.__call__
        self._standard: Standard | None = None
        self._applied: Annotation | None = None
        self.update()

    @property
    def annotation(self) -> Annotation:
        return self.history.case.annotation

    @property
    def standard(self) -> Standard:
        if self._standard is None:
            lesions = self.lesions.get(self.annotation.lesion_mask)
            rings = lesions.rings if lesions else None
            self._standard = reference_standard(self.annotation, self.warp, rings, self.lung_fields, self.pixel_mm)
        return self._standard

    @property
    def levels_mm(self) -> np.ndarray:
        """The slices to read, and any other that holds an outline."""
        drawn = [outline.y_mm for outline in self.annotation.outlines]
        return np.union1d(slice_levels(self.pair.lungs, self.annotation.slice_step_mm), drawn)

    def warp(self, points: np.ndarray) -> np.ndarray:
        """While the landmarks are unusable, the last usable warp stands in, so that no work vanishes from view."""
        return self._last_warp(points)

    def refit(self, annotation: Annotation) -> None:
        """Also called during a drag, with landmarks that are not yet the case's."""
        try:
            self.fit = self.pair.fit(annotation)
            self._last_warp, self.problems = self.fit.warp.__call__, self.fit.faults
        except InputError as error:
            self.fit, self.problems = None, (str(error),)

    def update(self) -> str:
        """Follow the annotation. Returns what a new warp did to corrected or graded areas, if anything."""
        before, now, earlier = self._applied, self.annotation, self._standard
        self._applied = now
        self.refit(now)
        if before and all(getattr(before, name) == getattr(now, name) for name in SHAPING):
            return ""
        self._standard = None
        is_rewarped = before and (before.landmarks, before.preset) != (now.landmarks, now.preset)
        has_work = now.corrections or now.grades or now.base_grade != Annotation.base_grade
        return self.standard.change_from(earlier) if earlier and is_rewarped and has_work else ""
