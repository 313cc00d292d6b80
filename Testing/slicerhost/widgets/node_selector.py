"""``qMRMLWidget`` and the node selector."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn


class qMRMLWidget(StandIn, QWidget):
    _scene = None

    def mrmlScene(self) -> Any:
        return self._scene

    def setMRMLScene(self, scene: Any) -> None:
        if scene is not self._scene:
            self._scene = scene
            self.send("mrmlSceneChanged(vtkMRMLScene*)", scene)


class qMRMLSortFilterProxyModel(StandIn, QObject):
    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._hidden: list[str] = []
        self._on_change = on_change

    @property
    def hiddenNodeIDs(self) -> list[str]:
        return self._hidden

    @hiddenNodeIDs.setter
    def hiddenNodeIDs(self, ids: list[str]) -> None:
        if ids != self._hidden:
            self._hidden = ids
            self._on_change()


class qMRMLNodeComboBox(StandIn, QComboBox):
    """As on the desktop, a selector without "None" takes the first node that fits, and a subclass fits too."""

    nodeTypes: tuple[str, ...] = ()
    hideChildNodeTypes: tuple[str, ...] = ()
    noneDisplay = "None"
    baseName = ""
    showChildNodeTypes = addEnabled = removeEnabled = selectNodeUponCreation = True
    noneEnabled = showHidden = renameEnabled = editEnabled = False

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._scene: Any = None
        self._current_id = ""
        self._observed: list[tuple[Any, int]] = []
        self._filter = qMRMLSortFilterProxyModel(self._list_nodes)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(self._on_activated)

    def mrmlScene(self) -> Any:
        return self._scene

    def setMRMLScene(self, scene: Any) -> None:
        self._scene = scene
        self._list_nodes()

    def sortFilterProxyModel(self) -> qMRMLSortFilterProxyModel:
        return self._filter

    def nodeCount(self) -> int:
        return self.count() - self.noneEnabled

    def currentNode(self) -> Any:
        return self._scene.GetNodeByID(self._current_id) if self._current_id else None

    def setCurrentNode(self, node: Any) -> None:
        self.setCurrentNodeID(node.GetID() if node else "")

    def setCurrentNodeID(self, node_id: str) -> None:
        self.setCurrentIndex(self.findData(node_id))
        node_id = self.currentData() or ""
        if node_id != self._current_id:
            self._current_id = node_id
            self.send("currentNodeChanged(vtkMRMLNode*)", self.currentNode())
            self.send("currentNodeChanged(bool)", bool(node_id))
            self.send("currentNodeIDChanged(QString)", node_id)

    def _on_activated(self, index: int) -> None:
        self.setCurrentNodeID(self.itemData(index))
        self.send("nodeActivated(vtkMRMLNode*)", self.currentNode())

    def _fits(self, node: Any) -> bool:
        if (node.GetHideFromEditors() and not self.showHidden) or node.GetID() in self._filter.hiddenNodeIDs:
            return False
        return node.GetClassName() in self.nodeTypes or (
            self.showChildNodeTypes
            and any(map(node.IsA, self.nodeTypes))
            and not any(map(node.IsA, self.hideChildNodeTypes))
        )

    def _list_nodes(self, *_: object) -> None:
        if self._scene and self._scene.IsBatchProcessing():
            return
        for observed, tag in self._observed:
            observed.RemoveObserver(tag)
        nodes = [node for node in self._scene.GetNodes() if self._fits(node)] if self._scene else []
        scene = slicer.vtkMRMLScene
        events = [(self._scene, e) for e in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)]
        self._observed = [(s, s.AddObserver(e, self._list_nodes)) for s, e in events if s]
        self._observed += [(n, n.AddObserver(vtk.vtkCommand.ModifiedEvent, self._on_renamed)) for n in nodes]
        self.clear()
        if self.noneEnabled:
            self.addItem(self.noneDisplay, "")
        for node in nodes:
            self.addItem(node.GetName(), node.GetID())
        is_kept = self._current_id and self.findData(self._current_id) >= 0
        # Qt moves to a neighbour when the current row goes, so a module must not count on "None".
        fallback = nodes[-1].GetID() if nodes and (self._current_id or not self.noneEnabled) else ""
        self.setCurrentNodeID(self._current_id if is_kept else fallback)

    def _on_renamed(self, node: Any, event: str) -> None:
        self.setItemText(self.findData(node.GetID()), node.GetName())
