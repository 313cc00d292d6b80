"""What the two views show of an open case."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from ILDAnnotateLib import drawing, layout
from ILDAnnotateLib.jobs import Lesions, Opened
from ILDAnnotateLib.layout import CT_VIEW, RADIOGRAPH_VIEW, VIEWS
from ILDAnnotateLib.session import Session
from ildcad.io.arrays import array_view
from ildcad.radiograph.framing import Box
from ildcad.radiograph.subtlety import SUBTLETIES, SUBTLETY_COLOURS, UNGRADED
from ildcad.reference.polygons import Rings
from ildcad.reference.standard import Standard, warped
from ildslicer import layouts, segmentations, views, volumes
from ildslicer.overlays import rgb
from ildslicer.state import remove_nodes

ABNORMAL, HIDDEN, LIVE = rgb(SUBTLETY_COLOURS[UNGRADED]), (0.73, 0.63, 1.0), (0.3, 0.9, 1.0)
HIDDEN_LABEL = UNGRADED + 1
MARGIN = 1.22


class Display:
    """``on_scrolled`` is called when the reader moves a view to another slice."""

    def __init__(self, opened: Opened, session: Session, on_scrolled: Callable[[], None]) -> None:
        self._session, self._on_scrolled = session, on_scrolled
        self._observers = VTKObservationMixin()
        self._planes: dict[str, float] = {}
        self._layout = 0
        self._standard: Standard | None = None
        self._lesions: Lesions | None = None
        pair, pixels = opened.pair, opened.pair.chest.radiograph.pixels
        images = {
            _("Case CT"): opened.ct,
            _("Case projection"): pair.projection,
            _("Case radiograph"): drawing.standing(pixels, pair.pixel_mm),
        }
        self.ct, self.projection, self.radiograph = (
            drawing.transient(volumes.volume_from_image(image, name, auto_window=False))
            for name, image in images.items()
        )
        views.set_lung_window(self.ct)
        _window_to(self.projection, array_view(pair.projection))
        _window_to(self.radiograph, pixels[Box.around(pair.chest.labels).slices][::4, ::4])
        self.lungs = self._segmentation(session.lung_fields, segmentations.lung_segments(), _("Case lung fields"))
        self.areas = self._segmentation(session.lung_fields, {}, _("Case abnormal areas"))
        self.areas.GetDisplayNode().SetOpacity2DFill(0.15)
        self.areas.GetDisplayNode().SetSliceIntersectionThickness(2)
        self.outlines = drawing.new_lines(_("Transferred outlines"), RADIOGRAPH_VIEW, ABNORMAL, 1)
        self.live = drawing.new_lines(_("Outlines on this slice"), RADIOGRAPH_VIEW, LIVE, 2)
        self.mask: Any = None

    @property
    def nodes(self) -> list[Any]:
        shown = [self.ct, self.projection, self.radiograph, self.lungs, self.areas, self.outlines, self.live]
        return [*shown, *([self.mask] if self.mask else [])]

    def scrolled_to_mm(self) -> float | None:
        """The LPS y of the CT view, if the reader has moved it."""
        return self._plane_of(CT_VIEW) if self._has_moved(CT_VIEW) else None

    def arrange(self, slice_mm: float | None, hides_ct: bool) -> None:
        """The CT view shows a slice, or the projection for None."""
        wanted = layout.RADIOGRAPH_ALONE if hides_ct else layout.SIDE_BY_SIDE
        is_new, self._layout = wanted != self._layout, wanted
        if is_new:
            layouts.show(wanted)
            views.reserve(VIEWS, True)
        views.show_layers(CT_VIEW, None if hides_ct else self.projection if slice_mm is None else self.ct)
        views.show_layers(RADIOGRAPH_VIEW, self.radiograph)
        flat_mm = self._session.pair.projection.GetOrigin()[1]
        self._planes = {CT_VIEW: flat_mm if slice_mm is None else slice_mm, RADIOGRAPH_VIEW: drawing.RADIOGRAPH_Y_MM}
        for view, y_mm in self._planes.items():
            if logic := layouts.slice_logic(view):
                node = logic.GetSliceNode()
                if is_new or node.GetOrientation() != "Coronal":
                    node.SetOrientation("Coronal")
                    self._frame(view)
                node.SetSliceSpacingModeToPrescribed()
                node.SetPrescribedSliceSpacing(1, 1, self._session.annotation.slice_step_mm)
                if self._has_moved(view):
                    node.JumpSliceByOffsetting(0, -y_mm, 0)
                if not self._observers.hasObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_view_changed):
                    self._observers.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_view_changed)
        self._show_mask(slice_mm is not None)

    def show_areas(self, is_shown: bool, is_filled: bool = True, shows_hidden: bool = False) -> None:
        standard = self._session.standard if is_shown else self._standard
        if standard and standard is not self._standard:
            self._standard = standard
            is_hidden = standard.transferred & (self._session.lung_fields == 0)
            segments = {grade: (name, rgb(SUBTLETY_COLOURS[grade])) for grade, name in SUBTLETIES.items()}
            segments[HIDDEN_LABEL] = (_("Outside the lung fields"), HIDDEN)
            self._segmentation(
                standard.grades + is_hidden * np.uint8(HIDDEN_LABEL), segments, self.areas.GetName(), self.areas
            )
        display = self.areas.GetDisplayNode()
        display.SetVisibility(is_shown)
        display.SetVisibility2DFill(is_filled)
        if standard:
            display.SetSegmentVisibility(str(HIDDEN_LABEL), shows_hidden)
        self.lungs.GetDisplayNode().SetVisibility(is_shown)

    def show_lines(self, outlines: Rings | None, live: Sequence[np.ndarray] = ()) -> None:
        """Both are in LPS. ``live`` stands out from the rest."""
        for node, rings in ((self.outlines, outlines or Rings.of([], 3)), (self.live, Rings.of(live, 3))):
            drawing.set_lines(node, warped(rings, self._session.warp))

    def release(self) -> None:
        self._observers.removeObservers()
        self._layout, self._planes = 0, {}
        views.reserve(VIEWS, False)

    def remove(self) -> None:
        self.release()
        remove_nodes(*self.nodes)

    def _segmentation(self, labels: np.ndarray, segments: segmentations.Segments, name: str, node: Any = None) -> Any:
        image = drawing.standing(labels, self._session.pixel_mm)
        return drawing.transient(segmentations.segmentation_from_labels(image, segments, name, node), RADIOGRAPH_VIEW)

    def _show_mask(self, is_shown: bool) -> None:
        lesions = self._session.lesions.get(self._session.annotation.lesion_mask)
        if is_shown and lesions and lesions is not self._lesions:
            self._lesions, segments = lesions, {1: (_("Lesions"), ABNORMAL)}
            node = segmentations.segmentation_from_labels(lesions.mask, segments, _("Case lesions"), self.mask)
            self.mask = drawing.transient(node, CT_VIEW)
        if self.mask:
            self.mask.GetDisplayNode().SetVisibility(is_shown and bool(lesions))

    def _frame(self, view: str) -> None:
        corners = self._session.pair.lungs.box
        if view == RADIOGRAPH_VIEW:
            corners = drawing.on_radiograph(self._session.pair.alignment(corners))
        width, _depth, height = MARGIN * np.ptp(corners, axis=0)
        views.frame(view, volumes.flipped(corners.mean(axis=0)).tolist(), width, height)

    def _plane_of(self, view: str) -> float:
        return -layouts.slice_logic(view).GetSliceNode().GetSliceToRAS().GetElement(1, 3)

    def _has_moved(self, view: str) -> bool:
        return (
            view in self._planes
            and bool(layouts.slice_logic(view))
            and abs(self._plane_of(view) - self._planes[view]) > 0.01
        )

    def _on_view_changed(self, *_event: object) -> None:
        if any(map(self._has_moved, VIEWS)):
            self._on_scrolled()


def _window_to(volume: Any, values: np.ndarray) -> None:
    low, high = np.quantile(values, (0.01, 0.998)).tolist()
    views.set_window(volume, high - low, (high + low) / 2)
