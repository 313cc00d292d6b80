"""Creating a reader study, seeing how far it is, and starting to read."""

from pathlib import Path

from slicer.i18n import tr as _

from ildcad.errors import InputError
from ildcad.evaluation.answer_sheet import answer_sheets
from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import Study, open_study
from ildcad.evaluation.study_tables import progress_lines
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text
from ildslicer.state import Field, State
from ildslicer.studies import jobs, wording
from ildslicer.studies.paths import ask_for_table, bind_path, chosen_model, typed_path
from ildslicer.studies.reading_desk import ReadingDesk


class StudyChoices(State):
    study_folder = Field("")
    study_reader = Field("")
    study_seed = Field(0)
    study_jobs = Field(1)
    study_has_second_read = Field(False)


class StudyPanel(Panel):
    def __init__(self, module: ModuleWidget, kind: str) -> None:
        """``kind`` is ``radiograph`` or ``progression``."""
        super().__init__(module, Path(__file__).with_name("ILDReaderStudy.ui"))
        self._kind, self._choices, ui = kind, StudyChoices(module.logic), self.ui
        self._designs = (
            {"radiograph": _("Eight regions, graded 1 to 5")}
            if kind == jobs.RADIOGRAPH
            else {"reference": _("Reference rating, on seven points"), "blinded": _("Blinded, in three classes")}
        )
        self._described: str | None = None
        self._all_panels: list[Panel] = []
        self.desk: ReadingDesk | None = None
        for design, label in self._designs.items():
            ui.designBox.addItem(label, design)
        ui.designBox.connect("activated(int)", module.request_refresh)
        ask = lambda: self.ask_for_folder(_("Open which study?"))  # noqa: E731
        bind_path(self, ui.folderEdit, ui.folderButton, self._choices, "study_folder", ask)
        self.bind(ui.readerEdit, self._choices, "study_reader")
        self.bind(ui.seedBox, self._choices, "study_seed")
        self.bind(ui.jobsBox, self._choices, "study_jobs")
        self.bind(ui.secondReadBox, self._choices, "study_has_second_read")
        ui.createButton.connect("clicked()", self._create)
        ui.startButton.connect("clicked()", self._start)

    @property
    def _design(self) -> str:
        return list(self._designs)[self.ui.designBox.currentIndex]

    def enter(self) -> None:
        self._described = None

    def exit(self) -> None:
        self._close_desk()

    def refresh(self) -> None:
        if self.desk:
            self.desk.refresh()
            return
        folder = self._choices.study_folder
        self.ui.secondReadBox.enabled = self._design != "reference"
        self.ui.createButton.enabled = not self.jobs.is_busy
        self.ui.startButton.enabled = bool(folder) and not self.jobs.is_busy
        if folder != self._described:
            self._described = folder
            show_text(self.ui.statusLabel, self._status() if folder else [])

    def _open(self) -> Study:
        study = open_study(typed_path(self._choices.study_folder))
        if study.kind not in self._designs:
            other = _("ILD Progression") if self._kind == jobs.RADIOGRAPH else _("ILD Radiograph CAD")
            raise InputError(_("This study is read in the module {name}.").format(name=other))
        return study

    def _status(self) -> list[str]:
        try:
            study = self._open()
            summary = _("{design}: {count} cases.").format(design=self._designs[study.kind], count=len(study.items))
            return [summary, *progress_lines(study, answer_sheets(study))]
        except (InputError, OSError) as error:
            return [str(error)]

    def _create(self) -> None:
        if not (manifest := ask_for_table(_("Which manifest lists the cases?"))):
            return
        if not (out := self.ask_for_new_folder(_("Create the study in which folder?"), f"{self._design} study")):
            return

        def done(failures: dict[str, str]) -> None:
            self._choices.study_folder = str(out)
            if failures:
                self.jobs.complain("\n".join(wording.left_out(failures)))

        request = jobs.Request(self._design, manifest, out, self._choices.study_jobs, chosen_model(self, self._kind))
        has_second_read = self._choices.study_has_second_read and self._design != "reference"
        self.jobs.run(jobs.prepare_study, request, self._choices.study_seed, has_second_read, on_done=done)

    def _start(self) -> None:
        try:
            reading = Reading(self._open(), self._choices.study_reader)
        except (InputError, OSError) as error:
            self.jobs.complain(str(error))
            return
        # The other panels show results, and would keep arranging the views.
        self._all_panels, self.module.panels = self.module.panels, [self]
        for panel in self._others:
            panel.exit()
            panel.widget.hide()
        self.jobs.say("")
        self.ui.studySection.hide()
        self.desk = ReadingDesk(self.module, reading, self._stop)
        self.widget.layout().addWidget(self.desk.widget)
        self.desk.widget.show()
        self.desk.widget.setFocus()  # away from the reader's name, which would take the keys
        self.module.refresh()

    @property
    def _others(self) -> list[Panel]:
        return [panel for panel in self._all_panels if panel is not self]

    def _stop(self) -> None:
        self._close_desk()
        for panel in self._others:
            panel.enter()
        self.module.request_refresh()

    def _close_desk(self) -> None:
        if desk := self.desk:
            self.desk = self._described = None
            desk.close()
            desk.widget.hide()
            desk.widget.deleteLater()
            self.ui.studySection.show()
            self.module.panels = self._all_panels
            for panel in self._others:
                panel.widget.show()
