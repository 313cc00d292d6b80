"""Step 2: the landmarks, and test shapes to judge them by."""

from dataclasses import replace

import numpy as np
from slicer.i18n import tr as _

from ILDAnnotateLib.display import LIVE, Display
from ILDAnnotateLib.layout import CT_VIEW
from ILDAnnotateLib.marks import Marks
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.shapes import Sheet, replaced
from ILDAnnotateLib.workspace import LANDMARKS, StepPanel, Workspace
from ildcad.reference.landmarks import Landmark
from ildcad.reference.polygons import Rings, Vertices
from ildslicer.module import ModuleWidget
from ildslicer.panel import show_text
from ildslicer.tables import fill_table, prepare_table, tint_cell


class LandmarksPanel(StepPanel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, workspace, LANDMARKS)
        self.marks = Marks(self._on_moving, lambda landmarks: workspace.edit(landmarks=landmarks), self.jobs.say)
        self.shapes = workspace.new_shapes(CT_VIEW, self._show_lines)
        self._test_shapes: tuple[Vertices, ...] = ()
        self._rings: Rings | None = None
        prepare_table(self.ui.landmarkTable, [_("Landmark"), _("Source"), _("Error (mm)")])
        self.ui.landmarkTable.connect("itemSelectionChanged()", module.request_refresh)
        self.ui.presetBox.addItem(_("Cone beam, fitted to the images"), "default")
        self.ui.presetBox.addItem(_("Flat, as in the 2007 paper"), "paper")
        self.ui.presetBox.connect(
            "activated(int)", lambda index: workspace.edit(preset=self.ui.presetBox.itemData(index))
        )
        self.on_click(self.ui.addButton, self.marks.add_pair)
        self.on_click(self.ui.deleteButton, self._delete)
        self.on_click(self.ui.proposeButton, self._propose)
        self.on_click(self.ui.shapeButton, self.shapes.draw, "d")
        self.on_click(self.ui.clearButton, self._clear_shapes)

    def exit(self) -> None:
        self.hide_case()

    def hide_case(self) -> None:
        self.marks.clear()
        self.shapes.clear()
        self._rings = None
        if not self.workspace.session:
            self._test_shapes = ()

    def show_case(self, session: Session, display: Display) -> None:
        annotation, table, y_mm = session.annotation, self.ui.landmarkTable, session.pair.projection.GetOrigin()[1]
        display.arrange(None, hides_ct=False)
        display.show_areas(bool(session.standard.grades.any()), is_filled=False)
        self.marks.show(session)
        sheet = Sheet[Vertices](
            LANDMARKS,
            y_mm,
            lambda shape: np.insert(shape, 1, y_mm, axis=1),
            lambda shape: LIVE,
            lambda points: points[:, ::2],
            self._store_shape,
        )
        self.shapes.show(sheet, self._test_shapes)
        self._rings = annotation.rings()
        self._show_lines()
        errors = session.fit.errors_mm if session.fit else [None] * len(annotation.landmarks)
        rows = [
            [
                f"{number}  {landmark.name}",
                _("proposed") if landmark.is_proposed else _("placed"),
                "" if error is None else f"{error:.1f}",
            ]
            for number, (landmark, error) in enumerate(zip(annotation.landmarks, errors, strict=True), 1)
        ]
        fill_table(table, rows)
        for row in range(len(rows)):
            tint_cell(table, row, 2, "#ffd9c9" if session.fit and row in session.fit.strays else None)
        selected = self._selected()
        self.ui.deleteButton.enabled = selected is not None
        self.ui.clearButton.enabled = bool(self.shapes.curves)
        self.ui.presetBox.setCurrentIndex(self.ui.presetBox.findData(annotation.preset))
        general = _("Good places are the apices, the costophrenic angles, the domes, the carina and the aortic knob.")
        show_text(
            self.ui.hintLabel,
            [f"{selected.name.capitalize()}: {selected.hint}." if selected and selected.hint else general],
        )

    def _selected(self) -> Landmark | None:
        session, items = self.workspace.session, self.ui.landmarkTable.selectedItems()
        return session.annotation.landmarks[items[0].row()] if session and items else None

    def _show_lines(self) -> None:
        session, display = self.workspace.session, self.workspace.display
        if session and display and self._rings:
            # A shape on the projection has no depth, so it is taken to lie half-way through the lungs.
            middle = np.array([0, session.pair.lungs.box[:, 1].mean(), 0])
            display.show_lines(self._rings, [points * (1, 0, 1) + middle for points in self.shapes.live_points()])

    def _on_moving(self, landmarks: tuple[Landmark, ...]) -> None:
        if session := self.workspace.session:
            session.refit(replace(session.annotation, landmarks=landmarks))
            self._show_lines()

    def _store_shape(self, old: Vertices | None, new: Vertices | None) -> Vertices | None:
        self._test_shapes = replaced(self._test_shapes, old, new)
        return new

    def _clear_shapes(self) -> None:
        self._test_shapes = ()
        self.shapes.clear()
        self.module.request_refresh()

    def _delete(self) -> None:
        if (session := self.workspace.session) and (selected := self._selected()):
            self.ui.landmarkTable.clearSelection()
            self.workspace.edit(landmarks=replaced(session.annotation.landmarks, selected, None))

    def _propose(self) -> None:
        if session := self.workspace.session:
            self.workspace.edit(landmarks=session.pair.proposed_landmarks(session.history.case.sources.carina))
