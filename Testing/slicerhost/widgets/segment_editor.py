"""The Segment Editor, reduced to a round brush that paints or erases in one slice."""

from typing import Any

import numpy as np
import slicer
import vtk
from PySide6.QtWidgets import QApplication, QComboBox, QWidget

from Testing.slicerhost.widgets.ctk import row
from Testing.slicerhost.widgets.node_selector import qMRMLWidget

EFFECTS = ("", "Paint", "Erase")
BRUSH_RADIUS_MM = 10.0


class qMRMLSegmentEditorWidget(qMRMLWidget):
    segmentationNodeSelectorVisible = sourceVolumeNodeSelectorVisible = switchToSegmentationsButtonVisible = True
    addRemoveSegmentButtonsVisible = show3DButtonVisible = specifyGeometryButtonVisible = maskingSectionVisible = True
    autoShowSourceVolumeNode = unorderedEffectsVisible = undoEnabled = True
    maximumNumberOfUndoStates = 10
    effectColumnCount = 2

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._node: Any = None
        self._observed: list[tuple[Any, int]] = []
        self._is_stroking = False
        self.segments, self.effects = QComboBox(), QComboBox()
        self.effects.addItems(["No tool", *EFFECTS[1:]])
        row(self, self.segments, self.effects)
        self.effects.currentIndexChanged.connect(self._observe_views)

    def setMRMLSegmentEditorNode(self, node: Any) -> None:
        self._node = node

    def setEffectNameOrder(self, names: list[str]) -> None:
        """The stand-in has its two effects only."""

    def segmentationNode(self) -> Any:
        return self._node.GetSegmentationNode() if self._node else None

    def setSegmentationNode(self, node: Any) -> None:
        if not (self._node and self._scene):
            raise RuntimeError("The desktop editor needs its scene and its parameter node first.")
        self._node.SetAndObserveSegmentationNode(node)
        self.segments.clear()
        for segment_id in node.GetSegmentation().GetSegmentIDs() if node else ():
            self.segments.addItem(node.GetSegmentation().GetSegment(segment_id).GetName(), segment_id)

    def setSourceVolumeNode(self, node: Any) -> None:
        if node and not self.segmentationNode():
            raise RuntimeError("The desktop editor needs a segmentation before a source volume.")
        self._node.SetAndObserveSourceVolumeNode(node)

    def currentSegmentID(self) -> str:
        return self.segments.currentData() or ""

    def setCurrentSegmentID(self, segment_id: str) -> None:
        self.segments.setCurrentIndex(self.segments.findData(segment_id))

    def setActiveEffectByName(self, name: str) -> None:
        self.effects.setCurrentIndex(EFFECTS.index(name))

    def removeViewObservations(self) -> None:
        for interactor, tag in self._observed:
            interactor.RemoveObserver(tag)
        self._observed = []

    def _observe_views(self) -> None:
        self.removeViewObservations()
        manager = QApplication.instance().layoutManager()
        for name in manager.sliceViewNames() if self.effects.currentIndex() else ():
            view = manager.sliceWidget(name).sliceView()
            for event in ("LeftButtonPressEvent", "MouseMoveEvent", "LeftButtonReleaseEvent"):
                tag = view.interactor().AddObserver(event, lambda _, e, view=view: self._on_mouse(view, e), 1.0)
                self._observed.append((view.interactor(), tag))

    def _on_mouse(self, view: Any, event: str) -> None:
        if event != "MouseMoveEvent":
            self._is_stroking = event == "LeftButtonPressEvent"
        if self._is_stroking and self.segmentationNode():
            self._dab(view.mrmlSliceNode().GetXYToRAS(), view.interactor().GetEventPosition())

    def _dab(self, xy_to_ras: Any, xy: tuple[int, int]) -> None:
        source = self._node.GetSourceVolumeNode()
        ras_to_ijk = vtk.vtkMatrix4x4()
        source.GetRASToIJKMatrix(ras_to_ijk)
        xy_to_ijk = slicer.util.arrayFromVTKMatrix(ras_to_ijk) @ slicer.util.arrayFromVTKMatrix(xy_to_ras)
        centre = np.rint(xy_to_ijk @ [*xy, 0, 1])[:3].astype(int)
        spacing = np.array(source.GetSpacing())
        reach = (BRUSH_RADIUS_MM / spacing).astype(int)
        reach[np.abs(xy_to_ijk[:3, 2] * spacing).argmax()] = 0
        brush = slicer.vtkOrientedImageData()
        ras_to_ijk.Invert()
        brush.SetImageToWorldMatrix(ras_to_ijk)
        brush.SetExtent(*np.column_stack([centre - reach, centre + reach]).ravel().tolist())
        k, j, i = np.ogrid[tuple(slice(-n, n + 1) for n in reach[::-1])]
        disc = (i * spacing[0]) ** 2 + (j * spacing[1]) ** 2 + (k * spacing[2]) ** 2 <= BRUSH_RADIUS_MM**2
        is_painting = self.effects.currentText() == "Paint"
        brush.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        np.asarray(memoryview(brush.GetPointData().GetScalars()))[:] = (disc if is_painting else ~disc).ravel()
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        mode = logic.MODE_MERGE_MAX if is_painting else logic.MODE_MERGE_MIN
        logic.SetBinaryLabelmapToSegment(
            brush, self.segmentationNode(), self.currentSegmentID(), mode, brush.GetExtent()
        )
