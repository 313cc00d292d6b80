"""Moving between the steps, undo, and what is wrong with the case."""

from slicer.i18n import tr as _

from ILDAnnotateLib.workspace import IMAGES, STEPS, Workspace
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text


class StepsPanel(Panel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, "ILDAnnotateSteps.ui")
        self._workspace = workspace
        self._buttons = {step: getattr(self.ui, f"{step}Button") for step in STEPS}
        for step in STEPS:
            self._connect(step)
        for button, action, keys in (
            (self.ui.undoButton, workspace.undo, "Ctrl+Z"),
            (self.ui.redoButton, workspace.redo, "Ctrl+Y"),
        ):
            button.connect("clicked()", action)
            module.add_shortcut(keys, button.click)

    def exit(self) -> None:
        workspace = self._workspace
        workspace.collect()
        if workspace.display:
            workspace.display.release()

    def refresh(self) -> None:
        workspace = self._workspace
        workspace.follow_scene()
        session = workspace.session
        for step, button in self._buttons.items():
            button.checked, button.enabled = step == workspace.step, bool(session) or step == IMAGES
        self.ui.undoButton.enabled = bool(session and session.history.can_undo)
        self.ui.redoButton.enabled = bool(session and session.history.can_redo)
        if not session:
            self.ui.caseLabel.text = _("No case is open")
            show_text(self.ui.cautionsLabel, [])
            return
        case = session.history.case
        self.ui.caseLabel.text = (_("{name} (finished)") if case.annotation.is_finished else "{name}").format(
            name=case.folder.name
        )
        show_text(
            self.ui.cautionsLabel,
            [*session.problems, *(session.fit.cautions if session.fit else ()), *case.sources.cautions],
        )

    def _connect(self, step: str) -> None:
        self._buttons[step].connect("clicked()", lambda: self._workspace.go_to(step))
