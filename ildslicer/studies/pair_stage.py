"""Two CT sections side by side, and for the reference rating the whole scans."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from ildcad.evaluation.reading import Reading
from ildslicer import layouts, overlays, views
from ildslicer.studies.layout import PAIR, PAIR_VIEWS
from ildslicer.studies.stage import Stage

SECTIONS, REGISTERED, ACQUIRED = range(3)
SHOWN_NODES = (("left", "right"), ("baseline", "registered"), ("baseline", "acquired"))
LESS, MORE = (0.12, 0.47, 0.82), (0.84, 0.27, 0.11)


class PairStage(Stage):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading, PAIR, PAIR_VIEWS)
        self._windows = VTKObservationMixin()
        self._scans_of = ""
        self.mode = SECTIONS

    def show(self) -> None:
        reading = self.reading
        is_blinded = reading.study.design.has_random_sides
        names = (_("Left"), _("Right")) if is_blinded else (_("Baseline"), _("Follow-up"))
        parts = ("followup", "baseline") if reading.is_swapped else ("baseline", "followup")
        for key, name, part in zip(SHOWN_NODES[SECTIONS], names, parts, strict=True):
            self._scan(key, name, self.picture(part))
        if reading.shows_cad:
            change = sitk.Cast(self.picture("cad"), sitk.sitkInt16) * (-1 if reading.is_swapped else 1)
            cad = self.volume("cad", _("CAD"), change)
            rgba = np.array([(*LESS, 1), (0, 0, 0, 0), (*MORE, 1)])
            table = overlays.colour_table("ILD reading change", rgba, [_("Less"), _("Same"), _("More")])
            overlays.colour_by(cad, table, -150, 150, _("Disease"), "%s").SetVisibility(False)
            self.keep("cad", cad)
        self.show_mode(SECTIONS)

    def cad_texts(self) -> dict[str, str]:
        """Turned like the images, so that it tells the reader no side."""
        assert self.reading.item
        cad, direction = self.reading.item.cad, -1 if self.reading.is_swapped else 1
        if not cad["probabilities"]:
            return {"change": _("not assessable")}
        index = ("regression", "stable", "progression")[::direction].index(cad["verdict"])
        probability = cad["probabilities"][::direction][index]
        return {"change": f"{(_('decrease'), _('stable'), _('increase'))[index]} ({probability:.0%})"}

    @property
    def has_full_scans(self) -> bool:
        return self.reading.item is not None and self._scans_of == self.reading.item.group

    def take_full_scans(self, group: str, images: Sequence[sitk.Image]) -> None:
        names = (_("Baseline, whole scan"), _("Follow-up, registered"), _("Follow-up, as acquired"))
        for key, name, image in zip(("baseline", "registered", "acquired"), names, images, strict=True):
            self._scan(key, name, image)
        self._scans_of = group

    def show_mode(self, mode: int) -> None:
        """Going from one follow-up to the other keeps the place."""
        was_scrolling, self.mode = self.mode != SECTIONS, mode
        for view, key in zip(PAIR_VIEWS, SHOWN_NODES[mode], strict=True):
            views.show_layers(view, self.nodes[key])
        if was_scrolling and mode != SECTIONS:
            return
        item, left = self.reading.item, self.nodes[SHOWN_NODES[mode][0]]
        for view in PAIR_VIEWS:
            views.face(view, left, "Axial")
        first, second = map(layouts.slice_logic, PAIR_VIEWS)
        if mode != SECTIONS and item and item.cells["level"] is not None and first and second:
            first.SetSliceOffset(item.cells["level"])
            second.GetSliceNode().GetSliceToRAS().DeepCopy(first.GetSliceNode().GetSliceToRAS())
            second.GetSliceNode().SetFieldOfView(*first.GetSliceNode().GetFieldOfView())
            second.GetSliceNode().UpdateMatrices()

    def clear(self) -> None:
        self._windows.removeObservers()
        self._scans_of = ""
        super().clear()

    def _scan(self, key: str, name: str, image: sitk.Image) -> None:
        """All scans share one window, since two would show a change that is not there."""
        is_new = key not in self.nodes
        node = self.volume(key, name, image)
        if is_new:
            views.set_lung_window(node) if key == "left" else views.copy_window(self.nodes["left"], node)
            self._windows.addObserver(
                node.GetDisplayNode(), vtk.vtkCommand.ModifiedEvent, lambda *_event: self._spread(key)
            )

    def _spread(self, source: str) -> None:
        for key, node in self.nodes.items():
            if key != "cad":
                views.copy_window(self.nodes[source], node)
