"""Choosing the files that a panel works on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ildcad.io.models import SHIPPED
from ildslicer.model_picker import ModelChoice
from ildslicer.panel import Panel
from ildslicer.state import State


def ask_for_table(caption: str) -> Path | None:
    name = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), caption, "", _("Tables") + " (*.csv *.tsv *.txt)")
    return Path(name) if name else None


def bind_path(panel: Panel, edit: Any, button: Any, state: State, field: str, ask: Callable[[], Path | None]) -> None:
    """A path that may be typed, or chosen with the button."""

    def browse() -> None:
        if path := ask():
            setattr(state, field, str(path))

    panel.bind(edit, state, field)
    button.connect("clicked()", browse)


def typed_path(text: str) -> Path:
    """Windows puts quotes round a path that is copied from its file manager."""
    return Path(text.strip().strip('"')).absolute()


def chosen_model(panel: Panel, kind: str) -> Path:
    """The one under the module's options."""
    return SHIPPED / (ModelChoice(panel.module.logic).model or f"{kind}.npz")
