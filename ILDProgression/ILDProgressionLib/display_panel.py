"""The change map's controls, and the two ways to judge the alignment."""

from typing import Any

import qt
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from ildcad.io.grid import Grid
from ILDProgressionLib.comparing import Comparing
from ILDProgressionLib.display import Display
from ILDProgressionLib.layout import FOLLOWUP_VIEW
from ildslicer import layouts, views, volumes
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import mark_as_results, remove_nodes

FLICKER_MS = 450
SQUARE_MM = 35


class DisplayPanel(Panel):
    def __init__(self, module: ModuleWidget, comparing: Comparing, display: Display) -> None:
        super().__init__(module, "ILDProgressionDisplay.ui")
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
            module.add_shortcut(key, button.click, lambda: display.shows_result and not self.widget.isHidden())

    def exit(self) -> None:
        self.ui.flickerButton.checked = self.ui.checkerButton.checked = False
        self._show_followup()
        self._display.release()

    def refresh(self) -> None:
        self._display.refresh()
        self.ui.displaySection.visible = self._display.shows_result
        if not self._display.shows_result or self.widget.isHidden():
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
            views.show_layers(FOLLOWUP_VIEW, self._chequered(registered))
        else:
            views.show_layers(FOLLOWUP_VIEW, registered, baseline if is_flickering else None, int(self._shows_baseline))
            remove_nodes(self._squares)
            self._squares = None
        if logic := layouts.slice_logic(FOLLOWUP_VIEW):
            label = _("Both") if is_chequered else _("Baseline") if self._shows_baseline else _("Follow-up")
            logic.GetSliceNode().SetLayoutLabel(label)

    def _chequered(self, registered: Any) -> Any:
        """The baseline and the registered follow-up, in alternate squares."""
        version = registered.GetImageData().GetMTime()
        if self._squares and slicer.mrmlScene.IsNodePresent(self._squares) and version == self._squares_version:
            return self._squares
        remove_nodes(self._squares)
        grid = Grid.of(followup := volumes.image_from_volume(registered))
        squares = [
            max(1, round(length * step / SQUARE_MM)) for length, step in zip(grid.size, grid.spacing, strict=True)
        ]
        squares[2] = squares[2] if 1 in grid.size else 1
        baseline = sitk.Cast(grid.resample(volumes.image_from_volume(self._settings.baseline)), followup.GetPixelID())
        node = volumes.volume_from_image(sitk.CheckerBoard(grid.place(baseline), followup, squares), _("Checkerboard"))
        views.copy_window(registered, node)
        for part in (node, node.GetDisplayNode()):
            part.SetSaveWithScene(False)
        mark_as_results(node)
        self._squares, self._squares_version = node, version
        return node
