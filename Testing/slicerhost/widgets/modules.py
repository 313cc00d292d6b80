"""Finding and loading scripted modules, as Slicer's module factory does."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import slicer
from PySide6.QtCore import QObject
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QVBoxLayout

from Testing.slicerhost.pythonqt.proxy import wrap
from Testing.slicerhost.pythonqt.standin import StandIn
from Testing.slicerhost.widgets.node_selector import qMRMLWidget


class qSlicerLoadableModule(StandIn, QObject):
    """A module of Slicer's own, of which the host has only the logic."""

    def __init__(self, name: str, logic: Any) -> None:
        super().__init__()
        self.setObjectName(name)
        self._logic = logic

    def logic(self) -> Any:
        return self._logic


class qSlicerScriptedLoadableModuleWidget(qMRMLWidget):
    def __init__(self, python_class: type) -> None:
        super().__init__()
        QVBoxLayout(self).setContentsMargins(6, 6, 6, 6)
        self._python = python_class(wrap(self))
        setattr(slicer.modules, python_class.__name__, self._python)
        self._python.setup()
        self.setMRMLScene(slicer.mrmlScene)

    def self(self) -> Any:
        return self._python

    def enter(self) -> None:
        getattr(self._python, "enter", lambda: None)()

    def exit(self) -> None:
        getattr(self._python, "exit", lambda: None)()


class qSlicerScriptedLoadableModule(StandIn, QObject):
    title = helpText = acknowledgementText = ""
    categories: tuple[str, ...] = ()
    contributors: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    hidden = False

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.setObjectName(file.stem)
        self.path = str(file)
        self.icon = QIcon()
        self._widget: qSlicerScriptedLoadableModuleWidget | None = None
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        self._source = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._source)
        setattr(slicer.modules, f"{file.stem}Instance", getattr(self._source, file.stem)(wrap(self)))

    def widgetRepresentation(self) -> qSlicerScriptedLoadableModuleWidget:
        if self._widget is None:
            self._widget = qSlicerScriptedLoadableModuleWidget(getattr(self._source, f"{self.objectName()}Widget"))
        return self._widget


class qSlicerModuleManager(StandIn, QObject):
    def __init__(self) -> None:
        super().__init__()
        self.modules: dict[str, Any] = {}

    def add(self, module: QObject) -> None:
        self.modules[module.objectName()] = module
        setattr(slicer.modules, module.objectName().lower(), wrap(module))

    def load_folder(self, folder: Path) -> None:
        """Every ``.py`` directly in the folder is a module."""
        sys.path.append(str(folder))
        for file in sorted(folder.glob("*.py")):
            self.add(qSlicerScriptedLoadableModule(file))

    def unload_all(self) -> None:
        for name in self.modules:
            self.send("moduleAboutToBeUnloaded(QString)", name)

    def module(self, name: str) -> Any:
        return self.modules.get(name)
