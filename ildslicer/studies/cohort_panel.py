"""Training, evaluating and analysing a cohort."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ildcad.report.numbers import with_interval
from ildslicer.model_picker import ModelChoice
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text
from ildslicer.state import Field, State
from ildslicer.studies import jobs, wording
from ildslicer.studies.paths import ask_for_table, bind_path, chosen_model, typed_path
from ildslicer.tables import fill_table, prepare_table


class CohortChoices(State):
    cohort_manifest = Field("")
    cohort_ratings = Field("")
    cohort_preset = Field("paper")
    cohort_classifier = Field("lda")
    cohort_jobs = Field(1)
    cohort_tests_model = Field(False)


class CohortPanel(Panel):
    def __init__(self, module: ModuleWidget, kind: str) -> None:
        """``kind`` is ``radiograph`` or ``progression``."""
        super().__init__(module, Path(__file__).with_name("ILDCohort.ui"))
        self._kind, self._choices, ui = kind, CohortChoices(module.logic), self.ui
        self.output: Path | None = None
        """The report, summary or model that the last job wrote."""
        choices = self._choices
        bind_path(
            self, ui.manifestEdit, ui.manifestButton, choices, "cohort_manifest", lambda: ask_for_table(_("Manifest"))
        )
        bind_path(
            self, ui.ratingsEdit, ui.ratingsButton, choices, "cohort_ratings", lambda: ask_for_table(_("Ratings"))
        )
        ui.presetBox.addItem(_("The paper's 126"), "paper")
        ui.presetBox.addItem(_("The shipped network's"), "default")
        for name, label in {"lda": "LDA", "qda": "QDA", "knn": "kNN", "svm": "SVM"}.items():
            ui.classifierBox.addItem(label, name)
        for widget in (ui.presetBox, ui.featuresCaption, ui.classifierBox, ui.classifierCaption):
            widget.visible = kind == jobs.RADIOGRAPH
        self.bind(ui.presetBox, choices, "cohort_preset")
        self.bind(ui.classifierBox, choices, "cohort_classifier")
        self.bind(ui.jobsBox, choices, "cohort_jobs")
        self.bind(ui.testModelBox, choices, "cohort_tests_model")
        is_radiograph = kind == jobs.RADIOGRAPH
        ui.manifestEdit.placeholderText = (
            "image, patient, lesion_mask" if is_radiograph else "patient, baseline, followup, level, rating"
        )
        figures = [_("Pixel AUC"), _("Region AUC")] if is_radiograph else [_("Accuracy"), _("Kappa")]
        prepare_table(ui.findingsTable, [_("Rater"), *figures])
        ui.trainButton.connect("clicked()", self._train)
        ui.evaluateButton.connect("clicked()", self._evaluate)
        ui.analyzeAllButton.connect("clicked()", self._analyse_all)
        ui.outputButton.connect("clicked()", self._use_output)
        self._show(None, "", jobs.Findings([], {}))

    def refresh(self) -> None:
        for button in (self.ui.trainButton, self.ui.evaluateButton, self.ui.analyzeAllButton):
            button.enabled = bool(self._choices.cohort_manifest) and not self.jobs.is_busy

    def _run(
        self, job: Callable[..., jobs.Findings], out: Path, model: Path | None, done: Callable[[jobs.Findings], None]
    ) -> None:
        choices = self._choices
        ratings = typed_path(choices.cohort_ratings) if choices.cohort_ratings.strip() else None
        manifest, method = typed_path(choices.cohort_manifest), (choices.cohort_preset, choices.cohort_classifier)
        self._show(None, "", jobs.Findings([], {}))
        self.jobs.run(
            job, jobs.Request(self._kind, manifest, out, choices.cohort_jobs, model, ratings, *method), on_done=done
        )

    def _train(self) -> None:
        window, start = slicer.util.mainWindow(), str(typed_path(self._choices.cohort_manifest).with_name("model.npz"))
        if name := qt.QFileDialog.getSaveFileName(window, _("Save the model as"), start, _("Models") + " (*.npz)"):
            text = _("The model is saved as {name}.").format(name=name)
            self._run(
                jobs.train, Path(name), None, lambda found: self._show(Path(name), _("Use this model"), found, text)
            )

    def _evaluate(self) -> None:
        if not (out := self.ask_for_new_folder(_("Save the evaluation in which folder?"), "evaluation")):
            return

        def done(findings: jobs.Findings) -> None:
            text = _("The tables and plots are in {folder}.").format(folder=out)
            self._show(out / "report.pdf", _("Open the report"), findings, text)
            fill_table(
                self.ui.findingsTable, [[name, *(with_interval(*own) for own in rest)] for name, *rest in findings.rows]
            )
            self.ui.findingsTable.show()

        self._run(
            jobs.evaluate, out, chosen_model(self, self._kind) if self._choices.cohort_tests_model else None, done
        )

    def _analyse_all(self) -> None:
        if not (out := self.ask_for_folder(_("Save the results in which folder? Finished cases there are kept."))):
            return

        def done(findings: jobs.Findings) -> None:
            counts = ", ".join(f"{count} {status}" for status, count in findings.rows)
            self._show(
                out / "summary.csv", _("Open the summary"), findings, _("Cases: {counts}.").format(counts=counts)
            )

        self._run(jobs.analyse_all, out, chosen_model(self, self._kind), done)

    def _show(self, output: Path | None, action: str, findings: jobs.Findings, text: str = "") -> None:
        self.output, self.ui.outputButton.text = output, action
        self.ui.outputButton.visible = bool(output and output.exists())
        self.ui.findingsTable.hide()
        show_text(self.ui.findingsLabel, [text])
        show_text(self.ui.problemsLabel, [*findings.cautions, *wording.left_out(findings.failures)])

    def _use_output(self) -> None:
        assert self.output
        if self.output.name in ("report.pdf", "summary.csv"):
            qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self.output)))
        else:
            ModelChoice(self.module.logic).model = str(self.output)
            self.jobs.say(_("The next analysis uses {name}.").format(name=self.output.name))
