"""Starting the host: ``slicer.app``, and the modules ``qt`` and ``ctk``."""

import atexit
import os
import pkgutil
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import slicer
from PySide6.QtCore import QSettings, Qt, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from Testing.slicerhost import dialogs, widgets
from Testing.slicerhost.pythonqt.proxy import DIFFERENCES, look_up, wrap
from Testing.slicerhost.pythonqt.standin import StandIn
from Testing.slicerhost.scene import create_scene
from Testing.slicerhost.widgets.files import ctkDICOMDatabase, qSlicerCoreIOManager
from Testing.slicerhost.widgets.layout_manager import qSlicerLayoutManager
from Testing.slicerhost.widgets.main_window import qSlicerMainWindow
from Testing.slicerhost.widgets.modules import qSlicerLoadableModule, qSlicerModuleManager
from Testing.slicerhost.widgets.slice_view import qMRMLSliceView

DESKTOP_MODULES = {
    "slicer.ScriptedLoadableModule": "scripted_module",
    "slicer.i18n": "i18n",
    "slicer.packaging": "packaging",
    "SampleData": "sample_data",
}


class qSlicerApplication(StandIn, QApplication):
    def __init__(self, temporary_folder: str) -> None:
        super().__init__(["Slicer"])
        self.setOrganizationName("SlicerILD host")
        self.setStyle("Fusion")
        QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, temporary_folder)
        self.temporaryPath = self.cachePath = self.defaultScenePath = temporary_folder
        self._scene, self._logic, logics = create_scene(temporary_folder)
        self._modules = qSlicerModuleManager()
        for name, logic in logics.items():
            self._modules.add(qSlicerLoadableModule(name, logic))
        self._files = qSlicerCoreIOManager()
        self._database = ctkDICOMDatabase()
        self._layouts: qSlicerLayoutManager | None = None
        self.window: Any = None

    def open_window(self) -> None:
        self._layouts = qSlicerLayoutManager(self._scene, self._logic)
        self.window = qSlicerMainWindow(self._modules, self._layouts.viewport(), self._database)
        self.window.moduleSelector().list_modules()
        self.window.show()
        self.window.activateWindow()

    def mrmlScene(self) -> Any:
        return self._scene

    def applicationLogic(self) -> Any:
        return self._logic

    def moduleManager(self) -> qSlicerModuleManager:
        return self._modules

    def layoutManager(self) -> qSlicerLayoutManager | None:
        return self._layouts

    def coreIOManager(self) -> qSlicerCoreIOManager:
        return self._files

    def dicomDatabase(self) -> ctkDICOMDatabase:
        return self._database

    def userSettings(self) -> QSettings:
        return QSettings()

    def topLevelWidgets(self) -> list[Any]:
        return [self.window] if self.window else []

    def testingEnabled(self) -> bool:
        return False

    def pauseRender(self) -> None:
        """The host renders only from the event loop, so there is nothing to pause."""

    resumeRender = pauseRender


def _setting_as_text(settings: QSettings, key: str, default: object = None) -> object:
    value = settings.value(key, default)
    is_stored_number = settings.contains(key) and isinstance(value, bool | int | float)
    return str(value).lower() if is_stored_number else value


def _print_unless_about_the_platform(kind: object, context: object, message: str) -> None:
    if not message.startswith("This plugin does not support"):
        print(message, file=sys.stderr)


def _provide_python_slicer(folder: Path) -> None:
    """On the desktop, PythonSlicer is a launcher too, and the interpreter outlives it if it is killed."""
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\n', "utf-8")
    launcher.chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{folder}"


def _make_namespaces() -> None:
    for name in ("qt", "ctk"):
        sys.modules[name] = ModuleType(name)
    for name in ("qt", "ctk", "slicer"):
        vars(sys.modules[name])["__getattr__"] = partial(look_up, name)
    # The wheel copies slicer.util into slicer, and has names that the desktop lacks.
    for name in [name for name in vars(slicer) if not name.startswith(("_", "vtk")) and name != "util"]:
        delattr(slicer, name)
    del slicer.util.LazyImport
    slicer.modules, slicer.selfTests = ModuleType("slicer.modules"), {}
    for name, file in DESKTOP_MODULES.items():
        sys.modules[name] = import_module(f"Testing.slicerhost.desktop.{file}")
        if name.startswith("slicer."):
            setattr(slicer, name.removeprefix("slicer."), sys.modules[name])
    import_module("Testing.slicerhost.pythonqt.forms")
    for found in pkgutil.iter_modules(widgets.__path__):
        import_module(f"{widgets.__name__}.{found.name}")
    DIFFERENCES["QSettings.value"] = _setting_as_text
    DIFFERENCES["QTableWidgetItem.setTextAlignment"] = lambda item, flags: item.setTextAlignment(
        Qt.AlignmentFlag(flags)
    )


def start(module_folders: Iterable[Path], interactive: bool = False, main_window: bool = True) -> qSlicerApplication:
    """Start once per process, in the desktop's order: the modules, the window, and then ``startupCompleted``."""
    if not interactive:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        qInstallMessageHandler(_print_unless_about_the_platform)
    if sys.platform == "linux":
        os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
    os.environ.setdefault("EGL_LOG_LEVEL", "fatal")
    dialogs.is_interactive = qMRMLSliceView.is_painting = interactive
    folder = tempfile.mkdtemp(prefix="slicerhost-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _provide_python_slicer(Path(folder))
    _make_namespaces()
    app = qSlicerApplication(folder)
    atexit.register(app.moduleManager().unload_all)
    slicer.app, slicer.mrmlScene, slicer.dicomDatabase = wrap(app), app.mrmlScene(), wrap(app.dicomDatabase())
    for module_folder in module_folders:
        app.moduleManager().load_folder(module_folder)
    if main_window:
        app.open_window()
    app.send("startupCompleted()")
    app.processEvents()
    return app
