"""The panel that a reader works in. It takes the place of the module's other panels while a reading lasts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ildcad.errors import InputError
from ildcad.evaluation.reading import Reading
from ildcad.evaluation.study import REJECT
from ildcad.evaluation.study_tables import write_study_tables
from ildslicer.module import ModuleWidget
from ildslicer.panel import Panel, show_text
from ildslicer.studies import jobs, wording
from ildslicer.studies.pair_stage import SECTIONS, PairStage
from ildslicer.studies.radiograph_stage import RadiographStage
from ildslicer.tables import fill_table, prepare_table


class ReadingDesk(Panel):
    """Made for one reading. Its keys are children of its widget, so they go with it."""

    def __init__(self, module: ModuleWidget, reading: Reading, on_stop: Callable[[], None]) -> None:
        super().__init__(module, Path(__file__).with_name("ILDReadingDesk.ui"))
        self.reading, self._kind, ui = reading, reading.study.kind, self.ui
        self.stage = RadiographStage(reading) if self._kind == "radiograph" else PairStage(reading)
        self.question = ""
        self._is_shown = False
        self.buttons: dict[str, Any] = {}
        for number, (choice, label) in enumerate(wording.choices(self._kind).items(), 1):
            key = "0" if choice == REJECT else str(number)
            button = self.buttons[choice] = qt.QPushButton(f"{key}    {label}")
            button.checkable, button.focusPolicy = True, qt.Qt.NoFocus
            button.styleSheet = "text-align: left; padding: 5px 10px"
            ui.choices.layout().addWidget(button)
            self._connect(button, key, partial(self._answer, choice))
        self._connect(ui.backButton, "Backspace", partial(self._move, -1))
        self._connect(ui.nextButton, "Space", partial(self._move, 1))
        self._add_key("o", ui.cadBox.toggle)
        if self._kind == "radiograph":
            self._add_key("h", ui.outlinesBox.toggle)
            self._add_key("Up", partial(self._select, -1))
            self._add_key("Down", partial(self._select, 1))
        elif self._kind == "reference":
            self._add_key("s", lambda: self._show_scans((ui.scansBox.currentIndex + 1) % ui.scansBox.count))
        ui.scansBox.addItems([_("The sections"), _("Whole scans, registered"), _("Whole scans, as acquired")])
        ui.scansBox.connect("activated(int)", self._show_scans)
        for box in (ui.outlinesBox, ui.cadBox):
            box.connect("toggled(bool)", module.request_refresh)
        prepare_table(ui.regionTable, [_("Region"), _("Grade"), _("CAD")])
        ui.regionTable.connect("cellClicked(int,int)", self._on_row)
        ui.secondReadButton.connect("clicked()", self._begin_second_read)
        ui.stopButton.connect("clicked()", on_stop)
        self._show_item()

    def _connect(self, button: Any, key: str, action: Callable[[], None]) -> None:
        button.connect("clicked()", lambda: action())
        self._add_key(key, action)

    def _add_key(self, key: str, action: Callable[[], object]) -> None:
        shortcut = qt.QShortcut(self.widget)
        shortcut.key = qt.QKeySequence(key)
        shortcut.context = qt.Qt.ApplicationShortcut  # The panel may float on another screen.
        shortcut.autoRepeat = False  # A key that is held down must not answer for unseen cases.
        shortcut.connect("activated()", lambda: action())

    def close(self) -> None:
        self.jobs.cancel()
        self._saving(self.reading.stop_clock)
        self.stage.clear()

    def refresh(self) -> None:
        if not self.stage.is_intact:  # The user deleted one of its nodes.
            self.stage.clear()
            self._saving(self.reading.stop_clock)
            self._show_item()
        reading, ui, is_shown = self.reading, self.ui, self._is_shown
        ui.titleLabel.text = wording.title(reading)
        ui.progressBar.value = round(100 * reading.position / len(reading.order))
        show_text(ui.promptLabel, [wording.prompt(reading)])
        cad = self.stage.cad_texts() if is_shown and reading.shows_cad else {}
        show_text(ui.cadLabel, [wording.cad_verdict(cad["change"])] if "change" in cad else [])
        ui.choices.visible = is_shown
        ui.regionTable.visible = ui.outlinesBox.visible = is_shown and self._kind == "radiograph"
        ui.cadBox.visible = bool(cad)
        ui.scansBox.visible = is_shown and self._kind == "reference"
        ui.backButton.enabled = reading.position > 0
        ui.nextButton.enabled = bool(reading.item) and not reading.unanswered
        ui.secondReadButton.visible = reading.can_begin_second_read
        if not (is_shown and reading.item):
            return
        answers, questions = reading.answers, reading.study.questions(reading.item)
        for choice, button in self.buttons.items():
            button.checked = answers.get(self.question) == choice
        rows = [[name.replace("_", " ").capitalize(), answers.get(name, ""), cad.get(name, "")] for name in questions]
        fill_table(ui.regionTable, rows)
        ui.regionTable.setColumnHidden(2, not cad)
        ui.regionTable.selectRow(questions.index(self.question))
        if isinstance(self.stage, PairStage) and not self.jobs.is_busy:
            ui.scansBox.setCurrentIndex(self.stage.mode)
        self.stage.refresh(self.question, ui.outlinesBox.checked, ui.cadBox.checked)

    def _show_item(self) -> None:
        """An item that cannot be shown cannot be answered, and the last one's images must not stand in for it."""
        self._is_shown = False
        if item := self.reading.item:
            with self.jobs.explaining():
                self.stage.show()
                self._is_shown = True
                self.question = (self.reading.unanswered or self.reading.study.questions(item))[0]
                self.reading.start_clock()
        if not self._is_shown:
            self.stage.clear()
        self.module.request_refresh()

    def _saving(self, step: Callable[[], object]) -> bool:
        try:
            step()
        except (OSError, InputError) as error:
            self.jobs.complain(_("That could not be saved: {error}").format(error=error))
            return False
        return True

    def _answer(self, choice: str) -> None:
        self.module.request_refresh()
        if not self._is_shown or not self._saving(partial(self.reading.answer, self.question, choice)):
            return
        self.jobs.say("")
        if not self.reading.unanswered:
            try:
                write_study_tables(self.reading.study)
            except (OSError, InputError) as error:
                self.jobs.complain(wording.tables_not_written(error))
        if self._kind == "radiograph":
            self._select(1)
        else:
            self._move(1)

    def _select(self, step: int) -> None:
        if self._is_shown and self.reading.item:
            self._on_row(self.reading.study.questions(self.reading.item).index(self.question) + step)

    def _on_row(self, row: int) -> None:
        assert self.reading.item
        questions = self.reading.study.questions(self.reading.item)
        self.question = questions[min(max(row, 0), len(questions) - 1)]
        self.module.request_refresh()

    def _move(self, step: int) -> None:
        reading = self.reading
        is_possible = reading.position > 0 if step < 0 else reading.item and not reading.unanswered
        if is_possible and self._saving(partial(reading.move, step)):
            self.jobs.cancel()
            self._show_item()

    def _begin_second_read(self) -> None:
        self._saving(self.reading.begin_second_read)
        self._show_item()

    def _show_scans(self, mode: int) -> None:
        stage, item = self.stage, self.reading.item
        if not (self._is_shown and item and isinstance(stage, PairStage)) or self.jobs.is_busy:
            return

        def show(images: list[Any]) -> None:
            stage.take_full_scans(item.group, images)
            stage.show_mode(mode)
            self.module.request_refresh()

        if mode == SECTIONS or stage.has_full_scans:
            stage.show_mode(mode)
            self.module.request_refresh()
        else:
            self.jobs.run(jobs.full_scans, self.reading.study, item, on_done=show)
