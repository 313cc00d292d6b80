"""The base classes of the modules. Slicer imports this file at start-up, so it imports nothing heavy."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleWidget,
)
from slicer.util import VTKObservationMixin

import ildcad
from ildslicer import layouts

if TYPE_CHECKING:
    from ildslicer.panel import Panel


class Module(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.categories = [translate("qSlicerAbstractCoreModule", "Chest Imaging")]
        parent.contributors = ["The SlicerILD developers"]
        parent.dependencies = ["Colors", "Markups", "Plots", "SampleData", "SegmentEditor", "Segmentations", "Volumes"]
        parent.acknowledgementText = _(
            "The methods build on Arzhaeva and others, Medical Physics 34 (2007) and 37 (2010)."
        )
        # A saved scene names its layout by number, so the layouts must be known before any scene is read.
        slicer.app.connect("startupCompleted()", layouts.register_all)

    def add_sample(self, name: str, load: Callable[[Any], None]) -> None:
        """Offer generated images in Sample Data. ``load`` receives the module's widget."""

        def open_and_load(source: object) -> None:
            slicer.util.selectModule(self.moduleName)
            load(slicer.util.getModuleWidget(self.moduleName))

        def register() -> None:
            import SampleData

            SampleData.SampleDataLogic.registerCustomSampleDataSource(
                category="SlicerILD",
                sampleName=name,
                uris="generated:",
                fileNames=name,
                nodeNames=name,
                thumbnailFileName=self.resourcePath(f"Icons/{self.moduleName}.png"),
                customDownloader=open_and_load,
            )

        slicer.app.connect("startupCompleted()", register)


class ModuleWidget(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """Stacks a module's panels, and keeps them in step with its parameter node and the scene."""

    def create_panels(self) -> Sequence["Panel"]:
        """The panels from top to bottom. The job bar goes below the first. Import them here, not at the file's top."""
        raise NotImplementedError

    def warm_up_job(self) -> Callable[..., None] | None:
        """A job that the worker runs when the module is first opened, so that the first click waits for no import."""
        return None

    def setup(self) -> None:
        from ildslicer.job_bar import JobBar
        from ildslicer.state import State

        super().setup()
        self.logic = ScriptedLoadableModuleLogic()
        self.logic.moduleName = self.moduleName
        self.is_open = self._is_warm = self._is_refreshing = self._is_follow_up = False
        self._state = State(self.logic)
        self._watched = VTKObservationMixin()
        self._shortcuts: list[tuple[Any, Callable[[], object]]] = []
        self._refresh_timer = qt.QTimer()
        self._refresh_timer.setSingleShot(True)
        self._refresh_timer.connect("timeout()", self.refresh)
        self.jobs = JobBar(self.request_refresh)
        self.panels = list(self.create_panels())
        first, *others = (panel.widget for panel in self.panels)
        notice = qt.QLabel(ildcad.RESEARCH_USE)
        notice.styleSheet = "font-style: italic"
        for widget in (first, self.jobs.widget, *others, notice):
            self.layout.addWidget(widget)
        self.layout.addStretch(1)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.EndCloseEvent, self._on_scene_replaced)
        self.addObserver(scene, scene.EndImportEvent, self._on_scene_replaced)
        self.addObserver(scene, scene.NodeRemovedEvent, self._on_node_removed)
        for event in (scene.NodeAddedEvent, scene.EndBatchProcessEvent):
            self.addObserver(scene, event, self.request_refresh)
        self._needs_entering = True

    def enter(self) -> None:
        from ildslicer import dependencies
        from ildslicer.runner import Job, runner

        self.is_open = self._needs_entering = True
        self.refresh()
        if not self._is_warm and (job := self.warm_up_job()) and dependencies.are_installed():
            self._is_warm = True
            runner().submit(Job(job))

    def exit(self) -> None:
        self.is_open = False
        self._leave_panels()

    def cleanup(self) -> None:
        from ildslicer.runner import runner

        self.exit()
        self.removeObservers()
        self._watched.removeObservers()
        self.jobs.cancel()
        runner().stop()
        self._refresh_timer.stop()
        for shortcut, _applies in self._shortcuts:
            shortcut.deleteLater()
        self._shortcuts.clear()

    def add_shortcut(
        self, keys: str, action: Callable[[], object], applies: Callable[[], object] = lambda: True
    ) -> None:
        """A key that works anywhere in the window, while the module is open and ``applies()`` at the last refresh."""
        shortcut = qt.QShortcut(slicer.util.mainWindow() or self.parent)
        shortcut.key = qt.QKeySequence(keys)
        shortcut.enabled = False
        shortcut.connect("activated()", action)
        self._shortcuts.append((shortcut, applies))

    def request_refresh(self, *_event: object) -> None:
        """Refresh from the event loop: an observer must not change the scene while the scene is changing."""
        if self.is_open:
            self._refresh_timer.start(0)

    def refresh(self) -> None:
        if self._is_refreshing:  # A change of layout runs the event loop.
            self.request_refresh()
        elif self.is_open and not slicer.mrmlScene.IsBatchProcessing():
            self._refresh_timer.stop()
            self._is_refreshing = True
            try:
                self._refresh_panels()
            finally:
                self._is_refreshing = False
                # What a refresh changes gets one more refresh, and no chain of them.
                self._is_follow_up = self._refresh_timer.active and not self._is_follow_up
                if not self._is_follow_up:
                    self._refresh_timer.stop()

    def _refresh_panels(self) -> None:
        is_newer = self._state.is_from_newer_version
        for panel in self.panels:
            panel.widget.enabled = not is_newer
        if is_newer:
            self.jobs.complain(_("This scene was saved by a newer SlicerILD. Update the extension to use it."))
            return
        if self._needs_entering:
            self._needs_entering = False
            for panel in self.panels:
                panel.enter()
        for panel in self.panels:
            panel.show_bound_fields()
            panel.refresh()
        for shortcut, applies in self._shortcuts:
            shortcut.enabled = bool(applies())
        self._observe_parameter_nodes()

    def wait(self) -> None:
        """Keep the application alive until the module's jobs are done. For scripts and self-tests."""
        while self.jobs.is_busy:
            slicer.app.processEvents()
            time.sleep(0.005)
        self.refresh()

    def _observe_parameter_nodes(self) -> None:
        self._watched.removeObservers()
        for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode"):
            self._watched.addObserver(node, vtk.vtkCommand.ModifiedEvent, self.request_refresh)

    def _leave_panels(self) -> None:
        for shortcut, _applies in self._shortcuts:
            shortcut.enabled = False
        if not self._needs_entering:
            self._needs_entering = True
            for panel in self.panels:
                panel.exit()

    def _on_scene_closing(self, *_event: object) -> None:
        from ildslicer.runner import runner

        self.jobs.cancel()
        self.jobs.say("")
        runner().forget()
        self._leave_panels()

    def _on_scene_replaced(self, *_event: object) -> None:
        self._leave_panels()
        self.request_refresh()

    def _on_node_removed(self, *_event: object) -> None:
        self.jobs.drop_orphans()
        self.request_refresh()
