"""The verdicts, and the choices that change them without a new registration."""

from dataclasses import replace
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from ildcad.progression.settings import LEVELS, STRATEGIES
from ildcad.progression.verdicts import CLASSES
from ILDProgressionLib.comparing import Comparing, placement
from ILDProgressionLib.display import Display
from ILDProgressionLib.section_markers import SectionMarkers
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text
from ildslicer.tables import fill_table, prepare_table, tint_cell

TINTS = {"progression": "#ffd5c2", "regression": "#cde3fa"}
MARKER_INSET_MM = 4

Row = tuple[str, dict[str, Any], float]
"""A name, its finding, and the level to go to."""


class VerdictPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing, display: Display) -> None:
        super().__init__(module, "ILDProgressionVerdicts.ui")
        self._comparing, self._case, self._display = comparing, comparing.case, display
        self.markers = SectionMarkers(comparing.move_section)
        ui = self.ui
        prepare_table(ui.verdictTable, ["", _("Verdict"), _("Regr."), _("Stable"), _("Progr."), _("Points")])
        for level in LEVELS:
            ui.sectionBox.addItem(level.capitalize(), level)
        labels = (_("Extent of change (default)"), _("I: density difference"), _("II: texture, then density"))
        for strategy, label in zip(STRATEGIES, labels, strict=True):
            ui.strategyBox.addItem(label, strategy)
        ui.verdictTable.connect("cellClicked(int,int)", self._on_row)
        ui.strategyBox.connect("activated(int)", lambda index: self._choose(strategy=STRATEGIES[index]))
        ui.resetButton.connect("clicked()", lambda: self._choose(levels_mm={}))
        ui.moveButton.connect("clicked()", lambda: comparing.move_section(ui.sectionBox.currentData, display.z_mm))
        ui.exportButton.connect("clicked()", self._export)

    def exit(self) -> None:
        self.markers.remove()

    def refresh(self) -> None:
        ui, case = self.ui, self._case
        ui.verdictSection.visible = case.has_result
        can_move = self._display.shows_result and not case.is_single_section
        if not can_move:
            self.markers.remove()
        if not case.has_result:
            return
        summary, choices = case.summary, self._comparing.choices
        ui.verdictLabel.text = _verdict(summary)
        show_text(ui.extentLabel, _extent(summary))
        has_moved = not np.allclose(case.placement, placement(self._comparing.settings.scans), atol=0.1)
        moved = _("A scan has been moved since this result was made. Press Compare again.") if has_moved else ""
        show_text(ui.cautionsLabel, filter(None, [moved, case.mismatch, *summary["cautions"]]))
        ui.trainingLabel.text = _("The model was trained on {data}.").format(data=summary["model"]["trained_on"])
        rows = _rows(summary, case.peak_z_mm)
        fill_table(ui.verdictTable, [_cells(name, finding) for name, finding, _z_mm in rows])
        for index, (_name, finding, _z_mm) in enumerate(rows):
            tint_cell(ui.verdictTable, index, 1, TINTS.get(finding["verdict"]))
        ui.strategyBox.setCurrentIndex(STRATEGIES.index(choices.strategy))
        ui.sectionBox.enabled = ui.moveButton.enabled = can_move
        ui.resetButton.enabled = bool(choices.levels_mm)
        ui.exportButton.enabled = not self.jobs.is_busy
        if can_move:
            levels_mm = {section["level"]: section["z_mm"] for section in summary["sections"]} | choices.levels_mm
            self.markers.show(levels_mm, (case.box[0] + case.box[3] / 2 - MARKER_INSET_MM, case.box[1]))

    def _choose(self, **changes: Any) -> None:
        self._comparing.run(replace(self._comparing.choices, **changes))

    def _on_row(self, row: int) -> None:
        _name, finding, z_mm = _rows(self._case.summary, self._case.peak_z_mm)[row]
        if "histogram" in finding and finding["level"] in LEVELS:
            self.ui.sectionBox.setCurrentIndex(LEVELS.index(finding["level"]))
        self._display.go_to(z_mm)

    def _export(self) -> None:
        name = " - ".join(scan.GetName() for scan in self._comparing.settings.scans)
        if out := self.ask_for_new_folder(_("Export into which folder?"), name):
            self._comparing.run(out=out)


def _verdict(finding: dict[str, Any]) -> str:
    return finding["verdict"].capitalize() + (_(", mixed") if finding.get("mixed") else "")


def _extent(summary: dict[str, Any]) -> list[str]:
    text = _("{worse_percent:.1f}% of the lung is worse and {better_percent:.1f}% is better.")
    return [text.format(**summary)] if summary["probabilities"] else []


def _rows(summary: dict[str, Any], peak_z_mm: float) -> list[Row]:
    rows: list[Row] = [(_("Both lungs"), summary, peak_z_mm)]
    is_volume = len(summary["sections"]) > 1
    for lung in summary["lungs"]:
        zones = [zone for zone in summary["zones"] if zone["side"] == lung["side"]]
        most_changed = max(zones, key=lambda zone: abs(zone["change_points"] or 0))
        rows.append((_("{side} lung").format(side=lung["side"].capitalize()), lung, most_changed["z_mm"]))
        rows += [("    " + _("{level} zone").format(**zone), zone, zone["z_mm"]) for zone in zones if is_volume]
    for section in summary["sections"] if is_volume else ():
        rows.append((_("{level} section").format(**section).capitalize(), section, section["z_mm"]))
    return rows


def _cells(name: str, finding: dict[str, Any]) -> list[str]:
    if not finding["probabilities"]:
        return [name, _verdict(finding), "", "", "", ""]
    probabilities = (f"{finding['probabilities'][verdict]:.2f}" for verdict in CLASSES)
    return [name, _verdict(finding), *probabilities, f"{finding['change_points']:+z.1f}"]
