"""Step 4: the union of the outlines, and corrections to it."""

from slicer.i18n import tr as _

from ILDAnnotateLib.display import LIVE, Display
from ILDAnnotateLib.regions import Regions
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.workspace import UNION, StepPanel, Workspace
from ildslicer.module import ModuleWidget
from ildslicer.panel import show_text

REMOVED = (1.0, 0.5, 0.8)


class UnionPanel(StepPanel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, workspace, UNION)
        self.regions = Regions(workspace, "corrections", {0: REMOVED, 1: LIVE})
        self.on_click(self.ui.addButton, lambda: self.regions.draw(1), "d")
        self.on_click(self.ui.removeButton, lambda: self.regions.draw(0), "e")
        self.on_click(self.ui.deleteButton, self.regions.shapes.delete_selected, "x")

    def hide_case(self) -> None:
        self.regions.show(False)

    def show_case(self, session: Session, display: Display) -> None:
        display.arrange(None, hides_ct=False)
        display.show_areas(True, shows_hidden=True)
        display.show_lines(None)
        self.regions.show()
        standard = session.standard
        area = _("Abnormal area: {area:.0f} cm²").format(area=sum(standard.areas_cm2.values()))
        self.ui.areaLabel.text = _("The case is marked as normal.") if session.annotation.is_normal else area
        hidden = _("{share:.0%} of the union (violet) lies behind the heart and diaphragm or outside the lung fields.")
        show_text(self.ui.hiddenLabel, [hidden.format(share=standard.hidden_share)] if standard.hidden_share else [])
        self.ui.deleteButton.enabled = bool(self.regions.shapes.selected)
