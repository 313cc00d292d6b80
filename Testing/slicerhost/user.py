"""What a test does in a person's place: real mouse and key events, sent only to what is visible and enabled."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QWidget

from Testing.slicerhost import dialogs, faults
from Testing.slicerhost.application import qSlicerApplication
from Testing.slicerhost.widgets.ctk import ctkCollapsibleButton
from Testing.slicerhost.widgets.slice_view import Point, qMRMLSliceView

LEFT, RIGHT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, app: qSlicerApplication) -> None:
        self.app = app
        self.answers = dialogs.answers
        self.dialogs = dialogs.shown

    def settle(self) -> None:
        """Let pending events run, and raise what went wrong in any slot or observer."""
        for _ in range(3):
            self.app.processEvents()
        if found := faults.take():
            raise AssertionError("\n".join(found))

    def wait_until(self, condition: Callable[[], object], seconds: float = 600) -> None:
        deadline = time.monotonic() + seconds
        self.settle()
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.005)
            self.settle()
        self.settle()

    def open_module(self, name: str) -> Any:
        """The module's Python widget."""
        slicer.util.selectModule(name)
        self.settle()
        return slicer.util.getModuleWidget(name)

    def reach(self, proxy: Any) -> Any:
        """Open the sections round a widget, and give the PySide widget behind it."""
        widget = ancestor = getattr(proxy, "real", proxy)
        while ancestor := ancestor.parentWidget():
            if isinstance(ancestor, ctkCollapsibleButton) and ancestor.collapsed:
                QTest.mouseClick(ancestor.bar, LEFT)
        self.settle()
        assert widget.isVisible() and widget.isEnabled(), f"{widget.objectName()} is hidden or disabled"
        return widget

    def click(self, button: Any) -> None:
        widget = self.reach(button)
        is_ticked = isinstance(widget, QCheckBox)
        QTest.mouseClick(widget, LEFT, PLAIN, QPoint(8, widget.height() // 2) if is_ticked else widget.rect().center())
        self.settle()

    def run(self, module: Any, button: Any = None) -> None:
        """Press a button, if one is given, and wait for the module's jobs."""
        if button:
            self.click(button)
        self.wait_until(lambda: not module.jobs.is_busy)

    def click_cell(self, table: Any, row: int, column: int = 0) -> None:
        widget = self.reach(table)
        widget.scrollTo(index := widget.model().index(row, column))
        QTest.mouseClick(widget.viewport(), LEFT, PLAIN, widget.visualRect(index).center())
        self.settle()

    def choose(self, combo_box: Any, choice: Any) -> None:
        """Pick an entry by its text, or a node (or None) in a node selector."""
        widget = self.reach(combo_box)
        is_text = isinstance(choice, str)
        index = widget.findText(choice) if is_text else widget.findData(choice.GetID() if choice else "")
        assert index >= 0, f"{widget.objectName()} does not offer that"
        widget.setCurrentIndex(index)
        widget.activated.emit(index)
        self.settle()

    def enter_number(self, field: Any, value: float) -> None:
        """Type into a spin box, or the one beside a slider."""
        widget = self.reach(field)
        widget = getattr(widget, "spin_box", widget)
        widget.selectAll()
        QTest.keyClicks(widget, f"{value:g}")
        QTest.keyClick(widget, Qt.Key.Key_Return)
        widget.clearFocus()
        self.settle()

    def press(self, keys: str) -> None:
        """Press keys such as ``o`` or ``Ctrl+Z``."""
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self.app.window.windowHandle(), combination.key(), combination.keyboardModifiers())
        self.settle()

    def view(self, name: str) -> "SliceView":
        return SliceView(self, self.reach(slicer.app.layoutManager().sliceWidget(name).sliceView()))

    def save_and_reopen(self, file: Path) -> None:
        assert slicer.util.saveScene(str(file), {})
        slicer.mrmlScene.Clear(0)
        self.settle()
        slicer.util.loadScene(str(file), {})
        self.settle()

    def screenshot(self, file: Path, widget: QWidget | None = None) -> None:
        self.settle()
        qMRMLSliceView.is_painting = True
        try:
            assert (widget or self.app.window).grab().save(str(file))
        finally:
            qMRMLSliceView.is_painting = False


class SliceView:
    """The mouse in one slice view. Points are in RAS millimetres."""

    def __init__(self, user: User, widget: qMRMLSliceView) -> None:
        self._user = user
        self.widget = widget
        self.node = widget.mrmlSliceNode()

    def _send(self, kind: QEvent.Type, ras: Point, button: Qt.MouseButton, held: Qt.MouseButton) -> None:
        position = self.widget.position_of(ras)
        assert self.widget.rect().contains(position.toPoint()), f"{ras} is outside the view"
        QApplication.sendEvent(self.widget, QMouseEvent(kind, position, position, button, held, PLAIN))
        self._user.settle()

    def hover(self, ras: Point) -> None:
        self._send(QEvent.Type.MouseMove, ras, NO_BUTTON, NO_BUTTON)

    def drag(self, *path: Point, button: Qt.MouseButton = LEFT) -> None:
        self.widget.setFocus()
        self.hover(path[0])
        self._send(QEvent.Type.MouseButtonPress, path[0], button, button)
        for ras in path[1:]:
            self._send(QEvent.Type.MouseMove, ras, NO_BUTTON, button)
        self._send(QEvent.Type.MouseButtonRelease, path[-1], button, NO_BUTTON)

    def click(self, ras: Point) -> None:
        self.drag(ras)

    def right_click(self, ras: Point) -> None:
        self.drag(ras, button=RIGHT)

    def scroll(self, notches: int) -> None:
        centre, turn = QPointF(self.widget.rect().center()), QPoint(0, 120 if notches > 0 else -120)
        for _ in range(abs(notches)):
            event = QWheelEvent(centre, centre, QPoint(), turn, NO_BUTTON, PLAIN, Qt.ScrollPhase.NoScrollPhase, False)
            QApplication.sendEvent(self.widget, event)
        self._user.settle()

    def pixels(self) -> np.ndarray:
        """The rendered view, as rows of RGB from the top."""
        self._user.settle()
        image = self.widget.picture().convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]

    def colour_at(self, ras: Point) -> np.ndarray:
        x, y = self.widget.position_of(ras).toPoint().toTuple()
        return self.pixels()[y, x].astype(int)
