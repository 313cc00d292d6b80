"""Choosing a model and reading its card."""

from collections.abc import Callable, Mapping
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ildcad.io.models import SHIPPED, read_model
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import Field, State

BROWSE = "browse"


class ModelChoice(State):
    model = Field("")
    """A shipped file's name or a whole path. Empty for the first shipped model."""


def model_path(module: ModuleWidget, shipped: Mapping[str, str]) -> Path:
    """The module's chosen model. ``shipped`` gives the label of each shipped file."""
    return SHIPPED / (ModelChoice(module.logic).model or next(iter(shipped)))


class ModelPicker:
    """Drives a panel's ``modelBox``, ``cardButton`` and ``cardText``."""

    def __init__(self, panel: Panel, kind: str, shipped: Mapping[str, str], then: Callable[[], None]) -> None:
        self._panel, self._kind, self._shipped, self._then = panel, kind, shipped, then
        self._choice = ModelChoice(panel.module.logic)
        self._box, self._button, self._text = panel.ui.modelBox, panel.ui.cardButton, panel.ui.cardText
        self._listed = ""
        self._text.hide()
        self._text.minimumHeight = 260
        self._box.connect("activated(int)", self._on_chosen)
        self._button.connect("toggled(bool)", self._show_card)

    @property
    def path(self) -> Path:
        return model_path(self._panel.module, self._shipped)

    @property
    def _name(self) -> str:
        return self._choice.model or next(iter(self._shipped))

    def refresh(self) -> None:
        if self._name != self._listed:
            self._listed = self._name
            self._box.clear()
            for name, label in {**self._shipped, self._name: self._shipped.get(self._name, self.path.name)}.items():
                self._box.addItem(label, name)
            self._box.addItem(_("Another model file..."), BROWSE)
            self._show_card()
        self._box.setCurrentIndex(self._box.findData(self._name))

    def _on_chosen(self, index: int) -> None:
        name = self._box.itemData(index)
        if name == BROWSE:
            window = slicer.util.mainWindow()
            name = qt.QFileDialog.getOpenFileName(window, _("Choose a model"), "", _("Models") + " (*.npz)")
        if name and name != self._name:
            with self._panel.jobs.explaining():
                read_model(SHIPPED / name, self._kind)
                self._choice.model = name
                self._then()
        self.refresh()

    def _show_card(self) -> None:
        self._text.visible = self._button.checked
        self._text.clear()
        if self._button.checked:
            with self._panel.jobs.explaining():
                self._text.markdown = read_model(self.path, self._kind).card or _("This model has no card.")
