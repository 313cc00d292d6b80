"""What the views show for the selected pair."""

from collections.abc import Sequence
from typing import Any

import vtk
from slicer.util import VTKObservationMixin

from ILDProgressionLib import layout
from ILDProgressionLib.comparing import Comparing
from ILDProgressionLib.layout import AXIAL_VIEWS, CORONAL_VIEW, RESULT_VIEWS, SCAN_VIEWS
from ildslicer import layouts, views

MARGIN = 1.08


class Display:
    """The scans side by side until there is a result or while a mask is edited; otherwise the result."""

    def __init__(self, comparing: Comparing) -> None:
        self._settings, self._case = comparing.settings, comparing.case
        self._arranged: object = None
        self._windows = VTKObservationMixin()
        self.is_editing = False

    @property
    def shows_result(self) -> bool:
        return self._case.has_result and not self.is_editing

    @property
    def z_mm(self) -> float:
        """The level that the axial views show."""
        return layouts.slice_logic(layout.BASELINE_VIEW).GetSliceNode().GetSliceToRAS().GetElement(2, 3)

    def release(self) -> None:
        self._arranged = None
        self._windows.removeObservers()
        views.reserve((*SCAN_VIEWS, *RESULT_VIEWS), False)

    def go_to(self, z_mm: float) -> None:
        for logic in filter(None, map(layouts.slice_logic, AXIAL_VIEWS)):
            if not self._case.is_single_section:
                logic.GetSliceNode().JumpSliceByOffsetting(*self._case.box[:2], z_mm)

    def refresh(self) -> None:
        settings, case = self._settings, self._case
        arrangement = (self.shows_result, *(node and node.GetID() for node in (*settings.scans, case.registered)))
        if is_new := arrangement != self._arranged:
            self._arranged = arrangement
            self._windows.removeObservers()
            layouts.show(layout.RESULT if self.shows_result else layout.SCANS)
            views.reserve((*SCAN_VIEWS, *RESULT_VIEWS), True)
            for scan in filter(None, settings.scans):
                scan.CreateDefaultDisplayNodes()
                if scan.GetDisplayNode().GetAutoWindowLevel():  # A window that the user set is kept.
                    views.set_lung_window(scan)
        for view, scan, mask in zip(SCAN_VIEWS, settings.scans, case.lungs, strict=True):
            if views.show_layers(view, scan) or is_new:
                views.face(view, scan, "Axial")
            if mask and mask.IsA("vtkMRMLSegmentationNode"):
                views.restrict_to(mask, [view])
        masks = case.referenced("baseline_lungs") + case.referenced("followup_lungs")
        for mask in (mask for mask in masks if mask.IsA("vtkMRMLSegmentationNode") and mask.GetDisplayNode()):
            mask.GetDisplayNode().SetVisibility(mask in case.lungs)
        if self.shows_result:
            self._show_result(is_new)

    def _show_result(self, is_new: bool) -> None:
        settings, case = self._settings, self._case
        views.show_layers(layout.BASELINE_VIEW, settings.baseline)
        for view in (layout.CHANGE_VIEW, CORONAL_VIEW):
            views.show_layers(view, settings.baseline, case.change, settings.opacity if settings.shows_map else 0)
        views.show_chart(layout.PROFILE_VIEW, case.profile)
        views.show_chart(layout.HISTOGRAM_VIEW, case.histogram)
        if not is_new:
            return
        views.show_layers(layout.FOLLOWUP_VIEW, case.registered)
        self._keep_one_window([settings.baseline, case.registered])
        views.link(AXIAL_VIEWS)
        if logic := layouts.slice_logic(layout.BASELINE_VIEW):
            logic.GetSliceDisplayNode().SetIntersectingSlicesVisibility(True)
        centre, (width, depth, height) = case.box[:3], (MARGIN * side for side in case.box[3:])
        for view in RESULT_VIEWS:
            views.face(view, settings.baseline, "Coronal" if view == CORONAL_VIEW else "Axial")
            if not case.is_single_section:
                views.frame(view, centre, width, height if view == CORONAL_VIEW else depth)
        self.go_to(case.peak_z_mm)

    def _keep_one_window(self, scans: Sequence[Any]) -> None:
        """Two windows would show a change that is not there."""
        views.copy_window(scans[0], scans[1])
        for source, target in (scans, scans[::-1]):
            self._windows.addObserver(
                source.GetDisplayNode(),
                vtk.vtkCommand.ModifiedEvent,
                lambda *_event, source=source, target=target: views.copy_window(source, target),
            )
