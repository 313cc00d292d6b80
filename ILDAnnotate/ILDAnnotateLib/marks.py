"""The landmarks as a point list in each view."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from ILDAnnotateLib import drawing
from ILDAnnotateLib.layout import VIEWS
from ILDAnnotateLib.session import Session
from ildcad.reference.alignment import flat
from ildcad.reference.landmarks import Landmark, seen_on_projection
from ildslicer.state import remove_nodes

COLOUR, STRAY_COLOUR = (1.0, 0.88, 0.3), (1.0, 0.2, 0.2)
MOVED_MM = 0.01

Listener = Callable[[tuple[Landmark, ...]], object]


class Marks:
    def __init__(self, on_moving: Listener, on_changed: Listener, on_prompt: Callable[[str], object]) -> None:
        self._on_moving, self._on_changed, self._on_prompt = on_moving, on_changed, on_prompt
        self._observers = VTKObservationMixin()
        self._session: Session | None = None
        self._written: tuple[Landmark, ...] | None = None
        self._ids: list[list[str]] = []
        self._is_dragging = self._is_adding = False
        self.nodes: list[Any] = []
        """On the projection, and on the radiograph."""

    def show(self, session: Session) -> None:
        if session is not self._session or not all(map(drawing.is_in_scene, self.nodes)):
            self.clear()
            self._session, self.nodes = session, [self._new_list(view) for view in VIEWS]
            interaction = slicer.app.applicationLogic().GetInteractionNode()
            self._observers.addObserver(interaction, interaction.InteractionModeChangedEvent, self._collect_soon)
        if self._is_dragging:
            return
        if (landmarks := session.annotation.landmarks) != self._written:
            self._write(session, landmarks)
        strays = session.fit.strays if session.fit else ()
        for node in self.nodes:
            for index in range(len(landmarks)):
                if node.GetNthControlPointSelected(index) == (index in strays):
                    node.SetNthControlPointSelected(index, index not in strays)

    def add_pair(self) -> None:
        if self._session:
            self._write(self._session, self._session.annotation.landmarks)
            self._is_adding = True
            drawing.start_placing(self.nodes[0])
            self._on_prompt(_("Click the new landmark on the CT projection."))

    def clear(self) -> None:
        self._observers.removeObservers()
        for node in self.nodes:
            drawing.stop_placing(node)
        remove_nodes(*self.nodes)
        self.nodes, self._session, self._written = [], None, None
        self._is_dragging = self._is_adding = False

    def _new_list(self, view: str) -> Any:
        node = drawing.new_markups("vtkMRMLMarkupsFiducialNode", _("Landmarks"), view, 2.4)
        display = node.GetDisplayNode()
        display.SetGlyphType(display.CrossDot2D)
        display.SetSelectedColor(*COLOUR)
        display.SetColor(*STRAY_COLOUR)
        self._observers.addObserver(node, node.PointStartInteractionEvent, self._on_grabbed)
        self._observers.addObserver(node, node.PointEndInteractionEvent, self._on_released)
        self._observers.addObserver(node, node.PointModifiedEvent, self._on_modified)
        self._observers.addObserver(node, node.PointRemovedEvent, self._collect_soon)
        return node

    def _write(self, session: Session, landmarks: tuple[Landmark, ...]) -> None:
        self._is_adding = False
        on_ct = np.reshape([landmark.ct for landmark in landmarks], (-1, 3))
        on_ct[:, 1] = session.pair.projection.GetOrigin()[1]
        on_radiograph = drawing.on_radiograph([landmark.radiograph for landmark in landmarks])
        for node, points in zip(self.nodes, (on_ct, on_radiograph), strict=True):
            drawing.stop_placing(node)
            drawing.set_control_points(node, points)
            for index in range(len(points)):
                node.SetNthControlPointLabel(index, f" {index + 1}")
        self._written, self._ids = landmarks, [list(drawing.control_points(node)) for node in self.nodes]

    def _read(self, session: Session) -> tuple[tuple[Landmark, ...], list[np.ndarray | None]]:
        """The pairs as the views now have them, and each view's new point, if any."""
        on_ct, on_radiograph = map(drawing.control_points, self.nodes)
        landmarks = []
        for landmark, ct_id, radiograph_id in zip(self._written or (), *self._ids, strict=True):
            point, seen = on_ct.pop(ct_id, None), on_radiograph.pop(radiograph_id, None)
            if point is None or seen is None:
                continue
            if np.abs(flat(seen) - landmark.radiograph).max() > MOVED_MM:
                landmark = replace(landmark, radiograph=tuple(flat(seen).tolist()), is_proposed=False)
            if np.abs(point - landmark.ct)[::2].max() > MOVED_MM:
                landmark = seen_on_projection(
                    landmark.name, point[0], point[2], landmark.radiograph, session.pair.lungs
                )
            landmarks.append(landmark)
        return tuple(landmarks), [next(iter(points.values()), None) for points in (on_ct, on_radiograph)]

    def _collect(self) -> None:
        session = self._session
        if not session or self._is_dragging or any(map(drawing.is_being_placed, self.nodes)):
            return
        landmarks, (point, seen) = self._read(session)
        if self._is_adding and point is not None and seen is None:
            self._is_adding = False
            drawing.start_placing(self.nodes[1])
            self._on_prompt(_("Now click the same place on the radiograph."))
            return
        if point is not None and seen is not None:
            names = {landmark.name for landmark in landmarks}
            name = next(name for number in range(1, len(names) + 2) if (name := f"added {number}") not in names)
            landmarks += (seen_on_projection(name, point[0], point[2], flat(seen).tolist(), session.pair.lungs),)
        if landmarks != self._written:
            self._on_changed(landmarks)
            self._write(session, session.annotation.landmarks)
        elif self._is_adding or point is not None or seen is not None:
            self._write(session, landmarks)
            self._on_prompt("")

    def _on_grabbed(self, *_event: object) -> None:
        self._is_dragging = True

    def _on_released(self, *_event: object) -> None:
        self._is_dragging = False
        self._collect_soon()

    def _on_modified(self, *_event: object) -> None:
        if self._is_dragging and self._session:
            self._on_moving(self._read(self._session)[0])

    def _collect_soon(self, *_event: object) -> None:
        qt.QTimer.singleShot(0, self._collect)
