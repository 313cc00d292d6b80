"""Modal dialogs, which a test answers in advance and a person answers as usual."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QFileDialog, QMessageBox

from Testing.slicerhost.pythonqt.proxy import DIFFERENCES
from Testing.slicerhost.pythonqt.standin import StandIn

is_interactive = False
answers: list[Any] = []
"""For the dialogs to come: True or False for a question, a path or "" for a file dialog."""
shown: list[str] = []
"""The text of each dialog so far."""

Button = QMessageBox.StandardButton


def _answer(text: str) -> Any:
    shown.append(text)
    if not answers:
        raise AssertionError(f"A dialog opened that the test did not expect: {text}")
    return answers.pop(0)


class ctkMessageBox(StandIn, QMessageBox):
    def exec(self) -> int:
        if is_interactive:
            return super().exec()
        if self.standardButtons() == Button.Ok:
            shown.append(self.text())
            return Button.Ok.value
        offered = (Button.Ok, Button.Yes) if _answer(self.text()) else (Button.Cancel, Button.No)
        return next(button.value for button in offered if self.standardButtons() & button)


def _file_dialog(name: str) -> Callable[..., Any]:
    def ask(parent: Any = None, caption: str = "", *arguments: Any) -> Any:
        if not is_interactive:
            return str(_answer(caption))
        chosen = getattr(QFileDialog, name)(parent, caption, *arguments)
        return chosen[0] if isinstance(chosen, tuple) else chosen  # PythonQt leaves out the selected filter.

    return ask


for _name in ("getExistingDirectory", "getOpenFileName", "getSaveFileName"):
    DIFFERENCES[f"QFileDialog.{_name}"] = _file_dialog(_name)
