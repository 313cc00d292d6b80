"""The main window: the module selector, file actions, the module panel and the views."""

from pathlib import Path
from typing import Any

import slicer
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QMainWindow, QScrollArea, QSplitter, QToolBar, QWidget

from Testing.slicerhost.pythonqt.standin import StandIn
from Testing.slicerhost.widgets.modules import qSlicerModuleManager, qSlicerScriptedLoadableModule

PANEL_WIDTH_PX = 470


class qSlicerModuleSelectorToolBar(StandIn, QToolBar):
    def __init__(self, manager: qSlicerModuleManager, panel: QScrollArea) -> None:
        super().__init__()
        self.selectedModule = ""
        self._manager = manager
        self._panel = panel
        self._choices = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._choices.activated.connect(lambda: self.selectModule(self._choices.currentData()))
        self.addWidget(self._choices)

    def list_modules(self) -> None:
        for name, module in self._manager.modules.items():
            if isinstance(module, qSlicerScriptedLoadableModule):
                self._choices.addItem(module.icon, module.title, name)

    def selectModule(self, name: str) -> None:
        """An empty name leaves the panel empty."""
        if name == self.selectedModule:
            return
        if previous := self._panel.takeWidget():
            previous.exit()
        self.selectedModule = name
        self._choices.setCurrentIndex(self._choices.findData(name))
        if name:
            widget = self._manager.modules[name].widgetRepresentation()
            self._panel.setWidget(widget)
            widget.enter()


class qSlicerMainWindow(StandIn, QMainWindow):
    def __init__(self, manager: qSlicerModuleManager, viewport: QWidget, database: Any) -> None:
        super().__init__()
        self.setObjectName("qSlicerMainWindow")
        self.setWindowTitle("SlicerILD test host (not desktop Slicer)")
        self._database = database
        self.panel = QScrollArea(widgetResizable=True, minimumWidth=PANEL_WIDTH_PX)
        self._selector = qSlicerModuleSelectorToolBar(manager, self.panel)
        self.addToolBar(self._selector)
        splitter = QSplitter(Qt.Orientation.Horizontal)
        splitter.addWidget(self.panel)
        splitter.addWidget(viewport)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([PANEL_WIDTH_PX, 1030])
        self.setCentralWidget(splitter)
        self._selector.addAction("Add data", self._add_data)
        self._selector.addAction("Add DICOM series", self._add_series)
        self._selector.addAction("Save scene", self._save_scene)
        self._selector.addAction("Close scene", lambda: slicer.mrmlScene.Clear(0))
        self.resize(1500, 940)

    def moduleSelector(self) -> qSlicerModuleSelectorToolBar:
        return self._selector

    def open_path(self, path: Path) -> None:
        if path.is_dir():
            import SimpleITK as sitk

            files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path))
            self._database.load_series(list(map(Path, files)), path.name)
        elif path.suffix == ".mrb":
            slicer.util.loadScene(str(path), {"clear": True})
        else:
            slicer.util.loadVolume(str(path), {})

    def _add_data(self) -> None:
        for file in QFileDialog.getOpenFileNames(self, "Add images or a scene")[0]:
            self.open_path(Path(file))

    def _add_series(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder with one DICOM series"):
            self.open_path(Path(folder))

    def _save_scene(self) -> None:
        if file := QFileDialog.getSaveFileName(self, "Save the scene", "scene.mrb", "Scene (*.mrb)")[0]:
            slicer.util.saveScene(file, {})
