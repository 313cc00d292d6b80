"""The change map's controls, and the two ways to judge the alignment."""

from typing import Any

import qt
from slicer.i18n import tr as _

from ILDProgressionLib import jobs
from ILDProgressionLib.comparing import Comparing
from ILDProgressionLib.display import Display
from ILDProgressionLib.layout import FOLLOWUP_VIEW
from ildslicer import layouts, views, volumes
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import mark_as_results, remove_nodes
from ildslicer.worker.snapshot import Voxels

FLICKER_MS = 450


class DisplayPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing, display: Display) -> None:
        super().__init__(module, "ILDProgressionDisplay.ui")
        self._settings, self._case, self._display = comparing.settings, comparing.case, display
        self._checkerboard: Any = None
        self._chequered_version: object = None
        self._shows_baseline = False
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._flick)
        ui = self.ui
        self.bind(ui.mapBox, self._settings, "shows_map")
        self.bind(ui.opacitySlider, self._settings, "opacity")
        ui.flickerButton.connect("clicked(bool)", self._on_flicker)
        ui.checkerButton.connect("clicked(bool)", self._on_checkerboard)
        for key, button in (("o", ui.mapBox), ("x", ui.flickerButton)):
            module.add_shortcut(key, button.click, lambda: display.shows_result and not self.widget.isHidden())

    def exit(self) -> None:
        self._on_flicker(False)
        self._display.release()

    def refresh(self) -> None:
        self._display.refresh()
        self.ui.displaySection.visible = self._display.shows_result
        is_stale = self._checkerboard and not (self._checkerboard.GetScene() and self._is_chequered_current())
        if is_stale or not self._display.shows_result or self.widget.isHidden():
            self._on_flicker(False)
        self._show_followup()

    def _is_chequered_current(self) -> bool:
        return bool(self._case.registered) and volumes.version(self._case.registered) == self._chequered_version

    def _on_flicker(self, is_on: bool) -> None:
        """Either way, the checkerboard ends."""
        remove_nodes(self._checkerboard)
        self._checkerboard, self._shows_baseline = None, False
        self._timer.stop()
        if is_on:
            self._timer.start(FLICKER_MS)
        self._show_followup()

    def _flick(self) -> None:
        self._shows_baseline = not self._shows_baseline
        self._show_followup()

    def _on_checkerboard(self, is_on: bool) -> None:
        self._on_flicker(False)
        baseline, registered = self._settings.baseline, self._case.registered

        def show(voxels: Voxels) -> None:
            if self.module.is_open and self._is_chequered_current():
                self._on_flicker(False)
                self._checkerboard = node = volumes.volume_from_image(voxels, _("Checkerboard"), auto_window=False)
                views.copy_window(registered, node)
                mark_as_results(node)
                for part in (node, node.GetDisplayNode()):
                    part.SetSaveWithScene(False)

        if is_on:
            self._chequered_version = volumes.version(registered)
            scans = (volumes.shared("baseline", baseline), volumes.shared("registered", registered))
            self.jobs.run(jobs.checkerboard, *scans, on_done=show, needs=[baseline, registered])

    def _show_followup(self) -> None:
        self.ui.flickerButton.checked = self._timer.active
        self.ui.checkerButton.checked = bool(self._checkerboard)
        over = self._settings.baseline if self._timer.active else None
        views.show_layers(FOLLOWUP_VIEW, self._checkerboard or self._case.registered, over, int(self._shows_baseline))
        if logic := layouts.slice_logic(FOLLOWUP_VIEW):
            label = _("Both") if self._checkerboard else _("Baseline") if self._shows_baseline else _("Follow-up")
            logic.GetSliceNode().SetLayoutLabel(label)
