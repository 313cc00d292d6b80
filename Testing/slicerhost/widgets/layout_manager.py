"""Arranges view widgets as the scene's layout node describes."""

from typing import Any
from xml.etree import ElementTree

import slicer
import vtk
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QBoxLayout, QVBoxLayout, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn
from Testing.slicerhost.widgets.plot_view import qMRMLPlotWidget
from Testing.slicerhost.widgets.slice_view import qMRMLSliceWidget

WIDGETS = {"vtkMRMLSliceNode": qMRMLSliceWidget, "vtkMRMLPlotViewNode": qMRMLPlotWidget}
DIRECTIONS = {"horizontal": QBoxLayout.Direction.LeftToRight, "vertical": QBoxLayout.Direction.TopToBottom}


class qSlicerLayoutManager(StandIn, QObject):
    """As on the desktop, a view gets its true size only once the event loop has run."""

    def __init__(self, scene: Any, application_logic: Any) -> None:
        super().__init__()
        self._scene = scene
        self._application_logic = application_logic
        self._viewport = QWidget()
        QVBoxLayout(self._viewport).setContentsMargins(0, 0, 0, 0)
        self._page = QWidget()
        self._description = ""
        self.views: dict[tuple[str, str], Any] = {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(scene)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
        self._logic.GetLayoutNode().AddObserver(vtk.vtkCommand.ModifiedEvent, self._arrange, -1.0)
        scene.AddObserver(slicer.vtkMRMLScene.EndBatchProcessEvent, self._arrange, -1.0)
        self._arrange()

    @property
    def layout(self) -> int:
        return self._logic.GetLayoutNode().GetViewArrangement()

    @layout.setter
    def layout(self, layout: int) -> None:
        self.setLayout(layout)

    def setLayout(self, layout: int) -> None:
        if not self._logic.GetLayoutNode().IsLayoutDescription(layout):
            raise ValueError(f"Layout {layout} is not registered.")
        self._logic.GetLayoutNode().SetViewArrangement(layout)

    def layoutLogic(self) -> Any:
        return self._logic

    def viewport(self) -> QWidget:
        return self._viewport

    def sliceViewNames(self) -> list[str]:
        return [tag for kind, tag in self.views if kind == "vtkMRMLSliceNode"]

    def sliceWidget(self, name: str) -> qMRMLSliceWidget | None:
        return self.views.get(("vtkMRMLSliceNode", name))

    def _arrange(self, *_: object) -> None:
        description = self._logic.GetLayoutNode().GetCurrentLayoutDescription()
        if self._scene.IsBatchProcessing() or not description or description == self._description:
            return
        self._description = description
        for view in self.views.values():
            view.setParent(None)
        for kind, tag in self.views:
            self._scene.GetSingletonNode(tag, kind).SetMappedInLayout(False)
        self._page.deleteLater()
        self._page.hide()
        self._page = QWidget()
        self._page.setLayout(self._box(ElementTree.fromstring(description)))
        self._viewport.layout().addWidget(self._page)
        self._page.show()
        self.send("layoutChanged(int)", self.layout)

    def _box(self, element: ElementTree.Element) -> QBoxLayout:
        box = QBoxLayout(DIRECTIONS[element.attrib["type"]])
        box.setContentsMargins(0, 0, 0, 0)
        box.setSpacing(2)
        for item in element.findall("item"):
            share = int(item.get("splitSize", 500))
            if item[0].tag == "layout":
                box.addLayout(self._box(item[0]), share)
            else:
                box.addWidget(self._view(item[0].attrib["class"], item[0].attrib["singletontag"]), share)
        return box

    def _view(self, kind: str, tag: str) -> QWidget:
        if kind not in WIDGETS:
            return QWidget()
        if (kind, tag) not in self.views:
            self.views[kind, tag] = WIDGETS[kind](self._scene.GetSingletonNode(tag, kind), self._application_logic)
        self._scene.GetSingletonNode(tag, kind).SetMappedInLayout(True)
        return self.views[kind, tag]
