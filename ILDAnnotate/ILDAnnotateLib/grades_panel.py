"""Step 5: grading subtlety from the radiograph alone, and finishing the case."""

from typing import Any

from slicer.i18n import tr as _

from ILDAnnotateLib import jobs
from ILDAnnotateLib.display import Display
from ILDAnnotateLib.regions import Regions
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.workspace import GRADES, StepPanel, Workspace
from ildcad.errors import InputError
from ildcad.radiograph.subtlety import SUBTLETY_COLOURS, UNGRADED
from ildcad.reference.standard import refuse_unfinished
from ildslicer.module import ModuleWidget
from ildslicer.overlays import rgb
from ildslicer.tables import fill_table, prepare_table, tint_cell


def _descriptions() -> list[tuple[str, str]]:
    """2007 paper, section II.C."""
    return [
        (_("1  Obvious"), _("easy")),
        (_("2  Relatively obvious"), _("relatively easy")),
        (_("3  Subtle"), _("difficult")),
        (_("4  Very subtle"), _("almost impossible")),
        (_("Not graded"), ""),
    ]


class GradesPanel(StepPanel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, workspace, GRADES)
        self.regions = Regions(workspace, "grades", {grade: rgb(colour) for grade, colour in SUBTLETY_COLOURS.items()})
        self._grade = 1
        prepare_table(self.ui.gradeTable, [_("Grade"), _("Detection is"), _("Area (cm²)")])
        self.ui.gradeTable.connect("cellClicked(int,int)", self._choose)
        for row in range(UNGRADED - 1):
            module.add_shortcut(str(row + 1), self._chooser(row), lambda: self.is_current)
        module.add_shortcut("o", self.ui.overlayBox.toggle, lambda: self.is_current)
        self.bind(self.ui.overlayBox, self.settings, "shows_areas")
        self.bind(self.ui.dicomBox, self.settings, "writes_dicom")
        self.on_click(self.ui.drawButton, self._draw, "d")
        self.on_click(self.ui.restButton, lambda: workspace.edit(base_grade=self._grade))
        self.on_click(self.ui.deleteButton, self.regions.shapes.delete_selected, "x")
        self.on_click(self.ui.finishButton, self.finish)

    def hide_case(self) -> None:
        self.regions.show(False)

    def show_case(self, session: Session, display: Display) -> None:
        display.arrange(None, hides_ct=True)
        display.show_areas(self.settings.shows_areas, is_filled=False)  # a tint would change what is being judged
        display.show_lines(None)
        self.regions.show(self.settings.shows_areas)
        table, areas = self.ui.gradeTable, session.standard.areas_cm2.values()
        fill_table(table, [[*texts, f"{area:.0f}"] for texts, area in zip(_descriptions(), areas, strict=True)])
        for row, colour in enumerate(SUBTLETY_COLOURS.values()):
            tint_cell(table, row, 2, colour)
        table.selectRow(self._grade - 1)
        self.ui.deleteButton.enabled = bool(self.regions.shapes.selected)
        self.ui.finishButton.enabled = not self.jobs.is_busy

    def finish(self) -> None:
        self.workspace.collect()
        if not (session := self.workspace.session):
            return
        case = session.history.case
        finished = case.edited(is_finished=True)

        def done(result: dict[str, Any]) -> None:
            if session.history.case is not case:  # it was edited meanwhile, and the worker has saved over that
                session.history.case.save()
                self.jobs.complain(_("The case changed while it was being written. Finish it again."))
                return
            session.history.case = finished
            ungraded = result["areas_cm2"]["ungraded"]
            note = _(" {area:.1f} cm² is not graded.").format(area=ungraded) if ungraded else ""
            self.jobs.say(_("Finished: {area:.0f} cm² is abnormal.").format(area=result["abnormal_cm2"]) + note)

        with self.jobs.explaining():
            if any(shapes.has_faults for shapes in self.workspace.shapes):
                raise InputError(_("A red outline crosses itself, and is not saved. Mend or delete it."))
            refuse_unfinished(case.annotation, session.standard)
            self.jobs.run(jobs.finish, finished, self.settings.writes_dicom, on_done=done)

    def _choose(self, row: int) -> None:
        self._grade = row + 1
        self.module.request_refresh()

    def _chooser(self, row: int) -> Any:
        return lambda: self._choose(row)

    def _draw(self) -> None:
        self.settings.shows_areas = True
        self.regions.draw(self._grade)
