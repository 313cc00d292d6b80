"""Step 1: starting a case, and the worklist."""

from pathlib import Path

import qt
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from ILDAnnotateLib import jobs
from ILDAnnotateLib.display import Display
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.workspace import IMAGES, StepPanel, Workspace
from ildcad.io.images import is_itk_file
from ildcad.reference.case import restore_previous
from ildcad.reference.worklist import Entry, list_cases, write_manifest
from ildslicer import volumes
from ildslicer.module import ModuleWidget
from ildslicer.panel import unused_path
from ildslicer.tables import fill_table, prepare_table, tint_cell

TINTS = {
    "finished": "#cdebcd",
    "normal": "#cdebcd",
    "in progress": "#fff4d6",
    "image moved": "#ffd9c9",
    "damaged": "#ffd9c9",
}


class ImagesPanel(StepPanel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, workspace, IMAGES)
        self._entries: list[Entry] = []
        self._listed: object = None
        self.bind(self.ui.ctSelector, self.settings, "ct")
        self.bind(self.ui.radiographSelector, self.settings, "radiograph")
        self.on_click(self.ui.folderButton, self._choose_folder)
        self.on_click(self.ui.exampleButton, self.load_example)
        self.on_click(self.ui.startButton, self.start_case)
        self.on_click(self.ui.repairButton, self._repair)
        self.on_click(self.ui.manifestButton, self._export_manifest)
        prepare_table(self.ui.caseTable, [_("Case"), _("Status")])
        self.ui.caseTable.connect("cellClicked(int,int)", self._on_row)

    def enter(self) -> None:
        self._listed = None

    def refresh(self) -> None:
        super().refresh()
        if not self.is_current:
            self._listed = None
            return
        settings, obstacle, is_idle = self.settings, self.workspace.obstacle, not self.jobs.is_busy
        self.ui.folderText.text = settings.cases_folder
        self.ui.startButton.enabled = is_idle and bool(settings.ct and settings.radiograph)
        self.ui.exampleButton.enabled = self.ui.caseTable.enabled = is_idle
        self.ui.repairButton.visible = bool(obstacle)
        if obstacle:
            locate = _("Locate the {image}...").format(image=obstacle.moved_image)
            self.ui.repairButton.text = locate if obstacle.moved_image else _("Restore the save before the last")
        if self._listed != settings.cases_folder:
            self._listed = settings.cases_folder
            self._list_cases()

    def show_case(self, session: Session, display: Display) -> None:
        display.arrange(None, hides_ct=False)
        display.show_areas(False)
        display.show_lines(None)

    def load_example(self) -> None:
        def add(images: tuple[sitk.Image, sitk.Image, sitk.Image]) -> None:
            self.settings.ct = volumes.volume_from_image(images[0], _("Phantom CT"))
            self.settings.radiograph = volumes.volume_from_image(images[1], _("Phantom radiograph"))
            volumes.volume_from_image(images[2], _("Phantom CT lesions"), labels=True)

        self.jobs.run(jobs.make_example, on_done=add)

    def start_case(self) -> None:
        if not (self.settings.cases_folder or self._choose_folder()):
            return
        ct, radiograph = self.settings.ct, self.settings.radiograph
        folder = unused_path(Path(self.settings.cases_folder), self.ui.nameText.text or radiograph.GetName(), "case")

        def done(opened: jobs.Opened) -> None:
            self.ui.nameText.text = ""
            self.workspace.adopt(opened)

        with self.jobs.explaining():
            images = volumes.shared("annotated CT", ct), volumes.shared("annotated radiograph", radiograph)
            self.jobs.run(jobs.start_case, *images, folder, on_done=done, needs=[ct, radiograph])

    def _choose_folder(self) -> bool:
        if folder := self.ask_for_folder(_("Keep the cases in which folder?")):
            self.settings.cases_folder, self._listed = str(folder), None
            self.module.request_refresh()
        return bool(folder)

    def _list_cases(self) -> None:
        folder, table = Path(self.settings.cases_folder), self.ui.caseTable
        self._entries = list_cases(folder) if self.settings.cases_folder and folder.is_dir() else []
        fill_table(table, [[entry.folder.name, entry.status] for entry in self._entries])
        table.clearSelection()
        for row, entry in enumerate(self._entries):
            tint_cell(table, row, 1, TINTS.get(entry.status))
        self.ui.manifestButton.enabled = any(entry.is_ready for entry in self._entries)

    def _on_row(self, row: int) -> None:
        self.workspace.open(self._entries[row].folder)

    def _repair(self) -> None:
        workspace, folder = self.workspace, Path(self.settings.case_folder)
        if not (workspace.obstacle and (image := workspace.obstacle.moved_image)):
            with self.jobs.explaining():
                restore_previous(folder)
                workspace.open(folder)
        elif name := qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), _("Where is the {image}?").format(image=image)
        ):
            path = Path(name)
            is_one_of_a_series = image == "CT" and not is_itk_file(path) and path.suffix.lower() != ".zip"
            workspace.open(folder, workspace.located | {image: path.parent if is_one_of_a_series else path})

    def _export_manifest(self) -> None:
        folder = Path(self.settings.cases_folder)
        caption, suggestion = _("Save the training manifest"), str(folder / "manifest.csv")
        if name := qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), caption, suggestion, "CSV (*.csv)"):
            with self.jobs.explaining():
                entries = list_cases(folder)
                count = write_manifest(entries, Path(name), overwrite=True)  # the dialog has asked
                self.jobs.say(
                    _("Listed {count} of {total} cases in {file}").format(count=count, total=len(entries), file=name)
                )
