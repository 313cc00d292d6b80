"""The scores, and the controls of the colour map."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

import ildcad
from ILDRadiographCADLib.analysis import Analysis
from ILDRadiographCADLib.display import Display
from ILDRadiographCADLib.layout import VIEWS
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text
from ildslicer.tables import fill_table, prepare_table
from ildslicer.volumes import value_at


class ResultPanel(Panel):
    def __init__(self, module: ModuleWidget, analysis: Analysis) -> None:
        super().__init__(module, "ILDRadiographCADResult.ui")
        self._analysis, self._settings, self._case = analysis, analysis.settings, analysis.case
        self._display = Display(self._settings, self._case)
        self._cursor = VTKObservationMixin()
        self.bind(self.ui.thresholdSlider, self._settings, "threshold")
        self.bind(self.ui.opacitySlider, self._settings, "opacity")
        self.bind(self.ui.mapBox, self._settings, "shows_map")
        self.bind(self.ui.lungsBox, self._settings, "shows_lungs")
        self.bind(self.ui.regionsBox, self._settings, "shows_regions")
        prepare_table(self.ui.regionTable, [_("Region"), _("Mean probability"), _("Area (cm²)")])
        self.ui.regionTable.connect("cellClicked(int,int)", self._on_row)
        self.ui.exportButton.connect("clicked()", self._export)
        module.add_shortcut("o", self.ui.mapBox.toggle, lambda: self._case.has_result and not self.widget.isHidden())

    def enter(self) -> None:
        crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
        self._cursor.addObserver(crosshair, crosshair.CursorPositionModifiedEvent, self._on_cursor)

    def exit(self) -> None:
        self._cursor.removeObservers()
        self._display.release()

    def refresh(self) -> None:
        self._display.refresh()
        self.ui.resultSection.visible = self._case.has_result
        if not self._case.has_result:
            return
        summary = self._case.summary
        self.ui.scoreLabel.text = _("Image score {score:.2f}").format(score=summary["score"])
        show_text(self.ui.cautionsLabel, summary["cautions"])
        show_text(self.ui.notesLabel, [note for note in summary["notes"] if note != ildcad.RESEARCH_USE])
        fill_table(self.ui.regionTable, [_cells(region) for region in summary["regions"]])
        if not self._display.region:
            self.ui.regionTable.clearSelection()
        self.ui.exportButton.enabled = not self.jobs.is_busy

    def _on_row(self, row: int) -> None:
        self._display.show_region(0 if self._display.region == row + 1 else row + 1)
        self.module.request_refresh()

    def _on_cursor(self, crosshair: Any, event: object) -> None:
        ras, view = [0.0] * 3, crosshair.GetCursorPositionXYZ([0.0] * 3)
        is_over_chest = crosshair.GetCursorPositionRAS(ras) and view and view.GetLayoutName() in VIEWS
        probability = value_at(self._case.probability, ras) if is_over_chest and self._case.probability else None
        if probability is None:
            self.ui.cursorLabel.text = ""
        else:
            self.ui.cursorLabel.text = f"{probability:.2f}" if probability else _("outside the lung fields")

    def _export(self) -> None:
        if out := self.ask_for_new_folder(_("Export into which folder?"), self._settings.radiograph.GetName()):
            self._analysis.run(out)


def _cells(region: dict[str, Any]) -> list[str]:
    score = _("not assessed") if region["score"] is None else f"{region['score']:.2f}"
    return [region["name"].capitalize(), score, f"{region['area_cm2']:.0f}"]
