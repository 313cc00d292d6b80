"""A marker for each section beside the coronal image. Dragging one moves its section."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import slicer
from slicer.util import VTKObservationMixin

from ILDProgressionLib.layout import CORONAL_VIEW
from ildslicer import views
from ildslicer.state import remove_nodes


class SectionMarkers:
    def __init__(self, on_moved: Callable[[str, float], None]) -> None:
        self._on_moved = on_moved
        self._levels_mm: dict[str, float] = {}
        self._observations = VTKObservationMixin()
        self.node: Any = None

    def show(self, levels_mm: Mapping[str, float], beside: Sequence[float]) -> None:
        """``beside`` holds the markers' first two RAS coordinates."""
        if not (self.node and slicer.mrmlScene.IsNodePresent(self.node)):
            self._create(list(levels_mm))
        self._levels_mm = dict(levels_mm)
        for index, z_mm in enumerate(levels_mm.values()):
            self.node.SetNthControlPointPosition(index, *beside, z_mm)

    def remove(self) -> None:
        self._observations.removeObservers()
        remove_nodes(self.node)
        self.node = None

    def _create(self, levels: list[str]) -> None:
        self.remove()
        self.node = node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "ILD sections")
        views.restrict_to(node, [CORONAL_VIEW])
        for level in levels:
            node.AddControlPoint((0, 0, 0), level.capitalize())
        node.SetFixedNumberOfControlPoints(True)
        display = node.GetDisplayNode()
        display.SetGlyphType(display.Diamond2D)
        display.SetSelectedColor(1.0, 0.85, 0.2)
        display.SetTextScale(3)
        display.SetGlyphScale(3.5)
        display.SetSliceProjection(True)
        display.SetSliceProjectionOpacity(1)
        for part in (node, display):
            part.SetSaveWithScene(False)
        self._observations.addObserver(node, node.PointEndInteractionEvent, self._on_dropped)

    def _on_dropped(self, node: Any, event: object) -> None:
        for index, (level, z_mm) in enumerate(self._levels_mm.items()):
            if abs((dropped_mm := node.GetNthControlPointPosition(index)[2]) - z_mm) > 0.01:
                self._on_moved(level, dropped_mm)
