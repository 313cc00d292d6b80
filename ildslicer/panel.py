"""One part of a module's panel: a form, its connections, and how it follows the state."""

import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer

from ildcad.cohort.naming import file_name
from ildslicer.state import State, result_nodes

if TYPE_CHECKING:
    from ildslicer.module import ModuleWidget

# The signal that reports a user's change, and the property that holds the value.
BINDINGS = {
    "ctkSliderWidget": ("valueChanged(double)", "value"),
    "QCheckBox": ("toggled(bool)", "checked"),
    "QPushButton": ("toggled(bool)", "checked"),
    "QDoubleSpinBox": ("valueChanged(double)", "value"),
    "QSpinBox": ("valueChanged(int)", "value"),
    "QLineEdit": ("textChanged(QString)", "text"),
}


class Panel:
    """A subclass connects its widgets in ``__init__``, and shows the state in ``refresh``."""

    def __init__(self, module: "ModuleWidget", form: str | Path) -> None:
        """``form`` is a file's name in the module's ``Resources/UI``, or a whole path."""
        self.module = module
        self.jobs = module.jobs
        self.widget = slicer.util.loadUI(str(Path(module.resourcePath("UI")) / form))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self._bound: list[Callable[[], None]] = []

    def refresh(self) -> None:
        """Runs once after any run of changes to the state, the scene's nodes or the jobs, while the module is open."""

    def enter(self) -> None:
        """The module was opened, or a scene was loaded while it is open."""

    def exit(self) -> None:
        """The user left the module, or the scene is about to close."""

    def bind(self, widget: Any, state: State, field: str, then: Callable[[], object] | None = None) -> None:
        """Keep a widget and a field equal, and call ``then`` after the user changes it.

        A combo box's value is its item's data.
        """

        def store(value: Any) -> None:
            if value != getattr(state, field):
                setattr(state, field, value)
                if then:
                    then()

        kind = widget.className()
        if kind == "qMRMLNodeComboBox":
            widget.setMRMLScene(slicer.mrmlScene)
            # Not currentNodeChanged: a selector moves to another node by itself when its own is deleted.
            widget.connect("nodeActivated(vtkMRMLNode*)", store)

            def show(value: Any) -> None:
                widget.sortFilterProxyModel().hiddenNodeIDs = [node.GetID() for node in result_nodes()]
                widget.setCurrentNode(value)
        elif kind == "QComboBox":
            widget.connect("activated(int)", lambda index: store(widget.itemData(index)))

            def show(value: Any) -> None:
                widget.setCurrentIndex(widget.findData(value))
        else:
            signal, name = BINDINGS[kind]
            widget.connect(signal, store)

            def show(value: Any) -> None:
                if getattr(widget, name) != value:
                    setattr(widget, name, value)

        def update() -> None:
            widget.blockSignals(True)
            show(getattr(state, field))
            widget.blockSignals(False)

        self._bound.append(update)

    def show_bound_fields(self) -> None:
        for update in self._bound:
            update()

    def ask_for_folder(self, caption: str) -> Path | None:
        folder = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), caption)
        return Path(folder) if folder else None

    def ask_for_new_folder(self, caption: str, name: str) -> Path | None:
        """An unused path in a folder of the user's choice."""
        parent = self.ask_for_folder(caption)
        return parent and unused_path(parent, name, "result")


def unused_path(parent: Path, name: str, fallback: str) -> Path:
    """``name``, made safe for any file system and numbered so that it replaces nothing."""
    name = re.sub(r"[^\w ()+-]+", "_", name).strip()[:80] or fallback
    name = file_name(name)
    paths = (parent / (name if number == 1 else f"{name} ({number})") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def show_text(label: Any, lines: Iterable[str]) -> None:
    """Fill a label with paragraphs, and hide it if there are none."""
    label.text = "\n".join(lines)
    label.visible = bool(label.text)
