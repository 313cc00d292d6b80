"""Step 3: outlining lesions on coronal slices."""

from functools import partial
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from ILDAnnotateLib import jobs
from ILDAnnotateLib.display import LIVE, Display
from ILDAnnotateLib.layout import CT_VIEW
from ILDAnnotateLib.session import Session
from ILDAnnotateLib.shapes import Sheet, replaced
from ILDAnnotateLib.workspace import OUTLINES, StepPanel, Workspace
from ildcad.reference.annotation import Annotation, Outline
from ildcad.reference.polygons import Rings, Vertices
from ildcad.reference.slices import judged, redrawn
from ildslicer import segmentations, volumes
from ildslicer.module import ModuleWidget
from ildslicer.panel import show_text
from ildslicer.state import remove_nodes, result_nodes
from ildslicer.tables import fill_table, prepare_table, tint_cell

PROPOSED = (1.0, 0.62, 0.1)


class OutlinesPanel(StepPanel):
    def __init__(self, module: ModuleWidget, workspace: Workspace) -> None:
        super().__init__(module, workspace, OUTLINES)
        self.shapes = workspace.new_shapes(CT_VIEW, self._show_lines)
        self._rings: Rings | None = None
        ui = self.ui
        prepare_table(ui.sliceTable, [_("Slice"), _("Outlines"), _("Proposed"), _("Done")])
        ui.sliceTable.connect("cellClicked(int,int)", self._go_to)
        self.on_click(ui.backButton, lambda: self._go_to(self._row() - 1), "Shift+N")
        self.on_click(ui.nextButton, lambda: self._go_to(self._row() + 1), "n")
        self.on_click(ui.doneButton, self._mark_done, "Space")
        self.on_click(ui.drawButton, self.shapes.draw, "d")
        self.on_click(ui.acceptButton, self._accept, "a")
        self.on_click(ui.deleteButton, self._reject, "x")
        self.on_click(ui.proposeButton, self._propose)
        self.on_click(ui.acceptAllButton, lambda: self._judge(self._annotation.outlines, True))
        self.on_click(ui.rejectAllButton, lambda: self._judge(self._annotation.outlines, False))
        self.on_click(ui.removeMaskButton, lambda: workspace.edit(lesion_mask=""))
        self.on_click(ui.normalBox, lambda: workspace.edit(is_normal=ui.normalBox.checked))
        for box in (ui.rightBox, ui.leftBox):
            self.on_click(box, self._mark_whole_lungs)
        ui.stepBox.connect("valueChanged(double)", lambda step_mm: workspace.edit(slice_step_mm=step_mm))
        ui.stepBox.connect("editingFinished()", lambda: ui.stepBox.clearFocus())  # or it would swallow the keys
        ui.maskSelector.setMRMLScene(slicer.mrmlScene)
        ui.maskSelector.connect("nodeActivated(vtkMRMLNode*)", self.add_mask)

    @property
    def _annotation(self) -> Annotation:
        return self.workspace.session.annotation if self.workspace.session else Annotation()

    def hide_case(self) -> None:
        self._rings = None
        self.shapes.show(None)

    def show_case(self, session: Session, display: Display) -> None:
        if (scrolled := display.scrolled_to_mm()) is not None and self._rings:
            self._go_to(
                self._row() + (1 if scrolled > self.settings.slice_mm else -1)
                if self._row(scrolled) == self._row()
                else self._row(scrolled)
            )
        annotation, ui = session.annotation, self.ui
        self.settings.slice_mm = y_mm = float(session.levels_mm[self._row()])
        here = [outline for outline in annotation.outlines if outline.y_mm == y_mm]
        display.arrange(y_mm, hides_ct=False)
        display.show_areas(True)
        sheet = Sheet[Outline](
            y_mm,
            y_mm,
            lambda one: one.points,
            lambda one: LIVE if one.is_accepted else PROPOSED,
            lambda points: points[:, ::2],
            partial(self._store, y_mm),
        )
        self.shapes.show(sheet, here)
        self._rings = Rings.of([], 3)
        self._show_lines()
        self._list_slices(session)

        selected = self.shapes.selected
        show_text(
            ui.selectionLabel,
            [_("Selected: an outline that was {origin}.").format(origin=selected.item.origin)]
            if selected and selected.item
            else [],
        )
        ui.acceptButton.enabled = any(not outline.is_accepted for outline in here)
        ui.deleteButton.enabled = ui.acceptButton.enabled or bool(selected)
        ui.deleteButton.text = _("Delete (X)") if selected else _("Reject (X)")
        ui.acceptAllButton.enabled = ui.rejectAllButton.enabled = any(
            not one.is_accepted for one in annotation.outlines
        )
        ui.proposeButton.enabled = ui.maskSelector.enabled = not self.jobs.is_busy
        ui.removeMaskButton.enabled = bool(annotation.lesion_mask)
        ui.maskSelector.sortFilterProxyModel().hiddenNodeIDs = [node.GetID() for node in result_nodes()]
        ui.maskSelector.setCurrentNode(None)
        ui.rightBox.checked, ui.leftBox.checked = (side in annotation.whole_lungs for side in ("right", "left"))
        ui.normalBox.checked = annotation.is_normal
        ui.stepBox.blockSignals(True)
        ui.stepBox.value = annotation.slice_step_mm
        ui.stepBox.blockSignals(False)

    def add_mask(self, node: Any) -> None:
        """Copy a label map, or a segmentation's visible segments, into the case."""
        session, display = self.workspace.session, self.workspace.display
        if not (node and session and display):
            return

        def done(lesions: jobs.Lesions) -> None:
            if self.workspace.session is session:
                session.lesions[lesions.name] = lesions
                self.workspace.edit(lesion_mask=lesions.name)

        with self.jobs.explaining():
            if node.IsA("vtkMRMLSegmentationNode"):
                mask = volumes.snapshot(display.ct, _visible_segments(node, display.ct))
            else:
                mask = segmentations.mask_snapshot(node, display.ct)
            self.jobs.run(jobs.add_lesions, mask, session.ct_grid, session.history.case.folder, on_done=done)

    def _list_slices(self, session: Session) -> None:
        annotation, table, levels = session.annotation, self.ui.sliceTable, session.levels_mm.tolist()
        rows = []
        for y_mm in levels:
            states = [outline.is_accepted for outline in annotation.outlines if outline.y_mm == y_mm]
            counts = (str(states.count(state) or "") for state in (True, False))
            depth = _("{depth:.0f} mm from the front").format(depth=y_mm - session.pair.lungs.box[0, 1])
            rows.append([depth, *counts, "\N{CHECK MARK}" if y_mm in annotation.slices_done_mm else ""])
        fill_table(table, rows)
        for row, cells in enumerate(rows):
            tint_cell(table, row, 2, "#ffe2b8" if cells[2] else None)
            tint_cell(table, row, 3, "#cdebcd" if cells[3] else None)
        table.selectRow(self._row())

    def _show_lines(self) -> None:
        if self.workspace.display and self._rings:
            self.workspace.display.show_lines(self._rings, self.shapes.live_points())

    def _row(self, y_mm: float | None = None) -> int:
        levels = self.workspace.session.levels_mm if self.workspace.session else np.zeros(1)
        return int(np.abs(levels - (self.settings.slice_mm if y_mm is None else y_mm)).argmin())

    def _go_to(self, row: int) -> None:
        self.workspace.collect()
        if session := self.workspace.session:
            self.settings.slice_mm = float(session.levels_mm[np.clip(row, 0, len(session.levels_mm) - 1)])

    def _mark_done(self) -> None:
        self.workspace.collect()
        self.workspace.edit(slices_done_mm=tuple(sorted({*self._annotation.slices_done_mm, self.settings.slice_mm})))
        self._go_to(self._row() + 1)

    def _mark_whole_lungs(self) -> None:
        boxes = {"right": self.ui.rightBox, "left": self.ui.leftBox}
        self.workspace.edit(whole_lungs=tuple(side for side, box in boxes.items() if box.checked))

    def _store(self, y_mm: float, old: Outline | None, vertices: Vertices | None) -> Outline | None:
        new = None if vertices is None else redrawn(old, vertices) if old else Outline(y_mm, vertices)
        self.workspace.edit(outlines=replaced(self._annotation.outlines, old, new))
        return new

    def _on_this_slice(self) -> tuple[Outline, ...]:
        return tuple(outline for outline in self._annotation.outlines if outline.y_mm == self.settings.slice_mm)

    def _accept(self) -> None:
        chosen = self.shapes.selected.item if self.shapes.selected else None
        self._judge((chosen,) if chosen and not chosen.is_accepted else self._on_this_slice(), True)

    def _reject(self) -> None:
        if self.shapes.selected:
            self.shapes.delete_selected()
        else:
            self._judge(self._on_this_slice(), False)

    def _judge(self, outlines: tuple[Outline, ...], is_accepted: bool) -> None:
        self.workspace.edit(outlines=judged(self._annotation.outlines, outlines, is_accepted))

    def _propose(self) -> None:
        if not (session := self.workspace.session):
            return

        def done(proposed: tuple[Outline, ...]) -> None:
            if self.workspace.session is session:
                self.workspace.edit(outlines=(*session.annotation.outlines, *proposed))
                if proposed:
                    self.settings.slice_mm = proposed[0].y_mm
                self.jobs.say(
                    _("Proposed outlines: {count}. They count once you accept or edit them.").format(
                        count=len(proposed)
                    )
                )

        taken = [*session.annotation.slices_done_mm, *(outline.y_mm for outline in session.annotation.outlines)]
        self.jobs.run(jobs.propose, session.history.case, np.setdiff1d(session.levels_mm, taken), on_done=done)


def _visible_segments(node: Any, ct: Any) -> np.ndarray:
    """A segmentation often holds the lungs too, so the reader hides what is not a lesion."""
    copy, display = segmentations.copy_segmentation(node, "lesions"), node.GetDisplayNode()
    try:
        copy.SetAndObserveTransformNodeID(node.GetTransformNodeID())
        for segment_id in node.GetSegmentation().GetSegmentIDs():
            if display and not display.GetSegmentVisibility(segment_id):
                copy.GetSegmentation().RemoveSegment(segment_id)
        return segmentations.labels_from_segmentation(copy, ct)
    finally:
        remove_nodes(copy)
