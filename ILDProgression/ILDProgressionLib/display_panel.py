"""The change map's controls, and the two ways to judge the alignment."""

from typing import Any

import numpy as np
import qt
import slicer
import vtk
from slicer.i18n import tr as _

from ILDProgressionLib.comparing import Comparing
from ILDProgressionLib.display import Display
from ILDProgressionLib.layout import FOLLOWUP_VIEW
from ildslicer import layouts, views
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import mark_as_results, remove_nodes

FLICKER_MS = 450
SQUARE_MM = 35
CLEAR_HU = -32000


class DisplayPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing, display: Display) -> None:
        super().__init__(module, "Display.ui")
        self._settings, self._case, self._display = comparing.settings, comparing.case, display
        self._squares: Any = None
        self._squares_version: object = None
        self._shows_baseline = False
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._flick)
        ui = self.ui
        self.bind(ui.mapBox, self._settings, "shows_map")
        self.bind(ui.opacitySlider, self._settings, "opacity")
        ui.flickerButton.connect("clicked()", lambda: self._release(ui.checkerButton))
        ui.checkerButton.connect("clicked()", lambda: self._release(ui.flickerButton))
        for key, button in (("o", ui.mapBox), ("x", ui.flickerButton)):
            module.add_shortcut(key, button.click, lambda: display.shows_result and self.widget.visible)

    def exit(self) -> None:
        self.ui.flickerButton.checked = self.ui.checkerButton.checked = False
        self._show_followup()
        self._display.release()

    def refresh(self) -> None:
        self._display.refresh()
        self.ui.displaySection.visible = self._display.shows_result
        if not (self._display.shows_result and self.widget.visible):
            self.ui.flickerButton.checked = self.ui.checkerButton.checked = False
        self._show_followup()

    def _release(self, other: Any) -> None:
        other.checked = False
        self._show_followup()

    def _flick(self) -> None:
        self._shows_baseline = not self._shows_baseline
        self._show_followup()

    def _show_followup(self) -> None:
        baseline, registered = self._settings.baseline, self._case.registered
        is_flickering, is_chequered = self.ui.flickerButton.checked, self.ui.checkerButton.checked and bool(registered)
        if not is_flickering:
            self._timer.stop()
            self._shows_baseline = False
        elif not self._timer.active:
            self._timer.start(FLICKER_MS)
        if is_chequered:
            views.show_layers(FOLLOWUP_VIEW, baseline, self._chequered(registered), 1)
        else:
            views.show_layers(FOLLOWUP_VIEW, registered, baseline if is_flickering else None, int(self._shows_baseline))
            remove_nodes(self._squares)
            self._squares = None
        if logic := layouts.slice_logic(FOLLOWUP_VIEW):
            label = _("Both") if is_chequered else _("Baseline") if self._shows_baseline else _("Follow-up")
            logic.GetSliceNode().SetLayoutLabel(label)

    def _chequered(self, registered: Any) -> Any:
        """The registered follow-up, clear in every other square."""
        version = registered.GetImageData().GetMTime()
        if self._squares and slicer.mrmlScene.IsNodePresent(self._squares) and version == self._squares_version:
            return self._squares
        remove_nodes(self._squares)
        voxels = slicer.util.arrayFromVolume(registered)
        k, j, i = (
            np.arange(length) * step // SQUARE_MM
            for length, step in zip(voxels.shape, registered.GetSpacing()[::-1], strict=True)
        )
        across = k[:, None, None] + j[:, None] + i if 1 in voxels.shape else j[:, None] + i
        ijk_to_ras = vtk.vtkMatrix4x4()
        registered.GetIJKToRASMatrix(ijk_to_ras)
        node = slicer.util.addVolumeFromArray(np.where(across % 2, CLEAR_HU, voxels), ijk_to_ras, _("Checkerboard"))
        views.copy_window(registered, node)
        display = node.GetDisplayNode()
        display.SetApplyThreshold(True)
        display.SetThreshold(-1100, -CLEAR_HU)
        for part in (node, display):
            part.SetSaveWithScene(False)
        mark_as_results(node)
        self._squares, self._squares_version = node, version
        return node
