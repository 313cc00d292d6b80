"""Runs the comparison of the selected scans, and puts its result into the scene."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from ildcad.progression.settings import CompareSettings
from ILDProgressionLib import charts, jobs
from ILDProgressionLib.layout import CHANGE_VIEW
from ILDProgressionLib.state import ROLES, PairCase, Settings
from ildslicer import overlays, segmentations, views, volumes
from ildslicer.model_picker import model_path
from ildslicer.module import ModuleWidget
from ildslicer.state import mark_as_results
from ildslicer.worker.shared import StampedFile


def shipped_models() -> dict[str, str]:
    return {"progression.npz": _("Default")}


class Comparing:
    def __init__(self, module: ModuleWidget) -> None:
        self._module = module
        self._jobs = module.jobs
        self.settings = Settings(module.logic)
        self.case = PairCase(lambda: self.settings.scans)
        self._asked: tuple[list[Any], CompareSettings] | None = None
        self._shown: jobs.Request | None = None

    @property
    def choices(self) -> CompareSettings:
        """The strategy and section levels that are being computed, or else those of the result."""
        if self._jobs.is_busy and self._asked and self._asked[0] == self.settings.scans:
            return self._asked[1]
        self._asked = None
        stored = self.case.summary.get("settings", {})
        return CompareSettings(stored.get("strategy", "local"), levels_mm=stored.get("levels_mm", {}))

    def load_example(self) -> None:
        def add(images: tuple[sitk.Image, sitk.Image]) -> None:
            self.settings.baseline = volumes.volume_from_image(images[0], _("Phantom baseline"))
            self.settings.followup = volumes.volume_from_image(images[1], _("Phantom follow-up"))

        self._jobs.run(jobs.make_example, on_done=add)

    def move_section(self, level: str, z_mm: float) -> None:
        self.run(replace(self.choices, levels_mm=self.choices.levels_mm | {level: z_mm}))

    def run(self, choices: CompareSettings | None = None, out: Path | None = None) -> None:
        """Compare with the present options. With ``out``, also write the files that ``ildcad compare`` writes."""
        scans, case, choices = self.settings.scans, self.case.fixed(), choices or self.choices
        names = (scans[0].GetName(), scans[1].GetName())

        def done(result: jobs.Result | str) -> None:
            if isinstance(result, str):
                question = f"{result}\n\n{_('Compare them all the same?')}"
                if self.settings.scans == scans and slicer.util.confirmYesNoDisplay(question):
                    case.mismatch = result
                    self.run(choices, out)
                return
            _store(result, case, scans)
            self._shown = request
            if out:
                self._jobs.say(_("Saved in {folder}").format(folder=out))

        with self._jobs.explaining():
            masks = zip(ROLES, case.lungs, scans, strict=True)
            request = jobs.Request(
                tuple(map(volumes.shared, ROLES, scans)),
                tuple(segmentations.shared_mask(f"{role} lungs", mask, scan) for role, mask, scan in masks),
                StampedFile.of(model_path(self._module, shipped_models())),
                case.registration,
                bool(case.mismatch),
            )
            wants_images = request != self._shown or not (case.registered and case.change)
            export = (out, names) if out else None
            needs = [*scans, *case.lungs]
            self._jobs.run(jobs.compare, request, choices, wants_images, export, on_done=done, needs=needs)
            self._asked = (scans, choices)


def placement(scans: list[Any]) -> list[float]:
    """Where the scans lie in the world, to tell whether one has moved since it was compared."""
    bounds = [[0.0] * 6 for _scan in scans]
    for scan, found in zip(scans, bounds, strict=True):
        scan.GetRASBounds(found)
    return np.ravel(bounds).tolist()


def _store(result: jobs.Result, case: PairCase, scans: list[Any]) -> None:
    if result.registered is not None and result.change is not None:
        name = scans[1].GetName()
        case.registered = volumes.volume_from_image(
            result.registered, f"{name} - {_('registered')}", case.registered, auto_window=False
        )
        views.copy_window(scans[0], case.registered)
        case.change = volumes.volume_from_image(
            result.change, f"{name} - {_('change')}", case.change, auto_window=False
        )
        colours = np.array([(*charts.BETTER, 1), (0, 0, 0, 0), (*charts.WORSE, 1)])
        table = overlays.colour_table("ILD change", colours, [_("Better"), _("Stable"), _("Worse")])
        # Three colours over this range mark what is more likely changed than not.
        legend = overlays.colour_by(case.change, table, -150, 150, "", "%s")
        legend.SetSize(0.17, 0.16)
        legend.SetPosition(0.99, 0.02)
        legend.SetViewNodeIDs([f"vtkMRMLSliceNode{CHANGE_VIEW}"])
        case.peak_z_mm = result.peak_z_mm
        mark_as_results(case.registered, case.change)
    case.profile = charts.profile_chart(result.summary, case.profile)
    case.histogram = charts.histogram_chart(result.summary, case.histogram)
    corners = result.lung_corners
    case.box = [*volumes.flipped(corners.mean(axis=0)).tolist(), *np.ptp(corners, axis=0).tolist()]
    case.placement = placement(scans)
    case.summary = result.summary
