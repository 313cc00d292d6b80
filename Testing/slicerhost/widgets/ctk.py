"""CTK's general widgets."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDoubleSpinBox, QHBoxLayout, QPushButton, QSlider, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn


def row(owner: QWidget, *widgets: QWidget) -> None:
    layout = QHBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)


class ctkCollapsibleButton(StandIn, QWidget):
    """Collapses by clipping, so that it leaves the visibility of its children to their owner."""

    BAR_PX = 24

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._is_collapsed = False
        self._text = ""
        self.bar = QPushButton(self)
        self.bar.setStyleSheet("text-align: left; padding-left: 6px")
        self.bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar.clicked.connect(lambda: setattr(self, "collapsed", not self.collapsed))
        self.setContentsMargins(0, self.BAR_PX, 0, 0)

    @property
    def text(self) -> str:
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = text
        self.bar.setText(f"{'▸' if self.collapsed else '▾'}  {text}")

    @property
    def collapsed(self) -> bool:
        return self._is_collapsed

    @collapsed.setter
    def collapsed(self, collapsed: bool) -> None:
        if collapsed != self._is_collapsed:
            self._is_collapsed = collapsed
            self.text = self._text
            self.setMinimumHeight(self.BAR_PX if collapsed else 0)
            self.setMaximumHeight(self.BAR_PX if collapsed else 2**24 - 1)
            self.send("contentsCollapsed(bool)", collapsed)

    def resizeEvent(self, event: QResizeEvent | QEvent) -> None:
        self.bar.setGeometry(0, 0, self.width(), self.BAR_PX)
        self.bar.raise_()


def _of_spin_box(name: str) -> property:
    def write(widget: "ctkSliderWidget", value: object) -> None:
        widget.spin_box.setProperty(name, value)
        widget.place_slider()

    return property(lambda widget: widget.spin_box.property(name), write)


class ctkSliderWidget(StandIn, QWidget):
    value, minimum, maximum, singleStep, decimals, suffix, prefix = map(
        _of_spin_box, ("value", "minimum", "maximum", "singleStep", "decimals", "suffix", "prefix")
    )
    pageStep = 10.0

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.spin_box = QDoubleSpinBox(maximum=99, keyboardTracking=False)
        row(self, self.slider, self.spin_box)
        self.place_slider()
        self.slider.valueChanged.connect(lambda steps: self.setValue(self.minimum + steps * self.singleStep))
        self.spin_box.valueChanged.connect(self._on_value)

    def setValue(self, value: float) -> None:
        self.value = value

    def place_slider(self) -> None:
        self.slider.blockSignals(True)
        self.slider.setRange(0, round((self.maximum - self.minimum) / self.singleStep))
        self.slider.setValue(round((self.value - self.minimum) / self.singleStep))
        self.slider.blockSignals(False)

    def _on_value(self, value: float) -> None:
        self.place_slider()
        self.send("valueChanged(double)", value)
