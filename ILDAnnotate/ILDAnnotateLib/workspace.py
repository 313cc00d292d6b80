"""The case that is open, the step that the reader is at, and the one way in which a case changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from ILDAnnotateLib import drawing, jobs
from ILDAnnotateLib.display import Display
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.shapes import Shapes
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel
from ildslicer.state import Field, NodeField, State

IMAGES, LANDMARKS, OUTLINES, UNION, GRADES = STEPS = ("images", "landmarks", "outlines", "union", "grades")


class Settings(State):
    ct = NodeField()
    radiograph = NodeField()
    cases_folder = Field("")
    case_folder = Field("")
    """The open case. A saved scene holds only this, and opens the case again."""
    step = Field(IMAGES)
    slice_mm = Field(-1e6)
    shows_areas = Field(True)
    writes_dicom = Field(False)


class Workspace:
    def __init__(self, module: ModuleWidget) -> None:
        self._module, self.settings = module, Settings(module.logic)
        self.session: Session | None = None
        self.display: Display | None = None
        self.shapes: list[Shapes[Any]] = []
        self.obstacle: jobs.Obstacle | None = None
        self.located: dict[str, Path] = {}
        self._tried = ""

    @property
    def step(self) -> str:
        return self.settings.step if self.session else IMAGES

    def new_shapes(self, view: str, on_moving: Callable[[], None] = lambda: None) -> Shapes[Any]:
        self.shapes.append(Shapes(self._module, view, on_moving))
        return self.shapes[-1]

    def collect(self) -> None:
        """Store whatever the reader is in the middle of drawing."""
        for shapes in self.shapes:
            shapes.collect(stop=True)

    def go_to(self, step: str) -> None:
        self.collect()
        self.settings.step = step
        self._module.request_refresh()

    def follow_scene(self) -> None:
        """Open the case that the scene names. If one of its nodes was deleted, that brings it back."""
        if self.display and not all(map(drawing.is_in_scene, self.display.nodes)):
            self.close()
        if self.settings.case_folder != self._tried:
            self.close()
            if self.settings.case_folder:
                self.open(Path(self.settings.case_folder))

    def open(self, folder: Path, located: dict[str, Path] | None = None) -> None:
        self.collect()
        self.close()
        self.located = located or {}
        self.settings.case_folder = self._tried = str(folder)
        self._module.jobs.run(jobs.open_case, folder, self.located, on_done=self.adopt)

    def adopt(self, opened: jobs.Opened | jobs.Obstacle) -> None:
        if isinstance(opened, jobs.Obstacle):
            self.obstacle = opened
            self._module.jobs.complain(opened.message)
            return
        self.close()
        self.session = Session(opened)
        self.display = Display(opened, self.session, self._module.request_refresh)
        self.settings.case_folder = self._tried = str(opened.case.folder)
        if self.settings.step == IMAGES:
            self.settings.step = LANDMARKS

    def close(self) -> None:
        for shapes in self.shapes:
            shapes.clear()
        if self.display:
            self.display.remove()
        self.session = self.display = self.obstacle = None
        self._tried = ""

    def edit(self, **changes: Any) -> None:
        """Change fields of the annotation, and save."""
        self._change(lambda session: session.history.edit(**changes))

    def undo(self) -> None:
        self.collect()
        self._change(lambda session: session.history.undo())

    def redo(self) -> None:
        self.collect()
        self._change(lambda session: session.history.redo())

    def _change(self, action: Callable[[Session], None]) -> None:
        if not self.session:
            return
        try:
            action(self.session)
            self._module.jobs.say(self.session.update())
        except OSError as error:
            self.session.update()
            message = _(
                "The case could not be saved ({cause}). Your work is still here, and the next change tries again."
            )
            self._module.jobs.complain(message.format(cause=error))


class StepPanel(Panel):
    """Visible in its own step only, where it also says what the views show."""

    def __init__(self, module: ModuleWidget, workspace: Workspace, step: str) -> None:
        super().__init__(module, f"ILDAnnotate{step.title()}.ui")
        self.workspace, self.settings, self._step = workspace, workspace.settings, step

    @property
    def is_current(self) -> bool:
        return self.workspace.step == self._step

    def refresh(self) -> None:
        self.widget.visible = self.is_current
        session, display = self.workspace.session, self.workspace.display
        if self.is_current and session and display:
            self.show_case(session, display)
        else:
            self.hide_case()

    def show_case(self, session: Session, display: Display) -> None:
        """Fill the form and the views."""

    def hide_case(self) -> None:
        """Take this step's markups out of the views."""

    def on_click(self, button: Any, action: Callable[[], object], key: str = "") -> None:
        button.connect("clicked()", lambda: action())
        if key:
            self.module.add_shortcut(key, button.click, lambda: self.is_current)
