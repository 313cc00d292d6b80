"""Slice views: Slicer's own logic and displayable managers, rendered off screen and painted into a widget."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QSinglePointEvent, QWheelEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn

Point = Sequence[float] | np.ndarray

BUTTONS = {
    Qt.MouseButton.LeftButton: "Left",
    Qt.MouseButton.MiddleButton: "Middle",
    Qt.MouseButton.RightButton: "Right",
}
KEY_NAMES = {"Esc": "Escape", "Del": "Delete", "Backspace": "BackSpace", "Space": "space"}


class qMRMLSliceView(StandIn, QWidget):
    is_painting = False
    """Software rendering is slow, so tests render only when they take a picture."""

    def __init__(self, logic: Any) -> None:
        super().__init__()
        self.logic = logic
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._mapper = vtk.vtkImageMapper(color_window=255, color_level=127.5)
        self._actor = vtk.vtkActor2D(mapper=self._mapper)
        self._actor.GetProperty().SetDisplayLocationToBackground()
        renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        renderer.AddViewProp(self._actor)
        self._window = vtk.vtkRenderWindow(off_screen_rendering=True, multi_samples=0, number_of_layers=2)
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor(enable_render=False)
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.Enable()
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        self._managers = factory.InstantiateDisplayableManagers(renderer)
        self._managers.SetMRMLDisplayableNode(logic.GetSliceNode())
        self._observer = slicer.vtkMRMLSliceViewInteractorStyle()
        self._observer.SetSliceLogic(logic)
        self._observer.SetDisplayableManagers(self._managers)
        self._observer.SetInteractor(self._interactor)
        self._managers.AddObserver(vtk.vtkCommand.UpdateEvent, lambda *_: self.update())
        logic.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self.update())

    def mrmlSliceNode(self) -> Any:
        return self.logic.GetSliceNode()

    def interactor(self) -> Any:
        return self._interactor

    def position_of(self, ras: Point) -> QPointF:
        """Where a point of the scene appears in the widget."""
        to_xy = vtk.vtkMatrix4x4()
        vtk.vtkMatrix4x4.Invert(self.mrmlSliceNode().GetXYToRAS(), to_xy)
        x, y, _, _ = to_xy.MultiplyPoint((*ras, 1))
        return QPointF(round(x), self.height() - 1 - round(y))

    def picture(self) -> QImage:
        connection = self.logic.GetImageDataConnection()
        self._mapper.SetInputConnection(connection)
        self._actor.SetVisibility(connection is not None)
        self._window.Render()
        width, height = self._window.GetSize()
        pixels = vtk.vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        image = QImage(bytes(memoryview(pixels)), width, height, 3 * width, QImage.Format.Format_RGB888)
        return image.flipped(Qt.Orientation.Vertical)

    def paintEvent(self, event: QEvent) -> None:
        if self.is_painting:
            with QPainter(self) as painter:
                painter.drawImage(0, 0, self.picture())

    def resizeEvent(self, event: QEvent | None = None) -> None:
        self._interactor.UpdateSize(self.width(), self.height())
        self.logic.ResizeSliceNode(self.width(), self.height())

    def _forward(self, event: QSinglePointEvent, name: str) -> None:
        control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._interactor.SetEventInformationFlipY(*event.position().toPoint().toTuple(), control, shift)
        self._interactor.InvokeEvent(name)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._forward(event, f"{BUTTONS.get(event.button(), 'Left')}ButtonPressEvent")

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._forward(event, f"{BUTTONS.get(event.button(), 'Left')}ButtonDoubleClickEvent")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._forward(event, f"{BUTTONS.get(event.button(), 'Left')}ButtonReleaseEvent")

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._forward(event, "MouseMoveEvent")

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._forward(event, "MouseWheelForwardEvent" if event.angleDelta().y() > 0 else "MouseWheelBackwardEvent")

    def leaveEvent(self, event: QEvent) -> None:
        self._interactor.InvokeEvent("LeaveEvent")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        name = Qt.Key(event.key()).name.removeprefix("Key_")
        self._interactor.SetKeySym(event.text() if event.text().isalnum() else KEY_NAMES.get(name, name))
        self._interactor.InvokeEvent("KeyPressEvent")
        self._interactor.InvokeEvent("KeyReleaseEvent")


class qMRMLSliceControllerWidget(StandIn, QWidget):
    """The coloured bar, with the label and offset of the view."""

    def __init__(self, logic: Any) -> None:
        super().__init__()
        self._logic = logic
        self._label = QLabel(margin=3)
        self._label.setTextFormat(Qt.TextFormat.PlainText)
        self._label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._label)
        logic.AddObserver(vtk.vtkCommand.ModifiedEvent, self._describe)
        self._describe()

    def _describe(self, *_: object) -> None:
        if node := self._logic.GetSliceNode():
            self._label.setText(f"{node.GetLayoutLabel()}      {node.GetSliceOffset():.1f} mm")
            style = "color: black; background: rgb({:.0%}, {:.0%}, {:.0%})".format(*node.GetLayoutColor())
            if style != self._label.styleSheet():
                self._label.setStyleSheet(style)


class qMRMLSliceWidget(StandIn, QWidget):
    def __init__(self, node: Any, application_logic: Any) -> None:
        super().__init__()
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(node.GetScene())
        self._logic.SetSliceNode(node)
        application_logic.GetSliceLogics().AddItem(self._logic)
        self._controller = qMRMLSliceControllerWidget(self._logic)
        self._view = qMRMLSliceView(self._logic)
        layout = QVBoxLayout(self, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._controller)
        layout.addWidget(self._view)
        node.GetScene().AddObserver(slicer.vtkMRMLScene.EndBatchProcessEvent, lambda *_: self._view.resizeEvent())

    def sliceLogic(self) -> Any:
        return self._logic

    def sliceView(self) -> qMRMLSliceView:
        return self._view

    def mrmlSliceNode(self) -> Any:
        return self._logic.GetSliceNode()
